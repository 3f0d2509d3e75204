//! The entries of a map or list, each matched with the edit that applies to it.

use std::ops::Range;

use serde_json::Value;

use crate::tool::yaml::{Edit, Segment, YamlNode};

/// An entry of a map or an item of a list, as it stands in the text.
pub struct OldEntry<'n> {
    pub span: Range<usize>,
    pub value: &'n YamlNode<'n>,
    pub edit: Option<&'n Edit<'n>>,
    pub inserted_before: Vec<NewEntry<'n>>,
}

/// An entry to add to a map, or, with no key, an item to add to a list.
pub struct NewEntry<'n> {
    pub key: Option<&'n str>,
    pub value: &'n Value,
}

impl<'n> OldEntry<'n> {
    fn new(first: &YamlNode, value: &'n YamlNode<'n>) -> Self {
        Self {
            span: first.lead as usize..value.end as usize,
            value,
            edit: None,
            inserted_before: Vec::new(),
        }
    }

    pub fn is_removed(&self) -> bool {
        matches!(self.edit, Some(Edit::Remove(_)))
    }
}

pub struct Entries<'n> {
    pub old: Vec<OldEntry<'n>>,
    pub appended: Vec<NewEntry<'n>>,
}

impl<'n> Entries<'n> {
    /// `after` is the value that the edits leave. Returns `None` if they can be made only by writing the whole collection anew.
    pub fn new(node: &'n YamlNode<'n>, edits: &'n [Edit<'n>], after: &Value) -> Option<Self> {
        let items = node.items().iter().map(|item| OldEntry::new(item, item));
        let pairs = node
            .entries()
            .iter()
            .map(|[key, value]| OldEntry::new(key, value));
        let mut entries = Self {
            old: items.chain(pairs).collect(),
            appended: Vec::new(),
        };
        for edit in edits {
            match *edit {
                Edit::Insert(index, value) => {
                    entries.insert_before(Some(index), NewEntry { key: None, value });
                }
                Edit::Set(Segment::Index(index), _)
                | Edit::Remove(Segment::Index(index))
                | Edit::Within(Segment::Index(index), ..) => {
                    entries.old.get_mut(index)?.edit = Some(edit)
                }
                Edit::Set(Segment::Key(key), value) | Edit::Within(Segment::Key(key), _, value) => {
                    if let Some(index) = own_position(node, key) {
                        entries.old.get_mut(index)?.edit = Some(edit);
                    } else {
                        let position = position_for_new_key(node, key, after);
                        let key = Some(key);
                        entries.insert_before(position, NewEntry { key, value });
                    }
                }
                Edit::Remove(Segment::Key(key)) => {
                    for (old, [name, value]) in entries.old.iter_mut().zip(node.entries()) {
                        if name.is_merge_key()
                            && value.merged().iter().any(|map| map.get(key).is_some())
                        {
                            return None;
                        }
                        if name.key() == key {
                            old.edit = Some(edit);
                        }
                    }
                }
            }
        }
        Some(entries)
    }

    /// With no old entry at `position`, the new one goes last.
    fn insert_before(&mut self, position: Option<usize>, new: NewEntry<'n>) {
        match position.and_then(|position| self.old.get_mut(position)) {
            Some(next) => next.inserted_before.push(new),
            None => self.appended.push(new),
        }
    }
}

/// The position in `map` of the first key that follows `key` in `after`. So `exec` takes the place of an `httpGet`.
/// Returns `None` if the key goes last.
fn position_for_new_key(map: &YamlNode, key: &str, after: &Value) -> Option<usize> {
    // A key that overrides one which `<<` merged in must come after that.
    if map.get(key).is_some() {
        return None;
    }
    let mut later = after.as_object()?.keys().skip_while(|&other| other != key);
    later.find_map(|other| own_position(map, other))
}

/// The position of the entry that gives `key` its value, unless that entry was merged in.
fn own_position(map: &YamlNode, key: &str) -> Option<usize> {
    let found = map.entry(key)?;
    map.entries()
        .iter()
        .position(|entry| std::ptr::eq(entry, found))
}
