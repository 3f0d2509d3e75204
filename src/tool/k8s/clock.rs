//! The time at which an input was made, as far as it shows.

use std::time::SystemTime;

use super::Object;
use crate::tool::yaml::YamlNode;

/// The fields that hold a time in the past.
const PAST: [&str; 9] = [
    "creationTimestamp",
    "lastTimestamp",
    "eventTime",
    "lastObservedTime",
    "lastTransitionTime",
    "lastHeartbeatTime",
    "lastUpdateTime",
    "startedAt",
    "finishedAt",
];

pub fn latest_time(objects: &[Object]) -> Option<SystemTime> {
    let live = objects.iter().filter(|object| object.kind != "ConfigMap");
    // Such times are all in UTC, so they compare as text.
    humantime::parse_rfc3339(live.filter_map(|object| latest_in(object.node)).max()?).ok()
}

fn latest_in<'n>(node: &'n YamlNode) -> Option<&'n str> {
    let in_fields = node
        .entries()
        .iter()
        .filter_map(|[key, value]| match key.text()? {
            "spec" | "annotations" | "labels" => None,
            key if PAST.contains(&key) => value.text().filter(|time| time.ends_with('Z')),
            _ => latest_in(value),
        });
    in_fields
        .chain(node.items().iter().filter_map(latest_in))
        .max()
}
