//! The kind of place that the lexer has reached, for a value that is to be written there.

use super::lexer::{Frame, Pending, ShellLexer};

#[derive(Debug, Clone, Copy)]
pub enum ShellSpot {
    /// With `joins_previous`, even letters could merge with what precedes them, as after `$name` or `~`.
    Bare {
        joins_previous: bool,
    },
    DoubleQuoted {
        joins_previous: bool,
    },
    SingleQuoted,
    /// In the text of a here-document. It expands `$`, backticks and backslashes unless its delimiter is quoted.
    Heredoc {
        expands: bool,
    },
    /// Inside an expansion in a here-document, or in a here-document that is inside an unquotable place.
    HeredocExpansion,
    Comment,
    /// Right after `$` or `\`.
    Prefixed(&'static str),
    Unquotable(&'static str),
    /// Anywhere after the lexer has given up.
    Unclear,
}

impl ShellLexer {
    /// The place at which value number `value` is about to be written.
    pub fn place(&mut self, value: usize, special: bool) -> ShellSpot {
        if self.lost {
            return ShellSpot::Unclear;
        }
        let heredoc = self.stack.iter_mut().find_map(Frame::as_body);
        let is_in_heredoc = heredoc.map(|heredoc| heredoc.value = Some(value)).is_some();
        match self.pending {
            _ if self.escaped => return ShellSpot::Prefixed("after a backslash"),
            Pending::Dollar => return ShellSpot::Prefixed("after a $"),
            Pending::LessLess => return ShellSpot::Prefixed("in a here-document's delimiter"),
            _ => {}
        }
        let opens_code = self.pending == Pending::DollarParenthesis;
        match (self.obstacle(value, special), self.stack.last()) {
            (None, Some(Frame::Body(heredoc))) if !opens_code => ShellSpot::Heredoc {
                expands: heredoc.expands(),
            },
            _ if is_in_heredoc => ShellSpot::HeredocExpansion,
            (Some(place), _) => place,
            _ if opens_code => ShellSpot::Bare {
                joins_previous: false,
            },
            (None, Some(Frame::Single)) => ShellSpot::SingleQuoted,
            (None, Some(Frame::Code(code))) => ShellSpot::Bare {
                joins_previous: code.joins_previous || code.test.is_some(),
            },
            (None, _) => ShellSpot::DoubleQuoted {
                joins_previous: self.pending == Pending::Name,
            },
        }
    }

    /// The innermost construct around this place that quotes cannot protect a value in.
    fn obstacle(&mut self, value: usize, special: bool) -> Option<ShellSpot> {
        for frame in self.stack.iter_mut().rev() {
            let name = match frame {
                Frame::Comment => return Some(ShellSpot::Comment),
                Frame::Delimiter(_) => "in a here-document's delimiter",
                Frame::AnsiC => "in $'...'",
                Frame::Backticks(_) => "in backticks",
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
                Frame::Single | Frame::Double | Frame::Body(_) => continue,
            };
            return Some(ShellSpot::Unquotable(name));
        }
        None
    }

    pub fn is_at_start_of_word(&self) -> bool {
        let is_between_words = matches!(self.stack.last(), Some(Frame::Code(code)) if code.word.is_empty() && code.test.is_none());
        is_between_words
            && !self.lost
            && !self.escaped
            && matches!(self.pending, Pending::Nothing | Pending::Parenthesis)
    }

    /// Whether the last characters were a `$name`. Returns `None` if that is not known.
    pub fn is_in_variable_name(&self) -> Option<bool> {
        match self.stack.last() {
            _ if self.lost => None,
            Some(Frame::Backticks(inside)) => inside.is_in_variable_name(),
            _ => Some(self.pending == Pending::Name && !self.escaped),
        }
    }

    /// Takes note that the `$name` has been given braces.
    pub fn end_variable_name(&mut self) {
        match self.stack.last_mut() {
            Some(Frame::Backticks(inside)) => inside.end_variable_name(),
            _ => self.pending = Pending::Nothing,
        }
    }
}
