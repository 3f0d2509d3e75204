//! Mounts and volumes that the API server will not accept together.

use std::collections::BTreeSet;

use super::{Fault, Rule, Subject};
use crate::k8s::value::{items, text};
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
    for (index, volume) in items(&subject.spec()["volumes"]).iter().enumerate() {
        let name = text(&volume["name"]);
        if !volumes.insert(name) {
            faults.push(Fault::new(
                format!("/spec/volumes/{index}"),
                format!("two volumes are named {name}"),
                "rename or remove one",
            ));
        }
    }
    let workload = (subject.object.kind == "StatefulSet").then(|| subject.object.value());
    let claims = workload.iter().flat_map(|workload| items(&workload["spec"]["volumeClaimTemplates"]));
    volumes.extend(claims.map(|claim| text(&claim["metadata"]["name"])));

    for container in subject.containers() {
        let mut paths = BTreeSet::new();
        for (list, path_key) in [("volumeMounts", "mountPath"), ("volumeDevices", "devicePath")] {
            for (index, mount) in
                items(&container.value[list]).iter().enumerate().filter(|(_, mount)| mount.get("$patch").is_none())
            {
                let (name, path) = (text(&mount["name"]), text(&mount[path_key]));
                let fault = |message: String, remedy: String| {
                    Fault::in_container(&container, &format!("/{list}/{index}"), message, remedy)
                };
                if !volumes.contains(name) {
                    let hint = suggestion(name, volumes.iter().copied());
                    faults.push(fault(
                        format!("mounts {name}, but the pod has no volume of that name"),
                        format!("add the volume, or correct the name{hint}"),
                    ));
                }
                if !paths.insert(path) {
                    faults.push(fault(
                        format!("mounts two things at {path}"),
                        "move or remove one; a projected volume can merge several".into(),
                    ));
                }
            }
        }
    }
    faults
}
