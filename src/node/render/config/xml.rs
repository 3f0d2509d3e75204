//! XML: text, attributes, CDATA sections and comments.

use super::{Cause, HOLE, Site, Written, is_word};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Text,
    Tag,
    /// In an attribute's value, with its quote.
    Attribute(char),
    CData,
    Comment,
}

pub fn places<P>(text: &str, wrap: fn(Place) -> P) -> Vec<P> {
    let (mut places, mut place) = (Vec::new(), Place::Text);
    for (at, c) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        if c == HOLE {
            places.push(wrap(place));
        }
        place = match (place, c) {
            // A document type may hold declarations and comments, each of which begins as a tag does.
            (Place::Text | Place::Tag, '<') if rest.starts_with("<!--") => Place::Comment,
            (Place::Text, '<') if rest.starts_with("<![CDATA[") => Place::CData,
            (Place::Text, '<') => Place::Tag,
            (Place::Tag, '"' | '\'') => Place::Attribute(c),
            (Place::Attribute(quote), _) if c == quote => Place::Tag,
            (Place::Tag, '>') => Place::Text,
            (Place::Comment, '>') if before.ends_with("--") => Place::Text,
            (Place::CData, '>') if before.ends_with("]]") => Place::Text,
            _ => place,
        };
    }
    places
}

pub fn write<'a>(site: &Site<'a>, place: Place) -> Written<'a> {
    let text = site.text;
    if text.contains(|c: char| {
        c < ' ' && !"\t\n\r".contains(c) || matches!(c, '\u{fffe}' | '\u{ffff}')
    }) {
        return Err(Cause::Special("in XML"));
    }
    let has_elements = text.trim_start().starts_with('<')
        && ["</", "/>", "-->"].iter().any(|sign| text.contains(sign));
    match place {
        Place::Text if site.is_fragment() && has_elements => Ok(text.into()),
        Place::Text => Ok(escaped(text, "&<>\r").into()),
        // A parser turns white space in an attribute into spaces.
        Place::Attribute(_) => Ok(escaped(text, "&<>\r\n\t\"'").into()),
        Place::CData if text.contains(['>', '\r']) || text.ends_with(']') => {
            Ok(format!("]]>{}<![CDATA[", escaped(text, "&<>\r")).into())
        }
        Place::Comment if text.contains("--") || text.starts_with('-') || text.ends_with('-') => {
            Err(Cause::Special("in a comment"))
        }
        Place::Tag if !text.is_empty() && !is_word(text, ":") => Err(Cause::Unquoted),
        Place::CData | Place::Comment | Place::Tag => Ok(text.into()),
    }
}

fn escaped(text: &str, special: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !special.contains(c) => result.push(c),
            '&' => result += "&amp;",
            '<' => result += "&lt;",
            '>' => result += "&gt;",
            '"' => result += "&quot;",
            _ => result += &format!("&#{};", c as u32),
        }
    }
    result
}
