//! Reading and changing JSON values, where a missing field is the same as an empty one.

use serde_json::{Map, Value};

/// The field that identifies the items of a list, for the lists that Kubernetes merges by one.
pub fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers" | "initContainers" | "volumes" | "env" | "imagePullSecrets" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        _ => None,
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The string in `value`, or an empty one if it holds none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The entries of a map of strings, such as labels.
pub(super) fn pairs(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    let entries = map.as_object().into_iter().flatten();
    entries.map(|(key, value)| (key.as_str(), text(value)))
}

pub fn name_of(item: &Value) -> &str {
    text(&item["name"])
}

pub fn named<'v>(list: &'v [Value], name: &str) -> Option<&'v Value> {
    list.iter().find(|item| item["name"] == name)
}

/// Whether Kubernetes treats a field with this value as absent.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// The field `key` of a map. The field and the map are made if they are missing.
pub(super) fn field_mut<'v>(map: &'v mut Value, key: &str) -> &'v mut Value {
    if !map.is_object() {
        *map = Map::new().into();
    }
    &mut map[key]
}

/// Changes the list `key` of a map, making it if it is missing.
pub(super) fn edit_list(map: &mut Value, key: &str, change: impl FnOnce(&mut Vec<Value>)) {
    let field = field_mut(map, key);
    let mut list = match field.take() {
        Value::Array(list) => list,
        _ => Vec::new(),
    };
    change(&mut list);
    *field = list.into();
}

pub(super) fn push(map: &mut Value, key: &str, item: Value) {
    edit_list(map, key, |list| list.push(item));
}

pub(super) fn set(map: &mut Value, key: &str, value: impl Into<Value>) {
    *field_mut(map, key) = value.into();
}

/// Puts a new field in the place of an old one.
pub(super) fn replace(map: &mut Value, old_key: &str, key: &str, value: Value) {
    if let Some(fields) = map.as_object_mut()
        && let Some(position) = fields.keys().position(|known| known == old_key)
    {
        fields.shift_remove(old_key);
        fields.shift_remove(key);
        fields.shift_insert(position.min(fields.len()), key.into(), value);
    }
}

/// Takes a field out of a map, and keeps the order of the others.
pub(super) fn remove(map: &mut Value, key: &str) {
    if let Some(fields) = map.as_object_mut() {
        fields.shift_remove(key);
    }
}

/// Drops the fields that are null or an empty list, in a map and the maps inside it. So an object
/// with optional parts can be written as one literal.
pub fn without_absent(mut value: Value) -> Value {
    if let Value::Object(fields) = &mut value {
        fields.retain(|_, field| {
            *field = without_absent(field.take());
            field.is_object() || !is_blank(field)
        });
    }
    value
}

/// A map with the fields of another after its own.
pub fn merged(mut map: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut map, more) {
        fields.extend(more);
    }
    map
}
