//! The kinds of object that hold a pod.

use crate::yaml::YamlNode;

struct WorkloadKind {
    name: &'static str,
    /// kubectl's short name.
    short_name: &'static str,
    /// The JSON pointer of the map that holds the pod's `metadata` and `spec`.
    pod_pointer: &'static str,
}

const fn kind(
    name: &'static str,
    short_name: &'static str,
    pod_pointer: &'static str,
) -> WorkloadKind {
    WorkloadKind {
        name,
        short_name,
        pod_pointer,
    }
}

const KINDS: [WorkloadKind; 8] = [
    kind("Pod", "po", ""),
    kind("DaemonSet", "ds", "/spec/template"),
    kind("Deployment", "deploy", "/spec/template"),
    kind("StatefulSet", "sts", "/spec/template"),
    kind("ReplicaSet", "rs", "/spec/template"),
    kind("ReplicationController", "rc", "/spec/template"),
    kind("Job", "job", "/spec/template"),
    kind("CronJob", "cj", "/spec/jobTemplate/spec/template"),
];

pub fn workload_kinds() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|kind| kind.name)
}

pub fn pod_pointer(kind: &str) -> Option<&'static str> {
    KINDS
        .iter()
        .find(|known| known.name == kind)
        .map(|known| known.pod_pointer)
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
            .any(|known| known.name == kind && word.eq_ignore_ascii_case(known.short_name))
}
