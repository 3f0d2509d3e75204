//! The whole input with some objects changed. Each edited document is parsed again, and is let
//! through only if it reads as exactly what was meant.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::node::Node;
use super::splice::{Shared, Splicer};
use super::yaml::Manner;
use super::{Document, Manifest, Object, edit, parse};
use crate::diagnostic::{Result, failure};

pub struct Rewrite<'m> {
    manifest: &'m Manifest<'m>,
    changes: BTreeMap<usize, Changes<'m>>,
    additions: BTreeMap<usize, Value>,
    removals: BTreeSet<usize>,
}

/// The changed objects of one document, by the position at which each starts.
type Changes<'m> = BTreeMap<u32, (Object<'m>, Value)>;

impl<'m> Rewrite<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        Self { manifest, changes: BTreeMap::new(), additions: BTreeMap::new(), removals: BTreeSet::new() }
    }

    pub fn change(&mut self, object: Object<'m>, after: Value) {
        if object.value() != after {
            self.changes.entry(object.document).or_default().insert(object.node.start, (object, after));
        }
    }

    /// Adds a document after the one that holds `object`.
    pub fn add_after(&mut self, object: Object, new: Value) {
        self.additions.insert(object.document, new);
    }

    /// Leaves an object out if it is a document of its own, and says whether it was.
    pub fn remove(&mut self, object: Object) -> bool {
        let whole = self.manifest.documents.get(object.document).is_some_and(|d| std::ptr::eq(&d.root, object.node));
        whole && self.removals.insert(object.document)
    }

    pub fn finish(self) -> Result<String> {
        let text = self.manifest.text;
        let mut output = String::with_capacity(text.len() + 4096);
        if self.manifest.encoding == file_content::Encoding::Utf8Bom {
            output.push(super::split::BOM);
        }
        let mut done = 0;
        for (index, document) in self.manifest.documents.iter().enumerate() {
            let own = &text[document.range.clone()];
            output += &text[done..document.range.start];
            done = document.range.end;
            match self.changes.get(&index) {
                _ if self.removals.contains(&index) => {}
                Some(changes) => output += &edited(self.manifest.name, own, document, changes)?,
                None => output += own,
            }
            if let Some(new) = self.additions.get(&index) {
                let manner = Manner { literals: true, ..Splicer::new(own).manner() };
                if !output.ends_with(['\n', '\r']) {
                    output += manner.newline;
                }
                output += &match super::split::is_json(text) {
                    true => manner.flow(new, Some("")),
                    false => format!("---{}{}", manner.newline, manner.block(new, 0)),
                };
                output += manner.newline;
            }
        }
        Ok(output + &text[done..])
    }
}

fn edited(file: &str, text: &str, document: &Document, changes: &Changes) -> Result<String> {
    const INSTEAD: &str = "or use --emit strategic or --emit json";
    let mut splicer = Splicer::new(text);
    let mut first_line = None;
    for (object, after) in changes.values() {
        let before = object.value();
        first_line.get_or_insert(object.node.line);
        splicer.object(object.node, &edit::diff(&before, after), after).map_err(|Shared(line)| {
            failure!("{file}:{line}: {object} must change here, but an alias shares this anchor and would change too")
                .advise(format!("write the aliases out in full, {INSTEAD}"))
        })?;
    }
    let reads_as_meant = |edited: &String| {
        let reread = parse::document(edited, document.first_line, &mut parse::alias_allowance(edited.len()));
        matches!(reread, Ok(Some(root)) if agrees(&document.root, &root, changes))
    };
    splicer.finish().filter(reads_as_meant).ok_or_else(|| {
        failure!(
            "{file}:{}: this object's YAML cannot be edited in place without changing its meaning",
            first_line.unwrap_or_default()
        )
        .advise(format!("write it without aliases, tags and `?` keys, {INSTEAD}"))
    })
}

/// Whether `new` is `old` but for `changes`. It walks rather than converts, as a `List` can be large.
fn agrees(old: &Node, new: &Node, changes: &Changes) -> bool {
    if let Some((_, after)) = changes.get(&old.start).filter(|(object, _)| std::ptr::eq(object.node, old)) {
        return new.to_value() == *after;
    }
    if old.items().is_empty() && old.entries().is_empty() {
        return old.to_value() == new.to_value();
    }
    let (old_entries, new_entries) = (old.entries().as_flattened(), new.entries().as_flattened());
    old.items().len() == new.items().len()
        && old_entries.len() == new_entries.len()
        && old
            .items()
            .iter()
            .zip(new.items())
            .chain(old_entries.iter().zip(new_entries))
            .all(|(a, b)| agrees(a, b, changes))
}
