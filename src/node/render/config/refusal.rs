//! Why a value cannot stay text where it stands in a config file, and the filters that settle it.

use crate::base::diagnostic::{Diagnostic, failure};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ConfigCause {
    LineBreak,
    LastLineBreak,
    /// The value has characters that a place like this cannot hold.
    Special(&'static str),
    Unquoted,
    /// The value reads as a list, a map or quoted text, and may or may not be meant as one.
    Ambiguous,
    /// YAML reads the value as a number, a date or a symbol that is written with other characters.
    Retyped,
    InBlockScalar,
    UnknownFormat {
        is_in_quotes: bool,
    },
    EscapedTwice,
    RewrittenBlock,
    EncodedAlready,
    PathForUser,
    NoneInToml,
}

impl ConfigCause {
    pub fn diagnostic(self) -> Diagnostic {
        const EITHER: &str = "`| tojson` to make it text, or `| safe` to insert it as it is";
        match self {
            Self::LineBreak => failure!("the value has a line break, which would split this line")
                .advise("`| trim` if that is at its end; `| safe` to insert it as it is"),
            Self::LastLineBreak => failure!("the value ends in a line break, which may or may not be part of it")
                .advise("`| trim` to drop that, or `| tojson` to keep it"),
            Self::Special(place) => failure!("the value has characters that cannot be written {place}")
                .advise("double quotes around it, or `| tojson` in place of its quotes; `| b64encode` if it is binary"),
            Self::Unquoted => failure!("the value is not in quotes, and could change the structure around it")
                .advise("double quotes around the whole text that it is part of")
                .advise(EITHER),
            Self::Ambiguous => failure!("the value could be text, or could be meant as a list, a map or a quoted string").advise(EITHER),
            Self::Retyped => failure!("YAML would read the value as a number, a date or a symbol, and give the program other characters")
                .advise("double quotes around it, or `| tojson`, to make it text")
                .advise("`| int` or `| float` for a number, or `| safe` to insert it as it is"),
            Self::InBlockScalar => failure!("the value has lines or white space that this block scalar would not keep")
                .advise("`| indent(N)` with the block's indentation, `| trim`, or `| tojson` in place of the block"),
            Self::UnknownFormat { is_in_quotes } => {
                let (place, how) = if is_in_quotes {
                    ("between these quotes", "in place of the quotes, ")
                } else {
                    ("outside quotes", "")
                };
                failure!("the value has characters that some programs read as syntax {place}, and podinit does not know this file's format")
                    .advise(format!("{how}`| quote(\"redis\")`, or the same with \"nginx\", \"dotenv\", \"hcl\" or \"postgres\""))
                    .advise(format!("{how}`| tojson` if the program reads JSON's strings"))
                    .advise("`| safe` if the program takes those characters as they are")
            }
            Self::EscapedTwice => failure!("`replace` has escaped the value, and podinit would escape it again")
                .advise("leave the `replace` out, or put `| safe` after it"),
            Self::RewrittenBlock => failure!("a filter or method works on the output of a block or macro that holds a value, so that value cannot be quoted")
                .advise("apply it to the value itself; `| trim`, `| indent` and `| replace` can take a block"),
            Self::EncodedAlready => failure!("the user or password of this URL has a % before two hexadecimal digits, so it may be encoded already")
                .advise("`| urlencode` if it is the password itself, or `| safe` if it is encoded"),
            Self::PathForUser => failure!("the value has a /, so it could be a URL's user, or a host and a path")
                .advise("`| urlencode` if it is a user; else `| safe`, or join the URL's parts with ~"),
            Self::NoneInToml => failure!("the value holds none, which TOML cannot write")
                .advise("`| default(…, true)` on that part, or `| tojson` between double quotes"),
        }
    }
}
