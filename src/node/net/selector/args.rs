//! The flags that choose the address, and the `PODINIT_*` variables that stand in for them.

use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches};

use super::{Arity, FLAGS_ONLY, KEYS, Key, KeyRole, Selector, WrittenSelector};
use crate::base::diagnostic::{Diagnostic, Result, usage};
use crate::base::wording::parse_switch;

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(clap::Args, Default, Clone, PartialEq)]
#[command(
    next_help_heading = "Choosing the address (with none of these, PODINIT_NIC, PODINIT_CIDR and so on are read)"
)]
pub struct SelectArgs {
    #[command(flatten)]
    pub selectors: WrittenSelector,
    /// Wait this long for a usable answer, such as 30s or 2m [default: 0; for patch, 60s]
    #[arg(long, value_name = "DURATION")]
    pub wait: Option<String>,
}

/// A selector, and how long to wait for it.
#[derive(Clone)]
pub struct Query {
    pub selector: Option<Selector>,
    pub wait: Option<Duration>,
}

impl Query {
    pub fn required_selector(&self) -> Result<&Selector> {
        self.selector.as_ref().ok_or_else(Selector::missing)
    }
}

impl SelectArgs {
    /// The environment is read only where no flag selects, so the two never combine into a third choice.
    pub fn resolve(&self, environment: Environment) -> Result<Query> {
        let (mut written, mut wait) = (self.selectors.clone(), self.wait.clone());
        let mut variables = Vec::new();
        if !written.selects() && environment(FLAGS_ONLY).is_none() {
            for key in KEYS.iter().filter(|key| !self.selectors.has(key)) {
                if let Some(text) = variable_value(key, environment)? {
                    variables.push(key.variable());
                    written.0.push((key, text));
                }
            }
            wait = wait.or(environment("PODINIT_WAIT").filter(|text| !text.trim().is_empty()));
        }
        let wait = wait.map(|text| parse_duration("wait", &text)).transpose()?;
        let selector = if written.0.is_empty() {
            None
        } else {
            Some(Selector::new(written).map_err(|error| from_environment(error, &variables))?)
        };
        Ok(Query { selector, wait })
    }
}

/// A flag for each of [`KEYS`].
impl clap::Args for WrittenSelector {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(KEYS.iter().map(|key| {
            let flag = Arg::new(key.flag).long(key.flag).help(key.help);
            match key.arity {
                Arity::Switch => flag.action(ArgAction::SetTrue),
                Arity::One => flag.action(ArgAction::Set).value_name(key.value_name),
                Arity::Many => flag.action(ArgAction::Append).value_name(key.value_name),
            }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for WrittenSelector {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for key in KEYS {
            if key.arity != Arity::Switch {
                let values = matches.get_many::<String>(key.flag).unwrap_or_default();
                given.extend(values.map(|text| (key, text.clone())));
            } else if matches.get_flag(key.flag) {
                given.push((key, String::new()));
            }
        }
        Ok(Self(given))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// The value of a key's variable, or none if it is unset or turned off.
fn variable_value(key: &Key, environment: Environment) -> Result<Option<String>> {
    let Some(text) = environment(&key.variable()) else {
        return Ok(None);
    };
    let text = text.trim();
    // A blank selector is an error, but a blank restriction only restricts nothing.
    if text.is_empty() && key.role == KeyRole::Narrows {
        return Ok(None);
    }
    let is_on = key.arity != Arity::Switch
        || parse_switch(text).ok_or_else(|| usage!("{} wants true or false", key.variable()))?;
    if !is_on {
        return Ok(None);
    }
    Ok(Some(text.to_owned()))
}

fn from_environment(error: Diagnostic, variables: &[String]) -> Diagnostic {
    match variables.join(", ").as_str() {
        "" => error,
        names => error.context(format!("with {names} from the environment")),
    }
}

/// A bare number is seconds.
pub fn parse_duration(flag: &str, text: &str) -> Result<Duration> {
    if let Ok(seconds) = text.trim().parse() {
        return Ok(Duration::from_secs(seconds));
    }
    humantime::parse_duration(text.trim())
        .map_err(|_| usage!("--{flag} wants a duration like 30s or 2m, not '{text}'"))
}
