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
    Vec::from_iter(fault(subject))
}

fn fault(subject: &Subject) -> Option<Fault> {
    let (pod, namespace) = (subject.pod, subject.object.namespace());
    // A live pod has been admitted, and a Job has made its pods or says why not.
    if subject.object.is_immutable() {
        return None;
    }
    let level = subject.catalog.strict_level(namespace)?;

    let with_port = pod.containers().find(|container| container.has_host_port());
    let with_path = pod
        .volumes()
        .position(|volume| volume.host_path().is_some());
    let refused = [
        pod.has_host_network()
            .then(|| ("hostNetwork", "/spec/hostNetwork".into())),
        with_port.map(|container| ("host ports", container.pointer() + "/ports")),
        with_path.map(|index| ("hostPath", format!("/spec/volumes/{index}"))),
    ];
    let (names, pointers): (Vec<&str>, Vec<String>) = refused.into_iter().flatten().unzip();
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
