//! What YAML's parsers make of a plain scalar. They differ, so this takes in PyYAML's, Go's and Ruby's readings.

use std::net::IpAddr;

#[derive(PartialEq)]
pub enum ScalarReading {
    /// Text, or a number or word that is written the same way again: `a`, `80`, `1.5`, `true`.
    Unchanged,
    /// Plainly text, which some parser would still take for something else: `52:54:00:12:34:56`, `:8080`, `80,443`.
    NeedsQuotes,
    /// Meant as text, or as what the parser makes of it: `007`, `1.10`, `12:30`, `:a`, `2026-01-02`.
    Changed,
}

pub fn reading(text: &str) -> ScalarReading {
    let is_address = || text.parse::<IpAddr>().is_ok() || is_mac_address(text);
    // Ruby reads what follows a colon as a symbol.
    if let Some(symbol) = text.strip_prefix(':') {
        let is_name = symbol.starts_with(|c: char| c.is_alphabetic() || c == '_');
        return if is_name {
            ScalarReading::Changed
        } else {
            ScalarReading::NeedsQuotes
        };
    }
    if ["~", "=", "<<"].contains(&text) {
        return ScalarReading::NeedsQuotes;
    }
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) || is_usual_number(text)
    {
        ScalarReading::Unchanged
    } else if is_base_sixty(text) && is_address() {
        ScalarReading::NeedsQuotes
    } else if is_number(text) || is_base_sixty(text) || is_date(text) {
        ScalarReading::Changed
    } else if is_number(&text.replace(',', "")) {
        // Ruby skips the commas in a number.
        ScalarReading::NeedsQuotes
    } else {
        ScalarReading::Unchanged
    }
}

/// Whether a program that prints the number gets this text again.
fn is_usual_number(text: &str) -> bool {
    let is_integer = text
        .parse::<i64>()
        .is_ok_and(|number| number.to_string() == text);
    let is_decimal = text
        .parse::<f64>()
        .is_ok_and(|number| format!("{number:?}") == text);
    is_integer || is_decimal && text.contains('.') && !text.contains('e')
}

/// Recognises `+1`, `007`, `1_000`, `1e3`, `.5`, `0x1f` and `.inf`.
fn is_number(text: &str) -> bool {
    let digits = text
        .strip_prefix(['+', '-'])
        .unwrap_or(text)
        .replace('_', "")
        .to_ascii_lowercase();
    let has_digits = |prefix, radix| {
        digits
            .strip_prefix(prefix)
            .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| c.is_digit(radix)))
    };
    let is_decimal = !digits.starts_with(char::is_alphabetic) && digits.parse::<f64>().is_ok();
    is_decimal
        || has_digits("0x", 16)
        || has_digits("0o", 8)
        || has_digits("0b", 2)
        || digits == ".inf"
        || digits == ".nan"
}

/// Recognises `12:30` and `1:02:03.5`, which YAML 1.1 reads as seconds.
fn is_base_sixty(text: &str) -> bool {
    let are_digits = |part: &str| {
        part.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'_')
    };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let Some((first, further)) = whole.split_once(':') else {
        return false;
    };
    let is_below_sixty =
        |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok_and(|number| number < 60);
    !first.is_empty()
        && are_digits(first)
        && are_digits(fraction)
        && further.split(':').all(is_below_sixty)
}

/// Recognises `2026-01-02`, alone or before a time.
fn is_date(text: &str) -> bool {
    let (day, time) = text
        .split_once(['T', 't', ' ', '\t'])
        .unwrap_or((text, ":"));
    let lengths: Vec<usize> = day.split('-').map(str::len).collect();
    day.bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'-')
        && matches!(lengths[..], [4, 1 | 2, 1 | 2])
        && time.contains(':')
}

fn is_mac_address(text: &str) -> bool {
    text.split(':').count() == 6 && text.split(':').all(|part| part.len() == 2)
}
