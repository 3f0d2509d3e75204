//! What `kubectl describe` prints about a workload: its kind, which it does not name, and its counts of pods.
//!
//! ```text
//! Name:          demo
//! Replicas:      2 desired | 0 updated | 0 total | 0 available | 2 unavailable
//! StrategyType:  RollingUpdate
//! ```

use serde_json::{Value, json};

use super::lines::Line;
use crate::tool::k8s::value::{field_mut, set};

/// The first key of a description that is listed here tells its kind.
const SIGNS: [(&str, &str); 6] = [
    ("Desired Number of Nodes Scheduled", "DaemonSet"),
    ("StrategyType", "Deployment"),
    ("Update Strategy", "StatefulSet"),
    ("Schedule", "CronJob"),
    ("Parallelism", "Job"),
    ("Pods Status", "ReplicaSet"),
];

/// Notes in `object` what one line above the pod template says.
pub fn read(object: &mut Value, key: &str, value: &str) {
    if let Some((_, kind)) = SIGNS.iter().find(|(sign, _)| *sign == key)
        && object["kind"].is_null()
    {
        set(object, "kind", *kind);
    }
    let words: Vec<_> = value.split_whitespace().collect();
    let before = |unit: &str| {
        words
            .windows(2)
            .find(|pair| pair[1] == unit)
            .and_then(|pair| pair[0].parse::<u64>().ok())
    };
    let number = value.parse::<u64>().ok();
    let fields = match key {
        // Before the controller has seen it, it wants 0.
        "Desired Number of Nodes Scheduled" => {
            json!({ "desiredNumberScheduled": number, "observedGeneration": number.filter(|&wanted| wanted > 0) })
        }
        "Current Number of Nodes Scheduled" => json!({ "currentNumberScheduled": number }),
        "Number of Nodes Scheduled with Up-to-date Pods" => {
            json!({ "updatedNumberScheduled": number })
        }
        "Replicas" => {
            set(field_mut(object, "spec"), "replicas", before("desired"));
            json!({ "replicas": before("total"), "observedGeneration": before("total") })
        }
        "Pods Statuses" => {
            json!({ "active": before("Active"), "succeeded": before("Succeeded"), "failed": before("Failed") })
        }
        "Start Time" => json!({ "startTime": value }),
        "Completed At" => json!({ "conditions": [{ "type": "Complete", "status": "True" }] }),
        "Suspend" => {
            return set(
                field_mut(object, "spec"),
                "suspend",
                value.eq_ignore_ascii_case("true"),
            );
        }
        _ => return,
    };
    for (field, value) in fields.as_object().into_iter().flatten() {
        set(field_mut(object, "status"), field, value.clone());
    }
}

/// Notes the kind and name that a part of a description gives away in or after its conditions. Returns whether the line does.
pub fn read_below_conditions(object: &mut Value, line: &Line) -> bool {
    let mut words = line.text.split_whitespace();
    let kind = match words.next() {
        Some("Progressing" | "NewReplicaSet:") => "Deployment",
        Some("ReplicaFailure") => "ReplicaSet",
        _ => return false,
    };
    if object["kind"].is_null() || object["metadata"]["name"].is_null() && kind == "Deployment" {
        set(object, "kind", kind);
    }
    if let Some((name, _)) = words
        .next()
        .and_then(|replica_set| replica_set.rsplit_once('-'))
        && object["metadata"]["name"].is_null()
    {
        set(field_mut(object, "metadata"), "name", name);
    }
    true
}
