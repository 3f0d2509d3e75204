//! The kinds of spot that a value can stand in, and where a plain scalar ends. The examples have `V` for the value.

#[derive(Clone, Copy, PartialEq)]
pub enum YamlSpot {
    /// Where a node begins: `a: V`, `- V`, `[V]`.
    Start {
        flow: Option<Flow>,
        /// The next line continues a plain scalar that begins here.
        goes_on: bool,
        /// The indentation or the next line shows that keys or dashes belong here, and no scalar.
        is_among_entries: bool,
    },
    /// Further on in a plain scalar: `a: x V`.
    Plain(Option<Flow>),
    SingleQuoted,
    DoubleQuoted,
    Comment,
    /// In the lines after a `|` or `>`.
    BlockScalar {
        indentation: usize,
        /// The first line sets the indentation.
        is_first_line: bool,
    },
    /// Anywhere else, such as in an anchor's name or after a backslash.
    Tight,
}

/// The innermost `[…]` or `{…}`.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    List,
    Map,
}

impl YamlSpot {
    pub fn is_in_flow(self) -> bool {
        matches!(
            self,
            Self::Start { flow: Some(_), .. } | Self::Plain(Some(_))
        )
    }

    pub fn is_in_quotes(self) -> bool {
        matches!(self, Self::SingleQuoted | Self::DoubleQuoted)
    }
}

/// Whether the text begins with white space, or is at its end.
pub fn is_break(text: &str) -> bool {
    text.is_empty() || text.starts_with([' ', '\t', '\n'])
}

/// Whether a plain scalar stops at the start of this text, at least for this line.
pub fn ends_plain(text: &str, flow: Option<Flow>) -> bool {
    let ends_item = |text: &str| flow.is_some() && text.starts_with([',', '[', ']', '{', '}']);
    let ends_line = text.is_empty() || text.starts_with('\n');
    let begins_comment = text.starts_with([' ', '\t']) && text[1..].starts_with('#');
    let ends_key = text
        .strip_prefix(':')
        .is_some_and(|rest| is_break(rest) || ends_item(rest));
    ends_line || begins_comment || ends_key || ends_item(text)
}
