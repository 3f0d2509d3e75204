//! A model of how Kubernetes applies a strategic merge patch, for the property tests and the fuzz target.

use std::collections::BTreeSet;

use serde_json::Value;

use super::strategic_patch;
use crate::base::input::decode;
use crate::tool::k8s::{Object, items, merge_key};
use crate::tool::yaml::Stream;

/// Applies the patch by Kubernetes' rules, and says whether the lists allowed that.
pub fn check_strategic_patch(object: Object, after: &Value) -> bool {
    let before = object.value();
    if !has_unique_keys(&before) || !has_unique_keys(after) {
        // The patch may be refused, but making it must not panic.
        let _ = strategic_patch(object, after);
        return false;
    }
    let text = strategic_patch(object, after).unwrap_or_else(|error| panic!("{error}"));
    let input = decode(text.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    let Ok(stream) = Stream::parse(&input, |_| true) else {
        panic!("not YAML: {text}")
    };
    let merged = merge(&before, &stream.documents[0].root.to_value());
    assert_eq!(without_nulls(&merged), without_nulls(after), "{text}");
    true
}

/// Whether every list that Kubernetes merges by a key has that key, and only once, in each item.
fn has_unique_keys(value: &Value) -> bool {
    let Some(fields) = value.as_object() else {
        return items(value).iter().all(has_unique_keys);
    };
    fields.iter().all(|(name, field)| {
        let is_unique = merge_key(name).is_none_or(|key| {
            let keys: BTreeSet<&str> = items(field)
                .iter()
                .filter_map(|item| item[key].as_str())
                .collect();
            keys.len() == items(field).len()
        });
        is_unique && !name.starts_with("$set") && name != "$patch" && has_unique_keys(field)
    })
}

fn merge(before: &Value, patch: &Value) -> Value {
    let (Value::Object(old), Value::Object(changes)) = (before, patch) else {
        return patch.clone();
    };
    let mut merged = old.clone();
    for (name, change) in changes
        .iter()
        .filter(|(name, _)| !name.starts_with("$setElementOrder/"))
    {
        let value = match (merge_key(name), &before[name], change) {
            (Some(key), Value::Array(old), Value::Array(changes)) => merge_list(
                key,
                old,
                changes,
                items(&patch[format!("$setElementOrder/{name}")]),
            ),
            _ => merge(&before[name], change),
        };
        merged.insert(name.clone(), value);
    }
    merged.into()
}

/// Deletions come first, and new items go to the front unless the order says otherwise.
fn merge_list(key: &str, old: &[Value], changes: &[Value], order: &[Value]) -> Value {
    let (deletions, changes): (Vec<&Value>, Vec<&Value>) =
        changes.iter().partition(|item| item["$patch"] == "delete");
    let mut list = old.to_vec();
    list.retain(|item| deletions.iter().all(|deleted| deleted[key] != item[key]));
    for change in changes {
        match list.iter_mut().find(|item| item[key] == change[key]) {
            Some(item) => *item = merge(item, change),
            None => list.insert(0, change.clone()),
        }
    }
    list.sort_by_key(|item| order.iter().position(|place| place[key] == item[key]));
    list.into()
}

/// In a strategic merge patch a null takes a field away, so it cannot also set one.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, field)| !field.is_null());
            present
                .map(|(name, field)| (name.clone(), without_nulls(field)))
                .collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::random_edits::{Choose, random_value};
    use super::*;
    use crate::tool::k8s::Manifest;

    /// Some of six named items in any order, which may hold such a list themselves.
    fn named_items(choose: Choose, depth: usize) -> Value {
        let mut names = vec!["a", "b", "c", "d", "e", "podinit"];
        let mut list = Vec::new();
        for _ in 0..choose(6) {
            let mut item = json!({ "name": names.remove(choose(names.len())) });
            match choose(3) {
                0 if depth > 0 => item["env"] = named_items(choose, depth - 1),
                1 => item["value"] = random_value(choose, 0),
                _ => {}
            }
            list.push(item);
        }
        list.into()
    }

    #[test]
    fn a_strategic_patch_turns_any_named_lists_into_any_others() {
        for seed in 0..2000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let choose = &mut |below: usize| rng.usize(..below);
            let [before, after] = [(); 2].map(
                |()| json!({ "kind": "Pod", "spec": { "containers": named_items(choose, 1) } }),
            );
            let input = decode(before.to_string().as_bytes()).unwrap();
            let manifest = Manifest::parse("generated", &input).unwrap();
            assert!(
                check_strategic_patch(manifest.objects().next().unwrap(), &after),
                "seed {seed}"
            );
        }
    }
}
