//! Edits as a JSON patch whose `test` operations reject an object that has moved on.
//!
//! RFC 6902 cannot test for absence, but the library behind kubectl, the API server and kustomize
//! lets a test for `null` pass where the field is missing. That keeps an `add` from overwriting.

use serde_json::{Value, json};

use super::workload::merge_key;
use crate::yaml::{Edit, Segment};

pub fn patch(before: &Value, edits: &[Edit]) -> String {
    let mut operations = Vec::new();
    emit(&mut operations, "", before, None, edits);
    if operations.is_empty() {
        return "[]\n".into();
    }
    let lines: Vec<String> = operations.iter().map(|operation| format!("  {operation}")).collect();
    format!("[\n{}\n]\n", lines.join(",\n"))
}

fn emit(operations: &mut Vec<Value>, path: &str, before: &Value, key: Option<&str>, edits: &[Edit]) {
    let operation = |op: &str, path: &str, value: &Value| json!({ "op": op, "path": path, "value": value });
    // A list of plain values is tested whole; one with keys item by item, so server defaults do not matter.
    if before.is_array() && key.is_none() {
        operations.push(operation("test", path, before));
    }
    let (mut inserted, mut removed) = (0, 0);
    for edit in edits {
        let step = match *edit {
            Edit::Set(step, _) | Edit::Remove(step) | Edit::Within(step, ..) => step,
            Edit::Insert(index, _) => Segment::Index(index),
        };
        let here = match step {
            Segment::Key(name) => format!("{path}/{}", name.replace('~', "~0").replace('/', "~1")),
            Segment::Index(index) => format!("{path}/{}", index + inserted - removed),
        };
        let old = step.child_of(before);
        match (step, key, old) {
            (Segment::Key(_), ..) if !matches!(edit, Edit::Within(..)) => {
                operations.push(operation("test", &here, old.unwrap_or(&Value::Null)));
            }
            (Segment::Index(_), Some(key), Some(old)) => {
                operations.push(operation("test", &format!("{here}/{key}"), &old[key]))
            }
            // Appending to a list that is still as it was: its last item stands in for the position.
            (Segment::Index(index @ 1..), Some(key), None) if inserted + removed == 0 => {
                operations.push(operation("test", &format!("{path}/{}/{key}", index - 1), &before[index - 1][key]));
            }
            _ => {}
        }
        match *edit {
            // `add` also replaces a map's field, and works where the server dropped a null.
            Edit::Set(Segment::Key(_), value) => operations.push(operation("add", &here, value)),
            Edit::Set(_, value) => operations.push(operation("replace", &here, value)),
            Edit::Insert(_, value) => {
                operations.push(operation("add", &here, value));
                inserted += 1;
            }
            Edit::Remove(_) => {
                operations.push(json!({ "op": "remove", "path": here }));
                removed += 1;
            }
            Edit::Within(_, ref edits, _) => emit(
                operations,
                &here,
                old.unwrap_or(&Value::Null),
                if let Segment::Key(list) = step { merge_key(list) } else { None },
                edits,
            ),
        }
    }
}
