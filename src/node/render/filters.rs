//! The filters that podinit adds to minijinja's. None of their errors repeats its input.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use ipnet::IpNet;
use minijinja::value::{Kwargs, from_args};
use minijinja::{Environment, Error, State, Value, filters};
use minijinja_contrib::pycompat;
use regex_lite::{Captures, Regex};

use super::binary::Binary;
use super::config::Format;
use super::config_marks::{ConfigMarks, unmarked};
use super::env::Env;
use super::errors::bad_value;
use super::undefined::{Arguments, are_defined, has_text, is_whole};
use super::{config_filters, json, quote};
use crate::base::diagnostic::{Context, Result, failure};
use crate::base::input;
use crate::base::wording::parse_switch;

/// Matching one byte takes about as long as this many instructions.
const REGEX_FUEL_PER_BYTE: u64 = 2;

/// `marks` are given while the values of a config file are being marked.
pub fn install(env: &mut Environment, format: Format, marks: Option<&Arc<ConfigMarks>>) {
    let tojson = move |state: &mut State, value: &Value, options: Arguments| {
        tojson(state, value, options, format)
    };
    let of_text = [
        ("tojson", Value::from_function(tojson)),
        ("quote", Value::from_function(quote::quote)),
        ("hostport", Value::from_function(hostport)),
        ("nthhost", Value::from_function(nthhost)),
        ("regex_search", Value::from_function(regex_search)),
        ("regex_replace", Value::from_function(regex_replace)),
        ("b64decode", Value::from_function(b64decode)),
        ("fromjson", Value::from_function(fromjson)),
        // minijinja's own filters of these names would turn an undefined value into nothing, even in strict mode.
        ("join", Value::from_function(filters::join)),
        ("urlencode", Value::from_function(filters::urlencode)),
        ("escape", Value::from_function(filters::escape)),
        ("e", Value::from_function(filters::escape)),
    ];
    for (name, filter) in of_text {
        let marks = marks.cloned();
        env.add_filter(name, move |state: &mut State, args: Arguments| {
            let args = args.into_values();
            are_defined(state, &args)?;
            let input = args.first().cloned().unwrap_or_default();
            // JSON has a word for none.
            if name != "tojson" {
                has_text(state, &input)?;
            }
            let result = filter.call(state, &args.iter().map(unmarked).collect::<Vec<_>>())?;
            Ok::<_, Error>(match &marks {
                Some(marks) => config_filters::after_filter(marks, name, &input, result),
                None => result,
            })
        });
    }
    type Encode = fn(&[u8]) -> String;
    let of_bytes: [(_, Encode); 2] = [
        ("b64encode", |bytes| BASE64_STANDARD.encode(bytes)),
        ("sha256", |bytes| {
            hmac_sha256::Hash::hash(bytes)
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect()
        }),
    ];
    for (name, encode) in of_bytes {
        env.add_filter(name, move |state: &mut State, value: &Value| {
            let bytes = bytes_of(state, value)?;
            state.consume_fuel(bytes.len() as u64 / 4)?;
            Ok(encode(&bytes))
        });
    }
    env.add_filter("bool", bool);
    if let Some(marks) = marks {
        config_filters::install(env, marks);
    }
    let marks = marks.cloned();
    env.set_unknown_method_callback(move |state, value, method, args| {
        call_method(state, value, method, args, marks.as_deref())
    });
}

fn call_method(
    state: &mut State,
    value: &Value,
    method: &str,
    args: &[Value],
    marks: Option<&ConfigMarks>,
) -> Result<Value, Error> {
    are_defined(state, args)?;
    if method == "get" && value.downcast_object_ref::<Env>().is_some() {
        return Env::get(value, args);
    }
    if let ("join", [list]) = (method, args) {
        is_whole(state, list)?;
        if let Some(marks) = marks {
            return config_filters::join(marks, state, &[list.clone(), value.clone()]);
        }
    }
    let result = pycompat::unknown_method_callback(state, value, method, args)?;
    Ok(match marks {
        Some(_) => config_filters::after_method(method, value, result),
        None => result,
    })
}

fn bytes_of<'v>(state: &mut State, value: &'v Value) -> Result<Cow<'v, [u8]>, Error> {
    if let Some(binary) = value.downcast_object_ref::<Binary>() {
        return Ok(binary.bytes.as_slice().into());
    }
    has_text(state, value)?;
    Ok(unmarked(value).to_string().into_bytes().into())
}

/// Settings come as text, and minijinja's own filter takes any text but an empty one for true.
fn bool(state: &mut State, value: &Value) -> Result<bool, Error> {
    are_defined(state, std::slice::from_ref(value))?;
    Ok(match value.as_str().map(str::trim) {
        Some(text) => parse_switch(text).unwrap_or(!text.is_empty()),
        None => value.is_true(),
    })
}

