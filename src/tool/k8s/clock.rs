//! The time at which an input was made, as far as it shows.

use std::time::{Duration, SystemTime};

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

/// An RFC 3339 time. A cluster writes UTC, and a client library may have put it into its own zone.
pub fn parse(text: &str) -> Option<SystemTime> {
    if text.ends_with('Z') {
        return humantime::parse_rfc3339(text).ok();
    }
    let (local, zone) = text.split_at_checked(text.len().checked_sub("+00:00".len())?)?;
    let local = humantime::parse_rfc3339_weak(local).ok()?;
    let (hours, minutes) = zone.strip_prefix(['+', '-'])?.split_once(':')?;
    let offset =
        Duration::from_secs(hours.parse::<u64>().ok()? * 3600 + minutes.parse::<u64>().ok()? * 60);
    if zone.starts_with('+') {
        local.checked_sub(offset)
    } else {
        local.checked_add(offset)
    }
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
            key if PAST.contains(&key) => parse(value.text()?),
            _ => latest_in(value),
        });
    in_fields
        .chain(node.items().iter().filter_map(latest_in))
        .max()
}
