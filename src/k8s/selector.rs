//! The labels by which a workload knows its pods.

use serde_json::{Value, json};

use super::Pod;
use super::value::{is_blank, items, text};

/// It has `matchLabels`, `matchExpressions` or both.
pub struct LabelSelector(pub Value);

impl LabelSelector {
    /// A workload's selector. It is none if that would select every pod.
    pub fn of(workload: &Value, pod: Pod) -> Option<Self> {
        let selector = &workload["spec"]["selector"];
        if ["matchLabels", "matchExpressions"]
            .iter()
            .any(|key| !is_blank(&selector[key]))
        {
            return Some(Self(selector.clone()));
        }
        // A ReplicationController's selector is a plain map, and defaults to the template's labels.
        let is_plain = selector
            .as_object()
            .is_some_and(|map| !map.is_empty() && map.values().all(Value::is_string));
        Self::of_labels(if is_plain { selector } else { pod.labels() })
    }

    pub fn of_labels(labels: &Value) -> Option<Self> {
        if is_blank(labels) {
            return None;
        }
        Some(Self(json!({ "matchLabels": labels })))
    }

    /// The labels that a pod must have, with their values.
    pub fn required_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        label_pairs(&self.0["matchLabels"])
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.required_labels()
            .all(|(key, value)| labels[key] == value)
            && items(&self.0["matchExpressions"])
                .iter()
                .all(|expression| holds(expression, labels))
    }
}

pub fn label_pairs(labels: &Value) -> impl Iterator<Item = (&str, &str)> {
    labels
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), text(value)))
}

fn holds(expression: &Value, labels: &Value) -> bool {
    let value = &labels[text(&expression["key"])];
    let is_listed = items(&expression["values"]).contains(value);
    match text(&expression["operator"]) {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => !value.is_null(),
        _ => value.is_null(),
    }
}
