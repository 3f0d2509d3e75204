//! Telling the strings that a template spells out from the values that come from outside.
//!
//! Such a string becomes the argument of a function, which gives it back unchanged. While the values of a config file
//! are being marked, that function also notes what it has seen.

use minijinja::{Environment, Value};

use super::rewrite::TagRewrite;
use super::source::Tag;

/// For a string that is empty or has characters which are syntax somewhere, as in `{{ env.A | default("$host") }}`.
pub const LITERAL: &str = "__literal";
/// For the punctuation of a tag such as `{{ "," if not loop.last }}`.
pub const SEPARATOR: &str = "__separator";

pub fn install(env: &mut Environment) {
    for name in [LITERAL, SEPARATOR] {
        env.add_function(name, |literal: Value| literal);
    }
}

pub fn wrap(rewrite: &mut TagRewrite) {
    let tag = rewrite.tag;
    let is_string = |index: usize| {
        tag.tokens
            .get(index)
            .is_some_and(|token| token.string.is_some())
    };
    let is_syntax = |c: char| c.is_whitespace() || "\"'\\`$#;,<%".contains(c);
    let could_be_refused = |text: &str| text.is_empty() || text.contains(is_syntax);
    let has_separator = (0..tag.tokens.len())
        .any(|index| punctuation_at(tag, index).is_some_and(|text| !text.is_empty()));
    for (index, token) in tag.tokens.iter().enumerate() {
        // `"a" "b"` is one string, which cannot be taken apart.
        let is_joined = is_string(index + 1) || index > 0 && is_string(index - 1);
        if has_separator && punctuation_at(tag, index).is_some() {
            rewrite.call(SEPARATOR, index, index);
        } else if !is_joined && token.string.as_deref().is_some_and(could_be_refused) {
            rewrite.call(LITERAL, index, index);
        }
    }
}

/// The string at `index`, if it is only punctuation and is a whole result of a tag that prints.
fn punctuation_at<'t>(tag: &'t Tag, index: usize) -> Option<&'t str> {
    let text = tag.tokens[index].string.as_deref()?;
    let is_result = tag.prints
        && matches!(tag.word_before(index), "" | "else")
        && matches!(tag.word(index + 1), "" | "if");
    let is_punctuation = text.chars().all(|c| ", #\n".contains(c));
    if is_result && is_punctuation {
        Some(text)
    } else {
        None
    }
}
