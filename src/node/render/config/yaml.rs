//! YAML, as far as it decides whether a place is in quotes, a comment, a block scalar or a plain scalar.

use super::{Cause, HOLE, Site, Written, escaped, is_unprintable, is_word};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Where a scalar may begin. It goes on if the next line would continue a plain scalar.
    Start {
        flow: Option<Flow>,
        goes_on: bool,
    },
    /// Further on in a plain scalar.
    Plain(Option<Flow>),
    Single,
    Double,
    Comment,
    /// In a block scalar. Its first line sets its indentation.
    Block {
        is_first_line: bool,
    },
    /// Anywhere else, such as in an anchor's name or after a backslash.
    Tight,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    List,
    Map,
}

struct Lexer<'t, P> {
    rest: &'t str,
    /// The length of `rest` at the start of the line.
    line_start: usize,
    /// Nothing but white space has been read on this line.
    is_line_blank: bool,
    flows: Vec<Flow>,
    /// The column of the last key or dash. Lines that are indented further belong to its value.
    parent: Option<usize>,
    places: Vec<P>,
    wrap: fn(Place) -> P,
}

pub fn places<P>(text: &str, wrap: fn(Place) -> P) -> Vec<P> {
    let mut lexer = Lexer {
        rest: text,
        line_start: text.len(),
        is_line_blank: true,
        flows: Vec::new(),
        parent: None,
        places: Vec::new(),
        wrap,
    };
    let mut node_column = 0;
    while let Some(c) = lexer.rest.chars().next() {
        let (column, in_flow) = (lexer.line_start - lexer.rest.len(), !lexer.flows.is_empty());
        let stands_alone = is_break(&lexer.rest[c.len_utf8()..]);
        match c {
            ' ' | '\t' | '\n' => lexer.advance(Place::Tight),
            '#' => lexer.read_while(Place::Comment, |rest| !rest.starts_with('\n')),
            '-' | '.'
                if column == 0
                    && ["---", "..."]
                        .iter()
                        .any(|mark| lexer.rest.strip_prefix(mark).is_some_and(is_break)) =>
            {
                (lexer.rest, lexer.parent) = (&lexer.rest[3..], None);
            }
            '-' | '?' | ':' if stands_alone || c == ':' && in_flow => {
                if !in_flow {
                    lexer.parent = Some(if c == ':' { node_column } else { column });
                }
                lexer.advance(Place::Tight);
            }
            '[' | '{' => {
                lexer
                    .flows
                    .push(if c == '[' { Flow::List } else { Flow::Map });
                lexer.advance(Place::Tight);
            }
            ']' | '}' | ',' if in_flow => {
                lexer
                    .flows
                    .truncate(lexer.flows.len() - usize::from(c != ','));
                lexer.advance(Place::Tight);
            }
            '&' | '!' | '*' => lexer.read_while(Place::Tight, |rest| {
                !(is_break(rest) || in_flow && rest.starts_with([',', ']', '}']))
            }),
            '|' | '>' if !in_flow => lexer.read_block_scalar(),
            '"' | '\'' => {
                node_column = column;
                lexer.read_quoted(c);
            }
            _ => {
                node_column = column;
                lexer.read_plain();
            }
        }
    }
    lexer.places
}

/// Whether the text begins with white space, or is at its end.
fn is_break(text: &str) -> bool {
    text.is_empty() || text.starts_with([' ', '\t', '\n'])
}

/// Whether a plain scalar stops at the start of this text, at least for this line.
fn ends_plain(text: &str, flow: Option<Flow>) -> bool {
    let ends_item = |text: &str| flow.is_some() && text.starts_with([',', '[', ']', '{', '}']);
    text.is_empty()
        || text.starts_with('\n')
        || text.starts_with([' ', '\t']) && text[1..].starts_with('#')
        || text
            .strip_prefix(':')
            .is_some_and(|rest| is_break(rest) || ends_item(rest))
        || ends_item(text)
}

/// Whether nothing but white space is left of a plain scalar.
fn ends_scalar(after: &str, flow: Option<Flow>) -> bool {
    let rest = after.trim_start();
    ends_plain(rest, flow) || rest.starts_with('#') && rest != after
}

/// The indentation and the text of the next line that is not blank.
fn next_line(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start();
    let (_, indentation) = text[..text.len() - rest.len()].rsplit_once('\n')?;
    (!rest.is_empty()).then_some((indentation.len(), rest))
}

