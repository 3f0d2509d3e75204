//! The filters and methods that act otherwise while the values of a config file are being marked.
//!
//! Each gives the same text as it does in the first rendering, and notes what has made that text.

use std::sync::Arc;

use minijinja::value::{Kwargs, from_args};
use minijinja::{Environment, Error, HtmlEscape, State, Value};

use super::config::ValueOrigin;
use super::config_marks::{ConfigMarks, Note, enclose, has_marks, mark};
use super::literals::{LITERAL, SEPARATOR};
use super::undefined::{Arguments, call_built_in};

type Filter = fn(&ConfigMarks, &mut State, &[Value]) -> Result<Value, Error>;

pub fn install(env: &mut Environment, marks: &Arc<ConfigMarks>) {
    let filters: [(_, Filter); 6] = [
        ("e", escape),
        ("escape", escape),
        ("indent", indent),
        ("join", join),
        ("replace", replace),
        ("trim", trim),
    ];
    for (name, filter) in filters {
        let marks = marks.clone();
        env.add_filter(name, move |state: &mut State, args: Arguments| {
            filter(&marks, state, &args.into_values())
        });
    }
    let marks = marks.clone();
    env.add_function(LITERAL, move |literal: &Value| {
        marks.noted(literal, Note::Literal)
    });
    env.add_function(SEPARATOR, |text: String| Value::from_safe_string(text));
}

/// The result of one of podinit's own filters, with what the marks need to know of it.
pub fn after_filter(marks: &ConfigMarks, name: &str, input: &Value, result: Value) -> Value {
    match name {
        "tojson" => marks.noted(
            &Value::from_safe_string(result.to_string()),
            Note::MadeBy(ValueOrigin::Json),
        ),
        "urlencode" => marks.noted(&result, Note::MadeBy(ValueOrigin::UrlEncoded)),
        "quote" => marks.noted(&result, Note::MadeBy(ValueOrigin::Quoted)),
        // The values of a block are still in there, but no longer marked. An empty mark says so.
        "regex_replace" if input.as_str().is_some_and(has_marks) => {
            format!("{}{result}", mark(ValueOrigin::Text, "")).into()
        }
        _ => result,
    }
}

/// The result of one of Python's methods. A block that has only lost its white space is still that block.
pub fn after_method(method: &str, input: &Value, result: Value) -> Value {
    if input.is_safe() && matches!(method, "strip" | "lstrip" | "rstrip") {
        Value::from_safe_string(result.to_string())
    } else {
        result
    }
}

fn escape(marks: &ConfigMarks, _: &mut State, args: &[Value]) -> Result<Value, Error> {
    let (value,): (&Value,) = from_args(args)?;
    if value.is_safe() && marks.origin_of(value).is_none() {
        return Ok(value.clone());
    }
    let text = HtmlEscape(&value.to_string()).to_string();
    Ok(if marks.format.is_markup() {
        Value::from_safe_string(text)
    } else {
        text.into()
    })
}

fn indent(marks: &ConfigMarks, state: &mut State, args: &[Value]) -> Result<Value, Error> {
    let result = call_built_in(state, "indent", args)?;
    Ok(
        match args.first().and_then(|input| marks.origin_of(input)) {
            Some(ValueOrigin::Json) => marks.noted(&result, Note::MadeBy(ValueOrigin::Json)),
            _ if result.is_safe() => result,
            _ => marks.noted(&result, Note::MadeBy(ValueOrigin::Lines)),
        },
    )
}

fn trim(marks: &ConfigMarks, state: &mut State, args: &[Value]) -> Result<Value, Error> {
    let result = call_built_in(state, "trim", args)?;
    Ok(match args.first() {
        // An input that has not changed keeps its note.
        Some(input) if *input == result => input.clone(),
        Some(input) if marks.origin_of(input) == Some(ValueOrigin::Lines) => {
            marks.noted(&result, Note::MadeBy(ValueOrigin::Lines))
        }
        _ => result,
    })
}

