//! The selectors, each declared once.
//!
//! A field's declaration also gives it its flag, its `PODINIT_*` variable, its keyword in templates
//! and its key in a wiring file. All of those reach it through [`WrittenSelector::parse`].

use std::net::IpAddr;

use super::value::{Arity, Exclusion, Name, Network, SelectorField, WholeName};
use crate::base::diagnostic::{Result, bail_usage};
use crate::node::net::node::{Family, Mac};

/// What a selector does on its own.
#[derive(Debug, PartialEq)]
pub enum KeyRole {
    /// The flag says which address is wanted.
    Selects,
    /// The flag only takes away from what the others select.
    Narrows,
}

/// The description of one field of [`SelectorSpec`].
#[derive(Debug)]
pub struct Key {
    /// The field's name, which is also its keyword in templates.
    pub keyword: &'static str,
    /// The long flag, without its dashes.
    pub flag: &'static str,
    pub value_name: &'static str,
    pub help: &'static str,
    pub role: KeyRole,
    pub arity: Arity,
    read: fn(&mut SelectorSpec, &str) -> Result<()>,
}

macro_rules! selector_spec {
    ($(#[doc = $help:literal] $field:ident: $type:ty => ($role:ident, $flag:literal, $value_name:literal),)*) => {
        /// What the user asked for. Each value is valid, but they may not fit together.
        #[derive(Debug, Default, Clone)]
        pub struct SelectorSpec {
            $(#[doc = $help] pub $field: $type,)*
        }

        pub static KEYS: &[Key] = &[$(Key {
            keyword: stringify!($field),
            flag: $flag,
            value_name: $value_name,
            help: $help.trim_ascii(),
            role: KeyRole::$role,
            arity: <$type as SelectorField>::ARITY,
            read: |spec, text| spec.$field.read($flag, text),
        }),*];
    };
}

selector_spec! {
    /// A link by name, altname, label or glob; the first entry that matches decides
    nic: Vec<Name> => (Selects, "nic", "A[,B]..."),
    /// Links whose whole name matches
    nic_regex: Option<WholeName> => (Selects, "nic-regex", "RE"),
    /// Links with any of these hardware addresses
    mac: Vec<Mac> => (Selects, "mac", "MAC[,MAC]..."),
    /// Addresses inside any of these networks
    cidr: Vec<Network> => (Selects, "cidr", "NET[,NET]..."),
    /// The link of the default route
    default_route: bool => (Selects, "default-route", ""),
    /// The link that reaches this address, other than by the default route
    route_to: Option<IpAddr> => (Selects, "route-to", "IP"),
    /// Take candidates away, by name, glob, address or network
    exclude: Vec<Exclusion> => (Narrows, "exclude", "WHAT"),
    /// Take away leased IPv6 addresses that are not a /128, for DHCPv6 beside SLAAC
    no_slaac: bool => (Narrows, "no-slaac", ""),
    /// The address family [default: that of --cidr or --route-to, else 4]
    family: Option<Family> => (Narrows, "family", "4|6"),
}

impl Key {
    pub fn variable(&self) -> String {
        format!("PODINIT_{}", self.keyword.to_uppercase())
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.flag == other.flag
    }
}

/// Selectors as the user wrote them. A switch is on whatever its text.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct WrittenSelector(pub Vec<(&'static Key, String)>);

impl WrittenSelector {
    pub fn parse(&self) -> Result<SelectorSpec> {
        let mut spec = SelectorSpec::default();
        for (n, (key, text)) in self.0.iter().enumerate() {
            if key.arity != Arity::Many && self.0[..n].iter().any(|(given, _)| given == key) {
                bail_usage!("--{} takes one value, and was given several", key.flag);
            }
            (key.read)(&mut spec, text)?;
        }
        Ok(spec)
    }

    pub fn has(&self, key: &Key) -> bool {
        self.0.iter().any(|(given, _)| *given == key)
    }

    /// Whether it says which address is wanted, rather than only narrowing a choice.
    pub fn selects(&self) -> bool {
        self.0.iter().any(|(key, _)| key.role == KeyRole::Selects)
    }

    /// The same selectors as command-line arguments.
    pub fn to_words(&self) -> Vec<String> {
        let mut args = Vec::new();
        for (Key { flag, arity, .. }, text) in &self.0 {
            if *arity == Arity::Switch {
                args.push(format!("--{flag}"));
            } else if text.starts_with('-') {
                args.push(format!("--{flag}={text}"));
            } else {
                args.extend([format!("--{flag}"), text.clone()]);
            }
        }
        args
    }
}
