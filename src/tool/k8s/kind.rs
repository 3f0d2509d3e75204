//! The kinds of object that hold a pod.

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

pub fn pod_pointer(kind: &str) -> Option<&'static str> {
    let (.., pointer) = KINDS.iter().find(|(name, ..)| *name == kind)?;
    Some(pointer)
}

/// A custom kind, such as an Argo Rollout, is a workload if it has a pod template where a Deployment has.
pub fn custom_pod_pointer(object: &YamlNode) -> Option<&'static str> {
    object.at("/spec/template/spec/containers")?;
    Some("/spec/template")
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
