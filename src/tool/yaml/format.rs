//! Writing new YAML or JSON in the style of the text around it.

use serde_json::Value;

use super::node::Quoting;
use super::scalar;

#[derive(Clone, Copy)]
pub struct YamlStyle {
    pub newline: &'static str,
    /// How far a map is indented under its key.
    pub map_indent: usize,
    /// How far a list's dashes are indented under its key.
    pub list_indent: usize,
    pub json: bool,
    /// Multi-line strings may be block scalars. Inside an existing document one could swallow a comment.
    pub literals: bool,
    /// Which strings get an escape in place of each `$`.
    pub hides_dollars: fn(&str) -> bool,
}

impl Default for YamlStyle {
    fn default() -> Self {
        Self {
            newline: "\n",
            map_indent: 2,
            list_indent: 2,
            json: false,
            literals: false,
            hides_dollars: |_| false,
        }
    }
}

pub fn to_document(value: &Value) -> String {
    to_document_hiding_dollars(value, |_| false)
}

pub fn to_document_hiding_dollars(value: &Value, hides_dollars: fn(&str) -> bool) -> String {
    let format = YamlStyle {
        literals: true,
        hides_dollars,
        ..YamlStyle::default()
    };
    format.block(value, 0) + "\n"
}

fn is_nested(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|map| !map.is_empty())
}

impl YamlStyle {
    /// A line break, and the blanks that lead to `column`.
    pub fn line(&self, column: usize) -> String {
        self.newline.to_owned() + &" ".repeat(column)
    }

    /// `value` in block style, for a place at `column`; its first line is not indented.
    pub fn block(&self, value: &Value, column: usize) -> String {
        let lines: Vec<String> = match value {
            Value::Array(items) if is_nested(value) => {
                items.iter().map(|item| self.item(item, column)).collect()
            }
            Value::Object(map) if is_nested(value) => map
                .iter()
                .map(|(key, value)| self.entry(key, value, column))
                .collect(),
            Value::String(text) if (self.hides_dollars)(text) => {
                return scalar::write(text, Quoting::Double).replace('$', "\\u0024");
            }
            Value::String(text) => return scalar::write(text, Quoting::Plain),
            other => return other.to_string(),
        };
        lines.join(&self.line(column))
    }

    pub fn item(&self, value: &Value, column: usize) -> String {
        format!("- {}", self.block(value, column + 2))
    }

    pub fn entry(&self, key: &str, value: &Value, column: usize) -> String {
        let key = scalar::write(key, Quoting::Plain);
        format!("{key}:{}", self.after_colon(value, column))
    }

    /// What follows the colon of a key at `column`.
    pub fn after_colon(&self, value: &Value, column: usize) -> String {
        let inner = column
            + if value.is_array() {
                self.list_indent
            } else {
                self.map_indent
            };
        match value.as_str().and_then(|text| text.strip_suffix('\n')) {
            Some(text) if self.literals && fits_literal(text) && !(self.hides_dollars)(text) => {
                let lines = text
                    .split('\n')
                    .map(|line| self.line(if line.is_empty() { 0 } else { inner }) + line);
                format!(" |{}", lines.collect::<String>())
            }
            _ if is_nested(value) => self.line(inner) + &self.block(value, inner),
            _ => format!(" {}", self.block(value, inner)),
        }
    }

    /// `value` in flow style: over several lines if the place's `indent` is given.
    pub fn flow(&self, value: &Value, indent: Option<&str>) -> String {
        let unit = if indent.is_some_and(|indent| indent.ends_with('\t')) {
            "\t".into()
        } else {
            " ".repeat(self.map_indent)
        };
        let deeper = indent.map(|indent| indent.to_owned() + &unit);
        let inner = deeper.as_deref();
        let (open, parts, close): (_, Vec<String>, _) = match value {
            Value::Array(items) => (
                '[',
                items.iter().map(|item| self.flow(item, inner)).collect(),
                ']',
            ),
            Value::Object(map) => (
                '{',
                map.iter()
                    .map(|(key, value)| self.flow_entry(key, value, inner))
                    .collect(),
                '}',
            ),
            Value::String(text) => return scalar::write(text, Quoting::Double),
            other => return other.to_string(),
        };
        match indent.zip(inner) {
            Some((indent, inner)) if !parts.is_empty() => {
                let newline = self.newline;
                let lines = parts.join(&format!(",{newline}{inner}"));
                format!("{open}{newline}{inner}{lines}{newline}{indent}{close}")
            }
            _ => format!("{open}{}{close}", parts.join(", ")),
        }
    }

    pub fn flow_entry(&self, key: &str, value: &Value, indent: Option<&str>) -> String {
        let quoting = if !self.json && key.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            Quoting::Plain
        } else {
            Quoting::Double
        };
        let key = scalar::write(key, quoting);
        format!("{key}: {}", self.flow(value, indent))
    }
}

fn fits_literal(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_whitespace())
        && !text.ends_with(char::is_whitespace)
        && text
            .chars()
            .all(|c| scalar::is_printable(c) || c == '\n' || c == '\t')
}
