//! Finding the spot of each hole in a YAML skeleton.
//!
//! With `V` for a hole, `a: "V" # V` gives a spot in double quotes and one in a comment.

use super::spot::{Flow, YamlSpot, ends_plain, is_break};
use crate::node::render::config::site::HOLE;

struct YamlLexer<'t> {
    rest: &'t str,
    /// The length of `rest` at the start of the line.
    line_start: usize,
    /// Nothing but spaces has been read on this line.
    is_line_blank: bool,
    flows: Vec<Flow>,
    /// The column at which the last scalar began, which is a key's if a colon follows.
    scalar_column: usize,
    /// The column of the last key or dash. Lines that are indented further belong to its value.
    parent: Option<usize>,
    spots: Vec<YamlSpot>,
}

/// A line that is not blank.
struct NextLine<'t> {
    indentation: usize,
    /// The text from the line's first character to the end of the file.
    text: &'t str,
}

impl<'t> NextLine<'t> {
    /// The next one, if only white space is left on the line that `rest` begins in.
    fn after(rest: &'t str) -> Option<Self> {
        let text = rest.trim_start_matches([' ', '\t', '\n']);
        let (_, indentation) = rest[..rest.len() - text.len()].rsplit_once('\n')?;
        let indentation = indentation.len();
        if text.is_empty() {
            return None;
        }
        Some(Self { indentation, text })
    }

    fn content(&self) -> &str {
        self.text.lines().next().unwrap_or_default().trim_end()
    }

    fn is_lone_hole(&self) -> bool {
        self.content().chars().eq([HOLE])
    }

    /// Whether it is `- a`, `a: b`, or a value that may be such lines.
    fn may_be_entry(&self) -> bool {
        let content = self.content();
        let has_dash = content.strip_prefix('-').is_some_and(is_break);
        has_dash || content.contains(": ") || content.ends_with(':') || self.is_lone_hole()
    }
}

pub fn spots(skeleton: &str) -> Vec<YamlSpot> {
    let mut lexer = YamlLexer {
        rest: skeleton,
        line_start: skeleton.len(),
        is_line_blank: true,
        flows: Vec::new(),
        scalar_column: 0,
        parent: None,
        spots: Vec::new(),
    };
    while let Some(c) = lexer.rest.chars().next() {
        lexer.read_token(c);
    }
    lexer.spots
}

