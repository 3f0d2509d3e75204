//! JSON as a template's value, held compactly.
//!
//! As ordinary lists and maps, 1 MiB of small objects would take more than the init container's
//! memory, as it does through minijinja's `serde` feature. So a document is one flat table,
//! and a value is made only when a template asks for it.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr};
use minijinja::{Error, Value, filters};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

pub fn parse(json: &str) -> serde_json::Result<Value> {
    let mut document = JsonTable::default();
    let mut reader = serde_json::Deserializer::from_str(json);
    let root = (&mut document).deserialize(&mut reader)?;
    reader.end()?;
    Ok(Arc::new(document).value(root))
}

pub fn to_json(value: &Value) -> Result<String, Error> {
    let no_options = Kwargs::from_iter::<[(&str, Value); 0]>([]);
    Ok(without_html_escapes(
        &filters::tojson(value, None, no_options)?.to_string(),
    ))
}

/// minijinja escapes `& < > '` for HTML, and not every reader of quoted text knows those escapes.
pub fn without_html_escapes(json: &str) -> String {
    let escapes = [
        ("\\u0026", "&"),
        ("\\u003c", "<"),
        ("\\u003e", ">"),
        ("\\u0027", "'"),
    ];
    let restore = |part: &str| {
        escapes
            .iter()
            .fold(part.to_owned(), |part, (escape, plain)| {
                part.replace(escape, plain)
            })
    };
    // What follows an escaped backslash is no escape.
    json.split("\\\\")
        .map(restore)
        .collect::<Vec<_>>()
        .join("\\\\")
}

/// A position in [`JsonTable::nodes`].
type Id = u32;

/// A stretch of the document's `text` or of its `members`.
#[derive(Debug, Clone, Copy)]
struct Stretch {
    start: u32,
    end: u32,
}

impl Stretch {
    /// A template's memory is limited to far less than 4 GiB, so the numbers fit.
    fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug, Clone, Copy)]
enum Cell {
    Null,
    Bool(bool),
    Negative(i64),
    Natural(u64),
    Float(f64),
    Text(Stretch),
    List(Stretch),
    /// A map's members are a key and a value in turn, sorted by key.
    Map(Stretch),
}

#[derive(Debug, Default)]
struct JsonTable {
    nodes: Vec<Cell>,
    /// Every string and key, one after the other.
    text: String,
    /// The members of every list and map.
    members: Vec<Id>,
}

impl JsonTable {
    fn add(&mut self, node: Cell) -> Id {
        self.nodes.push(node);
        self.nodes.len() as Id - 1
    }

    fn add_members(&mut self, members: impl IntoIterator<Item = Id>) -> Stretch {
        let start = self.members.len();
        self.members.extend(members);
        Stretch::new(start, self.members.len())
    }

    fn key(&self, id: Id) -> &str {
        match self.nodes[id as usize] {
            Cell::Text(stretch) => &self.text[stretch.range()],
            _ => "",
        }
    }

    fn value(self: &Arc<Self>, id: Id) -> Value {
        let (members, is_map) = match self.nodes[id as usize] {
            Cell::Null => return ().into(),
            Cell::Bool(flag) => return flag.into(),
            Cell::Negative(number) => return number.into(),
            Cell::Natural(number) => return number.into(),
            Cell::Float(number) => return number.into(),
            Cell::Text(_) => return self.key(id).into(),
            Cell::List(members) => (members, false),
            Cell::Map(members) => (members, true),
        };
        Value::from_object(JsonCollection {
            document: self.clone(),
            members,
            is_map,
        })
    }
}

#[derive(Debug)]
struct JsonCollection {
    document: Arc<JsonTable>,
    members: Stretch,
    is_map: bool,
}

impl JsonCollection {
    fn members(&self) -> &[Id] {
        &self.document.members[self.members.range()]
    }
}

impl Object for JsonCollection {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.is_map {
            ObjectRepr::Map
        } else {
            ObjectRepr::Seq
        }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        if !self.is_map {
            return Some(self.document.value(*self.members().get(key.as_usize()?)?));
        }
        let (pairs, wanted) = (self.members().as_chunks::<2>().0, key.as_str()?);
        let found = pairs
            .binary_search_by_key(&wanted, |[key, _]| self.document.key(*key))
            .ok()?;
        Some(self.document.value(pairs[found][1]))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        if !self.is_map {
            return Enumerator::Seq(self.members().len());
        }
        let document = self.document.clone();
        let keys = self.members.range().step_by(2);
        Enumerator::RevIter(Box::new(
            keys.map(move |at| document.value(document.members[at])),
        ))
    }
}

impl<'de> DeserializeSeed<'de> for &mut JsonTable {
    type Value = Id;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Id, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut JsonTable {
    type Value = Id;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Id, E> {
        Ok(self.add(Cell::Null))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Id, E> {
        Ok(self.add(Cell::Bool(flag)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Id, E> {
        Ok(self.add(Cell::Negative(number)))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Id, E> {
        Ok(self.add(Cell::Natural(number)))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Id, E> {
        Ok(self.add(Cell::Float(number)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Id, E> {
        let start = self.text.len();
        self.text += text;
        Ok(self.add(Cell::Text(Stretch::new(start, self.text.len()))))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Id, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(&mut *self)? {
            items.push(item);
        }
        let members = self.add_members(items);
        Ok(self.add(Cell::List(members)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Id, A::Error> {
        let mut pairs = Vec::new();
        while let Some(key) = map.next_key_seed(&mut *self)? {
            pairs.push([key, map.next_value_seed(&mut *self)?]);
        }
        // Of two equal keys the later one counts, so it sorts first and is the one to stay.
        pairs.sort_unstable_by(|[a, _], [b, _]| self.key(*a).cmp(self.key(*b)).then(b.cmp(a)));
        pairs.dedup_by(|[a, _], [b, _]| self.key(*a) == self.key(*b));
        let members = self.add_members(pairs.into_flattened());
        Ok(self.add(Cell::Map(members)))
    }
}