impl<P> Lexer<'_, P> {
    /// Takes one character. If it stands for a value, that value is in `place`.
    fn advance(&mut self, place: Place) {
        let mut characters = self.rest.chars();
        let taken = characters.next();
        self.rest = characters.as_str();
        self.is_line_blank = taken == Some('\n') || self.is_line_blank && taken == Some(' ');
        match taken {
            Some(HOLE) => self.places.push((self.wrap)(place)),
            Some('\n') => self.line_start = self.rest.len(),
            _ => {}
        }
    }

    fn read_while(&mut self, place: Place, goes_on: impl Fn(&str) -> bool) {
        while !self.rest.is_empty() && goes_on(self.rest) {
            self.advance(place);
        }
    }

    fn is_inside_parent(&self, indentation: usize) -> bool {
        self.parent.is_none_or(|parent| indentation > parent)
    }

    fn read_quoted(&mut self, quote: char) {
        let place = if quote == '"' {
            Place::Double
        } else {
            Place::Single
        };
        self.advance(place);
        loop {
            self.read_while(place, |rest| !rest.starts_with([quote, '\\']));
            let is_escape = self
                .rest
                .starts_with(if quote == '"' { "\\" } else { "''" });
            let is_end = !is_escape && !self.rest.starts_with('\\');
            self.advance(place);
            if is_escape {
                self.advance(Place::Tight);
            } else if is_end {
                return;
            }
        }
    }

    fn read_plain(&mut self) {
        let flow = self.flows.last().copied();
        // A value that has its line to itself may be a fragment, with keys of its own.
        let starts_line = self.is_line_blank;
        let continues = |lexer: &Self, rest: &str| {
            let is_more = |(indentation, line): (usize, &str)| {
                !line.starts_with('#')
                    && !ends_plain(line, flow)
                    && (flow.is_some() || lexer.is_inside_parent(indentation))
            };
            next_line(rest).is_some_and(is_more)
        };
        let may_be_fragment = starts_line
            && self
                .rest
                .strip_prefix(HOLE)
                .is_some_and(|rest| next_line(rest).is_some());
        let goes_on = self
            .rest
            .strip_prefix(HOLE)
            .is_some_and(|rest| continues(self, rest));
        self.advance(Place::Start { flow, goes_on });
        loop {
            self.read_while(Place::Plain(flow), |rest| !ends_plain(rest, flow));
            if may_be_fragment || !continues(self, self.rest) {
                return;
            }
            self.read_while(Place::Plain(flow), is_break);
            // Where a value has its line to itself, the rest of this scalar is not known.
            if self.rest.starts_with(HOLE) {
                return;
            }
        }
    }

    fn read_block_scalar(&mut self) {
        self.read_while(Place::Tight, |rest| !is_break(rest));
        self.read_while(Place::Comment, |rest| !rest.starts_with('\n'));
        let mut is_first_line = true;
        // A value at the margin may bring its own indentation.
        while next_line(self.rest).is_some_and(|(indentation, line)| {
            self.is_inside_parent(indentation) || indentation == 0 && line.starts_with(HOLE)
        }) {
            self.read_while(Place::Tight, is_break);
            self.read_while(Place::Block { is_first_line }, |rest| {
                !rest.starts_with('\n')
            });
            is_first_line = false;
        }
    }
}

pub fn write<'a>(site: &Site<'a>, place: Place) -> Written<'a> {
    let text = site.text;
    let starts_line = site.before.trim().is_empty();
    // A line break in quotes swallows the white space around it.
    let loses_space = starts_line && text.starts_with([' ', '\t'])
        || site.ends_line() && text.ends_with([' ', '\t']);
    let has_odd = |text: &str| text.contains(|c| is_unprintable(c) && c != '\t');
    match place {
        Place::Double if loses_space => Ok(escaped(text).replace(' ', "\\x20").into()),
        Place::Double => Ok(escaped(text).into()),
        Place::Single if loses_space || has_odd(text) => Err(Cause::Special("in single quotes")),
        Place::Single => Ok(text.replace('\'', "''").into()),
        Place::Comment if has_odd(site.first_line()) => Err(Cause::LineBreak),
        Place::Comment => Ok(text.into()),
        Place::Block { .. } if site.before.is_empty() => Ok(text.into()),
        Place::Block { is_first_line } => {
            let sets_indentation = is_first_line && starts_line && text.starts_with([' ', '\t']);
            if sets_indentation || has_odd(site.first_line()) {
                Err(Cause::InBlockScalar)
            } else {
                Ok(text.into())
            }
        }
        Place::Start { goes_on, .. }
            if site.is_fragment() && (goes_on || looks_like_yaml(site)) =>
        {
            Ok(text.into())
        }
        Place::Start {
            flow,
            goes_on: false,
        } if ends_scalar(site.after, flow) => whole_scalar(site, flow),
        Place::Start { flow, .. } | Place::Plain(flow) => {
            // Earlier values on this line may all have been empty.
            let is_first = matches!(place, Place::Start { .. }) || follows_indicator(site.before);
            let part = Site {
                text: site.first_line(),
                ..*site
            };
            let fits = if part.text.is_empty() {
                !is_first || !site.after.starts_with(['#', '"', '\''])
            } else {
                fits_plain(&part, flow) && (!is_first || may_begin_plain(&part))
            };
            if fits {
                Ok(text.into())
            } else {
                Err(Cause::Unquoted)
            }
        }
        Place::Tight if text.is_empty() || is_word(text, "") => Ok(text.into()),
        Place::Tight => Err(Cause::Unquoted),
    }
}

