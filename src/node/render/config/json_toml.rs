//! JSON and TOML, which differ here mostly in their comments and in TOML's further kinds of quotes.

use serde::de::IgnoredAny;

use super::characters::{escaped, has_unprintable, is_word};
use super::format::Format;
use super::refusal::ConfigCause;
use super::site::{HOLE, Site, ValueOrigin, Written};
use super::toml_literal;

#[derive(Clone, Copy, PartialEq)]
pub enum JsonOrTomlSpot {
    Bare {
        format: Format,
        /// The innermost `[` or `{` that is open.
        bracket: Option<char>,
    },
    /// Inside a string or a comment, which this text ends.
    Until(&'static str),
    AfterBackslash,
}

impl JsonOrTomlSpot {
    pub fn is_in_list(self) -> bool {
        matches!(
            self,
            Self::Bare {
                bracket: Some('['),
                ..
            }
        )
    }

    pub fn is_in_quotes(self) -> bool {
        matches!(self, Self::Until(end) if end.starts_with(['"', '\'']))
    }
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

/// With `V` for a hole, `{"a": "V", "b": [V]}` gives a spot in a string and a bare one in a list.
pub fn spots(mut text: &str, format: Format) -> Vec<JsonOrTomlSpot> {
    let (mut spots, mut brackets) = (Vec::new(), Vec::new());
    // What ends the string or comment that is open.
    let mut awaited: Option<&'static str> = None;
    while let Some(c) = text.chars().next() {
        let mut length = c.len_utf8();
        match (c, awaited) {
            (HOLE, Some(end)) => spots.push(JsonOrTomlSpot::Until(end)),
            (HOLE, None) => spots.push(JsonOrTomlSpot::Bare {
                format,
                bracket: brackets.last().copied(),
            }),
            ('\\', Some("\"" | "\"\"\"")) => {
                let next = text[1..].chars().next();
                if next == Some(HOLE) {
                    spots.push(JsonOrTomlSpot::AfterBackslash);
                }
                length += next.map_or(0, char::len_utf8);
            }
            (_, Some(end)) if text.starts_with(end) => {
                awaited = None;
                length = end.len();
                if end.len() == 3 {
                    // Up to two quotes of the string's own may come before the three that end it.
                    length = text.chars().take(5).take_while(|&one| one == c).count();
                }
            }
            (_, Some(_)) => {}
            ('[' | '{', None) => brackets.push(c),
            (']' | '}', None) => drop(brackets.pop()),
            (_, None) => {
                let mut openers = openers(format).iter();
                if let Some((start, end)) = openers.find(|(start, _)| text.starts_with(start)) {
                    (awaited, length) = (Some(*end), start.len());
                }
            }
        }
        text = &text[length..];
    }
    spots
}

pub fn write<'a>(site: &Site<'a>, spot: JsonOrTomlSpot) -> Written<'a> {
    let text = site.text;
    match spot {
        JsonOrTomlSpot::Until("\"" | "\"\"\"") => Ok(escaped(text).into()),
        JsonOrTomlSpot::Until(quotes @ ("'" | "'''")) => in_single_quotes(site, quotes),
        JsonOrTomlSpot::Until("*/") if format!("*{text}/").contains("*/") && !text.is_empty() => {
            Err(ConfigCause::Special("in a comment"))
        }
        JsonOrTomlSpot::Until("\n") if has_unprintable(site.first_line()) => {
            Err(ConfigCause::LineBreak)
        }
        JsonOrTomlSpot::Until(_) => Ok(text.into()),
        JsonOrTomlSpot::AfterBackslash => Err(ConfigCause::Special("after a backslash")),
        JsonOrTomlSpot::Bare {
            format: Format::Json,
            bracket,
        } => bare_in_json(site, bracket),
        JsonOrTomlSpot::Bare { bracket, .. } => bare_in_toml(site, bracket),
    }
}

/// TOML has no escapes there.
fn in_single_quotes<'a>(site: &Site<'a>, quotes: &str) -> Written<'a> {
    let text = site.text_for_single_quotes();
    let is_lost = if quotes == "'" {
        has_unprintable(&text) || text.contains('\'')
    } else {
        // A line break right after the opening quotes would be dropped.
        let loses_start = site.before.ends_with("'''") && text.starts_with('\n');
        let has_quotes = text.contains("'''") || text.starts_with('\'') || text.ends_with('\'');
        loses_start || has_quotes || text.split('\n').any(has_unprintable)
    };
    if is_lost {
        return Err(ConfigCause::Special("in single quotes"));
    }
    Ok(text)
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Whether the text is items or entries of what `bracket` opens, with or without a comma at either end.
fn are_members(text: &str, bracket: Option<char>) -> bool {
    let members = text.trim().trim_matches(',');
    match bracket {
        Some('[') => is_json(&format!("[{members}]")),
        Some(_) => is_json(&format!("{{{members}}}")),
        None => false,
    }
}

fn bare_in_json<'a>(site: &Site<'a>, bracket: Option<char>) -> Written<'a> {
    let text = site.text;
    // A whole JSON value changes nothing around it, and nor do more digits of a number.
    let goes_on_with_digits = site
        .before
        .ends_with(|c: char| c.is_alphanumeric() || c == '.')
        && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_json(text) || goes_on_with_digits {
        return Ok(text.into());
    }
    // A whole file may have comments, or be of another dialect.
    if site.has_own_lines() && (bracket.is_none() || are_members(text, bracket)) {
        return site.as_fragment();
    }
    Err(ConfigCause::Unquoted)
}

fn bare_in_toml<'a>(site: &Site<'a>, bracket: Option<char>) -> Written<'a> {
    if site.has_own_lines() && bracket.is_none() {
        return site.as_fragment();
    }
    let (before, after) = (site.before.trim(), site.after.trim_start());
    let is_table_name =
        before.starts_with('[') && !before.contains(['=', ',']) && after.ends_with(']');
    let is_key = after
        .trim_start_matches(|c: char| c.is_alphanumeric() || "._- \0".contains(c))
        .starts_with('=');
    if (is_table_name || is_key) && site.origin != ValueOrigin::Json {
        if !is_word(site.text, "") {
            return Err(ConfigCause::Unquoted);
        }
        return Ok(site.text.into());
    }
    if toml_literal::is_number_or_time(site.text.trim()) {
        return Ok(site.text.into());
    }
    match serde_json::from_str(site.text) {
        Ok(json) => Ok(toml_literal::from_json(&json)
            .ok_or(ConfigCause::NoneInToml)?
            .into()),
        Err(_) if site.has_own_lines() && are_members(site.text, bracket) => site.as_fragment(),
        Err(_) => Err(ConfigCause::Unquoted),
    }
}
