//! The nodes that a pod may land on, as far as its own spec says.

use serde_json::Value;

use super::value::{items, pairs, text};
use super::{Metadata, Pod};

pub fn may_run_on_linux(pod: Pod) -> bool {
    pod.spec()["os"]["name"] != "windows" && allows(pod, "kubernetes.io/os", "linux")
}

pub fn may_run_on_architecture(pod: Pod, architecture: &str) -> bool {
    allows(pod, "kubernetes.io/arch", architecture)
}

/// Whether it asks for nothing but an operating system. Any other constraint might be someone's
/// way of picking one kind of node.
pub fn may_land_anywhere(pod: Pod) -> bool {
    let is_os = |key: &str| key.ends_with("kubernetes.io/os");
    let constrains_only_os = |term: &Value| {
        let mut expressions = items(&term["matchExpressions"]).iter();
        term.get("matchFields").is_none() && expressions.all(|one| is_os(text(&one["key"])))
    };
    let terms = affinity_terms(pod);
    pod.node_name().is_none()
        && node_selector(pod).all(|(key, _)| is_os(key))
        && (terms.is_empty() || terms.iter().any(constrains_only_os))
}

/// A Node object.
pub struct ClusterNode(pub Value);

impl ClusterNode {
    pub fn name(&self) -> &str {
        Metadata::from_object(&self.0).name()
    }

    pub fn kubelet_version(&self) -> &str {
        text(&self.0["status"]["nodeInfo"]["kubeletVersion"])
    }

    /// Whether the pod is bound to it, or is sure to fit its labels.
    pub fn fits(&self, pod: Pod) -> bool {
        if let Some(name) = pod.node_name() {
            return self.name() == name;
        }
        let metadata = Metadata::from_object(&self.0);
        affinity_terms(pod).is_empty()
            && node_selector(pod).all(|(key, wanted)| metadata.label(key) == Some(wanted))
    }
}

fn node_selector(pod: Pod<'_>) -> impl Iterator<Item = (&str, &str)> {
    pairs(&pod.spec()["nodeSelector"])
}

/// The terms of the required node affinity. A node must fit one of them, if there are any.
fn affinity_terms(pod: Pod<'_>) -> &[Value] {
    let required =
        &pod.spec()["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    items(&required["nodeSelectorTerms"])
}

/// Whether a node whose `label` has this value could fit. The label's old `beta.` name counts too.
fn allows(pod: Pod, label: &str, value: &str) -> bool {
    if node_selector(pod).any(|(key, wanted)| is_label(key, label) && wanted != value) {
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
