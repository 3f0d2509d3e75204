//! The environment, as the map `env` of a template.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::value::{Enumerator, Object, from_args};
use minijinja::{Environment, Error, Value};

use super::Host;
use super::errors::{bad_template, bad_value};
use super::placeholder::{POD_FIELD_PREFIX, REPLACED_PREFIX, Syntax};
use crate::base::diagnostic::{Result, failure};

/// `env.NAME` is the first variable that has one of these before its name. So a container's own value wins over the pod's field.
pub const SPELLINGS: [&str; 3] = [REPLACED_PREFIX, "", POD_FIELD_PREFIX];

/// The variables that one template sees, in `vars` and in `env`.
#[derive(Default, Clone)]
pub struct Variables {
    /// The variables that have their values, in order.
    pub known: Vec<(String, String)>,
    /// The names of those that a later `--set` gives.
    pub pending: Vec<String>,
    /// Whether `env` has the known ones in place of the host's. A `--set` reads the values that they replace.
    pub are_in_env: bool,
}

/// Stands for each variable that is not set, as an undefined value that is no error even in strict mode.
#[derive(Default)]
pub struct Unset(OnceLock<Value>);

impl Unset {
    fn value(&self) -> Value {
        let silent = || {
            let env = Environment::empty();
            let value = env
                .compile_expression("0 if false")
                .and_then(|code| code.eval(()));
            value.unwrap_or_default()
        };
        self.0.get_or_init(silent).clone()
    }

    pub fn was_read(&self) -> bool {
        self.0.get().is_some()
    }
}

pub struct Env {
    pub host: Arc<dyn Host>,
    pub variables: Variables,
    /// What a variable that is not set gives, if not the usual undefined value.
    pub unset: Option<Arc<Unset>>,
}

/// The debug output shows no value.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("env")
    }
}

impl Env {
    fn replacements(&self) -> impl Iterator<Item = &(String, String)> {
        let replacements = if self.variables.are_in_env {
            self.variables.known.as_slice()
        } else {
            &[]
        };
        replacements.iter()
    }

    /// `env.get(name, fallback)`. The usual method would take the stand-in of [`Unset`] for a value.
    pub fn get(env: &Value, args: &[Value]) -> Result<Value, Error> {
        let (name, fallback): (&Value, Option<Value>) = from_args(args)?;
        let value = env.get_item(name)?;
        Ok(if value.is_undefined() {
            fallback.into()
        } else {
            value
        })
    }

    fn filled(&self, value: &OsString) -> Result<String> {
        let Ok(value) = Syntax::Placeholder
            .fill(value, &self.variables.known)
            .into_string()
        else {
            return Err(failure!(
                "the environment variable is not UTF-8 text; encode it as base64"
            ));
        };
        let mut pending = self.variables.pending.iter();
        match pending.find(|name| value.contains(&Syntax::Placeholder.write(name))) {
            Some(name) => Err(failure!(
                "this variable is built from {name}, which has no value yet"
            )
            .advise(format!(
                "give the --set for {name} before the one that reads this"
            ))),
            None => Ok(value),
        }
    }
}

impl Object for Env {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        if let Some((_, value)) = self.replacements().find(|(known, _)| known == name) {
            return Some(value.into());
        }
        match SPELLINGS
            .iter()
            .find_map(|prefix| self.host.variable(&format!("{prefix}{name}")))
        {
            Some(value) => Some(
                self.filled(&value)
                    .map_or_else(|error| bad_value(error).into(), Value::from),
            ),
            None => self.unset.as_deref().map(Unset::value),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let replacements = self.replacements().map(|(name, _)| name.clone());
        let all = self.host.variable_names().into_iter().chain(replacements);
        let all = all.map(|name| {
            name.strip_prefix(POD_FIELD_PREFIX)
                .unwrap_or(&name)
                .to_owned()
        });
        let mut seen = BTreeSet::new();
        let names =
            all.filter(|name| !name.starts_with(REPLACED_PREFIX) && seen.insert(name.clone()));
        let names = names.map(Value::from).collect();
        Enumerator::Values(names)
    }
}

/// Other Jinja tools give each variable as a bare `NAME`. Here that is undefined, so `NAME | default(…)` would
/// pass over a variable that is set. As a template's context, this makes such a name an error.
#[derive(Debug)]
pub struct BareNames(BTreeMap<String, Value>);

impl BareNames {
    pub fn context(env: &Environment) -> Value {
        let globals = env.globals().map(|(name, value)| (name.to_owned(), value));
        Value::from_object(Self(globals.collect()))
    }
}

impl Object for BareNames {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str().filter(|&name| !self.0.contains_key(name))?;
        let has_it = |map: &&str| {
            self.0
                .get(*map)
                .and_then(|map| map.try_iter().ok())
                .is_some_and(|mut keys| keys.any(|known| known == *key))
        };
        let map = ["vars", "env"].into_iter().find(has_it)?;
        Some(bad_template(failure!("{name} is undefined; did you mean {map}.{name}?")).into())
    }
}
