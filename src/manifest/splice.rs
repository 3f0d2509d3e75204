//! Edits as replacements in a document's text, which leave all else as it was written.

use std::ops::Range;
use std::rc::Rc;

use serde_json::Value;

use super::edit::{Edit, Step};
use super::node::{Body, Node, Style};
use super::scalar;
use super::yaml::Manner;

const BREAKS: [char; 2] = ['\n', '\r'];

pub fn line_start(text: &str, at: usize) -> usize {
    text.get(..at).and_then(|before| before.rfind(BREAKS)).map_or(0, |found| found + 1)
}

/// An edit would change a node that an alias also uses. It holds that node's line.
pub struct Shared(pub u32);

pub struct Splicer<'t> {
    text: &'t str,
    manner: Manner,
    /// Those at one position apply in this order.
    splices: Vec<(Range<usize>, String)>,
}

/// How a node stands in its parent.
#[derive(Clone, Copy)]
enum Seat<'t> {
    /// After the colon of a key at this column.
    BlockValue(usize),
    /// After a dash at this column.
    BlockItem(usize),
    /// With its line's indentation, if the parent has an entry to a line.
    Flow(Option<&'t str>),
}

/// An entry of a map or an item of a list, and what becomes of it.
struct Slot<'n> {
    span: Range<usize>,
    value: &'n Node<'n>,
    edit: Option<&'n Edit<'n>>,
    /// The new entries that go before it.
    before: Vec<New<'n>>,
}

type New<'n> = (Option<&'n str>, &'n Value);

impl Slot<'_> {
    fn goes(&self) -> bool {
        matches!(self.edit, Some(Edit::Remove(_)))
    }
}

impl<'t> Splicer<'t> {
    pub fn new(text: &'t str) -> Self {
        let newline = match text.find(BREAKS).map(|at| &text[at..]) {
            Some(rest) if rest.starts_with("\r\n") => "\r\n",
            Some(rest) if rest.starts_with('\r') => "\r",
            _ => "\n",
        };
        let manner = Manner { newline, json: super::split::is_json(text), ..Manner::default() };
        Self { text, manner, splices: Vec::new() }
    }

    pub fn manner(&self) -> Manner {
        self.manner
    }

    /// Edits an object, indenting what is new as that object's `spec` and its lists are indented.
    pub fn object(&mut self, node: &Node, edits: &[Edit], after: &Value) -> Result<(), Shared> {
        let spec = node.entry("spec");
        let indent = spec.and_then(|[key, value]| self.indent_under(key, value));
        self.manner.step = indent.filter(|&step| step > 0).unwrap_or(2);
        self.manner.list_step = spec.and_then(|[_, value]| self.list_step(value)).unwrap_or(self.manner.step);
        self.edit(node, Seat::Flow(None), edits, after)
    }

    /// The edited text, unless splices collide.
    pub fn finish(mut self) -> Option<String> {
        self.splices.sort_by_key(|(range, _)| (range.start, !range.is_empty()));
        let mut edited = String::with_capacity(self.text.len() + 4096);
        let mut done = 0;
        for (range, text) in &self.splices {
            edited += self.text.get(done..range.start)?;
            edited += text;
            done = range.end;
        }
        Some(edited + self.text.get(done..)?)
    }

    fn indent_under(&self, key: &Node, value: &Node) -> Option<usize> {
        let first = value.entries().first().map(|[key, _]| key).or(value.items().first())?;
        self.indentation(first.lead as usize)?.len().checked_sub(self.indentation(key.lead as usize)?.len())
    }

    fn list_step(&self, map: &Node) -> Option<usize> {
        map.entries().iter().find_map(|[key, value]| match value.body {
            Body::List { flow: false, .. } if key.key() == "containers" => self.indent_under(key, value),
            Body::Map { .. } => self.list_step(value),
            _ => None,
        })
    }

