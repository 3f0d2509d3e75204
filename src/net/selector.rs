//! What the user asked for, from flags, the environment or a template's keyword arguments.

use std::fmt;
use std::net::IpAddr;

use glob::Pattern;
use ipnet::IpNet;
use regex_lite::Regex;

use super::node::{Family, Mac};
use crate::diagnostic::{Diagnostic, Result, bail_usage, usage};

/// Every selection flag. The last two only narrow what the others select.
pub const FLAGS: [&str; 8] = ["nic", "nic-regex", "mac", "cidr", "default-route", "route-to", "exclude", "family"];

/// Flags and their values as they were written.
#[derive(Debug, Default, Clone)]
pub struct Request(pub Vec<(&'static str, String)>);

impl Request {
    pub fn selects(&self) -> bool {
        self.0.iter().any(|(flag, _)| !matches!(*flag, "exclude" | "family"))
    }

    /// The same request as command-line arguments.
    pub fn to_args(&self) -> Vec<String> {
        let words = |(flag, value): &(&str, String)| match *flag {
            "default-route" => vec![format!("--{flag}")],
            _ if value.starts_with('-') => vec![format!("--{flag}={value}")],
            _ => vec![format!("--{flag}"), value.clone()],
        };
        self.0.iter().flat_map(words).collect()
    }
}

#[derive(Debug, Clone)]
pub enum Name {
    Exact(String),
    Glob(Pattern),
}

impl Name {
    fn parse(flag: &str, text: &str) -> Result<Self> {
        if text.contains(char::is_whitespace) {
            bail_usage!("--{flag} '{text}' holds a space, which no link name does; separate entries with commas");
        }
        if !text.contains(['*', '?', '[']) {
            return Ok(Self::Exact(text.into()));
        }
        let pattern = Pattern::new(text).map_err(|e| usage!("--{flag} '{text}' is not a glob: {}", e.msg));
        Ok(Self::Glob(pattern?))
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == name,
            Self::Glob(pattern) => pattern.matches(name),
        }
    }

    pub fn exact(&self) -> Option<&str> {
        match self {
            Self::Exact(name) => Some(name),
            Self::Glob(_) => None,
        }
    }

    /// Whether it is written like `eth0:1`.
    pub fn looks_like_label(&self) -> bool {
        match self {
            Self::Exact(name) => name.contains(':'),
            Self::Glob(pattern) => pattern.as_str().contains(':'),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RouteQuery {
    Default,
    To(IpAddr),
}

#[derive(Debug, Clone)]
pub struct Selector {
    pub names: Vec<Name>,
    pub regex: Option<Regex>,
    pub mac: Option<Mac>,
    pub networks: Vec<IpNet>,
    pub route: Option<RouteQuery>,
    pub excluded_names: Vec<Name>,
    pub excluded_networks: Vec<IpNet>,
    pub family: Family,
    /// How messages name this selector.
    pub description: String,
}

impl Selector {
    pub fn missing() -> Diagnostic {
        usage!("no selector says which address is wanted").advise(
            "--nic NAME, --cidr NET, --mac, --nic-regex, --route-to or --default-route; \
             or set PODINIT_NIC, PODINIT_CIDR and so on",
        )
    }

    pub fn parse(request: &Request) -> Result<Self> {
        if !request.selects() {
            return Err(Self::missing());
        }
        let mut selector = Self {
            names: Vec::new(),
            regex: None,
            mac: None,
            networks: Vec::new(),
            route: None,
            excluded_names: Vec::new(),
            excluded_networks: Vec::new(),
            family: Family::V4,
            description: request.to_args().join(" "),
        };
        let mut family = None;
        for (flag, value) in &request.0 {
            let is_list = matches!(*flag, "nic" | "cidr" | "exclude");
            for entry in value.split(|c| is_list && c == ',').map(str::trim) {
                match (*flag, entry) {
                    (_, "") => {
                        bail_usage!(
                            "--{flag} is blank or has a blank entry, which never means \"any\"; give it a value"
                        )
                    }
                    ("family", "4") => family = Some(Family::V4),
                    ("family", "6") => family = Some(Family::V6),
                    _ => selector.add(flag, entry)?,
                }
            }
        }
        selector.family = selector.settle_family(family)?;
        Ok(selector)
    }

    fn add(&mut self, flag: &str, entry: &str) -> Result<()> {
        let invalid = |wanted: &str| usage!("--{flag} wants {wanted}, not '{entry}'");
        let network = || {
            let net = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from));
            net.map(|net| net.trunc()).map_err(|_| invalid("a network like 10.9.0.0/24 or an address"))
        };
        // A mistyped address must not pass for the name of a link.
        let numeric =
            entry.contains('/') || entry.contains("::") || entry.bytes().all(|b| b.is_ascii_digit() || b == b'.');
        match flag {
            "nic" if entry.contains('/') => return Err(invalid("a link's name (--cidr takes a network)")),
            "nic" => self.names.push(Name::parse(flag, entry)?),
            "nic-regex" => {
                // Compiled alone first, so that `a)|(b` cannot escape the anchors.
                let whole = Regex::new(entry).and_then(|_| Regex::new(&format!("^(?:{entry})$")));
                self.regex = Some(whole.map_err(|e| invalid(&format!("a regular expression ({e})")))?);
            }
            "mac" => self.mac = Some(entry.parse().map_err(|()| invalid("an address like 02:00:5e:10:00:0a"))?),
            "cidr" => self.networks.push(network()?),
            "default-route" | "route-to" if self.route.is_some() => {
                bail_usage!("--default-route and --route-to ask about different routes; give one")
            }
            "default-route" => self.route = Some(RouteQuery::Default),
            "route-to" => {
                let ip = entry.parse().map_err(|_| invalid("one IP address (names are not resolved)"))?;
                self.route = Some(RouteQuery::To(ip));
            }
            "exclude" if numeric || network().is_ok() => self.excluded_networks.push(network()?),
            "exclude" => self.excluded_names.push(Name::parse(flag, entry)?),
            _ => return Err(invalid("4 or 6")),
        }
        Ok(())
    }

    fn settle_family(&self, asked: Option<Family>) -> Result<Family> {
        let has = |family| self.networks.iter().any(|net| Family::of(net.addr()) == family);
        let routed = match self.route {
            Some(RouteQuery::To(ip)) => Some(Family::of(ip)),
            _ => None,
        };
        let family = match asked.or(routed) {
            Some(family) => family,
            None if has(Family::V4) && has(Family::V6) => {
                bail_usage!("--cidr mixes IPv4 and IPv6; add --family 4 or --family 6")
            }
            None if has(Family::V6) => Family::V6,
            None => Family::V4,
        };
        if routed.is_some_and(|routed| routed != family) {
            bail_usage!("--family asks for {family}, but the --route-to address is not {family}; drop --family");
        }
        if !self.networks.is_empty() && !has(family) {
            bail_usage!(
                "an {family} address is wanted, but --cidr has no {family} network; check --family and --route-to"
            );
        }
        Ok(family)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}
