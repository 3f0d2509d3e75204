//! Follows a script's quoting a character at a time, to say what kind of place comes next.
//!
//! The lexer reads the grammar that dash, bash and busybox sh share. Where they differ, or where telling
//! would take a full parser, it gives up for the rest of the script: from there on, only values
//! that need no quotes are accepted.
//!
//! After `echo "a $(cat '`, the stack is `Code`, `Double`, `Code`, `Single`, so a value there is inside single quotes.

use super::ShellRefusal;
use super::code::{Code, Open};
use super::heredoc::{Heredoc, Step};
use crate::base::wording::is_shell_name;

pub enum Frame {
    /// The script itself, or the inside of `$( )`.
    Code(Box<Code>),
    /// `' '`
    Single,
    /// A single quote inside `"${ }"` or arithmetic, which only some shells take as a quote.
    MaybeSingle,
    /// `" "`
    Double,
    /// `$' '`
    AnsiC,
    /// The shell removes one level of backslashes, and then reads the inside as a script of its own.
    Backticks(Box<ShellLexer>),
    /// `${ }`
    Parameter,
    /// `$(( ))` or `(( ))`, with the count of open parentheses, and whether it began with `$`.
    Arithmetic(usize, bool),
    /// `name[ ]` or `$[ ]`, which bash evaluates, with the count of open brackets.
    Subscript(usize),
    Comment,
    /// The word after `<<`.
    Delimiter(Box<Heredoc>),
    /// A here-document's lines.
    Body(Box<Heredoc>),
}

impl Frame {
    pub fn as_body(&mut self) -> Option<&mut Heredoc> {
        match self {
            Self::Body(heredoc) => Some(heredoc),
            _ => None,
        }
    }
}

/// Characters whose meaning the next one settles. `DollarParenthesis` is `$(`, `LessLess` is `<<`, and so on.
#[derive(Default, Clone, Copy, PartialEq)]
pub enum Pending {
    #[default]
    Nothing,
    Dollar,
    /// `$name`
    Name,
    DollarDollar,
    DollarParenthesis,
    Parenthesis,
    /// The first `)` of arithmetic's `))`.
    Closing,
    Less,
    LessLess,
    /// `<<<`
    HereString,
    Greater,
}

pub struct ShellLexer {
    pub(super) stack: Vec<Frame>,
    pub(super) pending: Pending,
    pub(super) escaped: bool,
    /// The lexer has given up.
    pub(super) lost: bool,
    /// The offset of the last character that it has read, in the text that it was last fed.
    pub progress: usize,
}

impl Default for ShellLexer {
    fn default() -> Self {
        Self {
            stack: vec![Frame::Code(Box::default())],
            pending: Pending::Nothing,
            escaped: false,
            lost: false,
            progress: 0,
        }
    }
}

/// Deeper than any real script, and it keeps the walks over the stack cheap.
const DEEPEST: usize = 64;

impl ShellLexer {
    pub fn is_balanced(&self) -> bool {
        match self.stack.as_slice() {
            _ if self.lost => true,
            [Frame::Code(code)] | [Frame::Code(code), Frame::Body(_)] => {
                code.open.iter().all(|open| *open == Open::Case)
            }
            _ => false,
        }
    }

    pub fn is_lost(&self) -> bool {
        self.lost
    }

    /// Reads the author's text, or what was written for the value with this number.
    pub fn feed(&mut self, text: &str, value: Option<usize>) -> Result<(), ShellRefusal> {
        for (offset, c) in text.char_indices() {
            if self.lost {
                break;
            }
            self.progress = offset;
            if !self.follow_heredoc(c, value)? {
                self.step(c)?;
            }
            self.lost |= self.stack.len() > DEEPEST;
        }
        Ok(())
    }