fn replace(marks: &ConfigMarks, state: &mut State, args: &[Value]) -> Result<Value, Error> {
    let [input, old, new, further @ ..] = args else {
        return call_built_in(state, "replace", args);
    };
    let origin = marks.origin_of(input);
    let is_block = input.is_safe() && origin.is_none();
    if is_block {
        // What goes into a block is a value of its own, unless the template spells it out.
        let new = match marks.note_of(new) {
            Some(Note::Literal) => new.to_string(),
            _ => marks.marked(new)?,
        };
        let args = [&[input.clone(), old.clone(), new.into()], further].concat();
        return Ok(Value::from_safe_string(
            call_built_in(state, "replace", &args)?.to_string(),
        ));
    }
    let result = Value::from(call_built_in(state, "replace", args)?.to_string());
    let has_escaped = result != *input && is_escape_of(&old.to_string(), &new.to_string());
    Ok(match origin {
        _ if has_escaped => marks.noted(&result, Note::MadeBy(ValueOrigin::EscapedByHand)),
        Some(origin) if result == *input || origin == ValueOrigin::EscapedByHand => {
            marks.noted(&result, Note::MadeBy(origin))
        }
        _ => result,
    })
}

/// Whether `new` is how some format writes the character `old`: `''`, `\"`, `\n` or `&amp;`.
fn is_escape_of(old: &str, new: &str) -> bool {
    match old {
        "'" | "\"" | "\\" if new.ends_with(old) => new.len() > 1,
        "\n" | "\r" | "\t" => new.starts_with('\\'),
        "'" | "\"" | "&" | "<" | ">" => new.starts_with('&') && new.ends_with(';'),
        _ => false,
    }
}

/// A joiner that the template spells out can be syntax, as in `["{{ hosts | join('", "') }}"]`.
/// The items are then values of their own.
pub fn join(marks: &ConfigMarks, state: &mut State, args: &[Value]) -> Result<Value, Error> {
    let (_, joiner, _, _): (&Value, Option<&Value>, Option<Value>, Kwargs) = from_args(args)?;
    let plain = call_built_in(state, "join", args)?;
    let items = items_to_join(state, args)?;
    let is_literal =
        joiner.is_some_and(|joiner| matches!(marks.note_of(joiner), Some(Note::Literal)));
    let has_blocks = items.iter().any(Value::is_safe);
    if !is_literal && !has_blocks {
        return Ok(plain);
    }
    let between = match joiner {
        Some(joiner) if is_literal => joiner.to_string(),
        Some(joiner) => marks.marked(joiner)?,
        None => String::new(),
    };
    let marked: Vec<String> = items.iter().map(|item| marked_item(marks, item)).collect();
    let marked = marked.join(&between);
    if has_blocks || between.contains(['"', '\'', '\\', '<']) {
        return Ok(Value::from_safe_string(marked));
    }
    let has_line_break = |item: &Value| item.as_str().is_some_and(|text| text.contains('\n'));
    let note = match between.trim() {
        _ if !marks.format.has_escapes() => Note::Joined(marked),
        "," => Note::Joined(enclose(ValueOrigin::Items, &marked)),
        _ if !between.contains('\n') => return Ok(plain),
        "" if items.iter().any(has_line_break) => return Ok(plain),
        "" => Note::MadeBy(ValueOrigin::Lines),
        _ => Note::Joined(enclose(ValueOrigin::Entries, &marked)),
    };
    Ok(marks.noted(&plain, note))
}

/// The list's items, or their attribute if the call names one.
fn items_to_join(state: &mut State, args: &[Value]) -> Result<Vec<Value>, Error> {
    let (list, _, attribute, keywords): (&Value, Option<&Value>, Option<Value>, Kwargs) =
        from_args(args)?;
    let list = match attribute.or(keywords.get("attribute")?) {
        Some(attribute) => {
            let keywords = Kwargs::from_iter([("attribute", attribute)]);
            state.apply_filter("map", &[list.clone(), keywords.into()])?
        }
        None => list.clone(),
    };
    Ok(list.try_iter()?.collect())
}

/// Even a harmless item gets a mark, so that its spot is looked at. Only a block keeps the marks that it has.
fn marked_item(marks: &ConfigMarks, item: &Value) -> String {
    let text = item.to_string();
    match marks.note_of(item) {
        Some(Note::MadeBy(origin)) => mark(origin, &text),
        Some(Note::Literal) if !marks.format.has_escapes() => text,
        _ if item.is_safe() => text,
        _ if has_marks(&text) => mark(ValueOrigin::Block, &text),
        _ => mark(ValueOrigin::Text, &text),
    }
}
