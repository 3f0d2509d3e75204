//! The way of handing over, worked out from the pod where no flag names one.

use super::requirement::{droppable_name, reference};
use super::settings::RenderTime;
use super::spec::Rendering;
use super::{Lifetime, Targets, Templates, WiringSpec, env_copy, probes};
use crate::base::diagnostic::Result;
use crate::node::render::{Via, is_shell_name};
use crate::tool::k8s::Container;
use crate::tool::k8s::image::Image;

impl WiringSpec {
    /// The same wiring, with `exec` in place of the script where that would not reach every use in this pod.
    pub fn for_pod(
        &self,
        targets: &Targets,
        templates: Option<&Templates>,
        lifetime: Lifetime,
    ) -> Result<Self> {
        let mut spec = self.clone();
        if self.settings.via.is_some() {
            return Ok(spec);
        }
        // Without a `--mount`, the init container has no file at all, and a template that asks for an optional one would not fail.
        let mut all = templates
            .into_iter()
            .flat_map(Templates::known)
            .chain(self.values.templates());
        if self.settings.mounts.is_empty() && all.any(|one| one.uses_global("file")) {
            spec = self.in_target(targets).unwrap_or(spec);
        }
        spec.exec_reason = spec
            .exec_reason
            .take()
            .or_else(|| {
                targets
                    .containers()
                    .into_iter()
                    .find_map(|one| self.beyond_the_script(one))
            })
            .or_else(|| self.reason_in_values(targets, lifetime));
        if spec.exec_reason.is_some() {
            spec.via = Via::Exec;
        }
        spec.refuse_misfits().map(|()| spec)
    }

    /// What in a container the script cannot serve.
    fn beyond_the_script(&self, container: Container) -> Option<String> {
        let image = Image::parse(container.image());
        let fault = if let Some(name) = reference(container.expanded_texts(), &self.handed_over()) {
            format!("uses $({name})")
        } else if image.path.contains("distroless") || image.tag.contains("distroless") {
            "has a distroless image".into()
        } else if let Some(name) = droppable_name(container) {
            format!("has the variable {name}, which a shell may drop")
        } else {
            format!(
                "has a {} to follow",
                probes::to_follow(self, container).first()?
            )
        };
        Some(format!("container {} {fault}", container.name))
    }

    fn reason_in_values(&self, targets: &Targets, lifetime: Lifetime) -> Option<String> {
        let variables = self.handed_over();
        if let Some(name) = variables.iter().find(|name| !is_shell_name(name)) {
            Some(format!("a shell cannot export {name}"))
        } else if targets.all.len() > 1
            && self.values.templates().any(env_copy::depends_on_container)
        {
            Some("each container has its own value for a --set".into())
        } else if lifetime == Lifetime::EveryNewPod && !variables.is_empty() {
            Some("a policy must fit later versions of the pod".into())
        } else {
            None
        }
    }

    /// The same wiring for templates that read what only the target has, if the flags leave that choice.
    pub fn in_target(&self, targets: &Targets) -> Option<Self> {
        let [main] = targets.main()[..] else {
            return None;
        };
        let settings = &self.settings;
        let is_settled = settings.via.is_some()
            || settings.render == Some(RenderTime::Once)
            || settings.env_from.is_some();
        if is_settled || self.rendering == Rendering::InTarget {
            return None;
        }
        let reason = format!(
            "a template reads what only container {} can have",
            main.name
        );
        Some(Self {
            via: Via::Exec,
            rendering: if self.templates.is_some() {
                Rendering::InTarget
            } else {
                self.rendering
            },
            exec_reason: self.exec_reason.clone().or(Some(reason)),
            ..self.clone()
        })
    }
}
