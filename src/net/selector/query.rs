//! A selector and how long to wait for it, with the `PODINIT_*` variables taken into account.

use std::time::Duration;

use super::spec::Role;
use super::{Arity, KEYS, Key, Selector, SelectorSpec};
use crate::diagnostic::{Diagnostic, Result, bail_usage, usage};

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Query {
    pub selector: Option<Selector>,
    pub wait: Option<Duration>,
}

impl Query {
    /// The environment is read only where `spec` selects nothing, so the two never combine into a third choice.
    pub fn new(
        mut spec: SelectorSpec,
        mut wait: Option<String>,
        environment: Environment,
    ) -> Result<Self> {
        let mut variables = Vec::new();
        if !spec.selects() {
            for key in KEYS {
                if spec.has(key) {
                    continue;
                }
                if let Some(text) = variable_value(key, environment)? {
                    variables.push(key.variable());
                    spec.set(key, &text)
                        .map_err(|error| from_environment(error, &[key.variable()]))?;
                }
            }
            if wait.is_none() {
                wait = environment("PODINIT_WAIT").filter(|text| !text.trim().is_empty());
            }
        }
        let mut selector = None;
        if !spec.is_empty() {
            selector =
                Some(Selector::new(spec).map_err(|error| from_environment(error, &variables))?);
        }
        Ok(Self {
            selector,
            wait: wait.map(|text| parse_duration("wait", &text)).transpose()?,
        })
    }
}

/// The value of a key's variable, or none if it is unset or turned off.
fn variable_value(key: &Key, environment: Environment) -> Result<Option<String>> {
    let Some(text) = environment(&key.variable()) else {
        return Ok(None);
    };
    let text = text.trim();
    // A blank selector is an error, but a blank restriction only restricts nothing.
    if text.is_empty() && key.role == Role::Narrows {
        return Ok(None);
    }
    if key.arity == Arity::Switch {
        match text.to_lowercase().as_str() {
            "true" | "1" | "yes" => {}
            "false" | "0" | "no" => return Ok(None),
            _ => bail_usage!("{} wants true or false", key.variable()),
        }
    }
    Ok(Some(text.to_owned()))
}

fn from_environment(error: Diagnostic, variables: &[String]) -> Diagnostic {
    if variables.is_empty() {
        return error;
    }
    error.context(format!(
        "with {} from the environment",
        variables.join(", ")
    ))
}

/// A bare number is seconds.
pub fn parse_duration(flag: &str, text: &str) -> Result<Duration> {
    if let Ok(seconds) = text.trim().parse() {
        return Ok(Duration::from_secs(seconds));
    }
    humantime::parse_duration(text.trim())
        .map_err(|_| usage!("--{flag} wants a duration like 30s or 2m, not '{text}'"))
}
