//! Whether an error in a trial would happen in a pod too.

use minijinja::{Error, ErrorKind};

use crate::node::render::diagnose::{cause, chain, spot, undefined, words};

/// The environment variable that an error calls undefined.
pub fn unset_variable(error: &Error) -> Option<&str> {
    let key = undefined(cause(error).0)?.strip_prefix("env")?;
    Some(key.strip_prefix(['.', '['])?.trim_matches(['"', '\'', ']']))
}

/// Whether a test decided that the template came to this error. A runaway is one wherever it is.
pub fn is_in_branch(error: &Error) -> bool {
    let is_decided = |error: &Error| {
        let (before, after) = error
            .template_source()?
            .split_at_checked(error.range()?.start)?;
        let (earlier, own) = before.split_at(before.rfind("{{").max(before.rfind("{%"))?);
        let first_words = earlier
            .split("{%")
            .skip(1)
            .filter_map(|tag| words(tag).next());
        let count = |wanted| first_words.clone().filter(|&word| word == wanted).count();
        // The first word of a statement is its own, and an `if` after it is part of an expression.
        let mut own = words(own).skip(usize::from(own.starts_with("{%")));
        let rest = after.split("}}").next()?.split("%}").next()?;
        Some(
            count("if") > count("endif")
                || own.any(|word| matches!(word, "and" | "or" | "else"))
                || words(rest).any(|word| word == "if"),
        )
    };
    cause(error).0.kind() != ErrorKind::OutOfFuel
        && chain(error).any(|error| is_decided(error) == Some(true))
}

/// Whether a dry run's error would happen with real values too.
pub fn is_certain(error: &Error) -> bool {
    use ErrorKind::*;
    let (error, own) = cause(error);
    match (own, undefined(error), error.kind()) {
        (Some(_), _, kind) => kind == SyntaxError,
        // The fields of parsed data are known only on the node.
        (_, Some(name), _) => {
            !name.contains(['.', '[']) || name.starts_with("nic.") || name.starts_with("vars.")
        }
        // A name that is not one plain string was computed, perhaps from a stand-in.
        (.., TemplateNotFound) => {
            let parts: Vec<&str> = spot(error).split(['"', '\'']).collect();
            parts.len() == 3
                && !(parts[0].to_owned() + parts[2]).contains(['~', '+', '|', '.', '(', '['])
        }
        (.., SyntaxError | BadEscape | UnknownFilter | UnknownTest | UnknownFunction) => true,
        (.., kind) => matches!(kind, TooManyArguments | MissingArgument | OutOfFuel),
    }
}
