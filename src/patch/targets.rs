//! What a run is to do, from flags or from a wiring file.

use std::path::PathBuf;

use super::emit::{Emit, PolicyOptions};
use super::krm;
use crate::diagnostic::{Context, Diagnostic, Result, usage};
use crate::k8s::{Manifest, ObjectPattern};
use crate::net::Environment;
use crate::wiring::file::{self, FileTarget};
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

/// What the command line says.
pub struct Request {
    pub workloads: Vec<ObjectPattern>,
    pub settings: Settings,
    pub undo: bool,
    pub config: Option<PathBuf>,
    pub emit: Option<Emit>,
    pub policy: PolicyOptions,
}

impl Request {
    pub fn into_targets(
        self,
        manifest: &Manifest,
        environment: Environment,
    ) -> Result<Vec<Target>> {
        if let Some(path) = self.config.clone() {
            return self.with_file(|| file::read(&path));
        }
        if let Some(config) = krm::function_config(manifest) {
            return self.with_file(|| krm::read_targets(manifest, config));
        }
        Ok(vec![self.into_target(environment)?])
    }

    fn into_target(self, environment: Environment) -> Result<Target> {
        let action = if self.undo {
            Action::Undo
        } else if let Some(image) = &self.settings.image
            && !self.settings.has_wiring()
            && self
                .settings
                .select
                .resolve(environment)?
                .selector
                .is_none()
        {
            Action::SetImage(image.clone())
        } else {
            Action::Wire(Box::new(WiringSpec::new(self.settings, environment)?))
        };
        Ok(Target {
            workloads: self.workloads,
            action,
            origin: None,
        })
    }

    /// A wiring file says everything but the image, so that it gives the same result wherever it runs.
    /// For that reason `PODINIT_*` variables are not read either.
    fn with_file(self, read_file: impl FnOnce() -> Result<Vec<FileTarget>>) -> Result<Vec<Target>> {
        if self.settings.has_wiring() || !self.workloads.is_empty() {
            return Err(usage!(
                "beside a wiring file, --image is the only wiring flag that can be given"
            )
            .advise("move the other flags into the file"));
        }
        let mut targets = Vec::new();
        for FileTarget {
            workloads,
            mut settings,
            origin,
        } in read_file()?
        {
            if self.settings.image.is_some() {
                settings.image.clone_from(&self.settings.image);
            }
            let action = if self.undo {
                Action::Undo
            } else {
                Action::Wire(Box::new(
                    WiringSpec::new(settings, &|_| None).with_context(|| origin.clone())?,
                ))
            };
            targets.push(Target {
                workloads,
                action,
                origin: Some(origin),
            });
        }
        Ok(targets)
    }
}

impl Target {
    /// Puts the target's place in its wiring file before an error.
    pub fn locate(&self, error: Diagnostic) -> Diagnostic {
        match &self.origin {
            Some(origin) => error.context(origin),
            None => error,
        }
    }
}
