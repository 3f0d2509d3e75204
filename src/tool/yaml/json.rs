//! JSON text to the same tree that the YAML parser gives, several times as fast.
//!
//! serde_json has found the text valid by now. It gives no positions, which the tree needs.

use std::borrow::Cow;

use super::build::{DEEPEST, too_deep};
use super::node::{Body, Quoting, YamlNode};
use super::parse::SyntaxError;

pub fn document<'t>(text: &'t str, first_line: usize) -> Result<YamlNode<'t>, SyntaxError> {
    let mut reader = JsonReader {
        text,
        at: 0,
        line: first_line,
    };
    reader
        .node(0)
        .map_err(|message| SyntaxError::new(reader.line, message))
}

struct JsonReader<'t> {
    text: &'t str,
    at: usize,
    line: usize,
}

impl<'t> JsonReader<'t> {
    /// Moves past white space and commas, and returns the byte that comes next.
    fn peek(&mut self) -> Option<u8> {
        let mut rest = self.text.as_bytes().get(self.at..)?;
        loop {
            rest = match rest {
                [b' ', b' ', b' ', b' ', after @ ..]
                | [b' ' | b'\t' | b'\r' | b',', after @ ..] => after,
                [b'\n', after @ ..] => {
                    self.line += 1;
                    after
                }
                _ => break,
            };
        }
        self.at = self.text.len() - rest.len();
        rest.first().copied()
    }

    /// Whether the open map or list has another child. If not, it moves past its end.
    fn has_child(&mut self) -> bool {
        let is_end = matches!(self.peek(), None | Some(b'}' | b']'));
        self.at += usize::from(is_end);
        !is_end
    }

    fn node(&mut self, depth: usize) -> Result<YamlNode<'t>, String> {
        let is_value = self.peek() == Some(b':');
        let lead = self.at;
        self.at += usize::from(is_value);
        let first = self.peek();
        let (start, line) = (self.at, self.line);
        self.at += 1;
        let body = match first {
            Some(b'{' | b'[') if depth == DEEPEST => return Err(too_deep()),
            Some(b'{') => self.map(depth)?,
            Some(b'[') => self.list(depth)?,
            Some(b'"') => Body::Scalar(self.string(start)?, Quoting::Double),
            _ => {
                let rest = &self.text[start..];
                let word = rest
                    .split([',', '}', ']', ' ', '\t', '\r', '\n'])
                    .next()
                    .unwrap_or(rest);
                self.at = start + word.len();
                Body::Scalar(word.into(), Quoting::Plain)
            }
        };
        let [lead, start, end, line] = [lead, start, self.at, line].map(|number| number as u32);
        Ok(YamlNode {
            lead,
            start,
            end,
            line,
            body,
        })
    }

    fn map(&mut self, depth: usize) -> Result<Body<'t>, String> {
        let mut entries = Vec::new();
        while self.has_child() {
            let key = self.node(depth + 1)?;
            let value = self.node(depth + 1)?;
            entries.push([key, value]);
        }
        Ok(Body::Map {
            flow: true,
            entries: entries.into(),
        })
    }

    fn list(&mut self, depth: usize) -> Result<Body<'t>, String> {
        let mut items = Vec::new();
        while self.has_child() {
            items.push(self.node(depth + 1)?);
        }
        Ok(Body::List {
            flow: true,
            items: items.into(),
        })
    }

    /// `start` is at the opening quote.
    fn string(&mut self, start: usize) -> Result<Cow<'t, str>, String> {
        let mut has_escape = false;
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            self.at += if byte == b'\\' { 2 } else { 1 };
            has_escape |= byte == b'\\';
            if byte == b'"' {
                break;
            }
        }
        if !has_escape {
            return Ok(self.text[start + 1..self.at - 1].into());
        }
        let unescaped = serde_json::from_str::<String>(&self.text[start..self.at]);
        unescaped
            .map(Cow::Owned)
            .map_err(|_| "a string has a \\u escape that is no character".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(node: &YamlNode) -> String {
        let children = node.items().iter().chain(node.entries().iter().flatten());
        let children: String = children.map(outline).collect();
        format!(
            "({:?} {} {children})",
            [node.lead, node.start, node.end, node.line],
            node.to_value()
        )
    }

    #[test]
    fn json_reads_as_the_yaml_parser_reads_it() {
        let value = serde_json::json!({
            "items": [{}, [], { "a": [1, -2.5e30, true, null] }, "", "é \" \\ \n ]"], "<<": { "on": "on" }, "": 0,
        });
        let pretty = format!("{value:#}");
        let spaced = "{ \"a\" :\t[ 1 ,\n\n\"\\u00e9\\/\" ] , \"a\"  :null }\n".into();
        for text in [
            value.to_string(),
            pretty.replace('\n', "\r\n"),
            pretty,
            spaced,
        ] {
            let by_yaml = crate::tool::yaml::parse::document(&text, 3, &mut 0)
                .ok()
                .flatten()
                .unwrap();
            let direct = document(&text, 3).ok().unwrap();
            assert_eq!(outline(&direct), outline(&by_yaml));
        }
    }
}
