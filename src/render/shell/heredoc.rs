//! Here-documents: reading the delimiter, and finding the line that ends the body.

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
    /// A value is part of a line that ends the body, or seems about to.
    EndedBy(usize),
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

    pub fn read_body(&mut self, c: char) -> Step {
        if c != '\n' {
            // dash loses a non-ASCII byte that follows the first characters of the delimiter.
            let at_risk = !c.is_ascii() && self.is_start_of_delimiter();
            self.line.push(c);
            return match self.value {
                Some(value) if at_risk => Step::EndedBy(value),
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
        let may_end = rest.is_some_and(|rest| rest.contains(')'))
            || joined.is_some_and(|joined| ends || joined + line == self.delimiter);
        match self.value.take() {
            Some(value) if ends || may_end => Step::EndedBy(value),
            _ if may_end || !self.quoted && leaves_expansion_open(line) => Step::Doubtful,
            _ if ends => Step::Done,
            _ => Step::More,
        }
    }
}

/// dash reads such an expansion on through the delimiter's line, and bash does not.
fn leaves_expansion_open(line: &str) -> bool {
    let open = |start: &str, opener: char, closer: char| {
        line.find(start).is_some_and(|at| {
            line[at..].matches(opener).count() > line[at..].matches(closer).count()
        })
    };
    open("$(", '(', ')')
        || open("${", '{', '}')
        || (line.matches('`').count() - line.matches("\\`").count()) % 2 == 1
}
