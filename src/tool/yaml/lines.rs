//! Lines and columns of a document's text. A position is a byte offset.

const BREAKS: [char; 2] = ['\n', '\r'];

pub fn line_start(text: &str, at: usize) -> usize {
    text.get(..at)
        .and_then(|before| before.rfind(BREAKS))
        .map_or(0, |found| found + 1)
}

pub fn line_end(text: &str, at: usize) -> usize {
    text.get(at..)
        .and_then(|rest| rest.find(BREAKS))
        .map_or(text.len(), |found| at + found)
}

pub fn column(text: &str, at: usize) -> usize {
    text.get(line_start(text, at)..at)
        .unwrap_or_default()
        .chars()
        .count()
}

/// The blanks before `at`, if nothing else precedes it on its line.
pub fn indentation(text: &str, at: usize) -> Option<&str> {
    let before = text.get(..at)?;
    let content = before.trim_end_matches([' ', '\t']);
    if !content.ends_with(BREAKS) {
        return None;
    }
    Some(&before[content.len()..])
}

/// The start of the line break before `at`, if `at` is first on its line.
pub fn break_before(text: &str, at: usize) -> Option<usize> {
    let start = at - indentation(text, at)?.len();
    let length = if text[..start].ends_with("\r\n") {
        2
    } else {
        1
    };
    Some(start - length)
}

/// The kind of line break that the text uses first.
pub fn newline(text: &str) -> &'static str {
    let rest = &text[line_end(text, 0)..];
    if rest.starts_with("\r\n") {
        "\r\n"
    } else if rest.starts_with('\r') {
        "\r"
    } else {
        "\n"
    }
}
