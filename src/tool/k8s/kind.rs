//! The kinds of object that hold a pod.

use serde_json::Value;

use crate::tool::yaml::YamlNode;

/// Each kind's name, kubectl's short name, and the JSON pointer of the map that holds the pod's
/// `metadata` and `spec`.
const KINDS: [(&str, &str, &str); 8] = [
    ("Pod", "po", ""),
    ("DaemonSet", "ds", "/spec/template"),
    ("Deployment", "deploy", "/spec/template"),
    ("StatefulSet", "sts", "/spec/template"),
    ("ReplicaSet", "rs", "/spec/template"),
    ("ReplicationController", "rc", "/spec/template"),
    ("Job", "job", "/spec/template"),
    ("CronJob", "cj", "/spec/jobTemplate/spec/template"),
];

pub fn workload_kinds() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|&(name, ..)| name)
}

/// Where an object has a pod or pod template.
#[derive(Clone, Copy)]
pub enum PodLocation {
    /// At this JSON pointer, which is the same for all of its kind.
    Fixed(&'static str),
    /// At this position among its [`nested_templates`].
    Nested(usize),
}

const USUAL_TEMPLATE: &str = "/spec/template";

pub fn built_in_pod(kind: &str) -> Option<PodLocation> {
    let (.., pointer) = KINDS.iter().find(|(name, ..)| *name == kind)?;
    Some(PodLocation::Fixed(pointer))
}

/// A custom kind may have a pod template where a Deployment has, as an Argo Rollout does, and any number further in.
pub fn custom_pods(object: &YamlNode) -> Vec<PodLocation> {
    let mut pods = Vec::new();
    if object.at("/spec/template/spec/containers").is_some() {
        pods.push(PodLocation::Fixed(USUAL_TEMPLATE));
    }
    pods.extend((0..nested_templates(object).len()).map(PodLocation::Nested));
    pods
}

/// The JSON pointers of the other pod templates below `spec`, such as a RayCluster's `/spec/workerGroupSpecs/0/template`.
pub fn nested_templates(object: &YamlNode) -> Vec<String> {
    let mut found = Vec::new();
    // A CustomResourceDefinition only describes pod templates, and may be very large.
    let is_definition =
        object.get("kind").and_then(YamlNode::text) == Some("CustomResourceDefinition");
    if let Some(spec) = object.get("spec")
        && !is_definition
    {
        find_templates(&spec.to_value(), "/spec", &mut found);
    }
    found.retain(|pointer| pointer != USUAL_TEMPLATE);
    found
}

fn find_templates(value: &Value, pointer: &str, found: &mut Vec<String>) {
    match value {
        _ if value["spec"]["containers"].is_array() => found.push(pointer.into()),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_templates(item, &format!("{pointer}/{index}"), found);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let step = key.replace('~', "~0").replace('/', "~1");
                find_templates(field, &format!("{pointer}/{step}"), found);
            }
        }
        _ => {}
    }
}

/// A custom resource may share a built-in kind's name, but not its schema.
pub fn is_built_in(api_version: &str) -> bool {
    match api_version.split_once('/') {
        Some((group, _)) => ["apps", "batch", "extensions", "events.k8s.io"].contains(&group),
        None => true,
    }
}

/// `ds`, `daemonsets` and `daemonset.apps` all spell DaemonSet.
pub fn is_spelling_of(spelling: &str, kind: &str) -> bool {
    let word = spelling.split('.').next().unwrap_or_default();
    word.eq_ignore_ascii_case(kind)
        || word.eq_ignore_ascii_case(&format!("{kind}s"))
        || KINDS
            .iter()
            .any(|&(name, short, _)| name == kind && word.eq_ignore_ascii_case(short))
}

/// The kinds that are read, and hold no pod.
pub const OTHERS: [&str; 6] = [
    "ConfigMap",
    "Event",
    "Namespace",
    "Node",
    "Secret",
    "Service",
];

/// Whether it cannot be a kind, or is one that is read but in other letters.
pub fn is_misspelt(kind: &str) -> bool {
    let mut known = workload_kinds().chain(OTHERS);
    !kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        || known.any(|name| name != kind && name.eq_ignore_ascii_case(kind))
}
