//! The list of edits that turns one value into another.

use serde_json::Value;

use super::Conventions;

/// One part of a path into a value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Segment<'v> {
    Key(&'v str),
    /// A position in the list as it was before any edit.
    Index(usize),
}

impl Segment<'_> {
    /// The child of `parent` that this segment names, or null.
    pub fn child_of(self, parent: &Value) -> &Value {
        match self {
            Self::Key(key) => &parent[key],
            Self::Index(index) => &parent[index],
        }
    }
}

/// The edits of a list are in the order of their positions.
#[derive(Debug)]
pub enum Edit<'v> {
    Set(Segment<'v>, &'v Value),
    Remove(Segment<'v>),
    /// Adds an item before the one at this position, or at the end.
    Insert(usize, &'v Value),
    /// Edits inside a map or list, with the value that they leave.
    Within(Segment<'v>, Vec<Edit<'v>>, &'v Value),
}

/// The edits that turn the map `before` into the map `after`.
pub fn diff<'v>(before: &'v Value, after: &'v Value, conventions: &Conventions) -> Vec<Edit<'v>> {
    let mut edits = Vec::new();
    for (key, _) in before.as_object().into_iter().flatten() {
        if after.get(key).is_none() {
            edits.push(Edit::Remove(Segment::Key(key)));
        }
    }
    for (key, new) in after.as_object().into_iter().flatten() {
        match before.get(key) {
            Some(old) => edits.extend(change(Segment::Key(key), old, new, conventions)),
            None => edits.push(Edit::Set(Segment::Key(key), new)),
        }
    }
    edits
}

fn change<'v>(
    segment: Segment<'v>,
    old: &'v Value,
    new: &'v Value,
    conventions: &Conventions,
) -> Option<Edit<'v>> {
    if old == new {
        return None;
    }
    let inner = match (old, new) {
        (Value::Object(_), Value::Object(_)) => diff(old, new, conventions),
        (Value::Array(old), Value::Array(new)) => {
            let merge_key = match segment {
                Segment::Key(list) => (conventions.merge_key)(list),
                Segment::Index(_) => None,
            };
            ListDiff {
                merge_key,
                conventions,
            }
            .edits(old, new)
        }
        _ => return Some(Edit::Set(segment, new)),
    };
    Some(Edit::Within(segment, inner, new))
}

/// What to do about the first items that are left of the old list and of the new one.
enum Move<'v> {
    /// The old item becomes the new one.
    Pair(&'v Value, &'v Value),
    RemoveOld,
    InsertNew(&'v Value),
}

struct ListDiff<'c> {
    merge_key: Option<&'static str>,
    conventions: &'c Conventions,
}

impl ListDiff<'_> {
    fn edits<'v>(&self, mut old: &'v [Value], mut new: &'v [Value]) -> Vec<Edit<'v>> {
        // Equal ends are set aside first, so that putting `sh x` before `sh -c` is a pure insertion.
        while self.merge_key.is_none() && !old.is_empty() && old.last() == new.last() {
            old.split_off_last();
            new.split_off_last();
        }
        let mut edits = Vec::new();
        let mut index = 0;
        while let Some(action) = self.next_action(old, new) {
            match action {
                Move::Pair(old_item, new_item) => {
                    edits.extend(change(
                        Segment::Index(index),
                        old_item,
                        new_item,
                        self.conventions,
                    ));
                    old.split_off_first();
                    new.split_off_first();
                    index += 1;
                }
                Move::RemoveOld => {
                    edits.push(Edit::Remove(Segment::Index(index)));
                    old.split_off_first();
                    index += 1;
                }
                Move::InsertNew(item) => {
                    edits.push(Edit::Insert(index, item));
                    new.split_off_first();
                }
            }
        }
        edits
    }

    fn next_action<'v>(&self, old: &'v [Value], new: &'v [Value]) -> Option<Move<'v>> {
        let (old_item, new_item) = match (old.first(), new.first()) {
            (None, None) => return None,
            (Some(_), None) => return Some(Move::RemoveOld),
            (None, Some(new_item)) => return Some(Move::InsertNew(new_item)),
            (Some(old_item), Some(new_item)) => (old_item, new_item),
        };
        if self.identity(old_item) == self.identity(new_item) {
            return Some(Move::Pair(old_item, new_item));
        }
        let action = match (self.position(old, new_item), self.position(new, old_item)) {
            (None, None) if self.merge_key.is_none() => Move::Pair(old_item, new_item),
            (_, None) => Move::RemoveOld,
            (None, Some(_)) => Move::InsertNew(new_item),
            // Each list holds the other's first item further on, so one of the two has moved.
            (Some(removals_needed), Some(insertions_needed)) => {
                let new_item_moved = match self.merge_key {
                    Some(_) => self
                        .identity(new_item)
                        .as_str()
                        .is_some_and(self.conventions.is_generated),
                    None => insertions_needed < removals_needed,
                };
                if new_item_moved {
                    Move::InsertNew(new_item)
                } else {
                    Move::RemoveOld
                }
            }
        };
        Some(action)
    }

    /// An item is known by its merge key if it has one, and else by all of its content.
    fn identity<'v>(&self, item: &'v Value) -> &'v Value {
        self.merge_key.and_then(|key| item.get(key)).unwrap_or(item)
    }

    fn position(&self, list: &[Value], item: &Value) -> Option<usize> {
        list.iter()
            .position(|other| self.identity(other) == self.identity(item))
    }
}
