//! Template errors in words, without the values that minijinja's own messages can hold.

use std::fmt;

use minijinja::{Environment, Error, ErrorKind};

use super::source::Template;
use crate::diagnostic::{Diagnostic, failure};
use crate::net::Selector;
use crate::wording::{clip, nearest, suggestion};

/// The starts of minijinja's messages that name types only. Others may quote a value.
const VALUE_FREE: [&str; 13] = [
    "can only ",
    "cannot calculate length ",
    "cannot convert ",
    "cannot get ",
    "cannot join ",
    "cannot perform ",
    "cannot recurse ",
    "range has too many ",
    "recursion limit ",
    "repeated s",
    "sequence of wrong length ",
    "tried to use ",
    "value is not ",
];

/// The filters to suggest from; minijinja does not list its own.
const FILTERS: &str = "hostport regex_search regex_replace b64encode b64decode sha256 fromjson tojson default safe trim \
    lower upper replace split lines join first last length int float string bool list items sort unique \
    map select reject selectattr indent format urlencode";

/// An error of podinit's own, on its way through minijinja.
#[derive(Debug)]
struct Ours {
    error: Diagnostic,
    certain: bool,
}

impl fmt::Display for Ours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for Ours {}

/// Wraps an error whose text is fit for a log.
pub fn ours(error: Diagnostic) -> Error {
    Error::from(ErrorKind::InvalidOperation).with_source(Ours {
        error,
        certain: false,
    })
}

/// The same, for a fault of the template itself, which no other node or value would mend.
pub fn certain(error: Diagnostic) -> Error {
    Error::from(ErrorKind::InvalidOperation).with_source(Ours {
        error,
        certain: true,
    })
}

fn chain(error: &Error) -> impl Iterator<Item = &Error> {
    std::iter::successors(Some(error), |&error| {
        std::error::Error::source(error)?.downcast_ref()
    })
}

fn cause(error: &Error) -> (&Error, Option<&Ours>) {
    let innermost = chain(error).last().unwrap_or(error);
    (
        innermost,
        std::error::Error::source(innermost).and_then(|source| source.downcast_ref()),
    )
}

/// The expression that an error calls undefined, such as `nic.nme`. It is template source, not a value.
fn undefined(error: &Error) -> Option<&str> {
    let (before, _) = error.detail()?.rsplit_once("` is undefined")?;
    Some(before.rsplit_once('`')?.1)
}

pub fn is_undefined(error: &Error) -> bool {
    cause(error).0.kind() == ErrorKind::UndefinedError
}

/// Whether a dry run's error would happen with real values too.
pub fn is_certain(error: &Error, template: &Template) -> bool {
    use ErrorKind::*;
    match cause(error) {
        // A name that the template does not spell out was computed, perhaps from a stand-in.
        (cause, None) if cause.kind() == TemplateNotFound => {
            let source = place_of(error)
                .and_then(|(name, _)| source_of(template, name))
                .unwrap_or_default();
            missing_template(cause).is_some_and(|name| {
                source.contains(&format!("\"{name}\"")) || source.contains(&format!("'{name}'"))
            })
        }
        (_, Some(ours)) => ours.certain,
        // The fields of parsed data are known only on the node.
        (error, _) if undefined(error).is_some() => undefined(error).is_some_and(|name| {
            !name.contains(['.', '[']) || name.starts_with("nic.") || name.starts_with("vars.")
        }),
        (error, _) => matches!(
            error.kind(),
            SyntaxError
                | BadEscape
                | UnknownFilter
                | UnknownTest
                | UnknownFunction
                | TooManyArguments
                | MissingArgument
                | OutOfFuel
        ),
    }
}

pub fn explain(error: &Error, template: &Template, env: &Environment) -> Diagnostic {
    let place = place_of(error);
    let source = place
        .and_then(|(name, _)| source_of(template, name))
        .unwrap_or_default();
    let diagnostic = match cause(error) {
        (_, Some(ours)) => ours.error.clone(),
        (error, None) => translate(error, &source, env),
    };
    match place {
        Some((name, line)) if is_go_template(error, &source, line) => located(diagnostic, template, name, line).advise(
            "for a Go template's {{ .Env.NAME }} write {{ env.NAME }}; to keep its braces as text, put them in {% raw %}…{% endraw %}",
        ),
        Some((name, line)) => located(diagnostic, template, name, line),
        None => diagnostic.context(&template.origin),
    }
}

/// Whether an error is on a line with a Go template's tag, as Docker's and Prometheus's formats have.
fn is_go_template(error: &Error, source: &str, line: usize) -> bool {
    let text = source
        .lines()
        .nth(line.saturating_sub(1))
        .unwrap_or_default();
    let mut tags = text
        .split("{{")
        .skip(1)
        .filter_map(|rest| rest.split("}}").next());
    cause(error).0.kind() == ErrorKind::SyntaxError
        && tags.any(|tag| {
            tag.split([' ', '('])
                .any(|word| word.starts_with(['.', '$']))
                || tag.contains(" \"")
        })
}

