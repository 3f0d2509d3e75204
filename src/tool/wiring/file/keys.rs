//! The keys of a target. Each is a flag of [`Settings`] in camelCase, and is read by that flag's parser.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::sync::LazyLock;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Args, Command, FromArgMatches, ValueHint};
use heck::ToLowerCamelCase;

use super::field::Field;
use crate::base::diagnostic::{Diagnostic, Result, failure};
use crate::base::wording::parse_switch;
use crate::node::net::selector::{KEYS, Key, KeyRole};
use crate::tool::wiring::Settings;

static PARSER: LazyLock<Command> = LazyLock::new(|| {
    let parser = Command::new("podinit").disable_help_flag(true);
    let mut parser = Settings::augment_args(parser).no_binary_name(true);
    parser.build();
    parser
});

/// A flag's key, if it has one.
pub fn key_of(flag: &Arg) -> Option<String> {
    let key = flag.get_long()?.to_lower_camel_case();
    flag_of(&key).map(|_| key)
}

fn flag_of(key: &str) -> Option<&'static Arg> {
    static BY_KEY: LazyLock<BTreeMap<String, &Arg>> = LazyLock::new(|| {
        let with_key = |flag: &'static Arg| Some((flag.get_long()?.to_lower_camel_case(), flag));
        PARSER.get_arguments().filter_map(with_key).collect()
    });
    BY_KEY.get(key).copied()
}

fn selector_key(field: &Field) -> Option<&'static Key> {
    let flag = flag_of(field.key)?.get_long()?;
    KEYS.iter().find(|key| key.flag == flag)
}

fn selects(field: &Field) -> bool {
    selector_key(field).is_some_and(|key| key.role == KeyRole::Selects)
}

/// Whether a target's own field takes the place of a default. Flags that conflict answer the same question.
pub fn replaces(own: &Field, default: &Field) -> bool {
    let conflicts = |a, b| PARSER.get_arg_conflicts_with(a).contains(&b);
    let flags = flag_of(own.key).zip(flag_of(default.key));
    flags.is_some_and(|(a, b)| a == b || conflicts(a, b) || conflicts(b, a))
        || selects(own) && selector_key(default).is_some()
}

/// One `--flag=value`, and the `file:line` that it comes from.
#[derive(Clone)]
pub struct Word {
    text: OsString,
    pub origin: String,
}

/// The words that a field stands for. A null gives none, which lets a target take a default away.
pub fn words(field: Field) -> Result<Vec<Word>> {
    let flag = flag_of(field.key).ok_or_else(|| unknown_key(field))?;
    let word = |item: Field, value: Option<OsString>| {
        let mut text = OsString::from(format!("--{}", flag.get_long().unwrap_or_default()));
        text.extend(value.into_iter().flat_map(|value| ["=".into(), value]));
        Word {
            text,
            origin: item.origin(),
        }
    };
    let assignment = |text: String| word(field, Some(text.into()));
    let items = match flag.get_action() {
        ArgAction::SetTrue if is_on(field)? => return Ok(vec![word(field, None)]),
        ArgAction::SetTrue => return Ok(Vec::new()),
        _ if field.items().is_empty() && selects(&field) => {
            let message = "is empty, which never means \"any\"; give it a value";
            return Err(field.error(&format!("{} {message}", field.key)));
        }
        _ if field.is_null() => return Ok(Vec::new()),
        _ if field.key == "set" => {
            return Ok(field.assignments()?.into_iter().map(assignment).collect());
        }
        _ if field.key == "resources" && field.is_map() => {
            return Ok(vec![assignment(resources(field)?)]);
        }
        ArgAction::Set if selector_key(&field).is_none() => vec![field],
        _ => field.items(),
    };
    let value = |item: Field| match flag.get_value_hint() {
        ValueHint::AnyPath => item.path().map(OsString::from),
        _ => item.text().map(OsString::from),
    };
    items
        .into_iter()
        .map(|item| Ok(word(item, Some(value(item)?))))
        .collect()
}

fn is_on(field: Field) -> Result<bool> {
    if field.is_null() {
        return Ok(false);
    }
    parse_switch(field.text()?)
        .ok_or_else(|| field.error(&format!("{} must be true or false", field.key)))
}

/// A map as in a container, `{requests: {memory: 64Mi}}`, as the flag's own text.
fn resources(field: Field) -> Result<String> {
    let mut entries = Vec::new();
    for outer in field.fields()? {
        if outer.is_map() {
            let inner = outer.assignments()?.into_iter();
            entries.extend(inner.map(|entry| format!("{}.{entry}", outer.key)));
        } else {
            entries.push(format!("{}={}", outer.key, outer.text()?));
        }
    }
    Ok(entries.join(","))
}

fn unknown_key(field: Field) -> Diagnostic {
    let keys: Vec<String> = PARSER.get_arguments().filter_map(key_of).collect();
    let known: Vec<&str> = keys.iter().map(String::as_str).chain(["targets"]).collect();
    field
        .unknown(&known)
        .advise("one of the long flags in `podinit patch --help`, in camelCase")
        .advise("give it as a flag if it is about one run, as --emit is")
}

pub fn parse(words: &[Word]) -> Result<Settings> {
    let matches = PARSER
        .clone()
        .try_get_matches_from(words.iter().map(|word| &word.text));
    let settings = Settings::from_arg_matches(&matches.map_err(|error| in_keys(&error))?)?;
    settings.select.selectors.parse()?;
    Ok(settings)
}

/// The parser's error, with keys in place of flags.
fn in_keys(error: &clap::Error) -> Diagnostic {
    let [key, other] = [ContextKind::InvalidArg, ContextKind::PriorArg].map(|kind| {
        let named = error.get(kind).map(ToString::to_string);
        let mut flags = PARSER.get_arguments();
        let flag = flags.find(|flag| Some(flag.to_string()) == named);
        flag.and_then(key_of)
            .unwrap_or_else(|| "another key".into())
    });
    let choices = error.get(ContextKind::ValidValue).map(ToString::to_string);
    match (error.kind(), error.source(), choices) {
        (ErrorKind::ArgumentConflict, ..) if key == other => failure!("{key} takes one value"),
        (ErrorKind::ArgumentConflict, ..) => {
            failure!("{key} and {other} cannot be used together; keep one")
        }
        (_, Some(wanted), _) => failure!("{key}: {wanted}"),
        (_, _, Some(choices)) if !choices.is_empty() => failure!("{key}: wanted one of {choices}"),
        _ => failure!("{key} has no value"),
    }
}
