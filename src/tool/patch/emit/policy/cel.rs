//! Pieces of CEL, the language of admission policies. Users' text enters only through [`string`].

use serde_json::{Map, Value, json};

/// CEL reads each of JSON's escapes with the same meaning.
pub fn string(text: &str) -> String {
    Value::from(text).to_string()
}

pub fn strings(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    list(texts.into_iter().map(|text| string(text.as_ref())))
}

pub fn list(expressions: impl IntoIterator<Item = String>) -> String {
    format!(
        "[{}]",
        expressions.into_iter().collect::<Vec<_>>().join(", ")
    )
}

/// The API server wants the items of a list or map to have one type, so each is put in `dyn()`.
pub fn literal(value: &Value) -> String {
    match value {
        Value::Array(items) if items.iter().all(Value::is_string) => value.to_string(),
        Value::Array(items) => list(items.iter().map(|item| format!("dyn({})", literal(item)))),
        Value::Object(map) => {
            let entries: Vec<String> = map
                .iter()
                .map(|(key, value)| format!("{}: dyn({})", string(key), literal(value)))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
        _ => value.to_string(),
    }
}

/// The list in a field of `owner`, or an empty one if the field is absent.
pub fn items(owner: &str, field: &str) -> String {
    format!("{owner}.?{field}.orValue([])")
}

/// A policy's `variables`, kept by their expressions, so that none is defined twice. The API server works each one
/// out when it is first used.
#[derive(Default)]
pub struct CelVariables(Map<String, Value>);

impl CelVariables {
    /// Returns the expression that stands for the new variable.
    pub fn define(&mut self, stem: &str, expression: String) -> String {
        let name = self.0.len();
        let name = self
            .0
            .entry(expression)
            .or_insert_with(|| format!("{stem}{name}").into());
        format!("variables.{}", name.as_str().unwrap_or_default())
    }

    /// The characters of the longest expression.
    pub fn longest(&self) -> usize {
        let lengths = self.0.keys().map(|expression| expression.chars().count());
        lengths.max().unwrap_or_default()
    }

    /// A policy's spec that has only these variables.
    pub fn to_spec(&self) -> Value {
        let each = self
            .0
            .iter()
            .map(|(expression, name)| json!({ "name": name, "expression": expression }));
        Value::from_iter([("variables", each.collect::<Value>())])
    }
}
