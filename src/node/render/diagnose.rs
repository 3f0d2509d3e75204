//! Template errors in words, without the values that minijinja's own messages can hold.

use std::fmt;

use minijinja::{Environment, Error, ErrorKind};

use super::Template;
use crate::base::diagnostic::{Diagnostic, failure};
use crate::base::wording::{clip, nearest, suggestion};
use crate::node::net::Selector;

/// The filters to suggest from; minijinja does not list its own.
const FILTERS: &str = "hostport nthhost regex_search regex_replace b64encode b64decode sha256 fromjson tojson default safe trim \
    lower upper replace split lines join first last length int float string bool list items sort unique \
    map select reject selectattr indent format urlencode";

/// An error of podinit's own, on its way through minijinja.
#[derive(Debug)]
pub struct OwnError(Diagnostic);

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

/// The part of the template that an error points at.
pub fn spot(error: &Error) -> &str {
    let source = error.template_source().zip(error.range());
    source
        .and_then(|(source, range)| source.get(range))
        .unwrap_or_default()
}

pub fn is_undefined(error: &Error) -> bool {
    cause(error).0.kind() == ErrorKind::UndefinedError
}

pub fn explain(error: &Error, template: &Template, env: &Environment) -> Diagnostic {
    // The innermost template and line that the error names.
    let place = chain(error)
        .filter_map(|error| error.name().zip(error.line()))
        .last();
    let diagnostic = match cause(error) {
        (_, Some(OwnError(own))) => own.clone(),
        (error, None) => translate(error, env),
    };
    let Some((name, line)) = place else {
        return diagnostic.context(&template.origin);
    };
    let diagnostic = located(diagnostic, template, name, line);
    if cause(error).1.is_none()
        && error.kind() == ErrorKind::SyntaxError
        && has_go_tag(&line_of(template, name, line))
    {
        return diagnostic.advise(
            "for a Go template's {{ .Env.NAME }} write {{ env.NAME }}; to keep its braces as text, put them in {% raw %}…{% endraw %}",
        );
    }
    diagnostic
}

/// Whether a line has a Go template's tag, as Docker's and Prometheus's formats have.
fn has_go_tag(line: &str) -> bool {
    let tags = line.split("{{").skip(1);
    tags.filter_map(|rest| rest.split("}}").next()).any(|tag| {
        let mut words = tag.split([' ', '(']);
        words.any(|word| word.starts_with(['.', '$'])) || tag.contains(" \"")
    })
}

fn line_of(template: &Template, name: &str, line: usize) -> String {
    let source = template.source_of(name).ok().flatten().unwrap_or_default();
    let text = source.lines().nth(line.saturating_sub(1));
    text.unwrap_or_default().into()
}

/// Puts `file:line` before the message, and shows that line of the template under it.
pub fn located(diagnostic: Diagnostic, template: &Template, name: &str, line: usize) -> Diagnostic {
    diagnostic
        .context(format!("{name}:{line}"))
        .with_source_line(line, clip(&line_of(template, name, line), 200))
}

/// One of minijinja's own errors in podinit's words. Names can be computed, so one is repeated only
/// from the template's source.
fn translate(error: &Error, env: &Environment) -> Diagnostic {
    let source = error.template_source().unwrap_or_default();
    let is_spelled_out =
        |name: &&str| source.contains(name.split(['.', '[']).next().unwrap_or(name));
    match undefined(error).filter(is_spelled_out) {
        Some("ip" | "nic") => return Selector::missing(),
        Some(name) => return failure!("{name} is undefined{}", undefined_hint(name, source, env)),
        None => {}
    }
    let (kind, detail) = (error.kind(), error.detail().unwrap_or_default());
    let name = words(spot(error)).next().unwrap_or_default();
    let globals = env.globals().map(|(name, _)| name);
    match kind {
        ErrorKind::SyntaxError => failure!("{kind}: {detail}"),
        ErrorKind::OutOfFuel => {
            failure!("the template passes the limit on work (fuel); look for a runaway loop")
        }
        ErrorKind::UnknownFilter => failure!("{kind}{}", suggestion(name, FILTERS.split(' '))),
        ErrorKind::UnknownFunction => failure!("{kind}{}", suggestion(name, globals)),
        ErrorKind::UnknownMethod => failure!(
            "{kind}; only Python's common string and map methods exist, so look for a filter"
        ),
        ErrorKind::TemplateNotFound => failure!(
            "the file to include is not among this template's neighbours; keep it beside it, under a name that begins with _"
        ),
        // minijinja's own detail may quote a value.
        ErrorKind::InvalidOperation => failure!(
            "{kind}: a value does not fit its use, or includes and macros pass the recursion limit"
        )
        .advise("variables and files are text, so use `| int` for a number, and `~` to join"),
        _ => failure!("{kind}"),
    }
}

pub fn words(source: &str) -> impl Iterator<Item = &str> + Clone {
    let parts = source.split(|c: char| !c.is_alphanumeric() && c != '_');
    parts.filter(|word| !word.is_empty())
}

fn undefined_hint(name: &str, source: &str, env: &Environment) -> String {
    let similar = if let Some((root, key)) = name.split_once(['.', '[']) {
        let known = keys(env, root);
        let key = key.trim_matches(['"', '\'', ']']);
        nearest(key, known.iter().map(String::as_str)).map(|key| format!("{root}.{key}"))
    } else {
        let known = env.globals().map(|(name, _)| name);
        let declared = words(source).zip(words(source).skip(1));
        let declared =
            declared.filter(|(word, _)| matches!(*word, "set" | "for" | "with" | "macro"));
        nearest(name, known.chain(declared.map(|(_, name)| name))).map(String::from)
    };
    match similar {
        Some(similar) => format!("; did you mean {similar}?"),
        None => "; define it, or add `| default(…)`".into(),
    }
}

/// The keys of one of the global maps.
fn keys(env: &Environment, map: &str) -> Vec<String> {
    let global = env
        .globals()
        .find(|(name, value)| *name == map && value.as_object().is_some());
    let keys = global.and_then(|(_, value)| value.try_iter().ok());
    keys.into_iter().flatten().map(|k| k.to_string()).collect()
}
