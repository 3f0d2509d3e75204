//! The content of an object that holds a pod.

use serde_json::Value;

use super::value::{field_mut, items, name_of};
use super::{Metadata, Pod, PodMut};

#[derive(Clone, PartialEq)]
pub struct Workload {
    pub(super) value: Value,
    pub(super) pod_pointer: String,
}

impl Workload {
    pub(super) fn from_pod(value: Value) -> Self {
        Self {
            value,
            pod_pointer: String::new(),
        }
    }

    /// The whole object, for comparing and printing.
    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn metadata(&self) -> Metadata<'_> {
        Metadata(&self.value["metadata"])
    }

    pub fn pod(&self) -> Pod<'_> {
        Pod(self
            .value
            .pointer(&self.pod_pointer)
            .unwrap_or(&Value::Null))
    }

    pub fn pod_mut(&mut self) -> PodMut<'_> {
        let mut value = &mut self.value;
        for step in self.pod_pointer.split('/').skip(1) {
            value = match step.parse::<usize>() {
                Ok(index) if value.get(index).is_some() => &mut value[index],
                _ => field_mut(value, &step.replace("~1", "/").replace("~0", "~")),
            };
        }
        PodMut(value)
    }

    /// Annotates the object itself, and not its pod template.
    pub fn annotate(&mut self, key: &str, value: &str) {
        PodMut(&mut self.value).annotate(key, value);
    }

    pub fn wants_no_replicas(&self) -> bool {
        self.value()["spec"]["replicas"] == 0
    }

    /// Whether its running pods change only when someone deletes them.
    pub fn updates_on_delete(&self) -> bool {
        self.value["spec"]["updateStrategy"]["type"] == "OnDelete"
    }

    /// The volumes that its controller adds to each pod.
    pub fn claim_names(&self) -> impl Iterator<Item = &str> {
        let claims = items(&self.value["spec"]["volumeClaimTemplates"]).iter();
        claims.map(|claim| name_of(&claim["metadata"]))
    }

    pub fn has_selector(&self) -> bool {
        self.value["spec"].get("selector").is_some()
    }
}
