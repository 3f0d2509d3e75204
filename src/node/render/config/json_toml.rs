//! JSON and TOML, which differ here only in their comments and in TOML's further kinds of quotes.

use super::{Cause, Format, HOLE, Site, Written, escaped, is_unprintable, is_word};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Bare(Format),
    /// Inside a string or a comment, which this text ends.
    Until(&'static str),
    AfterBackslash,
}

/// What may open in bare text, and what then ends it.
fn openers(format: Format) -> &'static [(&'static str, &'static str)] {
    match format {
        Format::Toml => &[
            ("\"\"\"", "\"\"\""),
            ("\"", "\""),
            ("'''", "'''"),
            ("'", "'"),
            ("#", "\n"),
        ],
        // Many programs take comments in their JSON.
        _ => &[("\"", "\""), ("//", "\n"), ("/*", "*/")],
    }
}

pub fn places<P>(mut text: &str, format: Format, wrap: fn(Place) -> P) -> Vec<P> {
    let (mut places, mut place) = (Vec::new(), Place::Bare(format));
    while let Some(c) = text.chars().next() {
        let mut length = c.len_utf8();
        match place {
            _ if c == HOLE => places.push(wrap(place)),
            Place::Until(end) if c == '\\' && end.starts_with('"') => {
                match text[1..].chars().next() {
                    Some(HOLE) => {
                        places.push(wrap(Place::AfterBackslash));
                        length = 2;
                    }
                    next => length += next.map_or(0, char::len_utf8),
                }
            }
            Place::Until(end) if text.starts_with(end) => {
                // Up to two quotes of the string's own may come before the three that end it.
                let quotes = text
                    .bytes()
                    .take(5)
                    .take_while(|&byte| byte == c as u8)
                    .count();
                (place, length) = (
                    Place::Bare(format),
                    if end.len() == 3 { quotes } else { end.len() },
                );
            }
            Place::Bare(_) => {
                if let Some((start, end)) = openers(format)
                    .iter()
                    .find(|(start, _)| text.starts_with(start))
                {
                    (place, length) = (Place::Until(end), start.len());
                }
            }
            _ => {}
        }
        text = &text[length..];
    }
    places
}

/// Whether a word is a number, a boolean or the like, and not text that lacks its quotes.
pub fn is_literal(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

pub fn write<'a>(site: &Site<'a>, place: Place) -> Written<'a> {
    let text = site.text;
    let is_odd = |c| is_unprintable(c) && c != '\t';
    match place {
        Place::Until("\"" | "\"\"\"") => Ok(escaped(text).into()),
        Place::Until("'") if text.contains(|c| is_odd(c) || c == '\'') => {
            Err(Cause::Special("in single quotes"))
        }
        Place::Until("'''") => {
            // A line break right after the opening quotes would be dropped.
            let loses_start = site.before.ends_with("'''") && text.starts_with('\n');
            let has_quotes = text.contains("'''") || text.starts_with('\'') || text.ends_with('\'');
            let is_lost = loses_start || has_quotes || text.contains(|c| is_odd(c) && c != '\n');
            if is_lost {
                Err(Cause::Special("in single quotes"))
            } else {
                Ok(text.into())
            }
        }
        Place::Until("*/") if format!("*{text}/").contains("*/") && !text.is_empty() => {
            Err(Cause::Special("in a comment"))
        }
        Place::Until("\n") => site.on_one_line(),
        Place::Until(_) => Ok(text.into()),
        Place::AfterBackslash => Err(Cause::Special("after a backslash")),
        Place::Bare(format) if site.is_fragment() || fits_bare(site, format) => Ok(text.into()),
        Place::Bare(_) => Err(Cause::Unquoted),
    }
}

fn fits_bare(site: &Site, format: Format) -> bool {
    let (text, before, after) = (
        site.text.trim(),
        site.before.trim_end(),
        site.after.trim_start(),
    );
    if format == Format::Json {
        // A whole JSON value changes nothing around it, and nor do more digits of a number.
        return is_literal(text)
            || text.bytes().all(|byte| byte.is_ascii_digit())
                && before.ends_with(char::is_alphanumeric);
    }
    let is_table_name = before.trim_start().starts_with('[')
        && !before.contains(['=', ','])
        && after.ends_with(']');
    let is_key = after
        .trim_start_matches(|c: char| c.is_alphanumeric() || "._- \0".contains(c))
        .starts_with('=');
    if is_table_name || is_key {
        return is_word(site.text, "");
    }
    // TOML has more ways to write a number than JSON, and it has dates.
    let number = text.replace('_', "");
    let is_date = text.split(['-', ':']).count() > 2
        && text.starts_with(|c: char| c.is_ascii_digit())
        && !text.contains("::");
    let is_number = number.parse::<f64>().is_ok()
        || ["0x", "0o", "0b"].iter().any(|base| text.starts_with(base));
    (is_number || is_date) && is_word(text.trim_start_matches(['+', '-']), ":+")
        || is_literal(text) && !text.starts_with('{') && text != "null"
}
