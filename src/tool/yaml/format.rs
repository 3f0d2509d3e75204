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

fn written(write: impl FnOnce(&mut String)) -> String {
    let mut text = String::new();
    write(&mut text);
    text
}

fn is_nested(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|map| !map.is_empty())
}

impl YamlStyle {
    /// A line break, and the blanks that lead to `column`.
    pub fn line(&self, column: usize) -> String {
        written(|out| self.write_line(out, column))
    }

    /// `value` in block style, for a place at `column`; its first line is not indented.
    pub fn block(&self, value: &Value, column: usize) -> String {
        written(|out| self.write_block(out, value, column))
    }

    pub fn item(&self, value: &Value, column: usize) -> String {
        written(|out| self.write_item(out, value, column))
    }

    pub fn entry(&self, key: &str, value: &Value, column: usize) -> String {
        written(|out| self.write_entry(out, key, value, column))
    }

    /// What follows the colon of a key at `column`.
    pub fn after_colon(&self, value: &Value, column: usize) -> String {
        written(|out| self.write_after_colon(out, value, column))
    }

    fn write_line(&self, out: &mut String, column: usize) {
        *out += self.newline;
        out.extend(std::iter::repeat_n(' ', column));
    }

    fn write_block(&self, out: &mut String, value: &Value, column: usize) {
        match value {
            Value::Array(items) if is_nested(value) => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.write_line(out, column);
                    }
                    self.write_item(out, item, column);
                }
            }
            Value::Object(map) if is_nested(value) => {
                for (index, (key, value)) in map.iter().enumerate() {
                    if index > 0 {
                        self.write_line(out, column);
                    }
                    self.write_entry(out, key, value, column);
                }
            }
            Value::String(text) if (self.hides_dollars)(text) => {
                *out += &scalar::write(text, Quoting::Double).replace('$', "\\u0024");
            }
            Value::String(text) => *out += &scalar::write(text, Quoting::Plain),
            other => *out += &other.to_string(),
        }
    }

    fn write_item(&self, out: &mut String, value: &Value, column: usize) {
        *out += "- ";
        self.write_block(out, value, column + 2);
    }

    fn write_entry(&self, out: &mut String, key: &str, value: &Value, column: usize) {
        *out += &scalar::write(key, Quoting::Plain);
        out.push(':');
        self.write_after_colon(out, value, column);
    }

    fn write_after_colon(&self, out: &mut String, value: &Value, column: usize) {
        let indent = if value.is_array() {
            self.list_indent
        } else {
            self.map_indent
        };
        let inner = column + indent;
        if let Some(text) = value.as_str().and_then(|text| text.strip_suffix('\n'))
            && self.literals
            && fits_literal(text)
            && !(self.hides_dollars)(text)
        {
            *out += " |";
            for line in text.split('\n') {
                self.write_line(out, if line.is_empty() { 0 } else { inner });
                *out += line;
            }
            return;
        }
        if is_nested(value) {
            self.write_line(out, inner);
        } else {
            out.push(' ');
        }
        self.write_block(out, value, inner);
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
