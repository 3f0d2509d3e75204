//! XML: text, attributes, CDATA sections and comments.

use super::characters::is_word;
use super::refusal::ConfigCause;
use super::site::{HOLE, Site, Written};

#[derive(Clone, Copy, PartialEq)]
enum Markup {
    Text,
    Tag,
    /// In an attribute's value, with its quote.
    Attribute(char),
    CData,
    Comment,
}

#[derive(Clone, Copy)]
pub struct XmlSpot {
    markup: Markup,
    /// The file declares another encoding than the UTF-8 that podinit writes, so only ASCII is read back.
    needs_ascii: bool,
}

impl XmlSpot {
    pub fn is_in_attribute(self) -> bool {
        matches!(self.markup, Markup::Attribute(_))
    }
}

/// Recognises `<?xml version="1.0" encoding="ISO-8859-1"?>`.
fn declares_other_encoding(text: &str) -> bool {
    let declaration = text
        .trim_start()
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split_once("?>"));
    declaration.is_some_and(|(declaration, _)| {
        declaration.contains("encoding") && !declaration.to_ascii_lowercase().contains("utf-8")
    })
}

/// With `V` for a hole, `<a b="V">V</a>` gives a spot in an attribute and one in text.
pub fn spots(text: &str) -> Vec<XmlSpot> {
    let needs_ascii = declares_other_encoding(text);
    let (mut spots, mut markup) = (Vec::new(), Markup::Text);
    for (at, c) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        if c == HOLE {
            spots.push(XmlSpot {
                markup,
                needs_ascii,
            });
        }
        markup = match (markup, c) {
            // A document type may hold declarations and comments, each of which begins as a tag does.
            (Markup::Text | Markup::Tag, '<') if rest.starts_with("<!--") => Markup::Comment,
            (Markup::Text, '<') if rest.starts_with("<![CDATA[") => Markup::CData,
            (Markup::Text, '<') => Markup::Tag,
            (Markup::Tag, '"' | '\'') => Markup::Attribute(c),
            (Markup::Attribute(quote), _) if c == quote => Markup::Tag,
            (Markup::Tag, '>') => Markup::Text,
            (Markup::Comment, '>') if before.ends_with("--") => Markup::Text,
            (Markup::CData, '>') if before.ends_with("]]") => Markup::Text,
            _ => markup,
        };
    }
    spots
}

pub fn write<'a>(site: &Site<'a>, spot: XmlSpot) -> Written<'a> {
    let text = site.text;
    let is_forbidden =
        |c: char| c < ' ' && !"\t\n\r".contains(c) || matches!(c, '\u{fffe}' | '\u{ffff}');
    if text.contains(is_forbidden) {
        return Err(ConfigCause::Special("in XML"));
    }
    let has_elements = text.trim_start().starts_with('<')
        && ["</", "/>", "-->"].iter().any(|sign| text.contains(sign));
    let escaped = |special| escaped(text, special, spot.needs_ascii);
    let fits_cdata = !text.contains(['>', '\r'])
        && !text.ends_with(']')
        && (text.is_ascii() || !spot.needs_ascii);
    match spot.markup {
        Markup::Text if site.has_own_lines() && has_elements => site.as_fragment(),
        Markup::Text => Ok(escaped("&<>\r").into()),
        // A parser turns white space in an attribute into spaces.
        Markup::Attribute(_) => Ok(escaped("&<>\r\n\t\"'").into()),
        Markup::CData if !fits_cdata => Ok(format!("]]>{}<![CDATA[", escaped("&<>\r")).into()),
        Markup::Comment if text.contains("--") || text.starts_with('-') || text.ends_with('-') => {
            Err(ConfigCause::Special("in a comment"))
        }
        Markup::Tag if !text.is_empty() && !is_word(text, ":") => Err(ConfigCause::Unquoted),
        Markup::CData | Markup::Comment | Markup::Tag => Ok(text.into()),
    }
}

fn escaped(text: &str, special: &str, needs_ascii: bool) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        let needs_escape = special.contains(c) || needs_ascii && !c.is_ascii();
        match c {
            _ if !needs_escape => result.push(c),
            '&' => result += "&amp;",
            '<' => result += "&lt;",
            '>' => result += "&gt;",
            '"' => result += "&quot;",
            _ => result += &format!("&#{};", c as u32),
        }
    }
    result
}
