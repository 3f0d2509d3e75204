//! Mounts and volumes that the API server will not accept together.

use std::collections::BTreeSet;

use super::{Fault, Rule, Subject};
use crate::base::wording::suggestion;
use crate::tool::k8s::{Container, Volume};

pub const RULE: Rule = Rule {
    name: "volume-mismatch",
    summary: "A mount has no volume, or a volume name or mount path is used twice",
    check,
    diagnose: |_| None,
};

fn check(subject: &Subject) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut volumes = BTreeSet::new();
    for (index, name) in subject.pod.volumes().map(Volume::name).enumerate() {
        if !volumes.insert(name) {
            let pointer = format!("/spec/volumes/{index}");
            let message = format!("two volumes are named {name}");
            faults.push(Fault::new(pointer, message, "rename or remove one"));
        }
    }
    if subject.object.kind == "StatefulSet" || subject.object.is_custom {
        volumes.extend(subject.workload.claim_names());
    }
    for container in subject.pod.containers() {
        faults.extend(check_container(container, &volumes));
    }
    faults
}

fn check_container(container: Container, volumes: &BTreeSet<&str>) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut paths = BTreeSet::new();
    for (field, mount) in container.mounts_and_devices() {
        let (name, path) = (mount.volume(), mount.path());
        if !volumes.contains(name) {
            let message = format!("mounts {name}, but the pod has no volume of that name");
            let hint = suggestion(name, volumes.iter().copied());
            let remedy = format!("add the volume, or correct the name{hint}");
            faults.push(Fault::in_container(container, &field, message, remedy));
        }
        if !paths.insert(path) {
            let message = format!("mounts two things at {path}");
            let remedy = "move or remove one; a projected volume can merge several";
            faults.push(Fault::in_container(container, &field, message, remedy));
        }
    }
    faults
}
