//! The `metadata` of any object, or of a pod template.

use std::time::SystemTime;

use serde_json::Value;

use super::timestamp;
use super::value::{items, name_of, pairs, text};

#[derive(Clone, Copy)]
pub struct Metadata<'v>(pub(super) &'v Value);

impl<'v> Metadata<'v> {
    /// The metadata of a whole object, such as a ConfigMap.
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
        timestamp::parse(text(&self.0["creationTimestamp"]))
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
