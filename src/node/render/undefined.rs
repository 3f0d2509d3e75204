//! Keeping undefined values and none out of the output, where minijinja would let them through.

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, UndefinedBehavior, Value, filters};

use super::binary::Binary;
use super::errors::bad_value;
use crate::base::diagnostic::failure;

/// The filters of minijinja that take an undefined argument for one that was not given.
const LAX_FILTERS: &str = "attr batch chain dictsort float groupby indent int max min pprint reject rejectattr \
    round select selectattr slice sort split sum trim unique zip";

/// Visiting an item takes about as long as this many instructions.
const ITEM_FUEL: u64 = 3;

/// All of a filter's arguments, with or without keywords.
pub type Arguments = Rest<ValueOrKwargs>;

pub fn install(env: &mut Environment) {
    for name in LAX_FILTERS.split(' ') {
        env.add_filter(name, move |state: &mut State, args: Arguments| {
            call_built_in(state, name, &args.into_values())
        });
    }
    // Without its count it is public, and then it gets to know whether the output is escaped.
    let replace = Value::from_function(filters::replace);
    env.add_filter(
        "replace",
        move |state: &mut State, args: Arguments| match args.into_values().as_slice() {
            args @ [_, _, last] if !last.is_kwargs() => replace.call(state, args),
            args => call_built_in(state, "replace", args),
        },
    );
}

/// A filter that has been replaced can be reached only through another environment.
pub fn call_built_in(state: &mut State, name: &str, args: &[Value]) -> Result<Value, Error> {
    are_defined(state, args)?;
    let mut plain = Environment::new();
    plain.set_undefined_behavior(UndefinedBehavior::Strict);
    super::comparisons::install(&mut plain);
    plain.set_fuel(state.fuel_levels().map(|(_, left)| left));
    let mut inner = plain.empty_state();
    let result = inner.apply_filter(name, args);
    state.consume_fuel(inner.fuel_levels().map_or(0, |(used, _)| used))?;
    result
}

/// Refuses an undefined argument, with or without a keyword.
pub fn are_defined(state: &mut State, args: &[Value]) -> Result<(), Error> {
    for arg in args {
        if arg.is_undefined() {
            is_whole(state, arg)?;
        } else if arg.is_kwargs() {
            for keyword in arg.try_iter()? {
                are_defined(state, &[arg.get_item(&keyword)?])?;
            }
        }
    }
    Ok(())
}

/// Refuses none, which would print as `None`, and anything that is not whole.
pub fn has_text(state: &mut State, value: &Value) -> Result<(), Error> {
    if value.is_none() {
        let advice = "`| default(\"…\", true)`, or test it with {% if %}";
        return Err(bad_value(
            failure!("this value is none, which has no text").advise(advice),
        ));
    }
    is_whole(state, value)
}

/// Refuses an undefined value or a binary file, also inside a list or map.
pub fn is_whole(state: &mut State, value: &Value) -> Result<(), Error> {
    if let Some(binary) = value.downcast_object_ref::<Binary>() {
        return Err(bad_value(binary.refusal.clone()));
    }
    let kind = value.kind();
    match kind {
        // Formatting it raises minijinja's own error, which names the expression.
        ValueKind::Undefined => state.format(value.clone()).map(drop),
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            for item in value.try_iter()? {
                state.consume_fuel(ITEM_FUEL)?;
                let member = if kind == ValueKind::Map {
                    value.get_item(&item)?
                } else {
                    item
                };
                is_whole(state, &member)?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
