//! A JSON patch whose `test` operations reject an object that has changed since.
//!
//! RFC 6902 cannot test for absence, but the library behind kubectl, the API server and kustomize
//! lets a test for `null` pass where the field is missing. That keeps an `add` from overwriting.

use serde_json::{Value, json};

use super::CONVENTIONS;
use crate::tool::k8s::{Object, merge_key};
use crate::tool::yaml::{self, Edit, Segment};

/// The patch that turns `object` into `after`, with an operation on each line.
pub fn json_patch(object: Object, after: &Value) -> String {
    let before = object.value();
    let mut patch = Patch::default();
    patch.edit("", &before, None, &yaml::diff(&before, after, &CONVENTIONS));
    if patch.0.is_empty() {
        return "[]\n".into();
    }
    format!("[\n  {}\n]\n", patch.0.join(",\n  "))
}

/// The operations, as JSON.
#[derive(Default)]
struct Patch(Vec<String>);

impl Patch {
    fn push(&mut self, op: &str, path: &str, value: &Value) {
        let operation = json!({ "op": op, "path": path, "value": value });
        self.0.push(operation.to_string());
    }

    fn remove(&mut self, path: String) {
        let operation = json!({ "op": "remove", "path": path });
        self.0.push(operation.to_string());
    }

    fn edit(&mut self, path: &str, before: &Value, merge_key: Option<&str>, edits: &[Edit]) {
        if before.is_array() {
            self.edit_list(path, before, merge_key, edits);
        } else {
            self.edit_map(path, before, edits);
        }
    }

    fn edit_map(&mut self, path: &str, before: &Value, edits: &[Edit]) {
        for edit in edits {
            match *edit {
                Edit::Set(Segment::Key(key), value) => {
                    self.push("test", &field_path(path, key), &before[key]);
                    // `add` also replaces a field, and unlike `replace` it works where the server dropped a null.
                    self.push("add", &field_path(path, key), value);
                }
                Edit::Remove(Segment::Key(key)) => {
                    self.push("test", &field_path(path, key), &before[key]);
                    self.remove(field_path(path, key));
                }
                Edit::Within(Segment::Key(key), ref edits, _) => {
                    self.edit(&field_path(path, key), &before[key], merge_key(key), edits);
                }
                // The other edits are those of a list.
                _ => {}
            }
        }
    }

    /// A list of plain values is tested whole. One with a merge key is tested only by the keys of
    /// the items that the edits touch, so that the server's defaults in them do not matter.
    fn edit_list(&mut self, path: &str, before: &Value, merge_key: Option<&str>, edits: &[Edit]) {
        if merge_key.is_none() {
            self.push("test", path, before);
        }
        let (mut inserted, mut removed) = (0, 0);
        for edit in edits {
            let (Edit::Insert(index, _)
            | Edit::Set(Segment::Index(index), _)
            | Edit::Remove(Segment::Index(index))
            | Edit::Within(Segment::Index(index), ..)) = *edit
            else {
                continue;
            };
            let item_path = format!("{path}/{}", index + inserted - removed);
            if let Some(key) = merge_key {
                if let Some(item) = before.get(index) {
                    self.push("test", &format!("{item_path}/{key}"), &item[key]);
                } else if index > 0 && inserted + removed == 0 {
                    // There is no item at the end of the list, so the last one is tested instead.
                    let last = index - 1;
                    self.push("test", &format!("{path}/{last}/{key}"), &before[last][key]);
                }
            }
            match *edit {
                Edit::Set(_, value) => self.push("replace", &item_path, value),
                Edit::Within(_, ref edits, _) => self.edit(&item_path, &before[index], None, edits),
                Edit::Insert(_, value) => {
                    self.push("add", &item_path, value);
                    inserted += 1;
                }
                Edit::Remove(_) => {
                    self.remove(item_path);
                    removed += 1;
                }
            }
        }
    }
}

fn field_path(map_path: &str, key: &str) -> String {
    format!("{map_path}/{}", key.replace('~', "~0").replace('/', "~1"))
}
