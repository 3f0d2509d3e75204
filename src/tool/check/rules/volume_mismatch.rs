//! Mounts that do not fit their volumes.

use std::collections::BTreeSet;

use super::{Fault, Rule, Subject};
use crate::base::wording::{listing, suggestion};
use crate::tool::k8s::{Container, Volume};
use crate::tool::text::below;

pub const RULE: Rule = Rule {
    name: "volume-mismatch",
    summary: "A mount has no volume or no such key, or a volume name or mount path is used twice",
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
        faults.extend(missing_keys(subject, container));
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

/// For a `subPath` that its ConfigMap or Secret lacks, kubelet mounts an empty folder.
fn missing_keys(subject: &Subject, container: Container) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (field, mount) in container.mounts_and_devices() {
        let key = mount.sub_path();
        if key.is_empty() || key == "." {
            continue;
        }
        let volume = subject
            .pod
            .volume_of(mount)
            .filter(|volume| !volume.is_optional());
        let Some(files) = volume.and_then(|volume| subject.files_of(volume)) else {
            continue;
        };
        if files.iter().all(|file| below(file, key).is_none()) {
            let message = format!(
                "mounts {key} of volume {}, which has no such key, so it gets an empty folder at {}",
                mount.volume(),
                mount.path()
            );
            let hint = suggestion(key, files.iter().map(String::as_str));
            let remedy = format!(
                "set subPath to one of {}, or leave it out to mount them all{hint}",
                listing(&files)
            );
            faults.push(Fault::in_container(container, &field, message, remedy));
        }
    }
    faults
}
