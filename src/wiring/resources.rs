//! `--resources`: the init container's requests and limits.

use std::str::FromStr;

use serde_json::{Map, Value, json};

use crate::k8s::value::{field_mut, set};

#[derive(Clone)]
pub struct Resources(Value);

impl Resources {
    pub fn to_value(&self) -> Value {
        self.0.clone()
    }
}

impl Default for Resources {
    /// Requests equal limits, so that a Guaranteed pod stays Guaranteed.
    fn default() -> Self {
        let amounts = json!({ "cpu": "100m", "memory": "32Mi" });
        Self(json!({ "requests": amounts, "limits": amounts }))
    }
}

impl FromStr for Resources {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "none" {
            return Ok(Self(Map::new().into()));
        }
        let mut resources = Self::default();
        for entry in text.split(',').map(str::trim) {
            let (key, amount) = entry
                .split_once('=')
                .ok_or("wanted a list like cpu=100m,memory=64Mi, or none")?;
            let (sides, name): (&[&str], &str) = match key.split_once('.') {
                Some(("requests", name)) => (&["requests"], name),
                Some(("limits", name)) => (&["limits"], name),
                _ => (&["requests", "limits"], key),
            };
            if !["cpu", "memory", "ephemeral-storage"].contains(&name) {
                return Err(format!(
                    "{key} is not cpu, memory or ephemeral-storage, alone or after requests. or limits."
                ));
            }
            let unit = amount.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
            let is_number = amount[..amount.len() - unit.len()].parse::<f64>().is_ok();
            if !is_number || !["", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"].contains(&unit)
            {
                return Err(format!("{amount} is not a quantity like 100m or 64Mi"));
            }
            for side in sides {
                set(field_mut(&mut resources.0, side), name, amount);
            }
        }
        Ok(resources)
    }
}
