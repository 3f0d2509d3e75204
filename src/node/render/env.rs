//! The environment, as the map `env` of a template.

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use super::Host;
use super::diagnose::bad_value;
use super::placeholder::{POD_FIELD_PREFIX, REPLACED_PREFIX, Syntax};
use crate::base::diagnostic::{Result, failure};

/// The variables that one template sees, in `vars` and in `env`.
#[derive(Default, Clone)]
pub struct Variables {
    /// Those that have their values, in order.
    pub known: Vec<(String, String)>,
    /// The names of those that a later `--set` gives.
    pub pending: Vec<String>,
    /// Whether `env` has the known ones in place of the host's. A `--set` reads the values that they replace.
    pub are_in_env: bool,
}

pub struct Env {
    pub host: Arc<dyn Host>,
    pub variables: Variables,
    /// What a variable that is not set gives, if not the usual undefined value.
    pub unset: Option<Value>,
}

/// It shows no value.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("env")
    }
}

impl Env {
    fn replacements(&self) -> impl Iterator<Item = &(String, String)> {
        self.variables
            .known
            .iter()
            .filter(|_| self.variables.are_in_env)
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
        let mut spellings = [POD_FIELD_PREFIX, REPLACED_PREFIX, ""].into_iter();
        match spellings.find_map(|prefix| self.host.variable(&format!("{prefix}{name}"))) {
            Some(value) => Some(
                self.filled(&value)
                    .map_or_else(|error| bad_value(error).into(), Value::from),
            ),
            None => self.unset.clone(),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let mut names = Vec::new();
        let replacements = self.replacements().map(|(name, _)| name.clone());
        for name in self.host.variable_names().into_iter().chain(replacements) {
            let name = name.strip_prefix(POD_FIELD_PREFIX).unwrap_or(&name);
            if !name.starts_with(REPLACED_PREFIX) && !names.contains(&Value::from(name)) {
                names.push(name.into());
            }
        }
        Enumerator::Values(names)
    }
}
