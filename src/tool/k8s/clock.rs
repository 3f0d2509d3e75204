//! The time at which an input was made, as far as it shows.

use std::time::{Duration, SystemTime};

use super::{Object, timestamp};
use crate::tool::yaml::YamlNode;

pub const EPOCH_TO_DESCRIPTIONS: Duration = Duration::from_secs(20 * 365 * 24 * 3600);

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

/// The time at which the text of `kubectl describe` or `kubectl get events` is taken to have been printed.
/// Such text has only ages, so they are counted back from this time, which is earlier than any real one.
pub fn time_of_descriptions() -> SystemTime {
    SystemTime::UNIX_EPOCH + EPOCH_TO_DESCRIPTIONS
}

pub fn latest_time(objects: &[Object]) -> Option<SystemTime> {
    let live = objects.iter().filter(|object| object.kind != "ConfigMap");
    live.filter_map(|object| latest_in(object.node)).max()
}

fn latest_in(node: &YamlNode) -> Option<SystemTime> {
    let in_fields = node
        .entries()
        .iter()
        .filter_map(|[key, value]| match key.text()? {
            "spec" | "annotations" | "labels" => None,
            key if PAST.contains(&key) => timestamp::parse(value.text()?),
            _ => latest_in(value),
        });
    in_fields
        .chain(node.items().iter().filter_map(latest_in))
        .max()
}
