//! Edits as replacements in a document's text, which leave all else as it was written.

mod entries;

use std::ops::Range;
use std::rc::Rc;

use entries::{Entries, NewEntry, OldEntry};
use serde_json::Value;

use super::format::YamlStyle;
use super::node::{Body, Quoting, YamlNode};
use super::{Conventions, Edit, RewriteError, lines, scalar, split};

/// Text to put in place of a range of the document.
struct Splice {
    range: Range<usize>,
    text: String,
}

pub struct Splicer<'t> {
    text: &'t str,
    format: YamlStyle,
    /// Splices at one position apply in this order.
    splices: Vec<Splice>,
}

/// How a node stands in its parent.
#[derive(Clone, Copy)]
enum Position<'t> {
    /// After the colon of a key that begins at this column.
    BlockValue(usize),
    /// After a dash at this column.
    BlockItem(usize),
    /// Inside brackets or braces. It has its line's indentation if the parent gives each entry a line.
    Flow(Option<&'t str>),
}

impl<'t> Splicer<'t> {
    pub fn new(text: &'t str) -> Self {
        let format = YamlStyle {
            newline: lines::newline(text),
            json: split::is_json(text),
            ..YamlStyle::default()
        };
        Self {
            text,
            format,
            splices: Vec::new(),
        }
    }

    /// Edits a map so that it reads as `after`. What is new is indented as the map's own parts are.
    pub fn edit_map(
        &mut self,
        map: &YamlNode,
        edits: &[Edit],
        after: &Value,
        conventions: &Conventions,
    ) -> Result<(), RewriteError> {
        let sample = map.entry(conventions.sample_map);
        self.format.map_indent = match sample.and_then(|[key, value]| self.indent_under(key, value))
        {
            None | Some(0) => YamlStyle::default().map_indent,
            Some(indent) => indent,
        };
        let list_indent =
            sample.and_then(|[_, value]| self.list_indent(value, conventions.sample_list));
        self.format.list_indent = list_indent.unwrap_or(self.format.map_indent);
        self.edit(map, Position::Flow(None), edits, after)
    }

    /// The edited text, unless two splices overlap.
    pub fn finish(mut self) -> Option<String> {
        // An insertion comes before a replacement that starts at the same place.
        self.splices
            .sort_by_key(|splice| (splice.range.start, !splice.range.is_empty()));
        let mut edited = String::with_capacity(self.text.len() + 4096);
        let mut done = 0;
        for Splice { range, text } in &self.splices {
            edited += self.text.get(done..range.start)?;
            edited += text;
            done = range.end;
        }
        Some(edited + self.text.get(done..)?)
    }

    fn splice(&mut self, range: Range<usize>, text: String) {
        self.splices.push(Splice { range, text });
    }

    fn insert(&mut self, at: usize, text: String) {
        self.splice(at..at, text);
    }

    /// How much further than its key a block map or list is indented.
    fn indent_under(&self, key: &YamlNode, value: &YamlNode) -> Option<usize> {
        let first = value
            .entries()
            .first()
            .map(|[key, _]| key)
            .or(value.items().first())?;
        let inner = lines::indentation(self.text, first.lead as usize)?;
        let outer = lines::indentation(self.text, key.lead as usize)?;
        inner.len().checked_sub(outer.len())
    }

    /// The indent of the first block list named `name`, at any depth of `map`.
    fn list_indent(&self, map: &YamlNode, name: &str) -> Option<usize> {
        map.entries()
            .iter()
            .find_map(|[key, value]| match value.body {
                Body::List { flow: false, .. } if key.key() == name => {
                    self.indent_under(key, value)
                }
                Body::Map { .. } => self.list_indent(value, name),
                _ => None,
            })
    }

    fn edit(
        &mut self,
        node: &YamlNode,
        position: Position,
        edits: &[Edit],
        after: &Value,
    ) -> Result<(), RewriteError> {
        let flow = match &node.body {
            Body::Anchored(inner) => {
                refuse_if_shared(node, inner)?;
                return self.edit(inner, position, edits, after);
            }
            Body::List { flow, .. } | Body::Map { flow, .. } => *flow,
            // An alias is written out in full, which leaves its anchor's other users alone.
            Body::Alias(_) | Body::Scalar(..) => return self.replace(node, position, after),
        };
        let Some(entries) = Entries::new(node, edits, after) else {
            return self.replace(node, position, after);
        };
        let Some(first) = entries.old.first() else {
            return self.replace(node, position, after);
        };
        if self.must_be_rewritten(&entries, first, flow) {
            return self.replace(node, position, after);
        }

        let child_position = match node.body {
            _ if flow => Position::Flow(lines::indentation(self.text, first.span.start)),
            Body::List { .. } => Position::BlockItem(lines::column(self.text, first.span.start)),
            _ => Position::BlockValue(lines::column(self.text, first.span.start)),
        };
        for entry in &entries.old {
            match entry.edit {
                Some(Edit::Set(_, value)) => self.replace(entry.value, child_position, value)?,
                Some(Edit::Within(_, edits, after)) => {
                    self.edit(entry.value, child_position, edits, after)?
                }
                Some(Edit::Remove(_)) => refuse_shared_anchors(entry.value)?,
                Some(Edit::Insert(..)) | None => {}
            }
        }
        // The insertion comes after the children, so that what is appended to a child precedes the next entry.
        match child_position {
            Position::Flow(indent) => self.add_and_remove_in_flow(&entries, indent),
            Position::BlockItem(column) | Position::BlockValue(column) => {
                self.add_and_remove_in_block(&entries, column)
            }
        }
        Ok(())
    }

