//! Here-documents: reading the delimiter, and finding the line that ends the body.

use super::{ShellCause, ShellRefusal};

#[derive(Default)]
pub struct Heredoc {
    delimiter: String,
    /// `<<-`
    strips_tabs: bool,
    /// Part of the delimiter was quoted, so a backslash in the body joins no lines.
    quoted: bool,
    begun: bool,
    quote: Option<char>,
    escaped: bool,
    line: String,
    /// The earlier lines that a backslash joined to this one.
    joined: Option<String>,
    /// A value on the current line of the body.
    pub value: Option<usize>,
}

pub enum Step {
    More,
    Done,
    Refused(ShellRefusal),
    /// Shells disagree about what follows.
    Doubtful,
}

impl Heredoc {
    /// Takes a character after `<<`. On `Done`, that character was not part of the delimiter.
    pub fn read_delimiter(&mut self, c: char) -> Step {
        let first = !std::mem::replace(&mut self.begun, true);
        match (self.quote, c) {
            (None, '-') if first => self.strips_tabs = true,
            (_, '\n') if self.escaped || self.quote.is_some() => return Step::Doubtful,
            _ if std::mem::take(&mut self.escaped) => self.delimiter.push(c),
            (Some(quote), _) if quote == c => self.quote = None,
            (Some('"'), '\\' | '$' | '`') | (None, '$' | '`' | '#') => return Step::Doubtful,
            (None, '\'' | '"') => (self.quote, self.quoted) = (Some(c), true),
            (None, '\\') => (self.escaped, self.quoted) = (true, true),
            (None, ' ' | '\t') if self.delimiter.is_empty() && !self.quoted => {}
            (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')') => {
                return Step::Done;
            }
            _ => self.delimiter.push(c),
        }
        Step::More
    }

    fn is_start_of_delimiter(&self) -> bool {
        let line = self.line.trim_start_matches('\t');
        !line.is_empty() && self.delimiter.starts_with(line)
    }

    pub fn expands(&self) -> bool {
        !self.quoted
    }

    /// `c` belongs to the value of that number, if to any. `is_nested` says that a `$( )` holds the here-document.
    pub fn read_body(&mut self, c: char, value: Option<usize>, is_nested: bool) -> Step {
        self.value = value.or(self.value);
        let step = match value {
            Some(value)
                if c == '\t' && self.strips_tabs && self.line.bytes().all(|byte| byte == b'\t') =>
            {
                Step::Refused(ShellCause::LosesTabs.for_value(value))
            }
            _ => self.read_line(c, is_nested),
        };
        // A value's line break makes the next line its doing too.
        self.value = value.or(self.value);
        step
    }

    fn read_line(&mut self, c: char, is_nested: bool) -> Step {
        if c != '\n' {
            // dash loses a non-ASCII byte that follows the first characters of the delimiter.
            let at_risk = !c.is_ascii() && self.is_start_of_delimiter();
            self.line.push(c);
            return match self.value {
                Some(value) if at_risk => Step::Refused(ShellCause::EndsHeredoc.for_value(value)),
                _ => Step::More,
            };
        }
        let whole = std::mem::take(&mut self.line);
        let line = if self.strips_tabs {
            whole.trim_start_matches('\t')
        } else {
            &whole
        };
        let continues = !self.quoted && (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
        let joined = self.joined.take();
        if continues {
            self.joined = Some(joined.unwrap_or_default() + &line[..line.len() - 1]);
            return Step::More;
        }
        let rest = line.strip_prefix(&self.delimiter);
        let ends = rest == Some("");
        // Only some shells end the body at a joined line, or at `EOF)` inside `$( )`.
        let may_end = is_nested && rest.is_some_and(|rest| rest.contains(')'))
            || joined.is_some_and(|joined| ends || joined + line == self.delimiter);
        match self.value.take() {
            Some(value) if ends || may_end => {
                Step::Refused(ShellCause::EndsHeredoc.for_value(value))
            }
            _ if may_end => Step::Doubtful,
            _ if ends => Step::Done,
            _ => Step::More,
        }
    }
}
