//! One object of a manifest, and where it stands there.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Map, Value, json};

use super::kind::{PodLocation, nested_templates};
use super::{Workload, without_absent};
use crate::base::wording::listing;
use crate::tool::yaml::YamlNode;

/// A workload, ConfigMap, Event, Namespace, Node, Secret or Service: a document, or an item of a `List`.
#[derive(Clone, Copy)]
pub struct Object<'m> {
    pub file: &'m str,
    /// The index of its document in the manifest's stream.
    pub document: usize,
    pub node: &'m YamlNode<'m>,
    pub kind: &'m str,
    /// The object's kind is not one of Kubernetes' own, so kubectl and kustomize do not know how its lists merge.
    pub is_custom: bool,
    /// Only a workload has one.
    pub(super) pod: Option<PodLocation>,
}

impl<'m> Object<'m> {
    fn metadata(&self, key: &str) -> Option<&'m str> {
        self.node.get("metadata")?.get(key)?.text()
    }

    pub fn name(&self) -> &'m str {
        self.metadata("name")
            .or_else(|| self.metadata("generateName"))
            .unwrap_or_default()
    }

    /// The object's API group, which is empty for the core kinds.
    pub fn group(&self) -> &'m str {
        let version = self.node.get("apiVersion").and_then(YamlNode::text);
        version
            .and_then(|text| text.split_once('/'))
            .unwrap_or_default()
            .0
    }

    /// The namespace, or an empty text if the object names none.
    pub fn namespace(&self) -> &'m str {
        self.metadata("namespace").unwrap_or_default()
    }

    /// Whether it was read from a cluster.
    pub fn is_live(&self) -> bool {
        ["uid", "resourceVersion"]
            .iter()
            .any(|key| self.metadata(key).is_some_and(|text| !text.is_empty()))
    }

    /// A live Pod's spec and a live Job's template cannot change.
    pub fn is_immutable(&self) -> bool {
        self.is_live() && !self.is_custom && matches!(self.kind, "Pod" | "Job")
    }

    /// Whether it is part of another workload, as a Deployment's ReplicaSet and that one's pods are.
    pub fn is_made_by_its_owner(&self) -> bool {
        let owners = self.node.at("/metadata/ownerReferences");
        matches!(
            self.kind,
            "Pod" | "ReplicaSet" | "ReplicationController" | "Job"
        ) && owners.is_some_and(|list| !list.items().is_empty())
    }

    pub fn annotation(&self, key: &str) -> Option<&'m str> {
        self.node
            .get("metadata")?
            .get("annotations")?
            .get(key)?
            .text()
    }

    pub fn label(&self, key: &str) -> Option<&'m str> {
        self.node.at("/metadata/labels")?.get(key)?.text()
    }

    /// The object's name, and any that it had before kustomize added a prefix or suffix.
    pub fn names(&self) -> impl Iterator<Item = &'m str> + use<'m> {
        let previous = self.annotation("internal.config.kubernetes.io/previousNames");
        std::iter::once(self.name()).chain(previous.into_iter().flat_map(|names| names.split(',')))
    }

    /// The object's content as Kubernetes reads it.
    pub fn value(&self) -> Value {
        self.node.to_value()
    }

    pub fn is_workload(&self) -> bool {
        self.pod.is_some()
    }

    /// Whether it stands for one of the pod templates that lie further inside a custom kind.
    pub fn is_nested(&self) -> bool {
        matches!(self.pod, Some(PodLocation::Nested(_)))
    }

    /// Whether both are one object of the input, though perhaps for two of its pod templates.
    pub fn is_same_object(&self, other: &Object) -> bool {
        std::ptr::addr_eq(self.node, other.node)
    }

    fn pod_pointer(&self) -> String {
        match self.pod {
            Some(PodLocation::Fixed(pointer)) => pointer.into(),
            Some(PodLocation::Nested(position)) => {
                nested_templates(self.node).swap_remove(position)
            }
            None => String::new(),
        }
    }

    pub fn workload(&self) -> Workload {
        Workload {
            value: self.value(),
            pod_pointer: self.pod_pointer(),
        }
    }

    /// A partial object that names this one, and holds only these changes to it.
    /// kustomize compares namespaces as they are written, so it has `namespace` only if this one has any.
    pub fn partial(&self, namespace: &str, changes: Map<String, Value>) -> Workload {
        let changes = Value::from(changes);
        let namespace = match self.namespace() {
            "" => None,
            _ => Some(namespace),
        };
        // A bare Pod's annotation is in this same metadata.
        let metadata = json!({ "name": self.name(), "namespace": namespace, "annotations": changes["metadata"]["annotations"] });
        let api_version = self.node.get("apiVersion").and_then(YamlNode::text);
        let mut value = json!({ "apiVersion": api_version, "kind": self.kind, "metadata": without_absent(metadata) });
        if let Some(spec) = changes.get("spec") {
            value["spec"] = spec.clone();
        }
        Workload {
            value,
            pod_pointer: self.pod_pointer(),
        }
    }

    /// Whether it has a `status`, as what comes from a cluster does even if its `uid` was taken out.
    pub fn has_status(&self) -> bool {
        self.node.get("status").is_some()
    }

    /// The JSON pointer of a field of its pod.
    pub fn in_pod(&self, pointer: &str) -> String {
        format!("{}{pointer}", self.pod_pointer())
    }

    /// The line of the field at a JSON pointer, or of the nearest one above it that exists.
    pub fn line(&self, pointer: &str) -> usize {
        self.node.line_of(pointer)
    }

    /// `file:line`, for a message about the field at `pointer`.
    pub fn at(&self, pointer: &str) -> String {
        format!("{}:{}", self.file, self.line(pointer))
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name())?;
        if self.is_nested() {
            write!(f, " ({})", self.pod_pointer()[1..].replace('/', "."))?;
        }
        Ok(())
    }
}

/// Each changed object once, with the changes to all of its pod templates. Those of one object must follow each other.
pub fn whole_objects<'m>(
    changed: impl IntoIterator<Item = (Object<'m>, Workload)>,
) -> Vec<(Object<'m>, Value)> {
    let mut whole: Vec<(Object, Value)> = Vec::new();
    for (object, workload) in changed {
        match whole.last_mut() {
            Some((last, value)) if last.is_same_object(&object) => {
                if let Some(template) = value.pointer_mut(&workload.pod_pointer) {
                    *template = workload.pod().0.clone();
                }
            }
            _ => whole.push((object, workload.value)),
        }
    }
    whole
}

/// Objects as `KIND/NAME`, with the namespace in front where two would look the same.
pub fn list_objects(objects: &[Object]) -> String {
    let distinct: BTreeSet<String> = objects.iter().map(Object::to_string).collect();
    if distinct.len() == objects.len() {
        return listing(objects.iter().map(Object::to_string));
    }
    listing(
        objects
            .iter()
            .map(|object| format!("{}/{object}", object.namespace())),
    )
}

/// Accepts what the API server accepts as the name of a ConfigMap or Secret.
pub fn parse_object_name(name: &str) -> Result<String, String> {
    let valid = name.len() <= 253
        && name.starts_with(is_lower_alphanumeric)
        && name.ends_with(is_lower_alphanumeric)
        && name
            .chars()
            .all(|c| is_lower_alphanumeric(c) || c == '-' || c == '.');
    if !valid {
        return Err("an object's name has only lower-case letters, digits, - and .".into());
    }
    Ok(name.into())
}

fn is_lower_alphanumeric(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit()
}
