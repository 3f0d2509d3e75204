//! What the API server adds to the wiring, which must not count as a change.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::k8s::image::Image;
use crate::k8s::value::{items, name_of};
use crate::k8s::{Pod, containers_mut};
use crate::wiring::layout::NAME;

/// Where `before` already holds an entry of `after` plus the server's defaults, keeps it as it is.
pub fn keep(before: Pod, after: &mut Value) {
    for list in ["initContainers", "volumes"] {
        keep_in_list(
            items(&before.spec()[list]),
            after.pointer_mut(&format!("/spec/{list}")),
        );
    }
    let old_env: BTreeMap<&str, &[Value]> = before
        .containers()
        .map(|container| (container.name, container.env()))
        .collect();
    for container in containers_mut(after) {
        if let Some(old) = old_env.get(name_of(container)) {
            keep_in_list(old, container.get_mut("env"));
        }
    }
}

fn keep_in_list(old: &[Value], new: Option<&mut Value>) {
    for entry in new.and_then(Value::as_array_mut).into_iter().flatten() {
        let may_be_ours = name_of(entry).starts_with(NAME) || entry.get("valueFrom").is_some();
        if may_be_ours && let Some(stored) = old.iter().find(|stored| is_defaulted(stored, entry)) {
            *entry = stored.clone();
        }
    }
}

/// Whether `stored` is `written` with nothing more than the server's defaults added.
fn is_defaulted(stored: &Value, written: &Value) -> bool {
    match (stored, written) {
        (Value::Object(stored_fields), Value::Object(written_fields)) => {
            written_fields
                .keys()
                .all(|key| stored_fields.contains_key(key))
                && stored_fields
                    .iter()
                    .all(|(key, value)| match written_fields.get(key) {
                        Some(written) => is_defaulted(value, written),
                        None => is_default(stored, key),
                    })
        }
        (Value::Array(stored), Value::Array(written)) => {
            stored.len() == written.len()
                && stored
                    .iter()
                    .zip(written)
                    .all(|(stored, written)| is_defaulted(stored, written))
        }
        _ => stored == written,
    }
}

fn is_default(map: &Value, key: &str) -> bool {
    let value = &map[key];
    match key {
        "terminationMessagePath" => value == "/dev/termination-log",
        "imagePullPolicy" => {
            value == Image::parse(map["image"].as_str().unwrap_or_default()).default_pull_policy()
        }
        "apiVersion" => value == "v1",
        "optional" => value == false,
        "defaultMode" => value == 0o644,
        _ => false,
    }
}
