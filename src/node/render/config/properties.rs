//! Java's `.properties`.

use super::refusal::ConfigCause;
use super::site::{HOLE, Site, Written};

#[derive(Clone, Copy, PartialEq)]
pub enum PropertiesSpot {
    LineStart,
    Key,
    Value,
    Comment,
    AfterBackslash,
}

/// With `V` for a hole, `V.a = V` gives a spot at the start of a line and one in a value.
pub fn spots(text: &str) -> Vec<PropertiesSpot> {
    let (mut spots, mut spot, mut is_escaped) = (Vec::new(), PropertiesSpot::LineStart, false);
    for c in text.chars() {
        if c == HOLE {
            spots.push(if is_escaped {
                PropertiesSpot::AfterBackslash
            } else {
                spot
            });
        }
        spot = match (spot, c) {
            _ if is_escaped => spot,
            (_, '\n') | (PropertiesSpot::LineStart, ' ' | '\t') => PropertiesSpot::LineStart,
            (PropertiesSpot::LineStart, '#' | '!') => PropertiesSpot::Comment,
            (PropertiesSpot::LineStart | PropertiesSpot::Key, '=' | ':' | ' ' | '\t') => {
                PropertiesSpot::Value
            }
            (PropertiesSpot::LineStart, _) => PropertiesSpot::Key,
            _ => spot,
        };
        is_escaped = c == '\\' && !is_escaped && spot != PropertiesSpot::Comment;
    }
    spots
}

pub fn write<'a>(site: &Site<'a>, spot: PropertiesSpot) -> Written<'a> {
    match spot {
        PropertiesSpot::LineStart if site.has_own_lines() => site.as_fragment(),
        PropertiesSpot::LineStart | PropertiesSpot::Key => Ok(escaped(site.text, " =:#!").into()),
        PropertiesSpot::Value => {
            let text = escaped(site.without_file_ending()?, "");
            // Java skips white space before a value, and one `=` or `:` that follows only white space.
            let before = site.before.trim_end();
            let is_first =
                before.is_empty() || before.ends_with(['=', ':']) || before != site.before;
            let is_skipped = text.starts_with(' ')
                || text.starts_with(['=', ':']) && !before.ends_with(['=', ':']);
            Ok(if is_first && is_skipped {
                format!("\\{text}")
            } else {
                text
            }
            .into())
        }
        PropertiesSpot::Comment => site.on_one_line(),
        PropertiesSpot::AfterBackslash => Err(ConfigCause::Special("after a backslash")),
    }
}

/// Java reads `\u` escapes alike whether it takes the file for Latin-1 or for UTF-8.
fn escaped(text: &str, special: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for unit in text.encode_utf16() {
        match u8::try_from(unit).map(char::from) {
            Ok(c) if c == '\\' || special.contains(c) => result.extend(['\\', c]),
            Ok(c @ ' '..='~') => result.push(c),
            Ok('\n') => result += "\\n",
            _ => result += &format!("\\u{unit:04x}"),
        }
    }
    result
}
