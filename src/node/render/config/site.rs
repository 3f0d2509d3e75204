//! A value, and what stands around it.

use std::borrow::Cow;
use std::ops::Range;

use super::characters::printable_json;
use super::refusal::ConfigCause;

/// What a lexer sees in place of a value. No template holds this character.
pub const HOLE: char = '\0';

/// What has made a value.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueOrigin {
    /// Anything that is not named below.
    Text,
    /// `tojson`, or a list or map.
    Json,
    /// `indent`, or `join` with a line break. The author has fitted its lines to their place.
    Lines,
    /// `join` with a comma. In a list its items are values of their own.
    Items,
    /// `join` with a line break and more, such as `"\n- "`. Outside quotes its items are values of their own.
    Entries,
    UrlEncoded,
    /// `quote`
    Quoted,
    /// `replace("'", "''")` and its like.
    EscapedByHand,
    /// The output of a block or macro, after a filter or method that lost track of the values in it.
    Block,
}

/// Where a value is in a file's plain rendering.
pub struct Span {
    pub range: Range<usize>,
    pub origin: ValueOrigin,
    /// Whether it is one item of the joined value that comes before it.
    pub is_item: bool,
}

pub struct Site<'a> {
    pub text: &'a str,
    pub origin: ValueOrigin,
    /// The line so far, as it has been written.
    pub before: &'a str,
    /// The rest of the line, with a [`HOLE`] for each further value.
    pub after: &'a str,
    /// Whether the text is all that a `file()` gave.
    pub is_file: &'a dyn Fn(&str) -> bool,
}

pub type Written<'a> = Result<Cow<'a, str>, ConfigCause>;

impl<'a> Site<'a> {
    pub fn with_text(&self, text: &'a str) -> Self {
        Self { text, ..*self }
    }

    pub fn starts_line(&self) -> bool {
        self.before.trim().is_empty()
    }

    pub fn ends_line(&self) -> bool {
        self.after.trim().is_empty()
    }

    /// Whether it is alone on its line, or is several whole lines.
    pub fn has_own_lines(&self) -> bool {
        let is_whole_lines = self
            .text
            .strip_suffix('\n')
            .is_some_and(|text| text.contains('\n'));
        self.starts_line() && (self.ends_line() || is_whole_lines)
    }

    /// The text as a part of the file, with syntax of its own.
    pub fn as_fragment(&self) -> Written<'a> {
        match self.origin {
            ValueOrigin::Block => Err(ConfigCause::RewrittenBlock),
            _ => Ok(self.text.into()),
        }
    }

    /// The text, less a line break that ends both it and the line.
    pub fn first_line(&self) -> &'a str {
        match self.text.strip_suffix('\n') {
            Some(line) if self.ends_line() => line.strip_suffix('\r').unwrap_or(line),
            _ => self.text,
        }
    }

    /// For a place where a last line break could be kept. A one-line file's is just the end of that line, but a
    /// variable's may be meant either way.
    pub fn without_file_ending(&self) -> Result<&'a str, ConfigCause> {
        match self.first_line() {
            line if line == self.text || line.contains('\n') => Ok(self.text),
            line if (self.is_file)(self.text) => Ok(line),
            _ => Err(ConfigCause::LastLineBreak),
        }
    }

    /// JSON can do without a single quote, as it has an escape for that.
    pub fn text_for_single_quotes(&self) -> Cow<'a, str> {
        match self.origin {
            ValueOrigin::Json => printable_json(self.text).replace('\'', "\\u0027").into(),
            _ => self.text.into(),
        }
    }

    /// The text as it is, for a place that has no escapes and ends with its line.
    pub fn on_one_line(&self) -> Written<'a> {
        if self.first_line().contains(['\n', '\r']) {
            return Err(ConfigCause::LineBreak);
        }
        Ok(self.text.into())
    }
}