/// Whether a value that is alone on its line is meant as part of the document, and not as one scalar.
fn looks_like_yaml(site: &Site) -> bool {
    let text = site.first_line().trim();
    site.before.is_empty()
        || text.is_empty()
        || text.contains('\n')
        || text.contains(": ")
        || text.ends_with(':')
        || text.starts_with(['-', '#', '[', '{', '"', '\''])
}

fn follows_indicator(before: &str) -> bool {
    let trimmed = before.trim_end();
    trimmed.is_empty() || trimmed.trim_start() == "-" || trimmed.ends_with(':') && trimmed != before
}

fn whole_scalar<'a>(site: &Site<'a>, flow: Option<Flow>) -> Written<'a> {
    let whole = Site {
        text: site.without_file_ending()?,
        ..*site
    };
    let text = whole.text;
    // YAML reads these three as something other than their characters.
    let is_symbol = ["~", "=", "<<"].contains(&text);
    if may_begin_plain(&whole) && fits_plain(&whole, flow) && !is_symbol {
        return Ok(site.text.into());
    }
    let is_enclosed = |(open, close)| {
        text.trim()
            .strip_prefix(open)
            .is_some_and(|rest| rest.ends_with(close))
    };
    let may_be_items = flow == Some(Flow::List) && (text.is_empty() || text.contains(','));
    if may_be_items
        || [('[', ']'), ('{', '}'), ('"', '"'), ('\'', '\'')]
            .into_iter()
            .any(is_enclosed)
    {
        return Err(Cause::Ambiguous);
    }
    Ok(format!("\"{}\"", escaped(text)).into())
}

fn may_begin_plain(site: &Site) -> bool {
    let with_next = format!("{}{}", site.text, site.after.chars().next().unwrap_or(' '));
    let is_marker =
        site.before.is_empty() && (site.text.starts_with("---") || site.text.starts_with("..."));
    let mut characters = with_next.chars();
    !is_marker
        && match characters.next() {
            Some('-' | '?' | ':') => {
                !is_break(characters.as_str())
                    && !characters.as_str().starts_with([HOLE, ',', ']', '}'])
            }
            Some(first) => !site.text.is_empty() && !" \t,[]{}#&*!|>'\"%@`".contains(first),
            None => false,
        }
}

/// Whether a plain scalar would go on through all of the value, beside the characters next to it.
fn fits_plain(site: &Site, flow: Option<Flow>) -> bool {
    let text = site.text;
    // The next value may begin with anything, and a space is the most awkward.
    let next = site
        .after
        .chars()
        .next()
        .filter(|&c| c != HOLE)
        .unwrap_or(' ');
    let with_next = format!("{text}{next}");
    let last = site.before.chars().next_back().unwrap_or(' ');
    let is_cut = text
        .char_indices()
        .any(|(at, _)| ends_plain(&with_next[at..], flow));
    let joins_previous =
        last == ':' && text.starts_with(' ') || last == ' ' && text.starts_with('#');
    let loses_space =
        text.ends_with(' ') && (site.after.starts_with(HOLE) || ends_scalar(site.after, flow));
    // In a flow collection, parsers disagree about `?` and about a `:` at the start.
    let is_doubtful = flow.is_some() && (text.contains('?') || text.starts_with(':'));
    !(is_cut || joins_previous || loses_space || is_doubtful || text.contains(is_unprintable))
}
