//! Whether podinit's init container will do its job: its arguments and its templates.

use super::handover::{self, Handover};
use super::{Fault, Subject};
use crate::diagnostic::{Diagnostic, Result};
use crate::k8s::value::{items, name_of};
use crate::k8s::{Container, expansion};
use crate::paths::basename;
use crate::render::{Job, RenderSpec, Template};
use crate::wiring::Record;
use crate::wiring::invocation::parse_render;
use crate::wording::clip;

pub fn check(
    subject: &Subject,
    init: Container,
    args: &[&str],
    record: Option<&Record>,
) -> Vec<Fault> {
    let args = Expanded::new(init, args);
    let (spec, mut job) = match read_arguments(init, &args.words) {
        Ok(Some(render)) => render,
        Err(error) if args.is_certain => {
            let message = format!("has arguments that podinit refuses: {}", summary(&error));
            let remedy = "correct them; `podinit render --help` lists the flags";
            return vec![Fault::in_container(init, "/args", message, remedy)];
        }
        Ok(None) | Err(_) => return Vec::new(),
    };

    let mut faults = Vec::new();
    if let Err(error) = try_templates(subject, init, &spec, &mut job)
        && args.is_certain
    {
        let remedy = "correct it; `podinit render --from NODE.json --template FILE` tries a template anywhere";
        faults.push(Fault::in_container(
            init,
            "/args",
            format!("will fail: {}", summary(&error)),
            remedy,
        ));
    }
    if let Some(handover) = Handover::of(&spec, &job) {
        faults.extend(handover::check(subject, init, &handover, record));
    }
    faults
}

fn summary(error: &Diagnostic) -> String {
    clip(error.message(), 300)
}

/// A container's arguments after kubelet's expansion of `$(VAR)`.
struct Expanded {
    words: Vec<String>,
    /// False if a variable's value is known only in the cluster.
    is_certain: bool,
}

impl Expanded {
    fn new(container: Container, args: &[&str]) -> Self {
        let mut is_certain = true;
        let mut words = Vec::new();
        for arg in args {
            words.push(expansion::expand(arg, |name| {
                let Some(entry) = container.env().iter().rfind(|entry| entry["name"] == name)
                else {
                    is_certain &= !has_env_from(container);
                    return None;
                };
                let value = entry["value"]
                    .as_str()
                    .filter(|value| !value.contains("$("));
                is_certain &= value.is_some();
                value.map(String::from)
            }));
        }
        Self { words, is_certain }
    }
}

fn has_env_from(container: Container) -> bool {
    !items(&container.value["envFrom"]).is_empty()
}

fn read_arguments(init: Container, args: &[String]) -> Result<Option<(RenderSpec, Job)>> {
    let Some(spec) = parse_render(args)? else {
        return Ok(None);
    };
    // If the environment may hold a selector, any valid one stands in for it.
    let may_select = has_env_from(init)
        || init
            .env()
            .iter()
            .any(|entry| name_of(entry).starts_with("PODINIT_"));
    let (_, job) =
        spec.resolve(&|name| (may_select && name == "PODINIT_NIC").then(|| "eth0".into()))?;
    Ok(Some((spec, job)))
}

/// Gives `job` those of its templates that the input holds, and tries it.
fn try_templates(
    subject: &Subject,
    init: Container,
    spec: &RenderSpec,
    job: &mut Job,
) -> Result<()> {
    for path in &spec.template {
        job.templates
            .extend(templates_at(subject, init, &path.to_string_lossy())?);
    }
    job.dry_run()
}

/// The templates that the container sees at `path`, as far as the input holds their ConfigMap.
fn templates_at(subject: &Subject, init: Container, path: &str) -> Result<Vec<Template>> {
    if let Some(file) = subject.config_file(init, path) {
        let mut templates = templates_in(subject, file.config_map)?;
        templates.retain(|template| template.name == file.key);
        for template in &mut templates {
            template.name = basename(path).into();
        }
        return Ok(templates);
    }
    // Otherwise the path must be where a ConfigMap is mounted with all its keys.
    if let Some((mount, "")) = init.mount_of(path)
        && let Some(volume) = subject.pod.volume_of(mount)
        && items(&volume["configMap"]["items"]).is_empty()
        && let Some(config_map) = volume["configMap"]["name"].as_str()
    {
        return templates_in(subject, config_map);
    }
    Ok(Vec::new())
}

fn templates_in(subject: &Subject, config_map: &str) -> Result<Vec<Template>> {
    Template::from_files(&subject.config_map(config_map).unwrap_or_default())
}
