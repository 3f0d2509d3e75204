//! Wiring podinit into a manifest's workloads, and taking it out again.

pub mod emit;

mod apply;
mod blanks;
mod defaults;
mod output;
mod owner;
mod select;
mod undo;
mod workload;

pub use apply::prepend_to_command;
use emit::Emit;
use workload::Patcher;

use crate::diagnostic::{Diagnostic, Result};
use crate::k8s::{Manifest, ObjectPattern};
use crate::net::{Environment, Query, SelectorSpec};
use crate::wiring::{Settings, WiringSpec};

/// Some workloads, and what to do to them.
pub struct Target {
    /// With none, it means the one workload of the input, or for an undo or a new image, all that are wired.
    pub workloads: Vec<ObjectPattern>,
    pub action: Action,
    /// `file:line`, if it comes from a wiring file.
    pub origin: Option<String>,
}

pub enum Action {
    Wire(Box<WiringSpec>),
    /// Changes the init container's image, and nothing else.
    SetImage(String),
    Undo,
}

impl Action {
    /// An image with nothing else, in the flags or the environment, asks for just that image.
    pub fn new(settings: Settings, environment: Environment) -> Result<Self> {
        if let Some(image) = &settings.image
            && !settings.has_wiring()
            && Query::new(SelectorSpec::default(), None, environment)?
                .selector
                .is_none()
        {
            return Ok(Self::SetImage(image.clone()));
        }
        Ok(Self::Wire(Box::new(WiringSpec::new(
            settings,
            environment,
        )?)))
    }
}

impl Target {
    fn locate(&self, error: Diagnostic) -> Diagnostic {
        match &self.origin {
            Some(origin) => error.context(origin),
            None => error,
        }
    }
}

pub struct Output {
    pub text: String,
    pub warnings: Vec<String>,
}

/// Changes every target's workloads, or none.
pub fn run(manifest: &Manifest, targets: &[Target], emit: Emit) -> Result<Output> {
    let mut patcher = Patcher::new(manifest);
    let mut all = Vec::new();
    for (workload, target) in select::assign(manifest, targets)? {
        all.push(
            patcher
                .patch(workload, &target.action)
                .map_err(|error| target.locate(error))?,
        );
    }

    let mut warnings = Vec::new();
    for patched in &all {
        let prefix = if all.len() > 1 {
            format!("{}: ", patched.object)
        } else {
            String::new()
        };
        warnings.extend(
            patched
                .warnings
                .iter()
                .map(|warning| format!("{prefix}{warning}")),
        );
        warnings.extend(owner::warnings(patched));
    }
    let text = output::write(manifest, all, emit, &mut warnings)?;
    Ok(Output { text, warnings })
}
