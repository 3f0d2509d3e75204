//! The labels by which a workload knows its pods.

use serde_json::{Value, json};

use super::value::{is_blank, items, pairs, push, text};
use super::{Metadata, Workload};

/// A label selector, with `matchLabels`, `matchExpressions` or both.
pub struct LabelSelector(pub Value);

impl LabelSelector {
    /// A workload's selector. Returns `None` if that would select every pod.
    pub fn from_workload(workload: &Workload) -> Option<Self> {
        let selector = &workload.value["spec"]["selector"];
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
        if is_plain {
            return Some(Self(json!({ "matchLabels": selector })));
        }
        Self::of_labels(workload.pod().metadata())
    }

    /// The selector for all of an object's labels, if it has any.
    pub fn of_labels(metadata: Metadata) -> Option<Self> {
        let labels = &metadata.0["labels"];
        if is_blank(labels) {
            return None;
        }
        Some(Self(json!({ "matchLabels": labels })))
    }

    /// Leaves out the pods that have this label.
    pub fn exclude(&mut self, key: &str, value: &str) {
        let expression = json!({ "key": key, "operator": "NotIn", "values": [value] });
        push(&mut self.0, "matchExpressions", expression);
    }

    /// The labels that a pod must have, with their values.
    pub fn required_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(&self.0["matchLabels"])
    }

    pub fn matches(&self, metadata: Metadata) -> bool {
        let labels = &metadata.0["labels"];
        self.required_labels()
            .all(|(key, value)| labels[key] == value)
            && items(&self.0["matchExpressions"])
                .iter()
                .all(|expression| holds(expression, labels))
    }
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
