//! Finding where each value stands in a script or a config file.
//!
//! Such a file is rendered twice. The second time each value leaves a mark. If taking the marks out
//! does not give the first rendering, something rewrote a mark.
//!
//! In a script the mark takes the value's place, so no filter can change a value unseen.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Error, Output, State, Value};

use super::config::Format;
use super::config_marks::{ConfigMarks, is_collection};
use super::json::to_json;
use super::lock::lock;
use super::shell::Piece;
use super::undefined::has_text;

/// No template holds this character, so it can stand on both sides of a value's number.
const MARK: char = '\0';

pub struct Marked {
    text: String,
    /// The text of each item, if the value is a list.
    items: Option<Box<[String]>>,
}

/// What one rendering does with its values.
pub enum Marks {
    /// The rendering writes values as they are, and notes whether any may need care in a config file of this format.
    None(Format, AtomicBool),
    /// The rendering writes the values' numbers, and keeps them here.
    Script(Mutex<Vec<Marked>>),
    Config(Arc<ConfigMarks>),
}

impl Marks {
    pub fn none(format: Format) -> Arc<Self> {
        Arc::new(Self::None(format, AtomicBool::new(false)))
    }

    /// After a rendering with no marks, whether one with marks could give another file.
    pub fn are_needed(&self) -> bool {
        matches!(self, Self::None(_, any) if any.load(Ordering::Relaxed))
    }

    /// Writes a value, or its mark.
    pub fn write(&self, out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
        // An undefined that gets this far is an `x if false` with no else: nothing, not an empty word.
        if value.is_undefined() {
            return Ok(());
        }
        has_text(state, value)?;
        let is_on = matches!(state.auto_escape(), AutoEscape::Custom(_));
        match self {
            Self::None(format, any) => {
                if !any.load(Ordering::Relaxed) && !format.takes_anywhere(&value.to_string()) {
                    any.store(true, Ordering::Relaxed);
                }
                write_plain(out, state, value, *format)
            }
            Self::Script(values) if is_on && !value.is_safe() => {
                let items = match value.kind() {
                    ValueKind::Seq | ValueKind::Iterable => Some(item_texts(state, value)?),
                    _ => None,
                };
                let mut values = lock(values);
                let (number, text) = (values.len(), value.to_string());
                values.push(Marked { text, items });
                Ok(write!(out, "{MARK}{number}{MARK}")?)
            }
            Self::Script(_) if is_on => Ok(write!(out, "{value}")?),
            Self::Script(_) => minijinja::escape_formatter(out, state, value),
            Self::Config(marks) if is_on => Ok(out.write_str(&marks.marked(value)?)?),
            Self::Config(marks) => write_plain(out, state, value, marks.format),
        }
    }
}

fn write_plain(
    out: &mut Output,
    state: &mut State,
    value: &Value,
    format: Format,
) -> Result<(), Error> {
    if format.has_lists_and_maps() && is_collection(value) {
        return Ok(out.write_str(&to_json(value)?)?);
    }
    minijinja::escape_formatter(out, state, value)
}

fn item_texts(state: &mut State, list: &Value) -> Result<Box<[String]>, Error> {
    let mut texts = Vec::new();
    for item in list.try_iter()?.filter(|item| !item.is_undefined()) {
        has_text(state, &item)?;
        texts.push(item.to_string());
    }
    Ok(texts.into())
}

/// Splits a script's marked rendering. Fails with the offset at which it departs from the plain one.
pub fn pieces<'a>(
    marked: &'a str,
    values: &'a [Marked],
    plain: &str,
) -> Result<Vec<Piece<'a>>, usize> {
    let mut pieces = Vec::new();
    let mut offset = 0;
    for (n, part) in marked.split(MARK).enumerate() {
        let is_between_marks = n % 2 == 1;
        let piece = if is_between_marks {
            let number: usize = part.parse().map_err(|_| offset)?;
            let value = values.get(number).ok_or(offset)?;
            Piece {
                text: &value.text,
                value: Some(number),
                items: value.items.as_deref(),
            }
        } else {
            Piece {
                text: part,
                value: None,
                items: None,
            }
        };
        let rest = plain.as_bytes().get(offset..).unwrap_or_default();
        let pairs = rest.iter().zip(piece.text.as_bytes());
        let same = pairs.take_while(|(a, b)| a == b).count();
        offset += same;
        if same < piece.text.len() {
            return Err(offset);
        }
        pieces.push(piece);
    }
    if offset == plain.len() {
        Ok(pieces)
    } else {
        Err(offset)
    }
}
