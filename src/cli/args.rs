//! The flags that several commands share: SELECT and VALUES.

use std::path::Path;
use std::time::Duration;

use super::output;
use crate::diagnostic::{Result, bail_usage, usage};
use crate::net::{FLAGS, Finder, Request, Selector};
use crate::render::Values;

#[derive(clap::Args)]
#[command(
    next_help_heading = "Choosing the address (with none of these, PODINIT_NIC, PODINIT_CIDR and so on are read)"
)]
pub struct Select {
    /// A link by name, altname, label or glob; the first entry that matches decides
    #[arg(long, value_name = "A[,B]...")]
    nic: Vec<String>,
    /// Links whose whole name matches
    #[arg(long, value_name = "RE")]
    nic_regex: Option<String>,
    /// Links with this hardware address
    #[arg(long)]
    mac: Option<String>,
    /// Addresses inside any of these networks
    #[arg(long, value_name = "NET[,NET]...")]
    cidr: Vec<String>,
    /// The link of the default route
    #[arg(long)]
    default_route: bool,
    /// The link that reaches this address, other than by the default route
    #[arg(long, value_name = "IP")]
    route_to: Option<String>,
    /// Take candidates away, by name, glob, address or network
    #[arg(long, value_name = "WHAT")]
    exclude: Vec<String>,
    /// The address family [default: that of --cidr or --route-to, else 4]
    #[arg(long, value_name = "4|6")]
    family: Option<String>,
    /// Wait this long for a usable answer, such as 30s or 2m [default: 0; for patch, 60s]
    #[arg(long, value_name = "DURATION")]
    wait: Option<String>,
}

/// SELECT, with the environment's part in it.
pub struct Choice {
    pub request: Request,
    pub selector: Option<Selector>,
    pub wait: Option<Duration>,
}

/// Where `PODINIT_*` variables come from.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn process_env(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

impl Select {
    pub fn resolve(&self, env: Lookup) -> Result<Choice> {
        let default_route = self.default_route.then(|| "true".to_owned());
        let given: [&[String]; FLAGS.len()] = [
            &self.nic,
            self.nic_regex.as_slice(),
            self.mac.as_slice(),
            &self.cidr,
            default_route.as_slice(),
            self.route_to.as_slice(),
            &self.exclude,
            self.family.as_slice(),
        ];
        let pairs = FLAGS
            .into_iter()
            .zip(given)
            .flat_map(|(flag, values)| values.iter().map(move |value| (flag, value.clone())));
        let mut request = Request(pairs.collect());
        let mut wait = self.wait.clone();
        let mut variables = Vec::new();
        if !request.selects() {
            for (flag, _) in FLAGS.into_iter().zip(given).filter(|(_, values)| values.is_empty()) {
                let variable = format!("PODINIT_{}", flag.to_uppercase().replace('-', "_"));
                let Some(value) = env(&variable) else { continue };
                match (flag, value.trim().to_lowercase().as_str()) {
                    ("exclude" | "family", "") | ("default-route", "false" | "0" | "no") => continue,
                    ("default-route", word) if !matches!(word, "true" | "1" | "yes") => {
                        bail_usage!("{variable} wants true or false")
                    }
                    _ => request.0.push((flag, value.trim().into())),
                }
                variables.push(variable);
            }
            wait = wait.or_else(|| env("PODINIT_WAIT").filter(|wait| !wait.trim().is_empty()));
        }
        let selector = (!request.0.is_empty()).then(|| Selector::parse(&request)).transpose();
        let selector = selector.map_err(|error| match variables.as_slice() {
            [] => error,
            _ => error.context(format!("with {} from the environment", variables.join(", "))),
        })?;
        Ok(Choice { request, selector, wait: wait.as_deref().map(duration).transpose()? })
    }
}

fn duration(text: &str) -> Result<Duration> {
    let seconds = text.trim().parse().map(Duration::from_secs);
    seconds
        .or_else(|_| humantime::parse_duration(text.trim()))
        .map_err(|_| usage!("--wait wants a duration like 30s or 2m, not '{text}'"))
}

impl Choice {
    pub fn finder(&self, from: Option<&Path>) -> Result<Finder> {
        from.map_or_else(|| Ok(Finder::live(self.wait.unwrap_or_default(), output::say)), Finder::saved)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Values to hand over")]
pub struct ValueArgs {
    /// A variable that takes the selected address; repeatable [default: X_NODE_IP]
    #[arg(long = "var", value_name = "NAME")]
    vars: Vec<String>,
    /// Another variable, from a template; repeatable
    #[arg(long = "set", value_name = "NAME=TEMPLATE")]
    sets: Vec<String>,
}

impl ValueArgs {
    /// Without a selector, the default variable is left out if there is anything else to render.
    pub fn resolve(&self, choice: &Choice, has_other_work: bool) -> Result<Values> {
        Values::parse(&self.vars, &self.sets, choice.selector.is_some() || self.sets.is_empty() && !has_other_work)
    }
}

pub fn mode(text: &str) -> Result<u32, &'static str> {
    let mode = u32::from_str_radix(text.strip_prefix("0o").unwrap_or(text), 8).ok();
    mode.filter(|&mode| mode <= 0o777).ok_or("wanted an octal mode up to 0777, such as 0640")
}
