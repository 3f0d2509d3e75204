//! Putting values into a shell script so that they stay text.

mod code;
mod heredoc;
mod lexer;

use lexer::{Lexer, Place};

use crate::diagnostic::{Diagnostic, Result, failure};
use crate::paths::basename;

/// A stretch of a script: the author's text, or the value with this number.
pub struct Piece<'a> {
    pub text: &'a str,
    pub value: Option<usize>,
}

/// A value that cannot be made safe where it stands.
#[derive(Debug, Clone, Copy)]
pub struct Refusal {
    pub value: usize,
    place: Option<&'static str>,
}

impl Refusal {
    pub fn diagnostic(self) -> Diagnostic {
        match self.place {
            None => {
                failure!("the value holds a NUL byte, which a shell cannot").advise("`| b64encode`")
            }
            Some(place) => failure!(
                "the value has characters that are special {place}, where it cannot be quoted"
            )
            .advise(
                "assign it first (v={{ … }}) and use $v here; `| safe` inserts it as shell code",
            ),
        }
    }
}

/// Whether a file of this name and text is a shell script.
pub fn is_script(name: &str, text: &str) -> bool {
    const SHELLS: [&str; 10] = [
        "sh", "ash", "dash", "bash", "rbash", "ksh", "mksh", "zsh", "hush", "yash",
    ];
    let shebang = text
        .strip_prefix("#!")
        .and_then(|rest| rest.lines().next())
        .unwrap_or_default();
    // Any word will do: the shell may follow `env -S`, `busybox` or `with-contenv`.
    let program = |word| {
        basename(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-')
    };
    name.ends_with(".sh")
        || name.ends_with(".bash")
        || shebang
            .split_whitespace()
            .any(|word| SHELLS.contains(&program(word)))
}

fn is_plain(text: &str, also: &str) -> bool {
    text.chars()
        .all(|c| c.is_alphanumeric() || "_./:-".contains(c) || also.contains(c))
}

/// Characters that mean nothing to a shell in any of the places where quoting fails.
fn is_inert(text: &str) -> bool {
    is_plain(text, ",@%+=")
}

/// The most that `assemble` can make of these pieces.
pub fn longest_result(pieces: &[Piece]) -> usize {
    let quoting = |piece: &Piece| {
        piece
            .value
            .map_or(0, |_| 4 + 4 * piece.text.matches('\'').count())
    };
    pieces
        .iter()
        .map(|piece| piece.text.len() + quoting(piece))
        .sum()
}

pub fn assemble(pieces: &[Piece]) -> Result<String, Refusal> {
    let mut script = String::with_capacity(longest_result(pieces));
    let mut lexer = Lexer::default();
    let mut first_special = None;
    for (n, &Piece { text, value }) in pieces.iter().enumerate() {
        let start = script.len();
        let Some(value) = value else {
            script += text;
            lexer.feed(text)?;
            continue;
        };
        let refuse = |place| Err(Refusal { value, place });
        if text.contains('\0') {
            return refuse(None);
        }
        let place = lexer.place(value, !is_inert(text));
        let following = pieces.get(n + 1).map_or("", |piece| piece.text);
        match place {
            Place::Bare {
                joins_previous: false,
            } if needs_no_quotes(text, following) => script += text,
            Place::Bare { .. } => quote(&mut script, "'", text, "'"),
            Place::SingleQuoted => quote(&mut script, "", text, ""),
            Place::DoubleQuoted {
                joins_previous: false,
            } if is_inert(text) => script += text,
            Place::DoubleQuoted { .. } => quote(&mut script, "\"'", text, "'\""),
            Place::Text(_) if is_plain(text, ",@%+=[]") => script += text,
            Place::Unquotable(_) if is_inert(text) => script += text,
            // With nothing there, the `$` or `\` would take the author's next character instead.
            Place::Prefixed(_) if is_inert(text) && !text.is_empty() => script += text,
            Place::Text(place) | Place::Unquotable(place) | Place::Prefixed(place) => {
                return refuse(Some(place));
            }
        }
        if !is_inert(text) && !matches!(place, Place::Text(_)) {
            first_special.get_or_insert(value);
        }
        lexer.feed(&script[start..])?;
    }
    lexer.feed("\n")?;
    match first_special {
        // Either the script is broken, or it was misread and so were the quotes around its values.
        Some(value) if !lexer.is_balanced() => Err(Refusal {
            value,
            place: Some("in a script with an unclosed quote or bracket"),
        }),
        _ => Ok(script),
    }
}

/// Ordinary words stay bare, which keeps scripts readable and lets `{{ name }}=1` be an assignment.
fn needs_no_quotes(text: &str, following: &str) -> bool {
    let descriptor = following
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .starts_with(['<', '>']);
    !text.is_empty()
        && text.is_ascii()
        && is_plain(text, "")
        && !code::is_keyword(text)
        && !descriptor
}

/// A quote is written without a backslash, which bash 5.2 misreads in `$( name=( ) )`.
fn quote(script: &mut String, open: &str, text: &str, close: &str) {
    *script += open;
    for (n, part) in text.split('\'').enumerate() {
        *script += if n == 0 { "" } else { r#"'"'"'"# };
        *script += part;
    }
    *script += close;
}
