//! The marks around the values of a config file.
//!
//! The marks go around a value and not in its place, because blocks there are often indented or trimmed. The opening mark
//! says what has made the value. So `pw: {{ env.PW }}` renders as `pw: \0\x10hunter2\0\x01`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use minijinja::value::ValueKind;
use minijinja::{Error, Value};

use super::config::{Format, Span, ValueOrigin};
use super::errors::bad_value;
use super::json::to_json;
use super::lock::lock;
use crate::base::diagnostic::failure;

/// No template holds this character. Each mark is this and one more, which no filter takes for a letter or a space.
const MARK: char = '\0';
const CLOSE: char = '\u{1}';
const OPENERS: [(char, ValueOrigin); 9] = [
    ('\u{10}', ValueOrigin::Text),
    ('\u{11}', ValueOrigin::Json),
    ('\u{12}', ValueOrigin::Lines),
    ('\u{13}', ValueOrigin::Items),
    ('\u{14}', ValueOrigin::Entries),
    ('\u{15}', ValueOrigin::UrlEncoded),
    ('\u{16}', ValueOrigin::Quoted),
    ('\u{17}', ValueOrigin::EscapedByHand),
    ('\u{18}', ValueOrigin::Block),
];

/// What is known of one string.
#[derive(Clone)]
pub enum Note {
    /// The template spells the string out.
    Literal,
    MadeBy(ValueOrigin),
    /// The result of `join`, with the text to write for it.
    Joined(String),
}

pub struct ConfigMarks {
    pub format: Format,
    /// minijinja's strings can carry nothing, and an object in their place would be no string to other filters. So a
    /// note is kept under the address of the string's text, and the text with it, so that no other gets that address.
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    by_address: BTreeMap<usize, (Arc<str>, Note)>,
    /// At this number, the notes of strings that the template has dropped are dropped too.
    limit: usize,
}

impl ConfigMarks {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            notes: Mutex::default(),
        }
    }

    /// A string with the same text and safety as `value`, and this note.
    pub fn noted(&self, value: &Value, note: Note) -> Value {
        let noted = if value.is_safe() {
            Value::from_safe_string(value.to_string())
        } else {
            Value::from(Arc::<str>::from(value.to_string()))
        };
        let mut notes = lock(&self.notes);
        if notes.by_address.len() >= notes.limit {
            notes
                .by_address
                .retain(|_, (text, _)| Arc::strong_count(text) > 1);
            notes.limit = 2 * notes.by_address.len() + 64;
        }
        if let Some(text) = noted.to_str() {
            notes.by_address.insert(text.as_ptr().addr(), (text, note));
        }
        noted
    }

    pub fn note_of(&self, value: &Value) -> Option<Note> {
        let address = value.as_str()?.as_ptr().addr();
        let notes = lock(&self.notes);
        notes.by_address.get(&address).map(|(_, note)| note.clone())
    }

    pub fn origin_of(&self, value: &Value) -> Option<ValueOrigin> {
        match self.note_of(value)? {
            Note::MadeBy(origin) => Some(origin),
            _ => None,
        }
    }

    /// What to write for a value.
    pub fn marked(&self, value: &Value) -> Result<String, Error> {
        if is_collection(value) && self.format != Format::Variable {
            return self.marked_collection(value);
        }
        let text = value.to_string();
        Ok(match self.note_of(value) {
            _ if !value.is_safe() && has_marks(&text) => mark(ValueOrigin::Block, &text),
            Some(Note::Joined(marked)) => marked,
            Some(Note::MadeBy(origin)) => mark(origin, &text),
            // Where podinit cannot escape, the author's text is the author's to get right.
            Some(Note::Literal) if !self.format.has_escapes() => text,
            _ if value.is_safe() || self.format.takes_anywhere(&text) => text,
            _ => mark(ValueOrigin::Text, &text),
        })
    }

    fn marked_collection(&self, value: &Value) -> Result<String, Error> {
        if !self.format.has_lists_and_maps() {
            let error = failure!(
                "this value is a list or a map, and the file has no syntax for that which podinit knows"
            );
            return Err(bad_value(
                error.advise("`| join(\",\")`, `| tojson`, or a {% for %} loop"),
            ));
        }
        Ok(mark(ValueOrigin::Json, &to_json(value)?))
    }
}

pub fn is_collection(value: &Value) -> bool {
    matches!(
        value.kind(),
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map
    )
}

/// The text as one value.
pub fn mark(origin: ValueOrigin, text: &str) -> String {
    enclose(origin, &without_marks(text))
}

/// A mark around text that may have marks of its own.
pub fn enclose(origin: ValueOrigin, marked: &str) -> String {
    let opener = OPENERS.iter().find(|(_, known)| *known == origin);
    let opener = opener.map_or(CLOSE, |&(opener, _)| opener);
    format!("{MARK}{opener}{marked}{MARK}{CLOSE}")
}

enum Mark {
    Open(ValueOrigin),
    Close,
}

/// The mark that the text begins with, and what follows that.
fn split_mark(text: &str) -> Option<(Mark, &str)> {
    let mut characters = text.strip_prefix(MARK)?.chars();
    let mark = match characters.next()? {
        CLOSE => Mark::Close,
        second => Mark::Open(OPENERS.iter().find(|(opener, _)| *opener == second)?.1),
    };
    Some((mark, characters.as_str()))
}

pub fn has_marks(text: &str) -> bool {
    text.match_indices(MARK)
        .any(|(at, _)| split_mark(&text[at..]).is_some())
}

/// The output of a block or macro, as it is in the rendering with no marks.
pub fn without_marks(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = text.find(MARK) {
        plain += &text[..at];
        text = match split_mark(&text[at..]) {
            Some((_, rest)) => rest,
            None => {
                plain.push(MARK);
                &text[at + 1..]
            }
        };
    }
    plain + text
}

/// For a filter that encodes its input. The output of a block or macro may hold marks, which must not be encoded with it.
pub fn unmarked(value: &Value) -> Value {
    match value.as_str() {
        Some(text) if value.is_safe() && has_marks(text) => {
            Value::from_safe_string(without_marks(text))
        }
        _ => value.clone(),
    }
}

/// Finds the values in the marked rendering. Fails with the offset at which it departs from the plain one.
pub fn spans(marked: &str, plain: &str) -> Result<Vec<Span>, usize> {
    let mut spans: Vec<Span> = Vec::new();
    // The numbers of the values that have begun and not ended.
    let mut open: Vec<usize> = Vec::new();
    let (mut rest, mut offset) = (marked, 0);
    while let Some(c) = rest.chars().next() {
        let Some((mark, after_mark)) = split_mark(rest) else {
            if !plain[offset..].starts_with(c) {
                return Err(offset);
            }
            offset += c.len_utf8();
            rest = &rest[c.len_utf8()..];
            continue;
        };
        match mark {
            Mark::Close => spans[open.pop().ok_or(offset)?].range.end = offset,
            Mark::Open(origin) => {
                // Only the result of `join` may hold further values.
                let is_joined = |number: usize| {
                    matches!(
                        spans[number].origin,
                        ValueOrigin::Items | ValueOrigin::Entries
                    )
                };
                let is_item = match open[..] {
                    [] => false,
                    [outer] if is_joined(outer) => true,
                    _ => return Err(offset),
                };
                open.push(spans.len());
                spans.push(Span {
                    range: offset..offset,
                    origin,
                    is_item,
                });
            }
        }
        rest = after_mark;
    }
    if offset == plain.len() && open.is_empty() {
        Ok(spans)
    } else {
        Err(offset)
    }
}
