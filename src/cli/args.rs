//! The flags that several commands share: those that choose the address, and the values to hand over.

use std::path::Path;

use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, ArgMatches};

use super::output;
use crate::diagnostic::Result;
use crate::net::{Arity, Environment, Finder, KEYS, Key, Query, SelectorSpec};
use crate::render::Via;

#[derive(clap::Args)]
#[command(
    next_help_heading = "Choosing the address (with none of these, PODINIT_NIC, PODINIT_CIDR and so on are read)"
)]
pub struct SelectArgs {
    #[command(flatten)]
    selectors: SelectorFlags,
    /// Wait this long for a usable answer, such as 30s or 2m [default: 0; for patch, 60s]
    #[arg(long, value_name = "DURATION")]
    pub wait: Option<String>,
}

impl SelectArgs {
    pub fn spec(&self) -> Result<SelectorSpec> {
        let mut spec = SelectorSpec::default();
        for (key, text) in &self.selectors.given {
            spec.set(key, text)?;
        }
        Ok(spec)
    }

    pub fn resolve(&self, environment: Environment) -> Result<Query> {
        Query::new(self.spec()?, self.wait.clone(), environment)
    }
}

/// A flag for each field of [`SelectorSpec`].
struct SelectorFlags {
    given: Vec<(&'static Key, String)>,
}

impl clap::Args for SelectorFlags {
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

impl clap::FromArgMatches for SelectorFlags {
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
        Ok(Self { given })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl clap::ValueEnum for Via {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = match self {
            Self::Script => "entrypoint.sh exports the values; the container needs /bin/sh",
            Self::Exec => "A copy of podinit looks the values up at every container start",
            Self::EnvFile => "An env file for fileKeyRef, on Kubernetes 1.35 and later",
            Self::EnvFile134 => "The same for Kubernetes 1.34 with the EnvFiles gate",
            Self::None => "No variable is handed over; only templates are rendered",
        };
        Some(PossibleValue::new(self.name()).help(help))
    }
}

pub fn process_env(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

#[cfg(not(target_os = "linux"))]
pub fn watch_needs_linux() -> crate::diagnostic::Diagnostic {
    crate::diagnostic::failure!("--watch needs Linux; leave it out here")
}

/// Reads the saved node at `from`, or else the kernel.
pub fn finder(query: &Query, from: Option<&Path>) -> Result<Finder> {
    match from {
        Some(path) => Finder::saved(path),
        None => Ok(Finder::live(query.wait.unwrap_or_default(), output::say)),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Values to hand over")]
pub struct ValueArgs {
    /// A variable that takes the selected address; repeatable [default: X_NODE_IP]
    #[arg(long = "var", value_name = "NAME")]
    pub vars: Vec<String>,
    /// Another variable, from a template; repeatable
    #[arg(long = "set", value_name = "NAME=TEMPLATE")]
    pub sets: Vec<String>,
}
