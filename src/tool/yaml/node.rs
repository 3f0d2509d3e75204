//! A YAML tree that remembers where each part stands in its document's text.

use std::borrow::Cow;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::scalar;

pub struct YamlNode<'t> {
    /// Where its entry begins: the `-` of a block item, the `:` before a value, else its first
    /// anchor, tag or character.
    pub lead: u32,
    pub start: u32,
    pub end: u32,
    /// The line in the whole input.
    pub line: u32,
    pub body: Body<'t>,
}

pub enum Body<'t> {
    Scalar(Cow<'t, str>, Quoting),
    List {
        flow: bool,
        items: Box<[YamlNode<'t>]>,
    },
    Map {
        flow: bool,
        entries: Box<[[YamlNode<'t>; 2]]>,
    },
    /// A node with an anchor. It is shared if an alias also holds it.
    Anchored(Rc<YamlNode<'t>>),
    Alias(Rc<YamlNode<'t>>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Quoting {
    /// Nothing was written, as in `key:`.
    Absent,
    Plain,
    Single,
    Double,
    /// A block scalar, or a plain one that a tag makes a string.
    Other,
}

impl<'t> YamlNode<'t> {
    /// The node itself, past an anchor or alias.
    pub fn content(&self) -> &Self {
        match &self.body {
            Body::Anchored(node) | Body::Alias(node) => node,
            _ => self,
        }
    }

    /// Whether nothing was written, as after the colon of `key:`.
    pub fn is_absent(&self) -> bool {
        matches!(self.body, Body::Scalar(_, Quoting::Absent))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.content().body, Body::Map { .. })
    }

    pub fn is_list(&self) -> bool {
        matches!(self.content().body, Body::List { .. })
    }

    /// A scalar as it was written, unless it is null.
    pub fn text(&self) -> Option<&str> {
        match &self.content().body {
            Body::Scalar(_, Quoting::Absent) => None,
            Body::Scalar(text, Quoting::Plain) if scalar::is_null(text) => None,
            Body::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Self] {
        match &self.content().body {
            Body::List { items, .. } => items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[[Self; 2]] {
        match &self.content().body {
            Body::Map { entries, .. } => entries,
            _ => &[],
        }
    }

    /// This node as a map's key in JSON, where `on` is `"true"`.
    pub fn key(&self) -> Cow<'_, str> {
        match &self.content().body {
            Body::Scalar(text, Quoting::Plain) => {
                scalar::resolve(text).map_or(Cow::Borrowed(text), |v| v.to_string().into())
            }
            Body::Scalar(text, _) => Cow::Borrowed(text),
            _ => Cow::Borrowed(""),
        }
    }

    pub fn is_merge_key(&self) -> bool {
        matches!(&self.body, Body::Scalar(text, Quoting::Plain) if text == "<<")
    }

    /// The maps that this value of a `<<` key merges in, the strongest first.
    pub fn merged(&self) -> &[Self] {
        if self.is_list() {
            self.items()
        } else {
            std::slice::from_ref(self)
        }
    }

    /// The entry that gives `key` its value. The last one wins, merged in or not.
    pub fn entry(&self, key: &str) -> Option<&[Self; 2]> {
        self.entries()
            .iter()
            .rev()
            .find_map(|entry @ [name, value]| {
                if name.is_merge_key() {
                    value.merged().iter().find_map(|map| map.entry(key))
                } else if name.key() == key {
                    Some(entry)
                } else {
                    None
                }
            })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|[_, value]| value)
    }

    /// The node at a path of map keys, written as a JSON pointer.
    pub fn at(&self, pointer: &str) -> Option<&Self> {
        pointer
            .split('/')
            .skip(1)
            .try_fold(self, |node, key| node.get(key))
    }

    /// The line of the field at a JSON pointer, or of the nearest one above it that exists.
    pub fn line_of(&self, pointer: &str) -> usize {
        let (mut node, mut line) = (self, self.line);
        for step in pointer.split('/').skip(1) {
            let item = step
                .parse()
                .ok()
                .and_then(|index: usize| node.items().get(index));
            (node, line) = match (item, node.entry(&step.replace("~1", "/"))) {
                (Some(item), _) => (item, item.line),
                (_, Some([key, value])) => (value, key.line),
                _ => break,
            };
        }
        line as usize
    }

    pub fn to_value(&self) -> Value {
        match &self.body {
            Body::Anchored(node) | Body::Alias(node) => node.to_value(),
            Body::Scalar(_, Quoting::Absent) => Value::Null,
            Body::Scalar(text, Quoting::Plain) => {
                scalar::resolve(text).unwrap_or_else(|| text.as_ref().into())
            }
            Body::Scalar(text, _) => text.as_ref().into(),
            Body::List { items, .. } => items.iter().map(Self::to_value).collect(),
            Body::Map { .. } => {
                let mut map = Map::new();
                self.fill(&mut map);
                map.into()
            }
        }
    }

    fn fill(&self, map: &mut Map<String, Value>) {
        for [key, value] in self.entries() {
            if key.is_merge_key() {
                for merged in value.merged().iter().rev() {
                    merged.fill(map);
                }
            } else {
                map.insert(key.key().into_owned(), value.to_value());
            }
        }
    }
}