    /// A here-document ends at a line, whatever the expansions in it. Says whether that used `c` up.
    fn follow_heredoc(&mut self, c: char, value: Option<usize>) -> Result<bool, ShellRefusal> {
        let Some(depth) = self
            .stack
            .iter()
            .position(|frame| matches!(frame, Frame::Body(_)))
        else {
            return Ok(false);
        };
        let is_innermost = depth + 1 == self.stack.len();
        let Some(heredoc) = self.stack.get_mut(depth).and_then(Frame::as_body) else {
            return Ok(false);
        };
        match heredoc.read_body(c, value, depth > 1) {
            Step::More => return Ok(!heredoc.expands()),
            Step::Refused(refusal) => return Err(refusal),
            Step::Done if is_innermost => {
                self.stack.pop();
                self.pending = Pending::Nothing;
                self.begin_heredoc();
            }
            // dash reads an open expansion on through the delimiter's line, and bash does not.
            Step::Done | Step::Doubtful => self.lost = true,
        }
        Ok(true)
    }

    fn step(&mut self, c: char) -> Result<(), ShellRefusal> {
        // To the shells that take a doubtful quote as a quote, this ends it in the middle of an expansion.
        if c == '\'' && self.is_inside_doubtful_quote() {
            self.lost = true;
        }
        if std::mem::take(&mut self.escaped) {
            self.read_escaped(c);
            return Ok(());
        }
        let has_no_escapes = matches!(
            self.stack.last(),
            Some(Frame::Single | Frame::MaybeSingle | Frame::Comment | Frame::Delimiter(_))
        );
        if c == '\\' && !has_no_escapes {
            // bash 5.2 misreads a backslash in `$( name=( ) )`.
            self.lost |= self.in_nested_array();
            self.escaped = true;
            return Ok(());
        }
        if self.settle(c) { Ok(()) } else { self.read(c) }
    }

    /// Reads the character after a backslash.
    fn read_escaped(&mut self, c: char) {
        let in_ansi_c = matches!(self.stack.last(), Some(Frame::AnsiC));
        // dash has no $'...', so its quote ends here.
        self.lost |= in_ansi_c && c == '\'';
        // A backslash and a newline vanish, even from the middle of `$(` or `<<`.
        if c != '\n' && !in_ansi_c {
            self.settle('\\');
            match self.stack.last_mut() {
                Some(Frame::Code(code)) => code.word.push('"'),
                Some(Frame::Delimiter(heredoc)) => {
                    heredoc.read_delimiter('\\');
                    heredoc.read_delimiter(c);
                }
                Some(Frame::Backticks(inside)) if "$`\\".contains(c) => {
                    inside.read_in_backticks(&[c])
                }
                // Whether this backslash is removed depends on the shell, and on the quotes outside.
                Some(Frame::Backticks(inside)) if c == '"' => inside.lost = true,
                Some(Frame::Backticks(inside)) => inside.read_in_backticks(&['\\', c]),
                _ => {}
            }
        }
    }

    /// No value that needs quotes is accepted in backticks, so nothing is refused here.
    fn read_in_backticks(&mut self, characters: &[char]) {
        self.lost |= self.feed(&String::from_iter(characters), None).is_err();
    }

    fn is_inside_doubtful_quote(&self) -> bool {
        let is_doubtful = |frame: &Frame| matches!(frame, Frame::MaybeSingle);
        let Some(depth) = self.stack.iter().position(is_doubtful) else {
            return false;
        };
        let has_open_expansion = depth + 1 < self.stack.len();
        has_open_expansion || !matches!(self.pending, Pending::Nothing | Pending::Name)
    }

