//! One entry of a wiring file, with errors that name its line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Result, failure};
use crate::base::wording::{clip, suggestion};
use crate::tool::yaml::YamlNode;

pub struct SourceFile<'a> {
    /// How messages name the file.
    pub file: &'a str,
    pub directory: &'a Path,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    source: &'a SourceFile<'a>,
    /// An item of a list has its list's key.
    pub key: &'a str,
    node: &'a YamlNode<'a>,
    line: u32,
}

impl<'a> Field<'a> {
    pub fn root(source: &'a SourceFile<'a>, node: &'a YamlNode<'a>) -> Self {
        Self {
            source,
            key: "the file",
            node,
            line: node.line,
        }
    }

    pub fn origin(self) -> String {
        format!("{}:{}", self.source.file, self.line)
    }

    pub fn error(self, message: &str) -> Diagnostic {
        failure!("{}: {message}", self.origin())
    }

    pub fn unknown(self, known: &[&str]) -> Diagnostic {
        self.error(&format!(
            "unknown key {}{}",
            clip(self.key, 60),
            suggestion(self.key, known.iter().copied())
        ))
    }

    pub fn is_map(self) -> bool {
        self.node.is_map()
    }

    pub fn is_null(self) -> bool {
        !self.is_map() && !self.node.is_list() && self.node.text().is_none()
    }

    pub fn text_at(self, key: &str) -> Option<&'a str> {
        self.node.get(key)?.text()
    }

    /// The entries of a map, in order, and then those that `<<` merges in.
    pub fn fields(self) -> Result<Vec<Self>> {
        if !self.is_map() {
            return Err(self.error(&format!("{} must be a map of keys and values", self.key)));
        }
        let mut own = Vec::new();
        let mut merged = Vec::new();
        let mut keys = BTreeSet::new();
        for [key, node] in self.node.entries() {
            let field = Self {
                key: key.text().unwrap_or_default(),
                node,
                line: key.line,
                ..self
            };
            if key.is_merge_key() {
                for node in node.merged() {
                    merged.extend(Self { node, ..field }.fields()?);
                }
            } else if keys.insert(field.key) {
                own.push(field);
            } else {
                return Err(field.error(&format!(
                    "{} is given twice; keep one, or make its value a list",
                    field.key
                )));
            }
        }
        for field in merged {
            if keys.insert(field.key) {
                own.push(field);
            }
        }
        Ok(own)
    }

    /// The items of a list. A single value counts as a list of one, and a null as an empty one.
    pub fn items(self) -> Vec<Self> {
        if self.is_null() {
            return Vec::new();
        }
        if !self.node.is_list() {
            return vec![self];
        }
        let item = |node: &'a YamlNode| Self {
            node,
            line: node.line,
            ..self
        };
        self.node.items().iter().map(item).collect()
    }

    /// A single value as it was written, so `0644`, `on` and `02:00:00:00:00:10` stay what they look like.
    pub fn text(self) -> Result<&'a str> {
        match self.node.text() {
            Some(text) => Ok(text),
            None if self.is_null() => Err(self.error(&format!("{} has no value", self.key))),
            None => Err(self.error(&format!(
                "{} takes a single value here, not a list or map",
                self.key
            ))),
        }
    }

    /// The value as a path, which is relative to the file.
    pub fn path(self) -> Result<PathBuf> {
        // `./` keeps a file named `-` from meaning standard input.
        let text = self.text()?;
        let directory = self.source.directory;
        Ok(directory.join(if text == "-" { "./-" } else { text }))
    }

    /// A map as a list of `NAME=VALUE`, in its order.
    pub fn assignments(self) -> Result<Vec<String>> {
        let entries = self.fields()?.into_iter();
        entries
            .map(|entry| Ok(format!("{}={}", entry.key, entry.text()?)))
            .collect()
    }
}