fn hostport(host: String, port: String) -> Result<String, Error> {
    let port: u16 = port
        .trim()
        .parse()
        .map_err(|_| bad_value(failure!("hostport wants a port from 0 to 65535")))?;
    Ok(if host.contains(':') && !host.starts_with('[') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    })
}

/// The address at this position in a network. A negative one counts from its end.
fn nthhost(network: &str, position: Value) -> Result<String, Error> {
    let network = network
        .trim()
        .parse::<IpNet>()
        .map_err(|_| bad_value(failure!("nthhost wants a network like 10.45.0.0/16")))?;
    let position: i128 = position
        .to_string()
        .trim()
        .parse()
        .map_err(|_| bad_value(failure!("nthhost wants a whole number")))?;
    let start = if position < 0 {
        network.broadcast()
    } else {
        network.network()
    };
    let steps = position + i128::from(position < 0);
    let address = match start {
        IpAddr::V4(start) => i128::from(start.to_bits())
            .checked_add(steps)
            .and_then(|bits| u32::try_from(bits).ok())
            .map(|bits| IpAddr::V4(bits.into())),
        IpAddr::V6(start) => start
            .to_bits()
            .checked_add_signed(steps)
            .map(|bits| IpAddr::V6(bits.into())),
    };
    let address = address.filter(|address| network.contains(address));
    Ok(address
        .ok_or_else(|| bad_value(failure!("the network has no address at nthhost's position")))?
        .to_string())
}

fn regex(state: &State, pattern: &str) -> Result<Regex, Error> {
    state.consume_fuel(pattern.len() as u64)?;
    // regex-lite's messages are fixed text.
    Regex::new(pattern).map_err(|error| bad_value(failure!("bad regular expression: {error}")))
}

/// The text of a group, by number or name; none if it took no part in the match.
fn group<'a>(regex: &Regex, captures: &Captures<'a>, name: &str) -> Result<Option<&'a str>, Error> {
    let index = name
        .parse()
        .ok()
        .or_else(|| regex.capture_names().position(|known| known == Some(name)));
    match index.filter(|&index| index < regex.captures_len()) {
        Some(index) => Ok(captures.get(index).map(|found| found.as_str())),
        None => Err(bad_value(failure!(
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
    let captures = regex.captures(&text);
    let whole = captures.as_ref().and_then(|captures| captures.get(0));
    state
        .consume_fuel(whole.map_or(text.len(), |whole| whole.end()) as u64 * REGEX_FUEL_PER_BYTE)?;
    let found = captures.map(|captures| group(&regex, &captures, wanted.as_deref().unwrap_or("0")));
    Ok(found.transpose()?.flatten().into())
}

fn regex_replace(
    state: &State,
    text: String,
    pattern: &str,
    replacement: String,
) -> Result<String, Error> {
    let regex = regex(state, pattern)?;
    state.consume_fuel(text.len() as u64 * REGEX_FUEL_PER_BYTE)?;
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

fn b64decode(state: &State, text: String) -> Result<String, Error> {
    state.consume_fuel(text.len() as u64 / 4)?;
    // Wrapped lines, missing padding and the URL-safe alphabet are all in common use.
    let plain = text
        .replace([' ', '\t', '\r', '\n'], "")
        .replace('-', "+")
        .replace('_', "/");
    let bytes = BASE64_STANDARD_NO_PAD
        .decode(plain.trim_end().trim_end_matches('='))
        .map_err(|_| bad_value(failure!("b64decode's input is not base64")))?;
    String::from_utf8(bytes)
        .map_err(|_| bad_value(failure!("b64decode's result is not UTF-8 text")))
}

fn fromjson(state: &State, text: Cow<str>) -> Result<Value, Error> {
    state.consume_fuel(text.len() as u64 / 2)?;
    let text = input::decode(text.as_bytes())
        .context("fromjson's input is not JSON")
        .map_err(bad_value)?;
    json::parse(&text.data).map_err(|e| {
        bad_value(failure!(
            "fromjson's input is not JSON at line {}, column {}",
            e.line(),
            e.column()
        ))
    })
}

/// The result is plain text, as a shell script would take a safe one as leave to run it.
fn tojson(
    state: &mut State,
    value: &Value,
    options: Arguments,
    format: Format,
) -> Result<String, Error> {
    let options = &options.into_values();
    is_whole(state, value)?;
    are_defined(state, options)?;
    let (indent, kwargs): (Option<Value>, Kwargs) = from_args(options)?;
    let json = filters::tojson(value, indent, kwargs)?.to_string();
    Ok(if format.is_markup() {
        json
    } else {
        json::without_html_escapes(&json)
    })
}
