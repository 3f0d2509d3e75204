//! What TOML reads as a value when it stands outside quotes.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::characters::escaped;

/// TOML's numbers, dates and times, such as `1_000`, `0x1f`, `-1.5e3` and `2026-01-02T03:04:05Z`.
const NUMBER_OR_TIME: &str = r"(?x)^(
    [+-]?(0|[1-9](_?\d)*)(\.\d(_?\d)*)?([eE][+-]?\d(_?\d)*)? | [+-]?(inf|nan)
    | 0x[[:xdigit:]](_?[[:xdigit:]])* | 0o[0-7](_?[0-7])* | 0b[01](_?[01])*
    | \d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T\x20]TIME(Z|[+-]\d\d:\d\d)?)? | TIME
    )$";
const TIME: &str = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?";

pub fn is_number_or_time(text: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&NUMBER_OR_TIME.replace("TIME", TIME)).ok());
    PATTERN
        .as_ref()
        .is_some_and(|pattern| pattern.is_match(text))
}

/// The same data in TOML's syntax, which has no null: `{"a": [1]}` becomes `{"a" = [1]}`.
pub fn from_json(value: &Value) -> Option<String> {
    let joined = |parts: Option<Vec<String>>| Some(parts?.join(", "));
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => format!("\"{}\"", escaped(text)),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(from_json).collect())?),
        Value::Object(entries) => {
            let entry = |(key, value): (&String, &Value)| {
                Some(format!("\"{}\" = {}", escaped(key), from_json(value)?))
            };
            format!("{{{}}}", joined(entries.iter().map(entry).collect())?)
        }
    })
}
