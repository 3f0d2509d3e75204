//! Why a value cannot be made safe where it stands, and what to do about that.

use crate::base::diagnostic::{Diagnostic, failure};

pub type ShellRefusal = crate::node::render::refusal::Refusal<ShellCause>;

#[derive(Debug, Clone, Copy)]
pub enum ShellCause {
    Nul,
    /// The value has special characters in a place like this, where quotes would not protect them.
    Special(&'static str),
    InComment,
    /// The value follows syntax that the lexer gave up on, at this offset of the script before quoting.
    AfterUnclear(usize),
    Unclosed,
    /// The value would make the variable's name before it longer.
    JoinsName,
    EndsHeredoc,
    LosesTabs,
}

impl ShellCause {
    pub fn for_value(self, value: usize) -> ShellRefusal {
        ShellRefusal { value, cause: self }
    }

    pub fn diagnostic(self) -> Diagnostic {
        let special = |place: &str| {
            failure!("the value has characters that are special {place}, where it cannot be quoted")
        };
        match self {
            Self::Nul => failure!("the value holds a NUL byte, which a shell cannot").advise("`| b64encode`"),
            Self::Special(place) => {
                special(place).advise("assign it first (v={{ … }}) and use $v here; `| safe` inserts it as shell code")
            }
            Self::InComment => special("in a comment").advise("take it out of the comment, or use a {# template comment #}"),
            Self::AfterUnclear(_) => special("after syntax that shells read differently")
                .advise("write that in a simpler way; or assign the value above it (v={{ … }}), and use \"$v\" here"),
            Self::Unclosed => special("in a script with an unclosed quote or bracket").advise("`sh -n` on the script finds it"),
            Self::JoinsName => failure!("the value would become part of the variable's name before it").advise("write ${NAME} for $NAME"),
            Self::EndsHeredoc => failure!("a line of the value is, or begins like, the here-document's delimiter")
                .advise("choose a longer delimiter, and keep it on a line of its own"),
            Self::LosesTabs => failure!("a line of the value begins with a tab, which <<- would remove").advise("write << for <<-"),
        }
    }
}