    /// The blanks before `at`, if nothing else precedes it on its line.
    fn indentation(&self, at: usize) -> Option<&'t str> {
        let before = self.text.get(..at)?;
        let content = before.trim_end_matches([' ', '\t']);
        content.ends_with(BREAKS).then(|| &before[content.len()..])
    }

    /// The start of the line break before `at`, if `at` is first on its line.
    fn break_before(&self, at: usize) -> Option<usize> {
        let start = at - self.indentation(at)?.len();
        Some(start - if self.text[..start].ends_with("\r\n") { 2 } else { 1 })
    }

    fn line_end(&self, at: usize) -> usize {
        self.text.get(at..).and_then(|rest| rest.find(BREAKS)).map_or(self.text.len(), |found| at + found)
    }

    fn column(&self, at: usize) -> usize {
        let line = self.text.get(line_start(self.text, at)..at).unwrap_or_default();
        line.chars().count()
    }

    fn edit(&mut self, node: &Node, seat: Seat, edits: &[Edit], after: &Value) -> Result<(), Shared> {
        let flow = match &node.body {
            Body::Anchored(inner) if Rc::strong_count(inner) > 1 => return Err(Shared(node.line)),
            Body::Anchored(inner) => return self.edit(inner, seat, edits, after),
            Body::List { flow, .. } | Body::Map { flow, .. } => *flow,
            // An alias is written out in full, which leaves its anchor's other users alone.
            Body::Alias(_) | Body::Scalar(..) => return self.replace(node, seat, after),
        };
        let Some((slots, appended)) = slots(node, edits) else { return self.replace(node, seat, after) };
        let Some(first) = slots.first().filter(|_| !slots.iter().all(Slot::goes) || !flow && !appended.is_empty())
        else {
            return self.replace(node, seat, after);
        };
        let indentation = self.indentation(first.span.start);
        // `- name: x` has no line break of its own to remove with it.
        if !flow
            && indentation.is_none()
            && first.goes()
            && slots.get(1).is_none_or(|next| next.goes() || !next.before.is_empty())
        {
            return self.replace(node, seat, after);
        }
        let inner = match node.body {
            _ if flow => Seat::Flow(indentation),
            Body::List { .. } => Seat::BlockItem(self.column(first.span.start)),
            _ => Seat::BlockValue(self.column(first.span.start)),
        };
        for slot in &slots {
            match slot.edit {
                Some(Edit::Set(_, value)) => self.replace(slot.value, inner, value)?,
                Some(Edit::Within(_, edits, after)) => self.edit(slot.value, inner, edits, after)?,
                Some(Edit::Remove(_)) => no_shared_anchor(slot.value)?,
                _ => {}
            }
        }
        // After the children's splices: what is appended to a child precedes its parent's next entry.
        match inner {
            Seat::Flow(indent) => self.rearrange_flow(&slots, &appended, indent),
            Seat::BlockItem(column) | Seat::BlockValue(column) => self.rearrange_block(&slots, &appended, column),
        }
        Ok(())
    }

    fn rearrange_block(&mut self, slots: &[Slot], appended: &[New], column: usize) {
        let manner = self.manner;
        let line = manner.line(column);
        let write = |&(key, value): &New| {
            key.map_or_else(|| manner.item(value, column), |key| manner.entry(key, value, column))
        };
        let lines = |new: &[New]| new.iter().map(|new| line.clone() + &write(new)).collect::<String>();
        let mut previous: Option<&Slot> = None;
        for (n, slot) in slots.iter().enumerate() {
            let own_break = self.break_before(slot.span.start);
            if !slot.before.is_empty() {
                // Right under the previous entry, so that a comment stays above the entry it describes.
                self.splices.push(match previous.map(|previous| self.line_end(previous.span.end)).or(own_break) {
                    Some(at) => (at..at, lines(&slot.before)),
                    None => {
                        (slot.span.start..slot.span.start, slot.before.iter().map(|new| write(new) + &line).collect())
                    }
                });
            }
            if slot.goes() {
                let range = match (own_break, slots.get(n + 1)) {
                    (None, Some(next)) => slot.span.start..next.span.start,
                    _ => own_break.unwrap_or(slot.span.start)..self.line_end(slot.span.end),
                };
                self.splices.push((range, String::new()));
            }
            previous = Some(slot);
        }
        if let Some(last) = previous.filter(|_| !appended.is_empty()) {
            let at = self.line_end(last.span.end);
            self.splices.push((at..at, lines(appended)));
        }
    }

    fn rearrange_flow(&mut self, slots: &[Slot], appended: &[New], indent: Option<&str>) {
        let manner = self.manner;
        let comma = indent.map_or(", ".into(), |indent| format!(",{}{indent}", manner.newline));
        let write = |&(key, value): &New| {
            key.map_or_else(|| manner.flow(value, indent), |key| manner.flow_entry(key, value, indent))
        };
        let (body, tail) = slots.split_at(slots.iter().rposition(|slot| !slot.goes()).map_or(0, |last| last + 1));
        for (slot, next) in body.iter().zip(body.iter().skip(1).map(Some).chain([None])) {
            let end = next.filter(|_| slot.goes()).unwrap_or(slot).span.start;
            if slot.goes() || !slot.before.is_empty() {
                self.splices.push((slot.span.start..end, slot.before.iter().map(|new| write(new) + &comma).collect()));
            }
        }
        if let (Some(kept), Some(last)) = (body.last(), slots.last()) {
            let new = tail.iter().flat_map(|slot| &slot.before).chain(appended);
            self.splices.push((kept.span.end..last.span.end, new.map(|new| comma.clone() + &write(new)).collect()));
        }
    }

    fn replace(&mut self, node: &Node, seat: Seat, value: &Value) -> Result<(), Shared> {
        no_shared_anchor(node)?;
        let own = node.start as usize..node.end as usize;
        let after_indicator = (node.lead as usize + 1).min(own.end)..own.end;
        let in_flow = matches!(seat, Seat::Flow(_));
        self.splices.push(match (&node.body, value, seat) {
            (Body::Scalar(_, style @ (Style::Plain | Style::Single | Style::Double)), Value::String(text), _) => {
                (own, scalar::write(text, if in_flow && *style == Style::Plain { Style::Double } else { *style }))
            }
            (_, Value::Null, Seat::BlockValue(_)) => (after_indicator, String::new()),
            (.., Seat::BlockValue(column)) => (after_indicator, self.manner.after_colon(value, column)),
            (.., Seat::BlockItem(column)) => (after_indicator, format!(" {}", self.manner.block(value, column + 2))),
            (Body::Scalar(_, Style::Absent), _, Seat::Flow(indent)) => {
                (own, format!(" {}", self.manner.flow(value, indent)))
            }
            (.., Seat::Flow(indent)) => (own, self.manner.flow(value, indent)),
        });
        Ok(())
    }
}