impl YamlLexer<'_> {
    fn column(&self) -> usize {
        self.line_start - self.rest.len()
    }

    /// Reads what begins with the character `c`.
    fn read_token(&mut self, c: char) {
        let is_in_flow = !self.flows.is_empty();
        let stands_alone = is_break(&self.rest[c.len_utf8()..]);
        let ends_name =
            |rest: &str| is_break(rest) || is_in_flow && rest.starts_with([',', ']', '}']);
        match c {
            ' ' | '\t' | '\n' => self.advance(YamlSpot::Tight),
            '#' => self.read_to_end_of_line(YamlSpot::Comment),
            '-' | '.' if self.is_at_document_marker() => {
                self.rest = &self.rest[3..];
                self.parent = None;
            }
            ':' | ',' if is_in_flow => self.advance(YamlSpot::Tight),
            '-' | '?' | ':' if stands_alone => {
                if !is_in_flow {
                    self.parent = Some(if c == ':' {
                        self.scalar_column
                    } else {
                        self.column()
                    });
                }
                self.advance(YamlSpot::Tight);
            }
            '[' | '{' => {
                self.flows
                    .push(if c == '[' { Flow::List } else { Flow::Map });
                self.advance(YamlSpot::Tight);
            }
            ']' | '}' if is_in_flow => {
                self.flows.pop();
                self.advance(YamlSpot::Tight);
            }
            // An anchor, a tag or an alias.
            '&' | '!' | '*' => self.read_until(YamlSpot::Tight, ends_name),
            '|' | '>' if !is_in_flow => self.read_block_scalar(),
            '"' | '\'' => self.read_quoted(c),
            _ => self.read_plain(),
        }
    }

    fn is_at_document_marker(&self) -> bool {
        let is_here = |marker| self.rest.strip_prefix(marker).is_some_and(is_break);
        self.column() == 0 && (is_here("---") || is_here("..."))
    }

    /// Takes one character. If that is a hole, it has this spot.
    fn advance(&mut self, spot: YamlSpot) {
        let mut characters = self.rest.chars();
        let taken = characters.next();
        self.rest = characters.as_str();
        self.is_line_blank = taken == Some('\n') || self.is_line_blank && taken == Some(' ');
        match taken {
            Some(HOLE) => self.spots.push(spot),
            Some('\n') => self.line_start = self.rest.len(),
            _ => {}
        }
    }

    fn read_until(&mut self, spot: YamlSpot, is_end: impl Fn(&str) -> bool) {
        while !self.rest.is_empty() && !is_end(self.rest) {
            self.advance(spot);
        }
    }

    fn read_to_end_of_line(&mut self, spot: YamlSpot) {
        self.read_until(spot, |rest| rest.starts_with('\n'));
    }

    fn skip_white_space(&mut self) {
        self.read_until(YamlSpot::Tight, |rest| !is_break(rest));
    }

    fn read_quoted(&mut self, quote: char) {
        self.scalar_column = self.column();
        let (spot, escape) = match quote {
            '"' => (YamlSpot::DoubleQuoted, "\\"),
            _ => (YamlSpot::SingleQuoted, "''"),
        };
        self.advance(spot);
        loop {
            self.read_until(spot, |rest| rest.starts_with([quote, '\\']));
            let is_escape = self.rest.starts_with(escape);
            let is_end = !is_escape && !self.rest.starts_with('\\');
            self.advance(spot);
            if is_escape {
                self.advance(YamlSpot::Tight);
            } else if is_end {
                return;
            }
        }
    }

    /// The line on which a plain scalar goes on, if it has reached the end of its line at `rest`.
    fn continuation<'r>(&self, rest: &'r str) -> Option<NextLine<'r>> {
        let flow = self.flows.last().copied();
        let line = NextLine::after(rest)?;
        let is_text = !line.text.starts_with('#') && !ends_plain(line.text, flow);
        let belongs_here = match (flow, self.parent) {
            (Some(_), _) => true,
            (None, Some(parent)) => line.indentation > parent,
            // No config file is one scalar.
            (None, None) => false,
        };
        if is_text && belongs_here {
            Some(line)
        } else {
            None
        }
    }

    fn read_plain(&mut self) {
        let (flow, column) = (self.flows.last().copied(), self.column());
        self.scalar_column = column;
        let after_hole = self.rest.strip_prefix(HOLE);
        let next_line = after_hole.and_then(|rest| self.continuation(rest));
        let has_siblings = self.parent.is_none_or(|parent| column <= parent)
            || next_line.as_ref().is_some_and(NextLine::may_be_entry);
        let is_among_entries = flow.is_none() && self.is_line_blank && has_siblings;
        self.advance(YamlSpot::Start {
            flow,
            goes_on: next_line.is_some(),
            is_among_entries,
        });
        if is_among_entries && after_hole.and_then(NextLine::after).is_some() {
            // The value has its line to itself, and brings keys or dashes at this column.
            self.parent = Some(column);
            return;
        }
        loop {
            self.read_until(YamlSpot::Plain(flow), |rest| ends_plain(rest, flow));
            if self.continuation(self.rest).is_none() {
                return;
            }
            self.skip_white_space();
        }
    }

    fn read_block_scalar(&mut self) {
        self.read_until(YamlSpot::Tight, is_break);
        self.read_to_end_of_line(YamlSpot::Comment);
        let least_indentation = self.parent.map_or(0, |parent| parent + 1);
        let mut first_indentation = None;
        while let Some(line) = NextLine::after(self.rest) {
            // A value that is alone at the margin may bring its own indentation.
            let is_hole_at_margin = line.indentation == 0 && line.is_lone_hole();
            if line.indentation < least_indentation && !is_hole_at_margin {
                return;
            }
            let is_first_line = first_indentation.is_none();
            let indentation =
                *first_indentation.get_or_insert(line.indentation.max(least_indentation));
            self.skip_white_space();
            self.read_to_end_of_line(YamlSpot::BlockScalar {
                indentation,
                is_first_line,
            });
        }
    }
}
