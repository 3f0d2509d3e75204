//! `--resources`: the init container's requests and limits.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde_json::{Value, json};

use crate::base::diagnostic::{Result, failure};
use crate::tool::k8s::{Container, Pod, Quantity, without_absent};

const NAMES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
/// What a list leaves out.
const DEFAULTS: [(&str, &str); 2] = [("cpu", "100m"), ("memory", "32Mi")];

type Amounts = BTreeMap<&'static str, Quantity>;

#[derive(Clone, PartialEq)]
pub struct Resources {
    requests: Amounts,
    limits: Amounts,
}

impl Resources {
    fn none() -> Self {
        Self {
            requests: Amounts::new(),
            limits: Amounts::new(),
        }
    }

    pub fn to_value(&self) -> Value {
        let side = |amounts: &Amounts| {
            if amounts.is_empty() {
                return Value::Null;
            }
            let given = NAMES
                .iter()
                .filter_map(|&name| Some((name, amounts.get(name)?.to_string())));
            given.collect()
        };
        without_absent(json!({ "requests": side(&self.requests), "limits": side(&self.limits) }))
    }

    /// Adds the defaults. A default gives way where it would put a request above its limit.
    fn with_defaults(mut self) -> Self {
        for (name, default) in DEFAULTS {
            let Some(default) = Quantity::parse(default) else {
                continue;
            };
            let asked = self.requests.get(name).copied().unwrap_or(default);
            let limit = *self.limits.entry(name).or_insert(default.max(asked));
            self.requests.entry(name).or_insert(default.min(limit));
        }
        self
    }

    /// Refuses a pod whose own `resources` leave the init container no room.
    ///
    /// `sidecars` are the init containers that still run when podinit's does.
    pub fn must_fit(&self, pod: Pod, sidecars: &[Container]) -> Result<()> {
        for (&name, request) in &self.requests {
            let beside = sidecars.iter().filter_map(|sidecar| sidecar.request(name));
            let needed = beside
                .map(|amount| amount.thousandths)
                .fold(request.thousandths, u128::saturating_add);
            if let Some(room) = pod.request(name)
                && needed > room.thousandths
            {
                let beside = if needed > request.thousandths {
                    " beside its sidecars"
                } else {
                    ""
                };
                return Err(failure!(
                    "its pod-level resources allow {room} of {name}, and the init container requests {request}{beside}"
                )
                .advise(format!("a smaller --resources {name}=AMOUNT, or --resources none")));
            }
        }
        Ok(())
    }
}

impl FromStr for Resources {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut given = Self::none();
        if text == "none" {
            return Ok(given);
        }
        for entry in text.split(',').map(str::trim) {
            let (key, amount) = entry
                .split_once('=')
                .ok_or("wanted a list like cpu=100m,memory=64Mi, or none")?;
            let (side, name) = key.split_once('.').unwrap_or(("both", key));
            let (Some(name), "requests" | "limits" | "both") =
                (NAMES.into_iter().find(|known| *known == name), side)
            else {
                return Err(format!(
                    "{key} is not cpu, memory or ephemeral-storage, alone or after requests. or limits."
                ));
            };
            let amount = Quantity::parse(amount)
                .ok_or_else(|| format!("{amount} is not a quantity like 100m or 64Mi"))?;
            if side != "limits" {
                given.requests.insert(name, amount);
            }
            if side != "requests" {
                given.limits.insert(name, amount);
            }
        }
        for (name, request) in &given.requests {
            if let Some(limit) = given.limits.get(name)
                && request.thousandths > limit.thousandths
            {
                return Err(format!(
                    "the {name} request of {request} is above its limit of {limit}; raise the limit"
                ));
            }
        }
        Ok(given.with_defaults())
    }
}
