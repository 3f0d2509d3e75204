//! What a pod takes of its node, in a namespace whose Pod Security level refuses that.

use super::{Fault, Rule, Subject};
use crate::tool::k8s::POD_SECURITY;

pub const RULE: Rule = Rule {
    name: "pod-security",
    summary: "The namespace's Pod Security level refuses the pod's hostNetwork, host ports or hostPath",
    check,
    diagnose: |_| None,
};

fn check(subject: &Subject) -> Vec<Fault> {
    fault(subject).into_iter().collect()
}

fn fault(subject: &Subject) -> Option<Fault> {
    let (pod, namespace) = (subject.pod, subject.object.namespace());
    // A live pod has been admitted, and a Job has made its pods or says why not.
    if subject.object.is_immutable() {
        return None;
    }
    let level = subject.catalog.strict_level(namespace)?;

    // What the level refuses, each with its JSON pointer.
    let mut refused = Vec::new();
    if pod.has_host_network() {
        refused.push(("hostNetwork", "/spec/hostNetwork".into()));
    }
    if let Some(container) = pod.containers().find(|container| container.has_host_port()) {
        refused.push(("host ports", container.pointer() + "/ports"));
    }
    if let Some(index) = pod
        .volumes()
        .position(|volume| volume.host_path().is_some())
    {
        refused.push(("hostPath", format!("/spec/volumes/{index}")));
    }
    let (names, pointers): (Vec<&str>, Vec<String>) = refused.into_iter().unzip();
    Some(Fault::new(
        pointers.first()?,
        format!(
            "namespace {namespace} enforces the {level} level, which refuses its {}",
            names.join(", ")
        ),
        format!(
            "if the pod needs that, use a namespace that has the label {POD_SECURITY}: privileged"
        ),
    ))
}
