//! Mounts and volumes that the API server will not accept together.

use std::collections::BTreeSet;

use super::{Fault, Rule, Subject};
use crate::k8s::Container;
use crate::k8s::value::{items, name_of, text};
use crate::wording::suggestion;

pub const RULE: Rule = Rule {
    name: "volume-mismatch",
    summary: "A mount has no volume, or a volume name or mount path is used twice",
    check,
    diagnose: |_| None,
};

fn check(subject: &Subject) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut volumes = BTreeSet::new();
    for (index, name) in subject.pod.volumes().iter().map(name_of).enumerate() {
        if !volumes.insert(name.to_owned()) {
            let message = format!("two volumes are named {name}");
            faults.push(Fault::new(
                format!("/spec/volumes/{index}"),
                message,
                "rename or remove one",
            ));
        }
    }
    if subject.object.kind == "StatefulSet" || subject.object.is_custom {
        for claim in items(&subject.object.value()["spec"]["volumeClaimTemplates"]) {
            volumes.insert(name_of(&claim["metadata"]).to_owned());
        }
    }
    for container in subject.pod.containers() {
        faults.extend(check_container(container, &volumes));
    }
    faults
}

fn check_container(container: Container, volumes: &BTreeSet<String>) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut paths = BTreeSet::new();
    for (list, path_key) in [
        ("volumeMounts", "mountPath"),
        ("volumeDevices", "devicePath"),
    ] {
        for (index, mount) in items(&container.value[list]).iter().enumerate() {
            // This is a directive in a strategic merge patch, and no mount.
            if mount.get("$patch").is_some() {
                continue;
            }
            let (name, path) = (name_of(mount), text(&mount[path_key]));
            let field = format!("/{list}/{index}");
            if !volumes.contains(name) {
                let message = format!("mounts {name}, but the pod has no volume of that name");
                let hint = suggestion(name, volumes.iter().map(String::as_str));
                let remedy = format!("add the volume, or correct the name{hint}");
                faults.push(Fault::in_container(container, &field, message, remedy));
            }
            if !paths.insert(path) {
                let remedy = "move or remove one; a projected volume can merge several";
                faults.push(Fault::in_container(
                    container,
                    &field,
                    format!("mounts two things at {path}"),
                    remedy,
                ));
            }
        }
    }
    faults
}
