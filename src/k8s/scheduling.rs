//! The nodes that a pod may land on, as far as its own spec says.

use serde_json::Value;

use super::Pod;
use super::value::{items, text};

pub fn may_run_on_linux(pod: Pod) -> bool {
    pod.spec()["os"]["name"] != "windows" && allows(pod, "kubernetes.io/os", "linux")
}

pub fn may_run_on_architecture(pod: Pod, architecture: &str) -> bool {
    allows(pod, "kubernetes.io/arch", architecture)
}

/// Whether the pod is bound to this Node object, or is sure to fit its labels.
pub fn fits_node(pod: Pod, node: &Value) -> bool {
    let metadata = &node["metadata"];
    if let Some(name) = pod.spec()["nodeName"].as_str() {
        return metadata["name"] == name;
    }
    let mut selector = pod.spec()["nodeSelector"].as_object().into_iter().flatten();
    affinity_terms(pod).is_empty()
        && selector.all(|(key, wanted)| metadata["labels"][key] == *wanted)
}

/// The terms of the required node affinity. A node must fit one of them, if there are any.
pub fn affinity_terms(pod: Pod<'_>) -> &[Value] {
    let required =
        &pod.spec()["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    items(&required["nodeSelectorTerms"])
}

/// Whether a node whose `label` has this value could fit. The label's old `beta.` name counts too.
fn allows(pod: Pod, label: &str, value: &str) -> bool {
    let mut selector = pod.spec()["nodeSelector"].as_object().into_iter().flatten();
    if selector.any(|(key, wanted)| is_label(key, label) && wanted != value) {
        return false;
    }
    let terms = affinity_terms(pod);
    terms.is_empty() || terms.iter().any(|term| term_allows(term, label, value))
}

fn term_allows(term: &Value, label: &str, value: &str) -> bool {
    let expressions = items(&term["matchExpressions"]).iter();
    expressions
        .filter(|expression| is_label(text(&expression["key"]), label))
        .all(|expression| {
            let is_listed = items(&expression["values"])
                .iter()
                .any(|listed| listed == value);
            match text(&expression["operator"]) {
                "In" => is_listed,
                "NotIn" => !is_listed,
                _ => true,
            }
        })
}

fn is_label(key: &str, label: &str) -> bool {
    key.strip_prefix("beta.").unwrap_or(key) == label
}
