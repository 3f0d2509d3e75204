//! Which address the user asks for.

mod args;
mod spec;
mod value;

use std::fmt;
use std::net::IpAddr;

pub use args::{Environment, Query, SelectArgs, parse_duration};
pub use spec::{KEYS, Key, KeyRole, SelectorSpec, WrittenSelector};
pub use value::{Arity, Exclusion, Name};

use super::node::{Family, Link};
use crate::base::diagnostic::{Diagnostic, Result, bail_usage, usage};

/// With this set, no other `PODINIT_*` variable is read. `patch` sets it beside variables that it copies.
pub const FLAGS_ONLY: &str = "PODINIT_FLAGS_ONLY";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RouteQuery {
    Default,
    To(IpAddr),
}

/// Selectors that are known to fit together.
#[derive(Debug, Clone)]
pub struct Selector {
    pub spec: SelectorSpec,
    pub written: WrittenSelector,
    pub family: Family,
    pub route: Option<RouteQuery>,
    /// What messages say in place of its flags, where those may hold a user's values.
    pub alias: Option<String>,
}

impl Selector {
    pub fn new(written: WrittenSelector) -> Result<Self> {
        let spec = written.parse()?;
        if !written.selects() {
            return Err(Self::missing());
        }
        let route = match (spec.default_route, spec.route_to) {
            (true, Some(_)) => {
                bail_usage!("--default-route and --route-to ask about different routes; give one")
            }
            (true, None) => Some(RouteQuery::Default),
            (false, destination) => destination.map(RouteQuery::To),
        };
        Ok(Self {
            family: family_of(&spec)?,
            route,
            alias: None,
            spec,
            written,
        })
    }

    /// With no `--cidr`, every address fits.
    pub fn fits_cidr(&self, ip: IpAddr) -> bool {
        self.spec.cidr.is_empty() || self.spec.cidr.iter().any(|network| network.contains(&ip))
    }

    pub fn fits_regex_and_mac(&self, link: &Link) -> bool {
        let regex = self.spec.nic_regex.as_ref();
        regex.is_none_or(|regex| link.names().any(|name| regex.matches(name)))
            && (self.spec.mac.is_empty()
                || link
                    .mac
                    .as_ref()
                    .is_some_and(|mac| self.spec.mac.contains(mac)))
    }

    /// Whether it points at the link itself by MAC or route. An exact name does so too, if it decides.
    pub fn is_explicit(&self) -> bool {
        !self.spec.mac.is_empty() || self.route.is_some()
    }

    /// Whether it says anything about the link, rather than only about the address.
    pub fn names_links(&self) -> bool {
        !self.spec.nic.is_empty()
            || self.spec.nic_regex.is_some()
            || !self.spec.mac.is_empty()
            || self.route.is_some()
    }

    pub fn missing() -> Diagnostic {
        usage!("no selector says which address is wanted").advise(
            "--nic NAME, --cidr NET, --mac, --nic-regex, --route-to or --default-route; \
             or set PODINIT_NIC, PODINIT_CIDR and so on",
        )
    }
}

fn family_of(spec: &SelectorSpec) -> Result<Family> {
    let cidr_has_v4 = spec.cidr.iter().any(|network| network.addr().is_ipv4());
    let cidr_has_v6 = spec.cidr.iter().any(|network| network.addr().is_ipv6());
    let routed = spec.route_to.map(Family::from_ip);
    let family = match spec.family.or(routed) {
        Some(family) => family,
        None if cidr_has_v4 && cidr_has_v6 => {
            bail_usage!("--cidr mixes IPv4 and IPv6; add --family 4 or --family 6")
        }
        None if cidr_has_v6 => Family::V6,
        None => Family::V4,
    };
    if routed.is_some_and(|routed| routed != family) {
        bail_usage!(
            "--family asks for {family}, but the --route-to address is not {family}; drop --family"
        );
    }
    let cidr_has_family = if family == Family::V4 {
        cidr_has_v4
    } else {
        cidr_has_v6
    };
    if !spec.cidr.is_empty() && !cidr_has_family {
        bail_usage!(
            "an {family} address is wanted, but --cidr has no {family} network; check --family and --route-to"
        );
    }
    Ok(family)
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.alias {
            Some(alias) => f.write_str(alias),
            None => f.write_str(&self.written.to_words().join(" ")),
        }
    }
}
