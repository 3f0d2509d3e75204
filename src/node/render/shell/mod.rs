//! Putting values into a shell script so that they stay text.

mod code;
mod heredoc;
mod lexer;
mod refusal;
mod spot;

use lexer::ShellLexer;
pub use refusal::{ShellCause, ShellRefusal};
use spot::ShellSpot;

use crate::base::wording::basename;
use crate::base::wording::is_name_character;
use crate::base::wording::is_shell_name;

/// A stretch of a script: the author's text, or the value with this number.
pub struct Piece<'a> {
    pub text: &'a str,
    pub value: Option<usize>,
    /// The text of each item, if the value is a list.
    pub items: Option<&'a [String]>,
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
    let quoted_length =
        |text: &str| text.len() + 4 + 4 * text.matches(['\'', '\\', '$', '`']).count();
    let length = |piece: &Piece| match piece {
        Piece {
            value: None, text, ..
        } => text.len(),
        Piece {
            items: Some(items),
            text,
            ..
        } => quoted_length(text).max(items.iter().map(|item| quoted_length(item)).sum()),
        Piece { text, .. } => quoted_length(text),
    };
    pieces.iter().map(length).sum()
}

pub fn assemble(pieces: &[Piece]) -> Result<String, ShellRefusal> {
    let mut writer = Writer {
        script: String::with_capacity(longest_result(pieces)),
        ..Writer::default()
    };
    let mut offset = 0;
    for (n, piece) in pieces.iter().enumerate() {
        let following = pieces[n + 1..]
            .iter()
            .find(|next| next.value.is_some() || !next.text.is_empty());
        // Another value may be anything. A digit stands for it, as the most awkward of neighbours.
        let following = following.map_or(
            "\n",
            |next| if next.value.is_some() { "0" } else { next.text },
        );
        match (piece.value, piece.items) {
            (None, _) => writer.write(piece.text, None)?,
            (Some(value), Some(items)) if writer.is_whole_word(following) => {
                for (index, item) in items.iter().enumerate() {
                    writer.write(if index == 0 { "" } else { " " }, None)?;
                    writer.write_value(value, item, " ")?;
                }
            }
            (Some(value), _) => writer.write_value(value, piece.text, following)?,
        }
        if writer.unclear_at.is_none() && writer.lexer.is_lost() {
            writer.unclear_at = Some(
                offset
                    + if piece.value.is_none() {
                        writer.lexer.progress
                    } else {
                        0
                    },
            );
        }
        offset += piece.text.len();
    }
    writer.lexer.feed("\n", None)?;
    match writer.first_special {
        // Either the script is broken, or it was misread and so were the quotes around its values.
        Some(value) if !writer.lexer.is_balanced() => Err(ShellCause::Unclosed.for_value(value)),
        _ => Ok(writer.script),
    }
}

#[derive(Default)]
struct Writer {
    script: String,
    lexer: ShellLexer,
    /// The first value that needed quotes.
    first_special: Option<usize>,
    /// Where the lexer gave up, as an offset in the script before quoting.
    unclear_at: Option<usize>,
}

impl Writer {
    fn write(&mut self, text: &str, value: Option<usize>) -> Result<(), ShellRefusal> {
        self.script += text;
        self.lexer.feed(text, value)
    }

    /// The end of the script. Looking no further back keeps the work linear.
    fn tail(&self) -> &str {
        let start = self
            .script
            .char_indices()
            .nth_back(256)
            .map_or(0, |(at, _)| at);
        &self.script[start..]
    }

    /// Whether a value here is an argument of its own. Only there can a list become several words:
    /// after `NAME=` or `>`, the second word would be run as a command.
    fn is_whole_word(&self, following: &str) -> bool {
        let before = self.tail().trim_end_matches([' ', '\t', '\\', '\n']);
        self.lexer.is_at_start_of_word()
            && !before.ends_with(['<', '>'])
            && !before.ends_with(">|")
            && (following.starts_with([' ', '\t', '\n', ';', '&', '|', ')'])
                || following.starts_with("\\\n "))
    }

