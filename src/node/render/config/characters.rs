//! Tests and escapes of characters that several formats share.

use std::fmt::Write;

/// Whether the text is letters and digits, with only `. _ -` and these other characters between them.
pub fn is_word(text: &str, others: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text
            .chars()
            .all(|c| is_plain(c) || "._-".contains(c) || others.contains(c))
}

/// Whether a character must be escaped to be read back. YAML takes some that are not ASCII for line breaks.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether the text has more than one line, or another character that must be escaped. A tab need not be.
pub fn has_unprintable(text: &str) -> bool {
    text.contains(|c| is_unprintable(c) && c != '\t')
}

/// The text for the inside of double quotes, with the escapes that JSON, TOML and YAML share.
pub fn escaped(text: &str) -> String {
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

/// JSON that YAML and TOML read alike. JSON's own strings may hold characters that those two want escaped.
pub fn printable_json(json: &str) -> String {
    let mut result = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && is_unprintable(c) {
            result += &escaped(c.encode_utf8(&mut [0; 4]));
        } else {
            result.push(c);
        }
    }
    result
}
