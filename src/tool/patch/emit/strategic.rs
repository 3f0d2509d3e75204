//! A strategic merge patch.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::CONVENTIONS;
use crate::base::diagnostic::{Context, Result, failure};
use crate::tool::k8s::{Object, items, merge_key};
use crate::tool::yaml::{self, Edit, Segment};

/// The patch that turns `object` into `after`.
pub fn strategic_patch(object: Object, after: &Value) -> Result<String> {
    refuse_custom_kind(object, "a strategic merge patch")?;
    let patch = merge_patch(object, &object.value(), after, Dialect::Kubectl)?;
    Ok(yaml::to_document(&patch.into()))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Kubectl,
    /// kustomize does not know `$setElementOrder`, and would copy that into the object.
    Kustomize,
}

pub fn merge_patch(
    object: Object,
    before: &Value,
    after: &Value,
    dialect: Dialect,
) -> Result<Map<String, Value>> {
    map_patch(before, &yaml::diff(before, after, &CONVENTIONS), dialect)
        .with_context(|| format!("{}: {object}", object.at("")))
}

/// A patch that relies on merging would replace such an object's lists whole.
pub fn refuse_custom_kind(object: Object, form: &str) -> Result<()> {
    if !object.is_custom {
        return Ok(());
    }
    Err(failure!(
        "{}: {object} is a custom kind, whose lists {form} cannot merge",
        object.at("/kind")
    )
    .advise(if object.is_nested() {
        "--emit json or --emit manifest"
    } else {
        "--emit json or --emit manifest; to wire it, also --emit policy"
    }))
}

fn map_patch(before: &Value, edits: &[Edit], dialect: Dialect) -> Result<Map<String, Value>> {
    let mut patch = Map::new();
    for edit in edits {
        let (name, value) = match *edit {
            Edit::Set(Segment::Key(name), value) => (name, value.clone()),
            // A field that is only left out stays on the server, as `value` would beside `valueFrom`.
            Edit::Remove(Segment::Key(name)) => (name, Value::Null),
            Edit::Within(Segment::Key(name), ref edits, Value::Object(_)) => {
                (name, map_patch(&before[name], edits, dialect)?.into())
            }
            Edit::Within(Segment::Key(name), ref edits, after) => match merge_key(name) {
                None => (name, after.clone()),
                Some(key) => {
                    // Without the order, new items would go first.
                    if dialect == Dialect::Kubectl
                        && edits.iter().any(|edit| matches!(edit, Edit::Insert(..)))
                    {
                        let order = items(after).iter().map(|item| json!({ key: item[key] }));
                        patch.insert(format!("$setElementOrder/{name}"), order.collect());
                    }
                    require_unique_keys(name, key, &before[name])?;
                    (name, list_patch(key, &before[name], edits, dialect)?)
                }
            },
            // The other edits are those of a list.
            _ => continue,
        };
        patch.insert(name.into(), value);
    }
    Ok(patch)
}

fn require_unique_keys(name: &str, key: &str, list: &Value) -> Result<()> {
    let mut seen = BTreeSet::new();
    for identity in items(list).iter().map(|item| &item[key]) {
        let is_new = seen.insert(identity.as_str());
        if !is_new || !identity.is_string() {
            return Err(failure!(
                "{name} has a duplicate or missing {key} ({identity}), which a strategic merge patch cannot address"
            )
            .advise("--emit json or --emit manifest"));
        }
    }
    Ok(())
}

fn list_patch(key: &str, before: &Value, edits: &[Edit], dialect: Dialect) -> Result<Value> {
    let (mut changed, mut deleted) = (Vec::new(), Vec::new());
    for edit in edits {
        match *edit {
            Edit::Insert(_, item) | Edit::Set(_, item) => changed.push(item.clone()),
            Edit::Remove(segment) => {
                deleted.push(json!({ key: segment.child_of(before)[key], "$patch": "delete" }))
            }
            Edit::Within(segment, ref edits, after) => {
                let mut item = Map::from_iter([(key.into(), after[key].clone())]);
                item.extend(map_patch(segment.child_of(before), edits, dialect)?);
                changed.push(item.into());
            }
        }
    }
    // Deletions go last, because kubectl compares the items before them with `$setElementOrder`.
    Ok(changed.into_iter().chain(deleted).collect())
}
