//! Putting values into a config file so that they stay text.
//!
//! Nothing here parses a file. A format's lexer reads the author's text, with a stand-in for each value, only to learn
//! what kind of place each value stands in. The value is then written for that place, or refused.

mod json_toml;
mod properties;
mod refusal;
mod url;
mod xml;
mod yaml;

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

pub use refusal::Cause;

use super::marks::Refusal;

/// What a lexer sees in place of a value. No template holds this character.
const HOLE: char = '\0';
/// How much of a line a value's surroundings take in on each side. Looking no further keeps the work linear.
const SIGHT: usize = 512;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Json,
    Toml,
    Yaml,
    Xml,
    Properties,
    /// HTML is not escaped, but `tojson` is safe there.
    Html,
    #[default]
    Other,
}

impl Format {
    pub fn from_name(name: &str) -> Self {
        match name
            .rsplit_once('.')
            .unwrap_or_default()
            .1
            .to_ascii_lowercase()
            .as_str()
        {
            "json" | "jsonc" | "conflist" => Self::Json,
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            "xml" => Self::Xml,
            "properties" => Self::Properties,
            "html" | "htm" => Self::Html,
            _ => Self::Other,
        }
    }

    /// Whether the text is right as it is, wherever it stands in such a file.
    pub fn takes_anywhere(self, text: &str) -> bool {
        match self {
            Self::Json | Self::Toml => is_word(text, "") && json_toml::is_literal(text),
            _ => is_word(text, "") && !text.contains("--"),
        }
    }
}

/// Whether the text is letters and digits, with only `. _ -` and these other characters between them.
pub fn is_word(text: &str, others: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text
            .chars()
            .all(|c| is_plain(c) || "._-".contains(c) || others.contains(c))
}

/// Where a value is in a file's plain rendering.
pub struct Span {
    pub range: Range<usize>,
    /// It is the result of `tojson`, and so needs care only between single quotes.
    pub is_json: bool,
}

/// A value, and what is on its line.
pub struct Site<'a> {
    text: &'a str,
    /// The line so far, as it has been written.
    before: &'a str,
    /// The rest of the line, with a [`HOLE`] for each further value.
    after: &'a str,
    /// Whether the text is all that a `file()` gave.
    is_file: &'a dyn Fn(&str) -> bool,
}

impl<'a> Site<'a> {
    fn ends_line(&self) -> bool {
        self.after.trim().is_empty()
    }

    /// Whether it is alone on its line, or is several whole lines.
    fn is_fragment(&self) -> bool {
        let is_whole_lines = self
            .text
            .strip_suffix('\n')
            .is_some_and(|text| text.contains('\n'));
        self.before.trim().is_empty() && (self.ends_line() || is_whole_lines)
    }

    /// The text, less a line break that ends both it and the line.
    fn first_line(&self) -> &'a str {
        let line = self.text.strip_suffix('\n').filter(|_| self.ends_line());
        line.map_or(self.text, |line| line.strip_suffix('\r').unwrap_or(line))
    }

    /// For a place where a last line break could be kept. A one-line file's is just the end of that line, but a
    /// variable's may be meant either way.
    fn without_file_ending(&self) -> Result<&'a str, Cause> {
        match self.first_line() {
            line if line == self.text || line.contains('\n') => Ok(self.text),
            line if (self.is_file)(self.text) => Ok(line),
            _ => Err(Cause::LastLineBreak),
        }
    }

    /// The text as it is, for a place that has no escapes and ends with its line.
    fn on_one_line(&self) -> Written<'a> {
        if self.first_line().contains(['\n', '\r']) {
            return Err(Cause::LineBreak);
        }
        Ok(self.text.into())
    }
}

type Written<'a> = Result<Cow<'a, str>, Cause>;

#[derive(Clone, Copy)]
enum Place {
    JsonOrToml(json_toml::Place),
    Yaml(yaml::Place),
    Xml(xml::Place),
    Properties(properties::Place),
    Other,
}

/// The file `plain`, with each of its values written for the place that it stands in.
pub fn assemble(
    format: Format,
    plain: &str,
    spans: &[Span],
    is_file: &dyn Fn(&str) -> bool,
) -> Result<String, Refusal<Cause>> {
    let (mut skeleton, mut done) = (String::new(), 0);
    for span in spans {
        skeleton += &plain[done..span.range.start].replace(HOLE, "?");
        skeleton.push(HOLE);
        done = span.range.end;
    }
    skeleton += &plain[done..].replace(HOLE, "?");
    let places = match format {
        Format::Json | Format::Toml => json_toml::places(&skeleton, format, Place::JsonOrToml),
        Format::Yaml => yaml::places(&skeleton, Place::Yaml),
        Format::Xml => xml::places(&skeleton, Place::Xml),
        Format::Properties => properties::places(&skeleton, Place::Properties),
        Format::Html | Format::Other => vec![Place::Other; spans.len()],
    };

    let (mut output, mut done) = (String::with_capacity(plain.len()), 0);
    let holes = skeleton.match_indices(HOLE).map(|(at, _)| at);
    for (number, (span, hole)) in spans.iter().zip(holes).enumerate() {
        output += &plain[done..span.range.start];
        done = span.range.end;
        let (before, after) = (end_of_line(&output), start_of_line(&skeleton[hole + 1..]));
        let site = Site {
            text: &plain[span.range.clone()],
            before,
            after,
            is_file,
        };
        let written = match places.get(number) {
            _ if span.is_json && before.ends_with('\'') => Ok(site.text.replace('\'', "\\u0027")),
            _ if span.is_json => Ok(site.text.into()),
            place => write(&site, *place.unwrap_or(&Place::Other)),
        };
        output += &written.map_err(|cause| Refusal {
            value: number,
            cause,
        })?;
    }
    Ok(output + &plain[done..])
}

fn write(site: &Site, place: Place) -> Result<String, Cause> {
    let text = url::encoded(site)?;
    let site = &Site {
        text: &text,
        ..*site
    };
    let written = match place {
        Place::JsonOrToml(place) => json_toml::write(site, place),
        Place::Yaml(place) => yaml::write(site, place),
        Place::Xml(place) => xml::write(site, place),
        Place::Properties(place) => properties::write(site, place),
        Place::Other if site.is_fragment() => Ok(site.text.into()),
        Place::Other => site.on_one_line(),
    };
    written.map(Cow::into_owned)
}

fn end_of_line(text: &str) -> &str {
    let last = text
        .char_indices()
        .rev()
        .take(SIGHT)
        .take_while(|&(_, c)| c != '\n');
    last.last().map_or("", |(at, _)| &text[at..])
}

fn start_of_line(text: &str) -> &str {
    let first = text
        .char_indices()
        .take(SIGHT)
        .take_while(|&(_, c)| c != '\n');
    first
        .last()
        .map_or("", |(at, c)| &text[..at + c.len_utf8()])
}

/// Whether a character must be escaped to be read back. YAML takes some that are not ASCII for line breaks.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// The text for the inside of double quotes, with the escapes that JSON, TOML and YAML share.
fn escaped(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\\' => result.extend(['\\', c]),
            '\n' => result += "\\n",
            c if is_unprintable(c) => drop(write!(result, "\\u{:04x}", c as u32)),
            c => result.push(c),
        }
    }
    result
}
