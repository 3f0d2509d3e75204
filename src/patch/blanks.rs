//! Fields such as `volumes: []` that the wiring fills, so that an undo can write them back as they were.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::k8s::Pod;
use crate::k8s::value::{is_blank, remove, set};

/// The key of a container's field in the record. A field of the pod goes by its own name.
pub fn container_key(container: &str, field: &str) -> String {
    format!("{container}/{field}")
}

/// The fields that are null or empty in `bare`, and that the wiring fills.
pub fn filled(bare: Pod, wired: Pod) -> Map<String, Value> {
    // The annotation always fills these two.
    let mut changed = vec![
        ("metadata".to_owned(), bare.0.get("metadata")),
        (
            "annotations".to_owned(),
            bare.0["metadata"].get("annotations"),
        ),
    ];
    for field in ["initContainers", "volumes", "imagePullSecrets"] {
        if bare.spec()[field] != wired.spec()[field] {
            changed.push((field.to_owned(), bare.spec().get(field)));
        }
    }
    let after: BTreeMap<&str, &Value> = wired
        .containers()
        .map(|container| (container.name, container.value))
        .collect();
    for before in bare.containers() {
        let Some(after) = after.get(before.name) else {
            continue;
        };
        for field in ["command", "args", "env", "volumeMounts"] {
            if before.value[field] != after[field] {
                changed.push((container_key(before.name, field), before.value.get(field)));
            }
        }
    }

    let mut blanks = Map::new();
    for (key, before) in changed {
        if let Some(before) = before
            && is_blank(before)
        {
            blanks.insert(key, before.clone());
        }
    }
    blanks
}

/// If a field is now empty, puts back the blank that it was, or takes it out if it was absent.
pub fn restore(owner: &mut Value, field: &str, blank: Option<&Value>) {
    if !is_blank(&owner[field]) {
        return;
    }
    match blank {
        Some(blank) => set(owner, field, blank.clone()),
        None => remove(owner, field),
    }
}
