//! What a rule gets to look at.

use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::tool::k8s::event::{Event, Involved};
use crate::tool::k8s::inside::PodContext;
use crate::tool::k8s::scheduling::ClusterNode;
use crate::tool::k8s::{Catalog, ConfigFile, Container, Object, Pod, Volume, Workload};
use crate::tool::trial::Trials;
use crate::tool::wiring::start_log::StartLogs;

pub struct Subject<'a> {
    pub object: Object<'a>,
    pub workload: &'a Workload,
    pub pod: Pod<'a>,
    pub catalog: &'a Catalog<'a>,
    pub trials: &'a Trials,
    /// The Node objects in the input.
    pub nodes: &'a [ClusterNode],
    /// A pod's events, oldest first.
    pub events: &'a [&'a Event<'a>],
    /// The time by the input's own clock.
    pub now: &'a dyn Fn() -> Option<SystemTime>,
    /// Whether a workload's counts are the best evidence of its pods: the input has none of them, and may lack events.
    pub has_only_counts: &'a dyn Fn() -> bool,
    /// Given under `--live`.
    pub start_logs: Option<&'a StartLogs>,
}

impl<'a> Subject<'a> {
    pub fn name(&self) -> Involved {
        Involved::from_object(self.object)
    }

    /// Whether kubelet starts this container again even after exit 0.
    pub fn always_restarts(&self, container: Container) -> bool {
        // Even a sidecar of a Job is stopped when the Job ends.
        if matches!(self.object.kind, "Job" | "CronJob") {
            return false;
        }
        // A custom kind that keeps no pods running may be a job, or may add a command of its own.
        if self.object.is_custom && !self.workload.has_selector() {
            return false;
        }
        self.pod.always_restarts(container)
    }

    pub fn pod_context(&self) -> PodContext<'a> {
        PodContext::new(self.catalog, self.object, self.pod)
    }

    /// The paths of all the files in a volume, if it has only ConfigMaps and Secrets and the input holds those.
    pub fn files_of(&self, volume: Volume) -> Option<Vec<String>> {
        self.pod_context().files_of(volume)
    }

    /// The text files of a ConfigMap in the input.
    pub fn config_map(&self, name: &str) -> Option<BTreeMap<String, String>> {
        self.catalog.files(self.object.namespace(), name)
    }

    /// The ConfigMap key that a container sees at `path`.
    pub fn config_file(&self, container: Container, path: &str) -> Option<ConfigFile<'a>> {
        self.catalog
            .file_at(self.object.namespace(), self.pod, container, path)
    }
}
