//! Finding where each value stands in a shell script.
//!
//! A script is rendered twice. The second time each value leaves a mark. If putting the values back
//! in place of the marks does not give the first rendering, something rewrote a mark.

use std::sync::{Mutex, MutexGuard, PoisonError};

use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Error, Output, State, Value};

use super::diagnose::ours;
use super::shell::Piece;
use super::undefined::has_text;
use crate::diagnostic::Diagnostic;

/// No template holds this character, so it can stand on both sides of a value's number.
const MARK: char = '\0';

pub struct Marked {
    text: String,
    /// The text of each item, if the value is a list.
    items: Option<Box<[String]>>,
}

#[derive(Default)]
pub struct Marks {
    pub values: Vec<Marked>,
    /// Fail with this on reaching the value of this number, so that minijinja says where it stands.
    pub refuse: Option<(usize, Diagnostic)>,
}

pub fn lock(marks: &Mutex<Marks>) -> MutexGuard<'_, Marks> {
    marks.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes a value, or its mark.
pub fn format(
    out: &mut Output,
    state: &mut State,
    value: &Value,
    marks: Option<&Mutex<Marks>>,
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
    let mut marks = lock(marks);
    let number = marks.values.len();
    if let Some((refused, diagnostic)) = &marks.refuse
        && *refused == number
    {
        return Err(ours(diagnostic.clone()));
    }
    marks.values.push(Marked {
        text: value.to_string(),
        items,
    });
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
        let mut piece = Piece {
            text: part,
            value: None,
            items: None,
        };
        if n % 2 == 1 {
            let number: usize = part.parse().map_err(|_| offset)?;
            let Marked { text, items } = values.get(number).ok_or(offset)?;
            piece = Piece {
                text,
                value: Some(number),
                items: items.as_deref(),
            };
        }
        let rest = plain.as_bytes().get(offset..).unwrap_or_default();
        let same = rest
            .iter()
            .zip(piece.text.as_bytes())
            .take_while(|(a, b)| a == b)
            .count();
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
