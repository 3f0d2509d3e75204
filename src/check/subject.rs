//! What a rule gets to look at.

use std::collections::BTreeMap;

use serde_json::Value;

use super::ParseRender;
use crate::k8s::{ConfigMaps, Container, Object, Pod};

pub struct Subject<'a> {
    pub object: Object<'a>,
    /// The pod or pod template: its `metadata` and `spec`.
    pub pod: &'a Value,
    pub config_maps: &'a ConfigMaps<'a>,
    pub parse_render: ParseRender,
}

impl<'a> Subject<'a> {
    pub fn spec(&self) -> &'a Value {
        &self.pod["spec"]
    }

    pub fn containers(&self) -> impl Iterator<Item = Container<'a>> + use<'a> {
        Pod(self.pod).containers()
    }

    pub fn volume_of(&self, mount: &Value) -> Option<&'a Value> {
        Pod(self.pod).volume_of(mount)
    }

    /// Whether kubelet starts this container again even after exit 0.
    pub fn always_restarts(&self, container: &Container) -> bool {
        match container.value["restartPolicy"].as_str() {
            // A Job's sidecar is stopped with the Job.
            _ if matches!(self.object.kind, "Job" | "CronJob") => false,
            Some(policy) => policy == "Always",
            None => !container.is_init && self.spec()["restartPolicy"].as_str().is_none_or(|policy| policy == "Always"),
        }
    }

    /// The text files of a ConfigMap in the input.
    pub fn config_map(&self, name: &str) -> Option<BTreeMap<String, String>> {
        self.config_maps.files(self.object.namespace(), name)
    }

    /// The ConfigMap key that a container sees at `path`.
    pub fn config_file(&self, container: &Container<'a>, path: &str) -> Option<crate::k8s::ConfigFile<'a>> {
        self.config_maps.file_at(self.object.namespace(), Pod(self.pod), *container, path)
    }
}
