//! What follows from a pod, where no flag says it: the way of handing over, the time to render, and where records go.

use std::collections::BTreeMap;

use super::holding::{Holding, Home, SHARED_MEMORY};
use super::layout::NAME;
use super::settings::Probes;
use super::spec::Rendering;
use super::{Targets, Templates, WiringSpec};
use crate::base::diagnostic::Result;
use crate::node::render::Via;
use crate::tool::k8s::probe::pod_ip_requests;
use crate::tool::k8s::{Container, Pod};

impl WiringSpec {
    /// The same wiring, with the defaults for this pod. `is_volume_shared` says that the user mounts podinit's volume by hand.
    pub fn for_pod(
        &self,
        pod: Pod,
        targets: &Targets,
        templates: Option<&Templates>,
        is_volume_shared: bool,
    ) -> Result<Self> {
        let mut spec = self.clone();
        if self.settings.via.is_none() {
            spec.via = self.default_via(targets, templates);
        }
        // A container that mounts the volume may start before the target has rendered anything.
        if spec.may_render_at_each_start() && targets.main().len() == 1 && !is_volume_shared {
            spec.rendering = Rendering::InTarget;
        }
        let are_unknown = templates.is_some_and(|templates| templates.known.is_none());
        let may_look_up =
            are_unknown || self.looks_up(templates.into_iter().flat_map(Templates::known));
        spec.follows_probes = may_look_up && self.settings.probes != Some(Probes::Keep);
        spec.holding = holding(&spec, pod, targets);
        spec.refuse_conflicting_flags()?;
        Ok(spec)
    }

    /// A target whose command neither the manifest nor a flag gives.
    pub fn target_without_command<'v>(&self, targets: &Targets<'v>) -> Option<Container<'v>> {
        if self.image_command.is_some() || self.settings.inspect_image {
            return None;
        }
        let mut containers = targets.containers().into_iter();
        containers.find(|container| container.command().is_empty())
    }

    fn default_via(&self, targets: &Targets, templates: Option<&Templates>) -> Via {
        let settings = &self.settings;
        let has_own_script = templates.and_then(Templates::own_script).is_some();
        let needs_exec = settings.flag_that_needs_exec().is_some() || has_own_script;
        if needs_exec || self.target_without_command(targets).is_none() {
            return Via::Exec;
        }
        let wants_variables = !settings.values.vars.is_empty()
            || !settings.values.sets.is_empty()
            || !settings.args.is_empty()
            || targets.use_a_variable;
        if templates.is_some() && !wants_variables {
            Via::None
        } else {
            Via::EnvFile
        }
    }

    /// A file that is placed alone would need mode 0666, and a restart would undo what a program has written into its own files.
    fn may_render_at_each_start(&self) -> bool {
        self.via == Via::Exec
            && self.templates.is_some()
            && self.settings.render.is_none()
            && self.settings.env_from.is_none()
            && self.placed_files().is_empty()
            && !self.places_writable()
    }
}

fn holding(spec: &WiringSpec, pod: Pod, targets: &Targets) -> Holding {
    let containers = targets.containers();
    if spec.via != Via::Exec {
        let has_request = |&container: &Container| !pod_ip_requests(container).is_empty();
        let is_needed = spec.follows_probes && containers.iter().any(has_request);
        return Holding {
            home: if is_needed { Home::Volume } else { Home::None },
            makers: BTreeMap::new(),
        };
    }
    let mut earlier = Vec::new();
    if spec.rendering == Rendering::InInitContainer {
        earlier.push(NAME.to_owned());
    }
    let mut makers = BTreeMap::new();
    for &container in &containers {
        makers.insert(container.name.into(), earlier.clone());
        if container.is_init && !pod.always_restarts(container) {
            earlier.push(container.name.into());
        }
    }
    // With hostIPC or a mount there, the folder may be the node's own, which all pods share.
    let has_other_memory = pod.has_host_ipc()
        || containers
            .iter()
            .any(|one| one.mount_of(SHARED_MEMORY).is_some());
    let needs_volume = spec.needs_empty_dir() || !earlier.is_empty() || has_other_memory;
    Holding {
        home: if needs_volume {
            Home::Volume
        } else {
            Home::SharedMemory
        },
        makers,
    }
}
