//! Words and commands, as far as they change what a later character means.

use super::heredoc::Heredoc;
use super::{ShellCause, ShellRefusal};

/// The reserved words after which a command may begin.
const LEADING: [&str; 13] = [
    "if", "then", "else", "elif", "fi", "while", "until", "do", "done", "time", "!", "{", "}",
];

pub fn is_keyword(word: &str) -> bool {
    LEADING.contains(&word)
        || ["case", "esac", "for", "in", "select", "function", "coproc"].contains(&word)
}

#[derive(PartialEq)]
pub enum Open {
    Parenthesis,
    /// `name=( )`
    Array,
    /// A `)` inside it ends a pattern.
    Case,
}

#[derive(Default)]
pub struct Code {
    pub open: Vec<Open>,
    /// The unquoted characters of the current word, with `"` for each quoted or expanded part.
    pub word: String,
    /// The word holds `$`, `~`, `{` or `[`.
    pub joins_previous: bool,
    pub past_command_name: bool,
    /// The last character that was neither a blank nor part of a word, if no word has ended since.
    pub operator: Option<char>,
    /// Counts down the words to a `case`'s `in`.
    words_to_in: u8,
    /// Here-documents that begin at the next line.
    pub heredocs: Vec<Heredoc>,
    /// bash expands the word after `>&` twice.
    pub after_duplication: bool,
    /// bash evaluates the words of `let`, quoted or not.
    pub in_let: bool,
    pub test: Option<Test>,
}

/// The inside of `[[ ]]`, where bash evaluates the operands of `-eq` and its like.
#[derive(Default)]
pub struct Test {
    evaluates: bool,
    pub special_value: Option<usize>,
}

impl Code {
    /// Ends the current word. Says whether the nesting of `case` is still certain.
    pub fn end_word(&mut self) -> Result<bool, ShellRefusal> {
        let word = std::mem::take(&mut self.word);
        if word.is_empty() {
            return Ok(true);
        }
        (self.joins_previous, self.after_duplication) = (false, false);
        let operator = self.operator.take();
        let is_command = !std::mem::replace(&mut self.past_command_name, true);
        let words_to_in = self.words_to_in;
        self.words_to_in = words_to_in.saturating_sub(1);
        match word.as_str() {
            word if words_to_in > 0 => {
                self.past_command_name = words_to_in > 1;
                return Ok(words_to_in > 1 || word == "in");
            }
            "case"
                if is_command && self.test.is_none() && self.open.last() != Some(&Open::Array) =>
            {
                self.open.push(Open::Case);
                self.words_to_in = 2;
            }
            "esac"
                if is_command
                    && !matches!(operator, Some('|' | '('))
                    && self.open.last() == Some(&Open::Case) =>
            {
                self.open.pop();
                self.past_command_name = false;
            }
            "case" | "esac" => return Ok(false),
            "let" if is_command => self.in_let = true,
            "[[" => self.test = Some(Test::default()),
            "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" | "-v" => {
                if let Some(test) = &mut self.test {
                    test.evaluates = true;
                }
            }
            "]]" => {
                if let Some(Test {
                    evaluates: true,
                    special_value: Some(value),
                }) = self.test.take()
                {
                    return Err(
                        ShellCause::Special("in a [[ ]] that compares numbers").for_value(value)
                    );
                }
            }
            word if is_command && LEADING.contains(&word) => self.past_command_name = false,
            _ => {}
        }
        Ok(true)
    }
}
