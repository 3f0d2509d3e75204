//! A template's source as text and tags. minijinja's tokenizer finds them, so podinit and the engine cannot disagree.

use std::borrow::Cow;
use std::ops::Range;

use minijinja::machinery::{Token as JinjaToken, tokenize};
use minijinja::syntax::SyntaxConfig;

/// How shell's `${#name}` begins. Jinja would take its `{#` for the start of a comment.
pub const SHELL_LENGTH: &str = "${#";

pub fn syntax() -> SyntaxConfig {
    let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build();
    syntax.unwrap_or_default()
}

pub struct Source<'a> {
    text: &'a str,
    /// The text with each [`SHELL_LENGTH`] made harmless. All offsets are the same as in `text`.
    masked: Cow<'a, str>,
}

/// `a{{ ip }}{# why #}b` has the parts `a`, `{{ ip }}` and `b`. A comment is in none.
pub enum SourcePart<'a> {
    Text(Range<usize>),
    Tag(Tag<'a>),
}

/// One `{{ … }}` or `{% … %}`.
#[derive(Clone)]
pub struct Tag<'a> {
    pub range: Range<usize>,
    /// Whether it is a `{{ … }}`.
    pub prints: bool,
    /// What is between its braces.
    pub tokens: Vec<Token<'a>>,
    /// False if the tokenizer failed inside it. Nothing follows such a tag.
    pub is_closed: bool,
}

#[derive(Clone)]
pub struct Token<'a> {
    pub start: usize,
    /// As it is written, so a string has its quotes.
    pub text: &'a str,
    /// The content of a string literal.
    pub string: Option<Cow<'a, str>>,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_name(&self) -> bool {
        self.text
            .starts_with(|c: char| c.is_alphabetic() || c == '_')
    }
}

impl<'a> Tag<'a> {
    /// The text of a token, or nothing past the last one.
    pub fn word(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The text of the token before `index`, or nothing before the first one.
    pub fn word_before(&self, index: usize) -> &'a str {
        index.checked_sub(1).map_or("", |index| self.word(index))
    }

    /// The `if` of `{% if a %}`. A tag that prints has none.
    pub fn keyword(&self) -> &'a str {
        if self.prints { "" } else { self.word(0) }
    }
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut masked = Cow::Borrowed(text);
        for (at, _) in text.match_indices(SHELL_LENGTH) {
            // `${# … #}` is a dollar sign before a comment.
            if !text[at + SHELL_LENGTH.len()..].starts_with(char::is_whitespace) {
                masked.to_mut().replace_range(at + 1..at + 2, "_");
            }
        }
        Self { text, masked }
    }

    /// The parts up to the first syntax error, which is for the engine to report.
    pub fn parts(&self) -> impl Iterator<Item = SourcePart<'a>> {
        let mut tokens = tokenize(&self.masked, false, syntax())
            .map_while(Result::ok)
            .map(|(token, span)| (token, span.start_offset as usize..span.end_offset as usize))
            .fuse();
        std::iter::from_fn(move || {
            let (first, range) = tokens.next()?;
            if matches!(first, JinjaToken::TemplateData(_)) {
                return Some(SourcePart::Text(range));
            }
            let mut tag = Tag {
                range,
                prints: matches!(first, JinjaToken::VariableStart),
                tokens: Vec::new(),
                is_closed: false,
            };
            for (token, range) in &mut tokens {
                tag.range.end = range.end;
                if matches!(token, JinjaToken::VariableEnd | JinjaToken::BlockEnd) {
                    tag.is_closed = true;
                    break;
                }
                tag.tokens.push(self.token(token, range));
            }
            Some(SourcePart::Tag(tag))
        })
    }

    fn token(&self, token: JinjaToken, range: Range<usize>) -> Token<'a> {
        let text = &self.text[range.clone()];
        let string = match token {
            JinjaToken::Str(_) => Some(text[1..text.len() - 1].into()),
            JinjaToken::String(unescaped) => Some(String::from(unescaped).into()),
            _ => None,
        };
        Token {
            start: range.start,
            text,
            string,
        }
    }

    pub fn tags(&self) -> impl Iterator<Item = Tag<'a>> {
        self.parts().filter_map(|part| match part {
            SourcePart::Tag(tag) => Some(tag),
            SourcePart::Text(_) => None,
        })
    }

    pub fn has_tags(&self) -> bool {
        self.tags().next().is_some()
    }

    /// The content of every string literal.
    #[cfg(feature = "manifests")]
    pub fn strings(&self) -> impl Iterator<Item = Cow<'a, str>> {
        let tokens = self.tags().flat_map(|tag| tag.tokens);
        tokens.filter_map(|token| token.string)
    }

    /// Whether a text is the content of a `{% raw %}`, which the tokenizer gives like any other.
    pub fn is_raw(&self, text: &Range<usize>) -> bool {
        let mut following = tokenize(&self.masked[text.end..], false, syntax())
            .map_while(Result::ok)
            .map(|(token, _)| token)
            .skip_while(
                |token| matches!(token, JinjaToken::TemplateData(data) if data.trim().is_empty()),
            );
        matches!(following.next(), Some(JinjaToken::BlockStart))
            && matches!(following.next(), Some(JinjaToken::Ident("endraw")))
    }
}
