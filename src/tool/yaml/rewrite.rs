//! A whole input with some of its maps changed.
//!
//! Each edited document is parsed again, and is let through only if it reads as exactly what was meant.

use std::collections::{BTreeMap, BTreeSet};

use file_content::Encoding;
use serde_json::Value;

use super::format::YamlStyle;
use super::lines::newline;
use super::splice::Splicer;
use super::{Conventions, Document, Stream, YamlNode, build, diff, parse, split};

pub enum RewriteError {
    /// The node on this line must change, but an alias shares it.
    SharedAnchor { line: usize },
    /// The map on this line would not read as it was meant to.
    Misread { line: usize },
}

/// A map, and what it is to become.
struct Replacement<'s> {
    node: &'s YamlNode<'s>,
    after: Value,
}

/// The replacements in one document, by the position at which each map starts.
type Replacements<'s> = BTreeMap<u32, Replacement<'s>>;

/// A document is named by its index in [`Stream::documents`].
pub struct Rewrite<'s> {
    stream: &'s Stream<'s>,
    replacements: BTreeMap<usize, Replacements<'s>>,
    additions: BTreeMap<usize, Vec<Value>>,
    removals: BTreeSet<usize>,
}

impl<'s> Rewrite<'s> {
    pub fn new(stream: &'s Stream<'s>) -> Self {
        Self {
            stream,
            replacements: BTreeMap::new(),
            additions: BTreeMap::new(),
            removals: BTreeSet::new(),
        }
    }

    pub fn change(&mut self, document: usize, node: &'s YamlNode<'s>, after: Value) {
        if node.to_value() != after {
            self.replacements
                .entry(document)
                .or_default()
                .insert(node.start, Replacement { node, after });
        }
    }

    pub fn add_document_after(&mut self, document: usize, new: Value) {
        self.additions.entry(document).or_default().push(new);
    }

    pub fn remove_document(&mut self, document: usize) {
        self.removals.insert(document);
    }

    pub fn finish(self, conventions: &Conventions) -> Result<String, RewriteError> {
        let text = self.stream.text;
        let is_json = !self.additions.is_empty() && split::is_json(text);
        let mut output = String::with_capacity(text.len() + 4096);
        if self.stream.encoding == Encoding::Utf8Bom {
            output.push(split::BOM);
        }
        let mut done = 0;
        for (index, document) in self.stream.documents.iter().enumerate() {
            let own = &text[document.range.clone()];
            output += &text[done..document.range.start];
            done = document.range.end;
            match self.replacements.get(&index) {
                _ if self.removals.contains(&index) => {}
                Some(replacements) => output += &edited(own, document, replacements, conventions)?,
                None => output += own,
            }
            for new in self.additions.get(&index).into_iter().flatten() {
                let format = YamlStyle {
                    newline: newline(own),
                    json: is_json,
                    literals: true,
                    ..YamlStyle::default()
                };
                append_document(&mut output, new, format);
            }
        }
        Ok(output + &text[done..])
    }
}

fn append_document(output: &mut String, value: &Value, format: YamlStyle) {
    if !output.ends_with(['\n', '\r']) {
        *output += format.newline;
    }
    if format.json {
        *output += &format.flow(value, Some(""));
    } else {
        *output += &format!("---{}{}", format.newline, format.block(value, 0));
    }
    *output += format.newline;
}

fn edited(
    text: &str,
    document: &Document,
    replacements: &Replacements,
    conventions: &Conventions,
) -> Result<String, RewriteError> {
    let mut splicer = Splicer::new(text);
    for Replacement { node, after } in replacements.values() {
        let before = node.to_value();
        splicer.edit_map(node, &diff(&before, after, conventions), after, conventions)?;
    }
    if let Some(edited) = splicer.finish()
        && reads_as_meant(&edited, document, replacements)
    {
        return Ok(edited);
    }
    let line = replacements
        .values()
        .next()
        .map_or(document.first_line, |first| first.node.line as usize);
    Err(RewriteError::Misread { line })
}

fn reads_as_meant(edited: &str, document: &Document, replacements: &Replacements) -> bool {
    let mut allowance = build::alias_allowance(edited.len());
    let root = parse::document(edited, document.first_line, &mut allowance);
    matches!(root, Ok(Some(root)) if agrees(&document.root, &root, replacements))
}

/// Whether `new` is `old` but for the replacements. It walks the two trees rather than converting
/// them, because one document can be very large.
fn agrees(old: &YamlNode, new: &YamlNode, replacements: &Replacements) -> bool {
    if let Some(replacement) = replacements.get(&old.start)
        && std::ptr::eq(replacement.node, old)
    {
        return new.to_value() == replacement.after;
    }
    if old.items().is_empty() && old.entries().is_empty() {
        return old.to_value() == new.to_value();
    }
    let all_agree = |old: &[YamlNode], new: &[YamlNode]| {
        let mut pairs = old.iter().zip(new);
        old.len() == new.len() && pairs.all(|(old, new)| agrees(old, new, replacements))
    };
    all_agree(old.items(), new.items())
        && all_agree(old.entries().as_flattened(), new.entries().as_flattened())
}
