//! Follows a script's quoting a character at a time, to say what kind of place comes next.
//!
//! It reads the grammar that dash, bash and busybox sh share. Where they differ, or where telling
//! would take a full parser, it gives up for the rest of the script: from there on, only values
//! that need no quotes are accepted.

use super::Refusal;
use super::code::{Code, Open};
use super::heredoc::{Heredoc, Step};

#[derive(Debug, Clone, Copy)]
pub enum Place {
    /// With `joins_previous`, even letters could merge with what precedes them, as after `$name` or `~`.
    Bare {
        joins_previous: bool,
    },
    DoubleQuoted {
        joins_previous: bool,
    },
    SingleQuoted,
    /// A comment or a here-document.
    Text(&'static str),
    /// Right after `$` or `\`.
    Prefixed(&'static str),
    Unquotable(&'static str),
}

enum Frame {
    /// The script itself, or the inside of `$( )`.
    Code(Box<Code>),
    Single,
    /// A single quote inside `"${ }"` or arithmetic, which only some shells take as a quote.
    MaybeSingle,
    Double,
    AnsiC,
    Backticks,
    Parameter,
    /// With the count of open parentheses, and whether it began with `$`.
    Arithmetic(usize, bool),
    /// `name[ ]` or `$[ ]`, which bash evaluates, with the count of open brackets.
    Subscript(usize),
    Comment,
    Delimiter(Box<Heredoc>),
    Body(Box<Heredoc>),
}

/// Characters whose meaning the next one settles.
#[derive(Default, Clone, Copy, PartialEq)]
enum Pending {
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
    HereString,
    Greater,
}

pub struct Lexer {
    stack: Vec<Frame>,
    pending: Pending,
    escaped: bool,
    lost: bool,
}

impl Default for Lexer {
    fn default() -> Self {
        Self {
            stack: vec![Frame::Code(Box::default())],
            pending: Pending::Nothing,
            escaped: false,
            lost: false,
        }
    }
}

/// Deeper than any real script, and it keeps the walks over the stack cheap.
const DEEPEST: usize = 64;

impl Lexer {
    pub fn is_balanced(&self) -> bool {
        match self.stack.as_slice() {
            _ if self.lost => true,
            [Frame::Code(code)] | [Frame::Code(code), Frame::Body(_)] => {
                code.open.iter().all(|open| *open == Open::Case)
            }
            _ => false,
        }
    }

    /// The place at which value number `value` is about to be written.
    pub fn place(&mut self, value: usize, special: bool) -> Place {
        if self.lost {
            return Place::Unquotable("after shell syntax that shells read differently");
        }
        if self.escaped {
            return Place::Prefixed("after a backslash");
        }
        match self.pending {
            Pending::Dollar => return Place::Prefixed("after a $"),
            Pending::LessLess => return Place::Prefixed("in a here-document's delimiter"),
            _ => {}
        }
        for frame in self.stack.iter_mut().rev() {
            let name = match frame {
                Frame::Comment => return Place::Text("in a comment"),
                Frame::Body(heredoc) => {
                    heredoc.value = Some(value);
                    return Place::Text("in a here-document");
                }
                Frame::Delimiter(_) => "in a here-document's delimiter",
                Frame::AnsiC => "in $'...'",
                Frame::Backticks => "in backticks",
                Frame::Parameter | Frame::MaybeSingle => "in ${...}",
                Frame::Arithmetic(..) => "in arithmetic",
                Frame::Subscript(_) => "in an array subscript",
                Frame::Code(code) if code.in_let => "in arithmetic",
                Frame::Code(code) if code.after_duplication => "after >&",
                Frame::Code(code) => {
                    if special && let Some(test) = &mut code.test {
                        test.special_value.get_or_insert(value);
                    }
                    continue;
                }
                Frame::Single | Frame::Double => continue,
            };
            return Place::Unquotable(name);
        }
        match self.stack.last() {
            _ if self.pending == Pending::DollarParenthesis => Place::Bare {
                joins_previous: false,
            },
            Some(Frame::Single) => Place::SingleQuoted,
            Some(Frame::Code(code)) => Place::Bare {
                joins_previous: code.joins_previous || code.test.is_some(),
            },
            _ => Place::DoubleQuoted {
                joins_previous: self.pending == Pending::Name,
            },
        }
    }

    pub fn feed(&mut self, text: &str) -> Result<(), Refusal> {
        for c in text.chars() {
            self.lost |= self.stack.len() > DEEPEST;
            if self.lost {
                break;
            }
            self.step(c)?;
        }
        Ok(())
    }

    fn step(&mut self, c: char) -> Result<(), Refusal> {
        let in_ansi_c = matches!(self.stack.last(), Some(Frame::AnsiC));
        if std::mem::take(&mut self.escaped) {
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
                    _ => {}
                }
            }
            return Ok(());
        }
        let literal = matches!(
            self.stack.last(),
            Some(
                Frame::Single
                    | Frame::MaybeSingle
                    | Frame::Comment
                    | Frame::Delimiter(_)
                    | Frame::Body(_)
            )
        );
        if c == '\\' && !literal {
            // bash 5.2 misreads a backslash in `$( name=( ) )`.
            self.lost |= self.in_nested_array();
            self.escaped = true;
            return Ok(());
        }
        if self.settle(c) { Ok(()) } else { self.read(c) }
    }

    /// Resolves what was pending, now that `c` follows. Says whether that used `c` up.
    fn settle(&mut self, c: char) -> bool {
        let in_double = matches!(self.stack.last(), Some(Frame::Double));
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

    fn read(&mut self, c: char) -> Result<(), Refusal> {
        let Some((frame, outer)) = self.stack.split_last_mut() else {
            return Ok(());
        };
        match (frame, c) {
            (Frame::Code(_), _) => return self.read_code(c),
            (Frame::Delimiter(_) | Frame::Body(_), _) => return self.read_heredoc(c),
            (Frame::Comment, '\n') => {
                self.stack.pop();
                return self.read(c);
            }
            (Frame::Single | Frame::MaybeSingle | Frame::AnsiC, '\'')
            | (Frame::Double, '"')
            | (Frame::Backticks, '`')
            | (Frame::Parameter, '}')
            | (Frame::Subscript(1), ']') => self.leave_frame(),
            (Frame::MaybeSingle, '"' | '$' | '`' | '\\' | '}' | '(' | ')') => self.lost = true,
            (
                Frame::Single
                | Frame::MaybeSingle
                | Frame::AnsiC
                | Frame::Backticks
                | Frame::Comment,
                _,
            ) => {}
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
            '`' => self.stack.push(Frame::Backticks),
            '$' => self.pending = Pending::Dollar,
            _ => {}
        }
    }

    fn read_heredoc(&mut self, c: char) -> Result<(), Refusal> {
        let step = match self.stack.last_mut() {
            Some(Frame::Delimiter(heredoc)) => heredoc.read_delimiter(c),
            Some(Frame::Body(heredoc)) => heredoc.read_body(c),
            _ => Step::More,
        };
        match step {
            Step::More => {}
            Step::Doubtful => self.lost = true,
            Step::EndedBy(value) => {
                return Err(Refusal {
                    value,
                    place: Some("on a line that begins like a here-document's delimiter"),
                });
            }
            Step::Done => match (self.stack.pop(), self.code()) {
                (Some(Frame::Delimiter(heredoc)), Some(code)) => {
                    code.heredocs.push(*heredoc);
                    return self.read(c);
                }
                (_, Some(_)) => self.begin_heredoc(),
                // `(( a << b ))`: a shift to bash, a here-document to dash.
                (_, None) => self.lost = true,
            },
        }
        Ok(())
    }

    fn begin_heredoc(&mut self) {
        if let Some(code) = self.code().filter(|code| !code.heredocs.is_empty()) {
            let heredoc = code.heredocs.remove(0);
            self.stack.push(Frame::Body(Box::new(heredoc)));
        }
    }

    fn read_code(&mut self, c: char) -> Result<(), Refusal> {
        let nested = self.stack.len() > 1;
        let Some(code) = self.code() else {
            return Ok(());
        };
        if !" \t\n;&|()<>".contains(c) {
            let is_name = crate::render::is_shell_name;
            let subscript = c == '['
                && (!code.joins_previous && is_name(&code.word)
                    || code.word.is_empty() && code.open.last() == Some(&Open::Array));
            if c == '#' && code.word.is_empty() {
                self.stack.push(Frame::Comment);
                return Ok(());
            }
            code.word.push(if "'`$".contains(c) { '"' } else { c });
            code.joins_previous |= "$~{[".contains(c);
            match c {
                '\'' => self.stack.push(Frame::Single),
                '[' if subscript => self.stack.push(Frame::Subscript(1)),
                _ => self.open_expansion(c),
            }
            return Ok(());
        }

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