    /// Resolves what was pending, now that `c` follows. Says whether that used `c` up.
    fn settle(&mut self, c: char) -> bool {
        let in_double = matches!(self.stack.last(), Some(Frame::Double | Frame::Body(_)));
        match (std::mem::take(&mut self.pending), c) {
            (Pending::Dollar, '(') => self.pending = Pending::DollarParenthesis,
            (Pending::Dollar, '{') => self.stack.push(Frame::Parameter),
            (Pending::Dollar, '[') => self.stack.push(Frame::Subscript(1)),
            (Pending::Dollar, '\'') if !in_double => self.stack.push(Frame::AnsiC),
            (Pending::Dollar, '#') => {}
            (Pending::Dollar, '$') => self.pending = Pending::DollarDollar,
            // bash looks for the end of `"$$("` as if it held `$(`, and then expands it otherwise.
            (Pending::DollarDollar, '(' | '{' | '[' | '\'') => self.lost = true,
            (Pending::Dollar | Pending::Name, _) if c.is_alphanumeric() || c == '_' => {
                self.pending = Pending::Name
            }
            (Pending::DollarParenthesis, '(') => self.stack.push(Frame::Arithmetic(2, true)),
            (Pending::DollarParenthesis, _) => {
                self.stack.push(Frame::Code(Box::default()));
                return false;
            }
            (Pending::Parenthesis, '(') => {
                if let Some(code) = self.code() {
                    code.open.pop();
                }
                self.stack.push(Frame::Arithmetic(2, false));
            }
            (Pending::Closing, ')') => self.leave_frame(),
            // `((a) | b)` was two subshells after all.
            (Pending::Closing, _) => self.lost = true,
            (Pending::Less, '<') => self.pending = Pending::LessLess,
            (Pending::LessLess, '<') => self.pending = Pending::HereString,
            (Pending::HereString, '(' | '<') => self.lost = true,
            // Process substitution is part of a word, as `$( )` is.
            (Pending::Less | Pending::Greater, '(') if self.code().is_some() => {
                if let Some(code) = self.code() {
                    code.word.push('"');
                    self.lost |= !code.heredocs.is_empty();
                }
                self.stack.push(Frame::Code(Box::default()));
            }
            (Pending::LessLess, _) => {
                self.stack.push(Frame::Delimiter(Box::default()));
                return false;
            }
            (Pending::Greater | Pending::Less, '&') => {
                if let Some(code) = self.code() {
                    code.after_duplication = true;
                }
            }
            _ => return false,
        }
        true
    }

    fn leave_frame(&mut self) {
        self.stack.pop();
    }

    fn in_nested_array(&self) -> bool {
        self.stack
            .iter()
            .skip(1)
            .any(|frame| matches!(frame, Frame::Code(code) if code.open.contains(&Open::Array)))
    }

    fn code(&mut self) -> Option<&mut Code> {
        match self.stack.last_mut() {
            Some(Frame::Code(code)) => Some(code),
            _ => None,
        }
    }

    fn read(&mut self, c: char) -> Result<(), ShellRefusal> {
        let Some((frame, outer)) = self.stack.split_last_mut() else {
            return Ok(());
        };
        match (frame, c) {
            (Frame::Code(_), _) => return self.read_code(c),
            (Frame::Delimiter(_), _) => return self.read_delimiter(c),
            (Frame::Body(_), '"' | '\'') => {}
            (Frame::Comment, '\n') => {
                self.stack.pop();
                return self.read(c);
            }
            (Frame::Single | Frame::MaybeSingle | Frame::AnsiC, '\'')
            | (Frame::Double, '"')
            | (Frame::Backticks(_), '`')
            | (Frame::Parameter, '}')
            | (Frame::Subscript(1), ']') => self.leave_frame(),
            (Frame::Backticks(inside), _) => inside.read_in_backticks(&[c]),
            (Frame::MaybeSingle, '$') => self.pending = Pending::Dollar,
            (Frame::MaybeSingle, '"' | '`' | '\\' | '}' | '(' | ')') => self.lost = true,
            (Frame::Single | Frame::MaybeSingle | Frame::AnsiC | Frame::Comment, _) => {}
            (Frame::Subscript(open), '[') | (Frame::Arithmetic(open, _), '(') => *open += 1,
            (Frame::Arithmetic(2, _), ')') => self.pending = Pending::Closing,
            (Frame::Subscript(open), ']') | (Frame::Arithmetic(open, _), ')') => *open -= 1,
            // To dash these two are ordinary code, where this may open a comment or a here-document.
            (Frame::Subscript(_), '\n' | '#' | '<' | '(' | ')')
            | (Frame::Arithmetic(_, false), '#') => self.lost = true,
            (Frame::Arithmetic(_, false), '<') => self.pending = Pending::Less,
            (Frame::Double, '\'') => {}
            (frame, '\'') => {
                let around = outer
                    .iter()
                    .rfind(|frame| !matches!(frame, Frame::Parameter));
                let sure = !matches!(frame, Frame::Arithmetic(..))
                    && matches!(around, Some(Frame::Code(_)));
                self.stack.push(if sure {
                    Frame::Single
                } else {
                    Frame::MaybeSingle
                });
            }
            _ => self.open_expansion(c),
        }
        Ok(())
    }