    /// Whether too little of a collection stays for new text to be attached to it.
    fn must_be_rewritten(&self, entries: &Entries, first: &OldEntry, flow: bool) -> bool {
        let none_stays = entries.old.iter().all(OldEntry::is_removed);
        if flow {
            return none_stays;
        }
        if none_stays && entries.appended.is_empty() {
            return true;
        }
        // In `- name: x` the first entry has no line break of its own to be removed with it. The
        // second entry can move up to the dash, but only if it stays and nothing comes before it.
        let follows_dash = lines::indentation(self.text, first.span.start).is_none();
        let second_can_move_up = entries
            .old
            .get(1)
            .is_some_and(|second| !second.is_removed() && second.inserted_before.is_empty());
        follows_dash && first.is_removed() && !second_can_move_up
    }

    fn add_and_remove_in_block(&mut self, entries: &Entries, column: usize) {
        let mut previous_line_end = None;
        for (index, entry) in entries.old.iter().enumerate() {
            let start = entry.span.start;
            let own_break = lines::break_before(self.text, start);
            let line_end = lines::line_end(self.text, entry.span.end);
            // New entries go right under the previous one, so that a comment stays above the entry it describes.
            for new in &entry.inserted_before {
                let (line_break, new) = (self.format.line(column), self.in_block(new, column));
                match previous_line_end.or(own_break) {
                    Some(at) => self.insert(at, line_break + &new),
                    None => self.insert(start, new + &line_break),
                }
            }
            if entry.is_removed() {
                let range = match (own_break, entries.old.get(index + 1)) {
                    (Some(own_break), _) => own_break..line_end,
                    (None, Some(next)) => start..next.span.start,
                    (None, None) => start..line_end,
                };
                self.splice(range, String::new());
            }
            previous_line_end = Some(line_end);
        }
        if let Some(at) = previous_line_end {
            for new in &entries.appended {
                self.insert(at, self.format.line(column) + &self.in_block(new, column));
            }
        }
    }

    fn in_block(&self, new: &NewEntry, column: usize) -> String {
        match new.key {
            Some(key) => self.format.entry(key, new.value, column),
            None => self.format.item(new.value, column),
        }
    }

    /// Before the last entry that stays, each entry has a comma after it. From there on, the comma comes first.
    fn add_and_remove_in_flow(&mut self, entries: &Entries, indent: Option<&str>) {
        let comma = match indent {
            Some(indent) => format!(",{}{indent}", self.format.newline),
            None => ", ".to_owned(),
        };
        let kept_length = entries
            .old
            .iter()
            .rposition(|entry| !entry.is_removed())
            .map_or(0, |last| last + 1);
        let (head, removed_tail) = entries.old.split_at(kept_length);
        for (index, entry) in head.iter().enumerate() {
            for new in &entry.inserted_before {
                self.insert(entry.span.start, self.in_flow(new, indent) + &comma);
            }
            if entry.is_removed()
                && let Some(next) = head.get(index + 1)
            {
                self.splice(entry.span.start..next.span.start, String::new());
            }
        }
        if let (Some(last_kept), Some(last)) = (head.last(), entries.old.last()) {
            let new = removed_tail
                .iter()
                .flat_map(|entry| &entry.inserted_before)
                .chain(&entries.appended);
            let text = new
                .map(|new| comma.clone() + &self.in_flow(new, indent))
                .collect();
            self.splice(last_kept.span.end..last.span.end, text);
        }
    }

    fn in_flow(&self, new: &NewEntry, indent: Option<&str>) -> String {
        match new.key {
            Some(key) => self.format.flow_entry(key, new.value, indent),
            None => self.format.flow(new.value, indent),
        }
    }

    /// Writes `value` in place of all of `node`.
    fn replace(
        &mut self,
        node: &YamlNode,
        position: Position,
        value: &Value,
    ) -> Result<(), RewriteError> {
        refuse_shared_anchors(node)?;
        let own = node.start as usize..node.end as usize;
        // A string that replaces a one-line scalar keeps its quotes.
        if let (Body::Scalar(_, quoting), Value::String(text)) = (&node.body, value)
            && matches!(quoting, Quoting::Plain | Quoting::Single | Quoting::Double)
        {
            let quoting = match (*quoting, position) {
                (Quoting::Plain, Position::Flow(_)) => Quoting::Double,
                (own, _) => own,
            };
            self.splice(own, scalar::write(text, quoting));
            return Ok(());
        }
        let after_indicator = (node.lead as usize + 1).min(own.end)..own.end;
        let (range, text) = match position {
            Position::BlockValue(_) if value.is_null() => (after_indicator, String::new()),
            Position::BlockValue(column) => {
                (after_indicator, self.format.after_colon(value, column))
            }
            Position::BlockItem(column) => (
                after_indicator,
                format!(" {}", self.format.block(value, column + 2)),
            ),
            Position::Flow(indent) => {
                let gap = if node.is_absent() { " " } else { "" };
                (own, format!("{gap}{}", self.format.flow(value, indent)))
            }
        };
        self.splice(range, text);
        Ok(())
    }
}

fn refuse_if_shared(anchored: &YamlNode, content: &Rc<YamlNode>) -> Result<(), RewriteError> {
    if Rc::strong_count(content) > 1 {
        let line = anchored.line as usize;
        return Err(RewriteError::SharedAnchor { line });
    }
    Ok(())
}

/// Refuses a node whose text cannot be taken out, because an alias refers to some part of it.
fn refuse_shared_anchors(node: &YamlNode) -> Result<(), RewriteError> {
    match &node.body {
        Body::Alias(_) => return Ok(()),
        Body::Anchored(content) => refuse_if_shared(node, content)?,
        _ => {}
    }
    node.items()
        .iter()
        .chain(node.entries().as_flattened())
        .try_for_each(refuse_shared_anchors)
}
