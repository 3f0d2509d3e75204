//! The lists and maps of a pod that wiring adds to and takes from.

use serde_json::Value;

use super::value::{edit_list, field_mut, is_blank, remove, set};

/// A list or map that a pod has, or from `Command` on, that a container has.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Metadata,
    Annotations,
    InitContainers,
    Containers,
    Volumes,
    PullSecrets,
    Command,
    Args,
    Env,
    EnvFrom,
    Mounts,
}

impl Part {
    /// The field that it is inside, if any, and its own key.
    fn path(self) -> (Option<&'static str>, &'static str) {
        match self {
            Self::Metadata => (None, "metadata"),
            Self::Annotations => (Some("metadata"), "annotations"),
            Self::InitContainers => (Some("spec"), "initContainers"),
            Self::Containers => (Some("spec"), "containers"),
            Self::Volumes => (Some("spec"), "volumes"),
            Self::PullSecrets => (Some("spec"), "imagePullSecrets"),
            Self::Command => (None, "command"),
            Self::Args => (None, "args"),
            Self::Env => (None, "env"),
            Self::EnvFrom => (None, "envFrom"),
            Self::Mounts => (None, "volumeMounts"),
        }
    }

    pub fn key(self) -> &'static str {
        self.path().1
    }

    pub(super) fn find(self, owner: &Value) -> Option<&Value> {
        let (parent, key) = self.path();
        parent.map_or(owner, |parent| &owner[parent]).get(key)
    }

    fn parent_in(self, owner: &mut Value) -> &mut Value {
        self.path().0.into_iter().fold(owner, field_mut)
    }

    pub(super) fn add_to(self, owner: &mut Value, change: impl FnOnce(&mut Vec<Value>)) {
        edit_list(self.parent_in(owner), self.key(), change);
    }

    /// A list that is empty to begin with is left as it is written.
    pub(super) fn take_from(
        self,
        owner: &mut Value,
        blank: Option<&Value>,
        change: impl FnOnce(&mut Vec<Value>),
    ) {
        if self.find(owner).is_some_and(|list| !is_blank(list)) {
            self.add_to(owner, change);
            self.if_empty(owner, blank);
        }
    }

    /// If it is empty, writes it as `blank`, or takes it out.
    pub(super) fn if_empty(self, owner: &mut Value, blank: Option<&Value>) {
        match (self.find(owner).is_some_and(is_blank), blank) {
            (true, Some(blank)) => set(self.parent_in(owner), self.key(), blank.clone()),
            (true, None) => remove(self.parent_in(owner), self.key()),
            (false, _) => {}
        }
    }
}
