//! Edits made by hand to what `patch` added. Patching again and undoing both lose them, and say so.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::tool::k8s::{Container, Part, Pod, without_defaults};
use crate::tool::wiring::Record;
use crate::tool::wiring::layout::NAME;

/// Taking one of these out of the init container is an edit too.
const ALWAYS_WRITTEN: [&str; 4] = ["args", "env", "resources", "securityContext"];

/// What the wiring has added to a pod, by the name of each part in messages.
fn parts(record: &Record, pod: Pod) -> BTreeMap<String, Value> {
    let mut parts = BTreeMap::new();
    for init in record
        .init_containers()
        .iter()
        .filter_map(|name| pod.container(name))
    {
        let owner = if init.name == NAME {
            "the init container"
        } else {
            init.name
        };
        parts.extend(ALWAYS_WRITTEN.map(|key| (format!("the {key} of {owner}"), Value::Null)));
        // `--image` alone replaces the image, and mounts are parts of their own.
        let fields = init.fields_without_defaults().into_iter();
        let own = fields
            .filter(|(key, _)| !["name", "image", Part::Mounts.key()].contains(&key.as_str()));
        parts.extend(own.map(|(key, value)| (format!("the {key} of {owner}"), value)));
    }
    for volume in pod.volumes().filter(|one| record.has_volume(one.name())) {
        parts.insert(
            format!("volume {}", volume.name()),
            volume.without_defaults_and_image(),
        );
    }
    for container in pod.containers() {
        let name = |(what, value)| (format!("the {what} in container {}", container.name), value);
        parts.extend(parts_in(record, container).into_iter().map(name));
    }
    parts
}

fn parts_in(record: &Record, container: Container) -> Vec<(String, Value)> {
    let wired = record.container(container.name);
    let mut parts = Vec::new();
    for mount in container
        .mounts()
        .filter(|one| record.has_volume(one.volume()))
    {
        if container.name == NAME || wired.is_some_and(|wired| wired.has_mounted(mount)) {
            parts.push((format!("mount at {}", mount.path()), mount.0.clone()));
        }
    }
    if let Some(wired) = wired {
        for entry in container.env().filter(|&entry| wired.has_added(entry)) {
            parts.push((
                format!("variable {}", entry.name()),
                without_defaults(entry.0),
            ));
        }
        for (probe, command) in wired.followed_probes(container) {
            parts.push((probe.name().into(), command.into()));
        }
    }
    parts
}

/// Tools reorder a map's keys, so their order does not count.
fn checksum(name: &str, value: &Value) -> String {
    let mut part = json!([name, value]);
    part.sort_all_objects();
    let [a, b, c, ..] = hmac_sha256::Hash::hash(part.to_string().as_bytes());
    format!("{a:02x}{b:02x}{c:02x}")
}

pub fn checksums(record: &Record, wired: Pod) -> String {
    let parts = parts(record, wired);
    let each = parts.iter().map(|(name, value)| checksum(name, value));
    each.collect::<Vec<_>>().join(" ")
}

/// The edited parts of `before` that are not the same in `after`, which may have new wiring or none.
pub fn lost(record: &Record, before: Pod, after: Pod) -> Vec<String> {
    let Some(written) = &record.checksums else {
        return Vec::new();
    };
    let new_record = Record::read(after).ok().flatten();
    let kept = new_record.map(|new| parts(&new, after)).unwrap_or_default();
    let mut lost = parts(record, before);
    lost.retain(|name, value| {
        !written.contains(&checksum(name, value)) && kept.get(name) != Some(value)
    });
    lost.into_keys().collect()
}
