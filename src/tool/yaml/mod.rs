//! YAML and JSON text: parsed with positions, compared, and edited in place.

mod build;
mod diff;
mod format;
mod json;
mod lines;
mod node;
mod parse;
mod rewrite;
mod scalar;
mod splice;
mod split;

use std::ops::Range;

pub use diff::{Edit, Segment, diff};
use file_content::{Encoding, TextData};
#[cfg(test)]
pub use format::YamlStyle;
pub use format::{to_document, to_document_hiding_dollars};
pub use node::YamlNode;
use parse::SyntaxError;
pub use rewrite::{Rewrite, RewriteError};

/// What the editor needs to know about the kind of document that it edits.
pub struct Conventions {
    /// Given a list's key, the field that identifies its items.
    pub merge_key: fn(&str) -> Option<&'static str>,
    /// Where two items have swapped places, an item with such an identity is the one to write anew.
    pub is_generated: fn(&str) -> bool,
    /// New maps are indented as the map under this key is.
    pub sample_map: &'static str,
    /// New lists are indented as the first list with this key inside that map is.
    pub sample_list: &'static str,
}

/// A whole input, and those of its documents that the reader wanted.
pub struct Stream<'t> {
    text: &'t str,
    encoding: Encoding,
    pub documents: Vec<Document<'t>>,
}

pub struct Document<'t> {
    range: Range<usize>,
    first_line: usize,
    pub root: YamlNode<'t>,
}

impl<'t> Stream<'t> {
    /// Checks the syntax of every document, but holds in memory only those that `keep` accepts.
    pub fn parse(
        input: &'t TextData,
        mut keep: impl FnMut(&YamlNode) -> bool,
    ) -> Result<Self, SyntaxError> {
        let text = input.data.as_str();
        let mut documents = Vec::new();
        let mut allowance = build::alias_allowance(text.len());
        let split = split::documents(text);
        for (range, first_line) in split.documents {
            let root = if split.is_json {
                Some(json::document(&text[range.clone()], first_line)?)
            } else {
                parse::document(&text[range.clone()], first_line, &mut allowance)?
            };
            if let Some(root) = root
                && keep(&root)
            {
                documents.push(Document {
                    range,
                    first_line,
                    root,
                });
            }
        }
        Ok(Self {
            text,
            encoding: input.encoding,
            documents,
        })
    }
}