/// One of minijinja's own errors in podinit's words.
fn translate(error: &Error, source: &str, env: &Environment) -> Diagnostic {
    match undefined(error) {
        Some(name) if !source.contains(root_of(name)) => {
            Diagnostic::new(describe(error, source, env))
        }
        Some("ip" | "nic") => Selector::missing(),
        Some(name) => failure!("{name} is undefined{}", undefined_hint(name, source, env)),
        None => Diagnostic::new(describe(error, source, env)),
    }
}

/// The `nic` of `nic.name`.
fn root_of(expression: &str) -> &str {
    expression.split(['.', '[']).next().unwrap_or(expression)
}

/// The innermost template and line that an error names.
fn place_of(error: &Error) -> Option<(&str, usize)> {
    chain(error)
        .filter_map(|error| error.name().zip(error.line()))
        .last()
}

fn missing_template(error: &Error) -> Option<&str> {
    error.detail()?.split(['"', '\'']).nth(1)
}

fn source_of(template: &Template, name: &str) -> Option<String> {
    if name == template.origin {
        Some(template.text.clone())
    } else {
        template.neighbours.read(name).ok()?
    }
}

/// Puts `file:line` before the message, and shows that line of the template under it.
pub fn located(diagnostic: Diagnostic, template: &Template, name: &str, line: usize) -> Diagnostic {
    let source = source_of(template, name).unwrap_or_default();
    let text = source
        .lines()
        .nth(line.saturating_sub(1))
        .unwrap_or_default();
    diagnostic
        .context(format!("{name}:{line}"))
        .with_source_line(line, clip(text, 200))
}

fn describe(error: &Error, source: &str, env: &Environment) -> String {
    let (kind, detail) = (error.kind(), error.detail().unwrap_or_default());
    // Names can be computed, so one is repeated only if the template spells it out.
    let spelled =
        |name: Option<&'_ str>| name.filter(|name| source.contains(name)).map(String::from);
    let subject = spelled(
        detail
            .strip_suffix(" is unknown")
            .and_then(|rest| rest.rsplit(' ').next()),
    );
    match (kind, subject) {
        (ErrorKind::SyntaxError, _) => format!("{kind}: {detail}"),
        (ErrorKind::OutOfFuel, _) => {
            "the template passes the limit on work (fuel); look for a runaway loop".into()
        }
        (ErrorKind::UnknownFilter, Some(name)) => {
            format!("{kind} {name}{}", suggestion(&name, FILTERS.split(' ')))
        }
        (ErrorKind::UnknownFunction, Some(name)) => {
            format!(
                "{kind} {name}{}",
                suggestion(&name, env.globals().map(|(name, _)| name))
            )
        }
        (ErrorKind::UnknownTest, Some(name)) => format!("{kind} {name}"),
        (ErrorKind::UnknownMethod, _) => {
            format!(
                "{kind}; only Python's common string and map methods exist, so look for a filter"
            )
        }
        (ErrorKind::TemplateNotFound, _) => {
            let name =
                spelled(missing_template(error)).unwrap_or_else(|| "the file to include".into());
            format!(
                "{name} is not among this template's neighbours; keep it beside it, under a name that begins with _"
            )
        }
        // A format string can name the keyword, and may itself be a value.
        (ErrorKind::MissingArgument, _) if spelled(detail.split('\'').nth(1)).is_some() => {
            format!("{kind}: {detail}")
        }
        _ if VALUE_FREE.iter().any(|start| detail.starts_with(start)) => {
            format!("{kind}: {detail}")
        }
        _ => kind.to_string(),
    }
}

fn undefined_hint(name: &str, source: &str, env: &Environment) -> String {
    let hint = match name.split_once(['.', '[']) {
        None => {
            let words: Vec<&str> = source
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|w| !w.is_empty())
                .collect();
            let declared = words.windows(2).filter_map(|pair| match pair {
                ["set" | "for" | "with" | "macro", name] => Some(*name),
                _ => None,
            });
            let holder = ["vars", "env"]
                .into_iter()
                .find(|map| keys(env, map).iter().any(|key| key == name));
            match holder {
                Some(map) => format!("; did you mean {map}.{name}?"),
                None => suggestion(name, env.globals().map(|(name, _)| name).chain(declared)),
            }
        }
        Some((root, key)) => {
            let known = keys(env, root);
            let similar = nearest(
                key.trim_matches(['"', '\'', ']']),
                known.iter().map(String::as_str),
            );
            similar
                .map(|key| format!("; did you mean {root}.{key}?"))
                .unwrap_or_default()
        }
    };
    if hint.is_empty() {
        "; define it, or add `| default(…)`".into()
    } else {
        hint
    }
}

/// The keys of one of the global maps.
fn keys(env: &Environment, map: &str) -> Vec<String> {
    let global = env
        .globals()
        .find(|(name, value)| *name == map && value.as_object().is_some());
    global
        .and_then(|(_, value)| value.try_iter().ok())
        .into_iter()
        .flatten()
        .map(|key| key.to_string())
        .collect()
}
