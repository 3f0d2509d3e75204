//! Template errors in words, without the values that minijinja's own messages can hold.

use std::sync::Arc;

use minijinja::{Environment, Error, ErrorKind};

use super::Template;
use super::errors::{OwnError, cause, chain, failed_name, undefined};
use super::source::{Source, Tag};
use crate::base::diagnostic::{Diagnostic, failure};
use crate::base::wording::{clip, nearest, suggestion};
use crate::node::net::Selector;

/// The filters to suggest from; minijinja does not list its own.
const FILTERS: &str = "hostport nthhost regex_search regex_replace b64encode b64decode sha256 fromjson tojson quote default safe trim \
    lower upper replace split lines join first last length int float string bool list items sort unique \
    map select reject selectattr indent format urlencode";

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
        && has_go_tag(&source_of(template, name), line)
    {
        return diagnostic.advise(
            "for a Go template's {{ .Env.NAME }} write {{ env.NAME }}; to keep its braces as text, put them in {% raw %}…{% endraw %}",
        );
    }
    diagnostic
}

/// Whether a line has a Go template's tag, as Docker's and Prometheus's formats have.
fn has_go_tag(text: &str, line: usize) -> bool {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(line.saturating_sub(1))
        .map(str::len)
        .sum();
    let line_end = line_start + text[line_start..].lines().next().map_or(0, str::len);
    let is_on_line = |tag: &Tag| (line_start..line_end).contains(&tag.range.start);
    Source::new(text)
        .tags()
        .any(|tag| tag.prints && is_on_line(&tag) && is_go_tag(text, &tag))
}

/// Recognises `{{ .Name }}`, `{{ range $name }}` and `{{ env "NAME" }}`.
fn is_go_tag(text: &str, tag: &Tag) -> bool {
    let stops_at_dollar = !tag.is_closed && text[tag.range.end..].trim_start().starts_with('$');
    let has_leading_dot = tag
        .tokens
        .iter()
        .any(|token| token.text == "." && text[..token.start].ends_with([' ', '(', '{']));
    let has_call_without_brackets = tag
        .tokens
        .windows(2)
        .any(|pair| pair[0].is_name() && pair[1].string.is_some());
    stops_at_dollar || has_leading_dot || has_call_without_brackets
}

fn source_of(template: &Template, name: &str) -> Arc<str> {
    template.source_of(name).ok().flatten().unwrap_or_default()
}

/// Puts `file:line` before the message, and shows that line of the template under it.
pub fn located(diagnostic: Diagnostic, template: &Template, name: &str, line: usize) -> Diagnostic {
    with_line_of(
        template,
        diagnostic.context(format!("{name}:{line}")),
        name,
        line,
    )
}

/// Shows a line of the template's file `name` under the message.
pub fn with_line_of(
    template: &Template,
    diagnostic: Diagnostic,
    name: &str,
    line: usize,
) -> Diagnostic {
    let source = source_of(template, name);
    let text = source.lines().nth(line.saturating_sub(1));
    diagnostic.with_source_line(name, line, clip(text.unwrap_or_default(), 200))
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
    let name = failed_name(error);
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

fn undefined_hint(name: &str, source: &str, env: &Environment) -> String {
    let similar = if let Some((root, key)) = name.split_once(['.', '[']) {
        let known = keys(env, root);
        let key = key.trim_matches(['"', '\'', ']']);
        nearest(key, known.iter().map(String::as_str)).map(|key| format!("{root}.{key}"))
    } else {
        let known = env.globals().map(|(name, _)| name);
        let declared: Vec<&str> = Source::new(source)
            .tags()
            .filter(|tag| matches!(tag.keyword(), "set" | "for" | "with" | "macro"))
            .map(|tag| tag.word(1))
            .collect();
        nearest(name, known.chain(declared)).map(String::from)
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