    fn open_expansion(&mut self, c: char) {
        match c {
            '"' => self.stack.push(Frame::Double),
            '`' => self.stack.push(Frame::Backticks(Box::default())),
            '$' => self.pending = Pending::Dollar,
            _ => {}
        }
    }

    fn read_delimiter(&mut self, c: char) -> Result<(), ShellRefusal> {
        let Some(Frame::Delimiter(heredoc)) = self.stack.last_mut() else {
            return Ok(());
        };
        match heredoc.read_delimiter(c) {
            Step::More => {}
            Step::Done => {
                if let (Some(Frame::Delimiter(heredoc)), Some(code)) =
                    (self.stack.pop(), self.code())
                {
                    code.heredocs.push(*heredoc);
                    // Shells disagree about a here-document inside another one's `$( )`.
                    self.lost |= self
                        .stack
                        .iter()
                        .any(|frame| matches!(frame, Frame::Body(_)));
                    return self.read(c);
                }
                // `(( a << b ))`: a shift to bash, a here-document to dash.
                self.lost = true;
            }
            Step::Doubtful | Step::Refused(_) => self.lost = true,
        }
        Ok(())
    }

    fn begin_heredoc(&mut self) {
        if let Some(code) = self.code().filter(|code| !code.heredocs.is_empty()) {
            let heredoc = code.heredocs.remove(0);
            self.stack.push(Frame::Body(Box::new(heredoc)));
            // A value's escapes would be backslashes in that array.
            self.lost |= self.in_nested_array();
        }
    }

    fn read_code(&mut self, c: char) -> Result<(), ShellRefusal> {
        if " \t\n;&|()<>".contains(c) {
            return self.read_separator(c);
        }
        self.read_in_word(c);
        Ok(())
    }

    fn read_in_word(&mut self, c: char) {
        let Some(code) = self.code() else {
            return;
        };
        if c == '#' && code.word.is_empty() {
            self.stack.push(Frame::Comment);
            return;
        }
        // A `[` opens a subscript in `name[1]=a`, and in `name=([1]=a)`.
        let follows_name = !code.joins_previous && is_shell_name(&code.word);
        let begins_array_item = code.word.is_empty() && code.open.last() == Some(&Open::Array);
        code.word.push(if "'`$".contains(c) { '"' } else { c });
        code.joins_previous |= "$~{[".contains(c);
        match c {
            '\'' => self.stack.push(Frame::Single),
            '[' if follows_name || begins_array_item => self.stack.push(Frame::Subscript(1)),
            _ => self.open_expansion(c),
        }
    }

    /// Reads white space or an operator, which ends the word before it.
    fn read_separator(&mut self, c: char) -> Result<(), ShellRefusal> {
        let nested = self.stack.len() > 1;
        let Some(code) = self.code() else {
            return Ok(());
        };
        let assigns = code.word.ends_with('=');
        // Only inside `$( )` does a misread `case` change what a `)` closes.
        let mut lost = !code.end_word()? && nested;
        // After a syntax error in `name=( )`, bash carries on at the next line, even in mid-quote.
        lost |= code.open.last() == Some(&Open::Array) && ";&|(<>".contains(c);
        if !" \t<>".contains(c) {
            (code.past_command_name, code.in_let, code.operator) = (false, false, Some(c));
        }
        match c {
            '\n' => self.begin_heredoc(),
            '<' => self.pending = Pending::Less,
            '>' => self.pending = Pending::Greater,
            '(' if assigns => code.open.push(Open::Array),
            '(' => {
                code.open.push(Open::Parenthesis);
                self.pending = Pending::Parenthesis;
            }
            ')' if code.open.last() == Some(&Open::Case) => {}
            ')' if code.open.pop().is_none() && nested => {
                lost |= !code.heredocs.is_empty();
                self.stack.pop();
            }
            _ => {}
        }
        self.lost |= lost;
        Ok(())
    }
}
