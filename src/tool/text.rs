//! Names and slash-separated paths in text, such as a container's command.

use std::path::Path;

pub use crate::base::wording::basename;
use crate::base::wording::is_name_character;

/// What is left of `path` inside `directory`. It is empty for the directory itself.
pub fn below<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    Path::new(path).strip_prefix(directory).ok()?.to_str()
}

/// Whether two paths differ in nothing but spelling, such as a last slash.
pub fn is_same(a: &str, b: &str) -> bool {
    Path::new(a) == Path::new(b)
}

/// Whether two paths are the same, or one lies inside the other.
pub fn overlap(a: &str, b: &str) -> bool {
    below(a, b).or(below(b, a)).is_some()
}

/// Whether `text` holds the name `word`, and not only as part of a longer name.
pub fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_name_character)
            && !text[at + word.len()..].starts_with(is_name_character)
    })
}

/// The text before and after the first `$(NAME)`, `${NAME}` or `$NAME`.
pub fn split_at_reference<'t>(text: &'t str, name: &str) -> Option<(&'t str, &'t str)> {
    text.match_indices('$').find_map(|(at, _)| {
        let rest = &text[at + 1..];
        let after = rest.trim_start_matches(['(', '{']).strip_prefix(name)?;
        let is_whole = !after.starts_with(is_name_character)
            && (after.starts_with(')') || !rest.starts_with('('));
        if !is_whole {
            return None;
        }
        Some((&text[..at], after.strip_prefix([')', '}']).unwrap_or(after)))
    })
}
