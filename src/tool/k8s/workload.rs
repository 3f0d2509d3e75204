//! The content of an object that holds a pod, and the metadata of any object.

use std::time::SystemTime;

use serde_json::Value;

use super::value::{field_mut, items, name_of, pairs, text};
use super::{Pod, PodMut};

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

#[derive(Clone, Copy)]
pub struct Metadata<'v>(pub(super) &'v Value);

impl<'v> Metadata<'v> {
    /// That of any whole object.
    pub fn from_object(object: &'v Value) -> Self {
        Self(&object["metadata"])
    }

    /// The name, or an empty text if the server is to generate one.
    pub fn name(self) -> &'v str {
        name_of(self.0)
    }

    pub fn namespace(self) -> &'v str {
        text(&self.0["namespace"])
    }

    pub fn uid(self) -> &'v str {
        text(&self.0["uid"])
    }

    pub fn created_at(self) -> Option<SystemTime> {
        super::clock::parse(text(&self.0["creationTimestamp"]))
    }

    pub fn annotation(self, key: &str) -> Option<&'v str> {
        self.0["annotations"].get(key).map(text)
    }

    pub fn label(self, key: &str) -> Option<&'v str> {
        self.0["labels"][key].as_str()
    }

    pub fn labels(self) -> impl Iterator<Item = (&'v str, &'v str)> {
        pairs(&self.0["labels"])
    }

    /// The kind and name of the object that owns it.
    pub fn owner(self) -> Option<(&'v str, &'v str)> {
        let owner = items(&self.0["ownerReferences"]).first()?;
        Some((text(&owner["kind"]), name_of(owner)))
    }

    /// Who keeps it up to date by server-side apply.
    pub fn applier(self) -> Option<&'v str> {
        let mut entries = items(&self.0["managedFields"]).iter();
        let entry = entries.find(|entry| entry["operation"] == "Apply")?;
        Some(text(&entry["manager"]))
    }
}