    fn write_value(
        &mut self,
        value: usize,
        text: &str,
        following: &str,
    ) -> Result<(), ShellRefusal> {
        if text.contains('\0') {
            return Err(ShellCause::Nul.for_value(value));
        }
        let place = self.lexer.place(value, !is_inert(text));
        let written = match place {
            ShellSpot::Bare {
                joins_previous: false,
            } if needs_no_quotes(text, following) => text.into(),
            ShellSpot::Bare { .. } => quote("'", text, "'"),
            ShellSpot::SingleQuoted => quote("", text, ""),
            ShellSpot::DoubleQuoted {
                joins_previous: false,
            } if is_inert(text) => text.into(),
            ShellSpot::DoubleQuoted { .. } => quote("\"'", text, "'\""),
            ShellSpot::Heredoc { expands: false } => text.into(),
            ShellSpot::Heredoc { expands: true } => text
                .replace('\\', "\\\\")
                .replace('$', "\\$")
                .replace('`', "\\`"),
            // Brackets pass here, for an IPv6 address with its port.
            ShellSpot::Comment | ShellSpot::HeredocExpansion if is_plain(text, ",@%+=[]") => {
                text.into()
            }
            ShellSpot::Unquotable(_) | ShellSpot::Unclear if is_inert(text) => text.into(),
            // With nothing there, the `$` or `\` would take the author's next character instead.
            ShellSpot::Prefixed(_) if is_inert(text) && !text.is_empty() => text.into(),
            ShellSpot::Comment => return Err(ShellCause::InComment.for_value(value)),
            ShellSpot::HeredocExpansion => {
                return Err(
                    ShellCause::Special("in a here-document's $( ) or ${ }").for_value(value)
                );
            }
            ShellSpot::Unclear => {
                return Err(
                    ShellCause::AfterUnclear(self.unclear_at.unwrap_or_default()).for_value(value),
                );
            }
            ShellSpot::Unquotable(name) | ShellSpot::Prefixed(name) => {
                return Err(ShellCause::Special(name).for_value(value));
            }
        };
        match place {
            ShellSpot::Bare { .. } | ShellSpot::SingleQuoted | ShellSpot::DoubleQuoted { .. }
                if !is_inert(text) =>
            {
                self.first_special.get_or_insert(value);
            }
            ShellSpot::Bare { .. } | ShellSpot::SingleQuoted | ShellSpot::DoubleQuoted { .. } => {}
            _ => self.end_variable_name(value, if text.is_empty() { following } else { text })?,
        }
        self.write(&written, Some(value))
    }

    /// Where there are no quotes to part a `$NAME` from the `next` text, it becomes `${NAME}`.
    fn end_variable_name(&mut self, value: usize, next: &str) -> Result<(), ShellRefusal> {
        let is_in_name = self.lexer.is_in_variable_name();
        if is_in_name == Some(false) || !next.starts_with(is_name_character) {
            return Ok(());
        }
        let tail = self.tail();
        let (before, name) = tail.split_at(tail.trim_end_matches(is_name_character).len());
        let ends_in_variable = before.ends_with('$') && is_shell_name(name);
        match is_in_name {
            Some(true) if ends_in_variable => {
                self.script.insert(self.script.len() - name.len(), '{');
                self.script.push('}');
                self.lexer.end_variable_name();
                Ok(())
            }
            // A `$1` ends by itself.
            Some(true) if before.ends_with('$') => Ok(()),
            None if !ends_in_variable => Ok(()),
            // The name is broken over lines, or it is not known how the shell reads it.
            _ => Err(ShellCause::JoinsName.for_value(value)),
        }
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
fn quote(open: &str, text: &str, close: &str) -> String {
    [open, &text.replace('\'', r#"'"'"'"#), close].concat()
}
