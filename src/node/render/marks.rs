//! Finding where each value stands in a shell script.
//!
//! A script is rendered twice. The second time each value leaves a mark. If putting the values back
//! in place of the marks does not give the first rendering, something rewrote a mark.

use std::sync::Mutex;

use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Error, Output, State, Value};

use super::shell::Piece;
use super::undefined::has_text;

/// No template holds this character, so it can stand on both sides of a value's number.
const MARK: char = '\0';

pub struct Marked {
    text: String,
    /// The text of each item, if the value is a list.
    items: Option<Box<[String]>>,
}

/// The values that have been written, by their numbers.
pub type Marks = Mutex<Vec<Marked>>;

/// Writes a value, or its mark.
pub fn format(
    out: &mut Output,
    state: &mut State,
    value: &Value,
    marks: Option<&Marks>,
) -> Result<(), Error> {
    // An undefined that gets this far is an `x if false` with no else: nothing, not an empty word.
    if value.is_undefined() {
        return Ok(());
    }
    has_text(state, value)?;
    let (Some(marks), AutoEscape::Custom(_)) = (marks, state.auto_escape()) else {
        return minijinja::escape_formatter(out, state, value);
    };
    if value.is_safe() {
        return Ok(write!(out, "{value}")?);
    }
    let items = match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => Some(item_texts(state, value)?),
        _ => None,
    };
    let mut values = super::lock(marks);
    let (number, text) = (values.len(), value.to_string());
    values.push(Marked { text, items });
    Ok(write!(out, "{MARK}{number}{MARK}")?)
}

fn item_texts(state: &mut State, list: &Value) -> Result<Box<[String]>, Error> {
    let mut texts = Vec::new();
    for item in list.try_iter()?.filter(|item| !item.is_undefined()) {
        has_text(state, &item)?;
        texts.push(item.to_string());
    }
    Ok(texts.into())
}

/// Splits a marked rendering. Fails with the offset at which it departs from the plain one.
pub fn pieces<'a>(
    marked: &'a str,
    values: &'a [Marked],
    plain: &str,
) -> Result<Vec<Piece<'a>>, usize> {
    let mut pieces = Vec::new();
    let mut offset = 0;
    for (n, part) in marked.split(MARK).enumerate() {
        let value = (n % 2 == 1)
            .then(|| part.parse::<usize>().map_err(|_| offset))
            .transpose()?;
        let marked = value
            .map(|number| values.get(number).ok_or(offset))
            .transpose()?;
        let piece = Piece {
            text: marked.map_or(part, |marked| &marked.text),
            value,
            items: marked.and_then(|marked| marked.items.as_deref()),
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
