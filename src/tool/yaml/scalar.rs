//! Scalars as YAML 1.1 has them: `0644` is octal and `on` is true.

use serde_json::{Number, Value};

use super::node::Quoting;

pub fn is_null(plain: &str) -> bool {
    matches!(plain, "" | "~" | "null" | "Null" | "NULL")
}

/// What an unquoted scalar means, if not itself.
pub fn resolve(plain: &str) -> Option<Value> {
    match plain {
        _ if is_null(plain) => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        _ if plain.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(&plain.replace('_', "")).map(Value::Number)
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Number> {
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match magnitude.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if magnitude.starts_with('0') => (8, magnitude),
        _ => (10, magnitude),
    };
    // Rust would take a second sign, as in `-+1`, for part of the digits.
    if !digits.starts_with('+')
        && let Ok(magnitude) = u64::from_str_radix(digits, radix).map(i128::from)
        && let Some(whole) = Number::from_i128(if text.starts_with('-') {
            -magnitude
        } else {
            magnitude
        })
    {
        return Some(whole);
    }
    // `from_f64` turns down the `inf` and `nan` that Rust would also parse.
    Number::from_f64(text.parse().ok()?)
}

pub fn is_printable(c: char) -> bool {
    !c.is_control()
        && !matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether every YAML reader takes `text`, unquoted in block style, for that same string.
fn may_be_plain(text: &str) -> bool {
    let opens_well = text
        .trim_start_matches('-')
        .starts_with(|c: char| c.is_ascii_alphanumeric() || "/_$".contains(c));
    // Other readers know dates and base-60 numbers.
    let timelike = text
        .trim_start_matches('-')
        .starts_with(|c: char| c.is_ascii_digit())
        && text.contains([':', '-']);
    opens_well
        && !timelike
        && !text.starts_with("---")
        && !text.ends_with(':')
        && text
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b"_./-=:@+$(),*".contains(&b))
        && resolve(text).is_none()
}

/// `text` as a one-line scalar, in the `preferred` style if that can hold it.
pub fn write(text: &str, preferred: Quoting) -> String {
    let single = preferred == Quoting::Single || preferred != Quoting::Double && text.contains('"');
    if preferred == Quoting::Plain && may_be_plain(text) {
        text.into()
    } else if single && text.chars().all(is_printable) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        double_quoted(text)
    }
}

/// A JSON string is a YAML one too, but for the characters that only YAML wants escaped.
fn double_quoted(text: &str) -> String {
    let json = serde_json::to_string(text).unwrap_or_default();
    if json.chars().all(is_printable) {
        return json;
    }
    let mut quoted = String::with_capacity(json.len());
    for c in json.chars() {
        if is_printable(c) {
            quoted.push(c);
        } else {
            quoted += &format!("\\u{:04x}", u32::from(c));
        }
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_numbers_and_booleans_as_yaml_1_1_does() {
        let cases = "0644=420 0o755=493 0x1F=31 1_000=1000 -5=-5 +5=5 0=0 089=89.0 1.5=1.5 .5=0.5 1e3=1000.0 5.=5.0 on=true N=false";
        for (plain, json) in cases.split(' ').filter_map(|case| case.split_once('=')) {
            assert_eq!(resolve(plain).unwrap().to_string(), json, "{plain}");
        }
        for text in [
            "10.9.0.5",
            "32Mi",
            "-",
            ".",
            "--5",
            "1e",
            "12:30",
            "2024-01-01",
            "0x",
            "+-1",
            "e5",
        ] {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
