//! Finding where each value stands in a script or a config file.
//!
//! Such a file is rendered twice. The second time each value leaves a mark. If taking the marks out
//! does not give the first rendering, something rewrote a mark.
//!
//! In a script the mark takes the value's place, so no filter can change a value unseen. In a config file
//! the mark goes around the value, because blocks there are often indented or trimmed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Error, Output, State, Value};

use serde::de::IgnoredAny;

use super::config::{Format, Span};
use super::shell::Piece;
use super::undefined::has_text;

/// No template holds this character, so it can stand on both sides of a value's number.
const MARK: char = '\0';

pub struct Marked {
    text: String,
    /// The text of each item, if the value is a list.
    items: Option<Box<[String]>>,
}

/// A mark around a value begins with one of these, and ends with [`CLOSE`].
const OPEN: &str = "\0\u{1}";
const OPEN_JSON: &str = "\0\u{2}";
const CLOSE: &str = "\0\u{3}";

/// A value that cannot stay text where it stands.
#[derive(Debug, Clone, Copy)]
pub struct Refusal<Cause> {
    /// The value's number.
    pub value: usize,
    pub cause: Cause,
}

/// What one rendering does with its values.
pub enum Marks {
    /// It writes them as they are, and notes whether any may need care in a config file of this format.
    None(Format, AtomicBool),
    /// It writes their numbers, and keeps them here.
    Script(Mutex<Vec<Marked>>),
    Config(Format),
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
        let is_list = matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable);
        match (self, state.auto_escape()) {
            (Self::None(format, any), _) => {
                if !any.load(Ordering::Relaxed) && !format.takes_anywhere(&value.to_string()) {
                    any.store(true, Ordering::Relaxed);
                }
                minijinja::escape_formatter(out, state, value)
            }
            (Self::Script(values), AutoEscape::Custom(_)) if !value.is_safe() => {
                let items = is_list.then(|| item_texts(state, value)).transpose()?;
                let mut values = super::lock(values);
                let (number, text) = (values.len(), value.to_string());
                values.push(Marked { text, items });
                Ok(write!(out, "{MARK}{number}{MARK}")?)
            }
            (Self::Config(format), AutoEscape::Custom(_))
                if !is_list && value.kind() != ValueKind::Map =>
            {
                let text = value.to_string();
                if value.is_safe()
                    && text.contains('\'')
                    && serde_json::from_str::<IgnoredAny>(&text).is_ok()
                {
                    Ok(write!(out, "{OPEN_JSON}{text}{CLOSE}")?)
                } else if value.is_safe()
                    || format.takes_anywhere(&text)
                    || is_authors_separator(state, &text)
                {
                    Ok(out.write_str(&text)?)
                } else {
                    Ok(write!(out, "{OPEN}{}{CLOSE}", without_marks(&text))?)
                }
            }
            (_, AutoEscape::Custom(_)) => Ok(write!(out, "{value}")?),
            _ => minijinja::escape_formatter(out, state, value),
        }
    }
}

/// Whether the text is the punctuation of a tag such as `{{ "," if not loop.last }}`.
fn is_authors_separator(state: &State, text: &str) -> bool {
    let is_spelled_out = |source: &str| {
        let spellings =
            ['"', '\''].map(|quote| format!("{quote}{}{quote}", text.replace('\n', "\\n")));
        let starts_result = |before: &str| {
            ["{{", "{{-", "else"]
                .iter()
                .any(|start| before.trim_end().ends_with(start))
        };
        spellings
            .iter()
            .flat_map(|one| source.match_indices(one))
            .any(|(at, _)| starts_result(&source[..at]))
    };
    !text.is_empty()
        && text.chars().all(|c| ", #\n".contains(c))
        && state
            .get_template(state.name())
            .is_ok_and(|template| is_spelled_out(template.source()))
}

/// The output of a block or macro, as it is in the rendering with no marks.
pub fn without_marks(text: &str) -> String {
    text.replace(OPEN, "")
        .replace(OPEN_JSON, "")
        .replace(CLOSE, "")
}

/// Finds the values in a config file's marked rendering. Fails with the offset at which it departs from the plain one.
pub fn spans(marked: &str, plain: &str) -> Result<Vec<Span>, usize> {
    let (mut spans, mut open, mut offset) = (Vec::new(), None, 0);
    let mut rest = marked;
    while let Some(c) = rest.chars().next() {
        let mark = [OPEN, OPEN_JSON, CLOSE]
            .into_iter()
            .find(|mark| rest.starts_with(mark));
        match (mark, open) {
            (Some(CLOSE), Some((start, is_json))) => {
                spans.push(Span {
                    range: start..offset,
                    is_json,
                });
                open = None;
            }
            (Some(mark @ (OPEN | OPEN_JSON)), None) => open = Some((offset, mark == OPEN_JSON)),
            (None, _) if plain[offset..].starts_with(c) => offset += c.len_utf8(),
            _ => return Err(offset),
        }
        rest = &rest[mark.map_or(c.len_utf8(), str::len)..];
    }
    if offset == plain.len() && open.is_none() {
        Ok(spans)
    } else {
        Err(offset)
    }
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
