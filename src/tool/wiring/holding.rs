//! Where a pod keeps the records of its containers' addresses, and whose records must agree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::layout::{NAME, RUN_DIRECTORY};
use super::spec::Rendering;
use super::{Targets, WiringSpec};
use crate::node::render::Via;
use crate::tool::k8s::probe::pod_ip_requests;
use crate::tool::k8s::{Container, Pod};

/// Every container can write here, and it lasts as long as the pod's sandbox.
const SHARED_MEMORY: &str = "/dev/shm";

#[derive(Clone, Copy, Default, PartialEq)]
enum Home {
    /// Nothing would read a record.
    #[default]
    None,
    /// An emptyDir of their own, so that no folder of rendered files has them.
    Volume,
    /// An image volume is meant to need no emptyDir.
    SharedMemory,
}

#[derive(Clone, Default)]
pub struct Holding {
    home: Home,
    /// For each target under `exec`, the init containers before it that may have made files with an address.
    makers: BTreeMap<String, Vec<String>>,
}

impl Holding {
    pub fn new(spec: &WiringSpec, pod: Pod, targets: &Targets) -> Self {
        let containers = targets.containers();
        if spec.via != Via::Exec {
            let has_request = |&container: &Container| !pod_ip_requests(container).is_empty();
            let is_needed = spec.follows_probes && containers.iter().any(has_request);
            return Self {
                home: if is_needed { Home::Volume } else { Home::None },
                makers: BTreeMap::new(),
            };
        }
        let mut earlier =
            Vec::from_iter((spec.rendering == Rendering::InInitContainer).then(|| NAME.to_owned()));
        let mut makers = BTreeMap::new();
        for &container in &containers {
            makers.insert(container.name.into(), earlier.clone());
            if container.is_init && !pod.always_restarts(container) {
                earlier.push(container.name.into());
            }
        }
        // With either of these, the folder may be the node's own, which all pods share.
        let has_other_memory = pod.has_host_ipc()
            || containers
                .iter()
                .any(|one| one.mount_of(SHARED_MEMORY).is_some());
        let needs_volume = spec.needs_empty_dir() || !earlier.is_empty() || has_other_memory;
        Self {
            home: if needs_volume {
                Home::Volume
            } else {
                Home::SharedMemory
            },
            makers,
        }
    }

    pub fn has_volume(&self) -> bool {
        self.home == Home::Volume
    }

    /// The record that this container writes, if the pod has any.
    pub fn record_of(&self, container: &str) -> Option<PathBuf> {
        match self.home {
            Home::None => None,
            Home::Volume => Some(format!("{RUN_DIRECTORY}/{container}.json").into()),
            Home::SharedMemory => Some(format!("{SHARED_MEMORY}/podinit-{container}.json").into()),
        }
    }

    /// The records with which a target's addresses must agree.
    pub fn records_before(&self, target: &str) -> Vec<PathBuf> {
        let makers = self.makers.get(target).into_iter().flatten();
        makers.filter_map(|maker| self.record_of(maker)).collect()
    }
}
