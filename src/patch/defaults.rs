//! What the API server adds to the wiring, which must not count as a change.

use crate::k8s::image::Image;
use crate::k8s::value::items;
use crate::k8s::{Pod, container_mut};
use crate::wiring::layout::NAME;
use serde_json::Value;

/// Where `before` already holds an entry of `after` plus the server's defaults, keeps it as it is.
pub fn keep(before: &Value, after: &mut Value, image: &str) {
    let pull_policy = Image::parse(image).default_pull_policy();
    let keep_in = |old: &Value, new: Option<&mut Value>| {
        for entry in new.and_then(Value::as_array_mut).into_iter().flatten() {
            let is_ours =
                entry["name"].as_str().is_some_and(|name| name.starts_with(NAME)) || entry.get("valueFrom").is_some();
            if let Some(old) = items(old).iter().find(|old| is_ours && is_defaulted(old, entry, pull_policy)) {
                *entry = old.clone();
            }
        }
    };
    for list in ["initContainers", "volumes"] {
        keep_in(&before["spec"][list], after.pointer_mut(&format!("/spec/{list}")));
    }
    for old in Pod(before).containers().filter(|container| container.name != NAME) {
        keep_in(&old.value["env"], container_mut(after, old.name).and_then(|new| new.get_mut("env")));
    }
}

fn is_defaulted(old: &Value, new: &Value, pull_policy: &str) -> bool {
    let is_default = |key: &str, value: &Value| match key {
        "terminationMessagePath" => value == "/dev/termination-log",
        "imagePullPolicy" => value == pull_policy,
        "apiVersion" => value == "v1",
        "optional" => value == false,
        "defaultMode" => value == 0o644,
        _ => false,
    };
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            new.iter().all(|(key, new)| old.get(key).is_some_and(|old| is_defaulted(old, new, pull_policy)))
                && old.iter().all(|(key, old)| new.contains_key(key) || is_default(key, old))
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_defaulted(old, new, pull_policy))
        }
        _ => old == new,
    }
}
