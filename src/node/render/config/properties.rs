//! Java's `.properties`.

use super::{Cause, HOLE, Site, Written};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    LineStart,
    Key,
    Value,
    Comment,
    AfterBackslash,
}

pub fn places<P>(text: &str, wrap: fn(Place) -> P) -> Vec<P> {
    let (mut places, mut place, mut is_escaped) = (Vec::new(), Place::LineStart, false);
    for c in text.chars() {
        if c == HOLE {
            places.push(wrap(if is_escaped {
                Place::AfterBackslash
            } else {
                place
            }));
        }
        place = match (place, c) {
            _ if is_escaped => place,
            (_, '\n') | (Place::LineStart, ' ' | '\t') => Place::LineStart,
            (Place::LineStart, '#' | '!') => Place::Comment,
            (Place::LineStart | Place::Key, '=' | ':' | ' ' | '\t') => Place::Value,
            (Place::LineStart, _) => Place::Key,
            _ => place,
        };
        is_escaped = c == '\\' && !is_escaped && place != Place::Comment;
    }
    places
}

pub fn write<'a>(site: &Site<'a>, place: Place) -> Written<'a> {
    match place {
        Place::LineStart if site.is_fragment() => Ok(site.text.into()),
        Place::LineStart | Place::Key => Ok(escaped(site.text, " =:#!").into()),
        Place::Value => {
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
        Place::Comment => site.on_one_line(),
        Place::AfterBackslash => Err(Cause::Special("after a backslash")),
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
