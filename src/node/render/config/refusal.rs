//! Why a value cannot stay text where it stands in a config file, and the filters that settle it.

use crate::base::diagnostic::{Diagnostic, failure};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    LineBreak,
    LastLineBreak,
    /// It has characters that a place like this cannot hold.
    Special(&'static str),
    Unquoted,
    /// It reads as a list, a map or quoted text, and may or may not be meant as one.
    Ambiguous,
    InBlockScalar,
}

impl Cause {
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
            Self::InBlockScalar => failure!("the value has lines or white space that this block scalar would not keep")
                .advise("`| indent(N)` for its further lines, `| trim`, or `| tojson` in place of the block"),
        }
    }
}
