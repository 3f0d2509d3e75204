//! Lists, tables and suggestions for messages, and the words that people write for yes and no.

/// The name that `wanted` is most likely a misspelling of.
pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = wanted.to_lowercase();
    let allowed = wanted.len().div_ceil(3).min(wanted.len().saturating_sub(1));
    names
        .into_iter()
        .filter(|&name| name != wanted && name.len().abs_diff(wanted.len()) <= allowed)
        .map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, name)| name)
}

/// `"; did you mean X?"`, or nothing.
pub fn suggestion<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wanted, names)
        .map(|name| format!("; did you mean {name}?"))
        .unwrap_or_default()
}

/// A comma-separated list short enough for a pod's status.
pub fn listing<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(12)
        .map(|item| item.as_ref().to_owned())
        .collect();
    match items.count() {
        _ if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Cuts `text` to at most `limit` bytes, marking the cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let kept = (0..=limit.saturating_sub(3))
        .rev()
        .find_map(|end| text.get(..end));
    format!("{}...", kept.unwrap_or_default())
}

/// Names come from the input, and must not be able to send codes to a terminal.
pub fn without_controls(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Rows in aligned columns.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (1..rows.first().map_or(0, Vec::len))
        .filter_map(|next| width(next - 1))
        .collect();
    let mut table = String::new();
    for row in rows {
        // The last column may be long, and needs no padding.
        let cells = row.iter().zip(widths.iter().chain([&0]));
        let line: String = cells
            .map(|(cell, &width)| format!("{cell:width$}  "))
            .collect();
        table += without_controls(&line).trim_end();
        table.push('\n');
    }
    table
}

pub fn parse_switch(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// The last part of a slash-separated path.
pub fn basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_shell_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}
