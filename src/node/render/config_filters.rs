//! The filters that act otherwise while the values of a config file are being marked.
//!
//! Each gives the same text as it does in the first rendering. They differ in which part of it counts as
//! the author's own, and so goes in as it is.

use minijinja::value::{Kwargs, from_args};
use minijinja::{Environment, Error, HtmlEscape, State, Value, filters};

use super::config::is_word;
use super::marks::without_marks;
use super::undefined::{Arguments, call_built_in};

pub fn install(env: &mut Environment) {
    env.add_filter("join", |state: &mut State, args: Arguments| {
        join(state, &args.into_values())
    });
    for name in ["e", "escape"] {
        env.add_filter(name, |value: &Value| match value.is_safe() {
            true => value.clone(),
            false => Value::from_safe_string(HtmlEscape(&value.to_string()).to_string()),
        });
    }
    // Whoever indents lines has made them fit their place.
    env.add_filter("indent", |state: &mut State, args: Arguments| {
        let result = call_built_in(state, "indent", &args.into_values())?;
        Ok::<_, Error>(if result.to_string().contains('\n') {
            as_authors(&result)
        } else {
            result
        })
    });
    // Whoever puts in quotes, backslashes or entities is escaping the value by hand.
    env.add_filter("replace", |state: &mut State, args: Arguments| {
        let args = args.into_values();
        let result = call_built_in(state, "replace", &args)?;
        let is_by_hand = args.get(2).is_some_and(|new| is_syntax(&new.to_string()));
        Ok::<_, Error>(if is_by_hand || args.first().is_some_and(Value::is_safe) {
            as_authors(&result)
        } else {
            result
        })
    });
}

fn as_authors(value: &Value) -> Value {
    Value::from_safe_string(value.to_string())
}

fn is_syntax(text: &str) -> bool {
    text.contains(['"', '\'', '\\', '\n', '<']) || text.starts_with('&') && text.ends_with(';')
}

/// The items stay values of their own where the text between them is syntax, as in `"{{ list | join('", "') }}"`.
/// They do so too where that changes nothing but lets them be the items of a `[…]`.
pub fn join(state: &mut State, args: &[Value]) -> Result<Value, Error> {
    let join = Value::from_function(filters::join);
    let (list, joiner, _, _): (&Value, Option<String>, Option<Value>, Kwargs) = from_args(args)?;
    let is_plain = |item: Value| item.is_safe() || is_word(&item.to_string(), ":/");
    let joiner = joiner.filter(|joiner| {
        is_syntax(joiner) || list.try_iter().is_ok_and(|mut items| items.all(is_plain))
    });
    let Some(joiner) = joiner else {
        return Ok(without_marks(&call_built_in(state, "join", args)?.to_string()).into());
    };
    let args = [&[list.clone(), Value::from_safe_string(joiner)], &args[2..]].concat();
    join.call(state, &args)
}
