//! The filters that podinit adds to minijinja's. None of their errors repeats its input.

use std::borrow::Cow;

use data_encoding::{BASE64, BASE64_NOPAD};
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, State, Value, filters};
use regex_lite::{Captures, Regex};
use serde_json::Value as Json;

use super::diagnose::ours;
use crate::diagnostic::{Context, Result, failure};
use crate::input;

pub fn install(env: &mut Environment) {
    let of_text = [
        ("hostport", Value::from_function(hostport)),
        ("regex_search", Value::from_function(regex_search)),
        ("regex_replace", Value::from_function(regex_replace)),
        (
            "b64encode",
            Value::from_function(|text: String| BASE64.encode(text.as_bytes())),
        ),
        ("b64decode", Value::from_function(b64decode)),
        ("fromjson", Value::from_function(fromjson)),
        // These of minijinja's own would turn an undefined value into nothing, even in strict mode.
        ("join", Value::from_function(filters::join)),
        ("urlencode", Value::from_function(filters::urlencode)),
        ("escape", Value::from_function(filters::escape)),
        ("e", Value::from_function(filters::escape)),
    ];
    for (name, filter) in of_text {
        env.add_filter(name, move |state: &mut State, args: &[Value]| {
            args.first()
                .map_or(Ok(()), |input| has_text(state, input))?;
            filter.call(state, args)
        });
    }
    env.add_filter("tojson", tojson);
}

/// Refuses none, which would print as `None`, and a list or map with something undefined in it.
pub fn has_text(state: &mut State, value: &Value) -> Result<(), Error> {
    if value.is_none() {
        let advice = "`| default(\"…\", true)`, or test it with {% if %}";
        return Err(ours(
            failure!("this value is none, which has no text").advise(advice),
        ));
    }
    is_whole(state, value)
}

fn is_whole(state: &mut State, value: &Value) -> Result<(), Error> {
    let kind = value.kind();
    match kind {
        // Formatting it raises minijinja's own error, which names the expression.
        ValueKind::Undefined => state.format(value.clone()).map(drop),
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            value.try_iter()?.try_for_each(|item| {
                state.consume_fuel(1)?;
                is_whole(
                    state,
                    &if kind == ValueKind::Map {
                        value.get_item(&item)?
                    } else {
                        item
                    },
                )
            })
        }
        _ => Ok(()),
    }
}

fn hostport(host: String, port: String) -> Result<String, Error> {
    let port: u16 = port
        .trim()
        .parse()
        .map_err(|_| ours(failure!("hostport wants a port from 0 to 65535")))?;
    Ok(if host.contains(':') && !host.starts_with('[') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    })
}

fn regex(state: &State, pattern: &str) -> Result<Regex, Error> {
    state.consume_fuel(pattern.len() as u64)?;
    // regex-lite's messages are fixed text.
    Regex::new(pattern).map_err(|error| ours(failure!("bad regular expression: {error}")))
}

/// The text of a group, by number or name; none if it took no part in the match.
fn group<'a>(regex: &Regex, captures: &Captures<'a>, name: &str) -> Result<Option<&'a str>, Error> {
    let index = name
        .parse()
        .ok()
        .or_else(|| regex.capture_names().position(|known| known == Some(name)));
    match index.filter(|&index| index < regex.captures_len()) {
        Some(index) => Ok(captures.get(index).map(|found| found.as_str())),
        None => Err(ours(failure!(
            "the regular expression has no such group; give its number or its name"
        ))),
    }
}

fn regex_search(
    state: &State,
    text: String,
    pattern: &str,
    wanted: Option<String>,
) -> Result<Value, Error> {
    let regex = regex(state, pattern)?;
    let found = regex
        .captures(&text)
        .map(|captures| group(&regex, &captures, wanted.as_deref().unwrap_or("0")));
    Ok(found.transpose()?.flatten().into())
}

fn regex_replace(
    state: &State,
    text: String,
    pattern: &str,
    replacement: String,
) -> Result<String, Error> {
    let regex = regex(state, pattern)?;
    let mut replaced = String::new();
    let mut done = 0;
    for captures in regex.captures_iter(&text) {
        let Some(whole) = captures.get(0) else {
            continue;
        };
        state.consume_fuel(1 + replacement.len() as u64 / 64)?;
        replaced += &text[done..whole.start()];
        done = whole.end();
        let mut rest = replacement.as_str();
        while let Some(at) = rest.find(['\\', '$']) {
            replaced += &rest[..at];
            let (mark, after) = rest[at..].split_at(1);
            let reference = match after.split_at_checked(1) {
                Some((digit, after)) if digit.parse::<u8>().is_ok() => Some((digit, after)),
                Some(("{", after)) if mark == "$" => after.split_once('}'),
                _ => None,
            };
            let (piece, after) = match reference {
                Some((name, after)) => (group(&regex, &captures, name)?.unwrap_or_default(), after),
                None => (mark, after.strip_prefix(mark).unwrap_or(after)),
            };
            replaced += piece;
            rest = after;
        }
        replaced += rest;
    }
    Ok(replaced + &text[done..])
}

fn b64decode(text: String) -> Result<String, Error> {
    // Wrapped lines, missing padding and the URL-safe alphabet are all in common use.
    let mut dialect = BASE64_NOPAD.specification();
    dialect.ignore = " \t\r\n".into();
    dialect.translate.from = "-_".into();
    dialect.translate.to = "+/".into();
    let base64 = dialect
        .encoding()
        .map_err(|error| ours(failure!("{error}")))?;
    let bytes = base64
        .decode(text.trim_end().trim_end_matches('=').as_bytes())
        .map_err(|_| ours(failure!("b64decode's input is not base64")))?;
    String::from_utf8(bytes).map_err(|_| ours(failure!("b64decode's result is not UTF-8 text")))
}

fn fromjson(text: Cow<str>) -> Result<Value, Error> {
    let text = input::decode(text.as_bytes())
        .context("fromjson's input is not JSON")
        .map_err(ours)?;
    let json = serde_json::from_str(&text.data);
    json.map(from_json).map_err(|e| {
        ours(failure!(
            "fromjson's input is not JSON at line {}, column {}",
            e.line(),
            e.column()
        ))
    })
}

/// minijinja's own marks its result as safe, which a shell script would take as leave to run it.
fn tojson(
    state: &mut State,
    value: &Value,
    indent: Option<Value>,
    kwargs: Kwargs,
) -> Result<String, Error> {
    is_whole(state, value)?;
    Ok(filters::tojson(value, indent, kwargs)?.to_string())
}

pub fn from_json(json: Json) -> Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(flag) => flag.into(),
        Json::Number(n) => n.as_i128().map_or_else(|| n.as_f64().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(from_json).collect(),
        Json::Object(fields) => {
            let fields = fields
                .into_iter()
                .map(|(key, value)| (Value::from(key), from_json(value)));
            Value::from_object(fields.collect::<std::collections::BTreeMap<_, _>>())
        }
    }
}
