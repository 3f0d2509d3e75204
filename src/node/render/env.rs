//! The environment, as the map `env` of a template.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use super::Host;
use super::diagnose::bad_value;
use crate::base::diagnostic::failure;

pub struct Env {
    pub host: Arc<dyn Host>,
    pub handed_over: BTreeMap<String, String>,
    /// What a variable that is not set gives, if not the usual undefined value.
    pub unset: Option<Value>,
}

/// It shows no value.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("env")
    }
}

impl Object for Env {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        let handed_over = self.handed_over.get(name).map(OsString::from);
        let Some(value) = handed_over.or_else(|| self.host.variable(name)) else {
            return self.unset.clone();
        };
        let not_text = |_| {
            bad_value(failure!(
                "the environment variable is not UTF-8 text; encode it as base64"
            ))
            .into()
        };
        Some(value.into_string().map_or_else(not_text, Value::from))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let mut names = self.host.variable_names();
        names.retain(|name| !self.handed_over.contains_key(name));
        names.extend(self.handed_over.keys().cloned());
        Enumerator::Values(names.into_iter().map(Value::from).collect())
    }
}