/// Pairs a collection's entries with their edits. None if only rewriting it whole would do.
fn slots<'n>(node: &'n Node<'n>, edits: &'n [Edit<'n>]) -> Option<(Vec<Slot<'n>>, Vec<New<'n>>)> {
    let slot = |first: &Node, value: &'n Node<'n>| Slot {
        span: first.lead as usize..value.end as usize,
        value,
        edit: None,
        before: Vec::new(),
    };
    let entries = node.entries();
    let mut slots: Vec<Slot> = node.items().iter().map(|item| slot(item, item)).collect();
    slots.extend(entries.iter().map(|[key, value]| slot(key, value)));
    let mut appended = Vec::new();
    for edit in edits {
        match *edit {
            Edit::Insert(index, value) => {
                slots.get_mut(index).map_or(&mut appended, |slot| &mut slot.before).push((None, value))
            }
            Edit::Set(Step::Index(index), _)
            | Edit::Remove(Step::Index(index))
            | Edit::Within(Step::Index(index), ..) => {
                slots.get_mut(index)?.edit = Some(edit);
            }
            Edit::Set(Step::Key(key), value) | Edit::Within(Step::Key(key), _, value) => {
                match node.entry(key).and_then(|found| entries.iter().position(|entry| std::ptr::eq(entry, found))) {
                    Some(index) => slots.get_mut(index)?.edit = Some(edit),
                    // It is new, or overrides one that `<<` merged in.
                    None => appended.push((Some(key), value)),
                }
            }
            Edit::Remove(Step::Key(key)) => {
                for (slot, [name, value]) in slots.iter_mut().zip(entries) {
                    if name.is_merge_key() && value.merged().iter().any(|map| map.get(key).is_some()) {
                        return None;
                    } else if name.key() == key {
                        slot.edit = Some(edit);
                    }
                }
            }
        }
    }
    Some((slots, appended))
}

fn no_shared_anchor(node: &Node) -> Result<(), Shared> {
    match &node.body {
        Body::Anchored(inner) if Rc::strong_count(inner) > 1 => Err(Shared(node.line)),
        Body::Alias(_) => Ok(()),
        _ => node.items().iter().chain(node.entries().iter().flatten()).try_for_each(no_shared_anchor),
    }
}
