//! Edits as a strategic merge patch.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::workload::items;
use super::workload::merge_key;
use crate::diagnostic::{Result, failure};
use crate::yaml::{Edit, Segment};

pub fn patch(before: &Value, edits: &[Edit]) -> Result<Value> {
    let mut patch = Map::new();
    for edit in edits {
        let (name, value) = match *edit {
            Edit::Set(Segment::Key(name), value) => (name, value.clone()),
            // A field that is merely left out survives on the server, as `value` would beside `valueFrom`.
            Edit::Remove(Segment::Key(name)) => (name, Value::Null),
            Edit::Within(Segment::Key(name), ref edits, Value::Object(_)) => (name, self::patch(&before[name], edits)?),
            Edit::Within(Segment::Key(name), ref edits, after) => match merge_key(name) {
                None => (name, after.clone()),
                Some(key) => {
                    // Without the order, new items go first.
                    if edits.iter().any(|edit| matches!(edit, Edit::Insert(..))) {
                        let order = items(after).iter().map(|item| json!({ key: item[key] }));
                        patch.insert(format!("$setElementOrder/{name}"), order.collect());
                    }
                    (name, merged_list(name, key, &before[name], edits)?)
                }
            },
            _ => continue,
        };
        patch.insert(name.into(), value);
    }
    Ok(patch.into())
}

fn merged_list(name: &str, key: &str, before: &Value, edits: &[Edit]) -> Result<Value> {
    let mut seen = BTreeSet::new();
    for item in items(before) {
        if !item[key].as_str().is_some_and(|id| seen.insert(id)) {
            return Err(failure!(
                "{name} has a duplicate or missing {key} ({}), which a strategic merge patch cannot address",
                item[key]
            )
            .advise("--emit json or --emit manifest"));
        }
    }
    let (mut changed, mut deleted) = (Vec::new(), Vec::new());
    for edit in edits {
        match *edit {
            Edit::Insert(_, item) | Edit::Set(_, item) => changed.push(item.clone()),
            Edit::Remove(step) => {
                deleted.extend(step.child_of(before).map(|old| json!({ key: old[key], "$patch": "delete" })))
            }
            Edit::Within(step, ref edits, after) => {
                let mut item = Map::from_iter([(key.into(), after[key].clone())]);
                if let Value::Object(fields) = patch(step.child_of(before).unwrap_or(&Value::Null), edits)? {
                    item.extend(fields);
                }
                changed.push(item.into());
            }
        }
    }
    // Deletions go last: kubectl holds the items before them against `$setElementOrder`.
    Ok(changed.into_iter().chain(deleted).collect())
}
