//! podinit's own errors on their way through minijinja, and what minijinja's errors say.

use std::fmt;

use minijinja::{Error, ErrorKind};

use crate::base::diagnostic::Diagnostic;
use crate::base::wording::is_name_character;

/// An error of podinit's own, on its way through minijinja.
#[derive(Debug)]
pub struct OwnError(pub Diagnostic);

impl fmt::Display for OwnError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for OwnError {}

/// Wraps an error that depends on a value. Its text must be fit for a log.
pub fn bad_value(error: Diagnostic) -> Error {
    Error::from(ErrorKind::InvalidOperation).with_source(OwnError(error))
}

/// Wraps a fault of the template itself, which no other node or value would mend.
pub fn bad_template(error: Diagnostic) -> Error {
    Error::from(ErrorKind::SyntaxError).with_source(OwnError(error))
}

pub fn chain(error: &Error) -> impl Iterator<Item = &Error> {
    std::iter::successors(Some(error), |&error| {
        std::error::Error::source(error)?.downcast_ref()
    })
}

pub fn cause(error: &Error) -> (&Error, Option<&OwnError>) {
    let innermost = chain(error).last().unwrap_or(error);
    let source = std::error::Error::source(innermost);
    (innermost, source.and_then(|source| source.downcast_ref()))
}

/// The expression that an error calls undefined, such as `nic.nme`. It is template source, not a value.
/// minijinja gives it nowhere but in its message.
pub fn undefined(error: &Error) -> Option<&str> {
    let (before, _) = error.detail()?.rsplit_once("` is undefined")?;
    Some(before.rsplit_once('`')?.1)
}

/// The name at which an error points: the `env` of `env.A`, or the `hostport` of `hostport(80)`.
pub fn failed_name(error: &Error) -> &str {
    let mut names = spot(error).split(|c| !is_name_character(c));
    names.next().unwrap_or_default()
}

/// The part of the template that an error points at.
pub fn spot(error: &Error) -> &str {
    let source = error.template_source().zip(error.range());
    source
        .and_then(|(source, range)| source.get(range))
        .unwrap_or_default()
}
