//! Running what a container's podinit will run, on what the input shows of that container.
//!
//! `patch` and `check` refuse what is certain to fail, and `--emit preview` prints the result. What the input does
//! not show is unknown, and never a reason to refuse.

mod attempt;
mod child;
mod model;

mod tags;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
use crate::node::net::Finder;
use crate::node::render::{Job, Template, ValueArgs, Via, lock};
use crate::tool::k8s::Container;
use crate::tool::k8s::inside::{Inside, Setting};
use crate::tool::wiring::existing::has_own_image;
use crate::tool::wiring::layout::{DIRECTORY, NAME};
use model::Model;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Verdict,
    Preview,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Faults in branches that a pod may never take.
    pub warnings: Vec<String>,
    /// This and the rest are only for a preview.
    pub variables: Vec<(String, String)>,
    /// Each file's name, and its content if that is text.
    pub files: Vec<(String, Option<String>)>,
    pub addresses: Vec<String>,
    /// Where the result rests on a guess that no mark shows.
    pub notes: Vec<String>,
}

/// What would stop every pod.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fault {
    pub error: Diagnostic,
    /// podinit's own container lacks a variable or file that the user's may have.
    pub is_lack: bool,
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self {
            error,
            is_lack: false,
        }
    }
}

/// All that a verdict depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Inputs {
    selector: Option<String>,
    values: ValueArgs,
    templates: Vec<Template>,
    handover: Option<Via>,
    replaces_env: bool,
    inside: Inside,
}

/// An input can hold thousands of pods that are alike, and one child process serves them all.
static VERDICTS: Mutex<BTreeMap<Inputs, Result<Outcome, Fault>>> = Mutex::new(BTreeMap::new());

/// Fails if `job` is certain to fail in `container`, and else gives warnings.
pub fn verdict(setting: &Setting, container: Container, job: &Job) -> Result<Vec<String>, Fault> {
    if job.templates.is_empty() && job.values.templates().next().is_none() {
        return Ok(job.validate().map(|()| Vec::new())?);
    }
    let model = model(setting, container, job, None);
    let inputs = Inputs {
        selector: job.selector.as_ref().map(ToString::to_string),
        values: job.values.to_args(),
        templates: job.templates.clone(),
        handover: job.handover,
        replaces_env: job.replaces_env,
        inside: model.inside.clone(),
    };
    let run = || child::run(|| attempt::run(job, model, Purpose::Verdict))?;
    Ok(lock(&VERDICTS)
        .entry(inputs)
        .or_insert_with(run)
        .clone()?
        .warnings)
}

/// What `job` gives in `container`, on a saved node or else a made-up one.
pub fn preview(
    setting: &Setting,
    container: Container,
    job: &Job,
    node: Option<Arc<Finder>>,
) -> Result<Outcome, Fault> {
    let model = model(setting, container, job, node);
    child::run(|| attempt::run(job, model, Purpose::Preview))?
}

fn model(setting: &Setting, container: Container, job: &Job, node: Option<Arc<Finder>>) -> Model {
    let mut inside = setting.inside(container, |_| None);
    inside.has_empty_image = has_own_image(container);
    let templates = job.values.templates().chain(&job.templates);
    inside.admit_service_ports(
        setting.catalog,
        templates
            .filter(|one| one.texts().any(|text| text.contains("_PORT")))
            .flat_map(Template::variables_read),
    );
    // A container that renders its own files has nothing at their places before it has done so.
    let placed = container
        .mounts()
        .filter(|mount| mount.volume() == NAME && !mount.is_at(DIRECTORY));
    let renders_them = !job.templates.is_empty() && !inside.has_empty_image;
    let placed = Vec::from_iter(
        placed
            .filter(|_| renders_them)
            .map(|mount| mount.path().to_owned()),
    );
    placed.iter().for_each(|path| inside.empty_mount(path));
    Model {
        inside,
        placed,
        node,
        assumed_unset: Mutex::default(),
        missing_file: Mutex::default(),
    }
}
