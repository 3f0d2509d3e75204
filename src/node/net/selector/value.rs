//! The types of the selectors' values, and how each is read from text.

use std::net::IpAddr;

use glob::Pattern;
use ipnet::IpNet;
use regex_lite::Regex;

use crate::base::diagnostic::{Diagnostic, Result, bail_usage, usage};
use crate::node::net::node::{Family, Mac};

/// How many values a flag takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Arity {
    Switch,
    One,
    /// The flag may be repeated.
    Many,
}

/// A field of `SelectorSpec`: a switch, one optional entry, or a list of entries.
pub trait SelectorField {
    const ARITY: Arity;

    fn read(&mut self, flag: &str, text: &str) -> Result<()>;
}

impl SelectorField for bool {
    const ARITY: Arity = Arity::Switch;

    fn read(&mut self, _flag: &str, _text: &str) -> Result<()> {
        *self = true;
        Ok(())
    }
}

impl<T: SelectorValue> SelectorField for Option<T> {
    const ARITY: Arity = Arity::One;

    fn read(&mut self, flag: &str, text: &str) -> Result<()> {
        *self = Some(T::parse(flag, trimmed(flag, text)?)?);
        Ok(())
    }
}

impl<T: SelectorValue> SelectorField for Vec<T> {
    const ARITY: Arity = Arity::Many;

    fn read(&mut self, flag: &str, text: &str) -> Result<()> {
        for entry in text.split(',') {
            self.push(T::parse(flag, trimmed(flag, entry)?)?);
        }
        Ok(())
    }
}

fn trimmed<'t>(flag: &str, entry: &'t str) -> Result<&'t str> {
    if entry.trim().is_empty() {
        bail_usage!(
            "--{flag} is blank or has a blank entry, which never means \"any\"; give it a value"
        );
    }
    Ok(entry.trim())
}

/// One value of a selector. `flag` is for the error message.
pub trait SelectorValue: Sized {
    fn parse(flag: &str, text: &str) -> Result<Self>;
}

fn invalid(flag: &str, wanted: &str, text: &str) -> Diagnostic {
    usage!("--{flag} wants {wanted}, not '{text}'")
}

/// The name of a link, or a label.
#[derive(Debug, Clone)]
pub enum Name {
    Exact(String),
    Glob(Pattern),
}

impl SelectorValue for Name {
    fn parse(flag: &str, text: &str) -> Result<Self> {
        if text.contains('/') {
            return Err(invalid(
                flag,
                "a link's name (--cidr takes a network)",
                text,
            ));
        }
        if text.contains(char::is_whitespace) {
            bail_usage!(
                "--{flag} '{text}' holds a space, which no link name does; separate entries with commas"
            );
        }
        if !text.contains(['*', '?', '[']) {
            return Ok(Self::Exact(text.into()));
        }
        match Pattern::new(text) {
            Ok(pattern) => Ok(Self::Glob(pattern)),
            Err(error) => bail_usage!("--{flag} '{text}' is not a glob: {}", error.msg),
        }
    }
}

impl Name {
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

    /// Neither a glob nor a label.
    pub fn is_plain_name(&self) -> bool {
        self.exact().is_some() && !self.looks_like_label()
    }

    /// Whether it is written like `eth0:1`.
    pub fn looks_like_label(&self) -> bool {
        match self {
            Self::Exact(name) => name.contains(':'),
            Self::Glob(pattern) => pattern.as_str().contains(':'),
        }
    }
}

/// A regular expression that must match all of a name.
#[derive(Debug, Clone)]
pub struct WholeName(Regex);

impl WholeName {
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

impl SelectorValue for WholeName {
    fn parse(flag: &str, text: &str) -> Result<Self> {
        // The pattern is compiled alone first, so that `a)|(b` cannot escape the anchors.
        match Regex::new(text).and_then(|_| Regex::new(&format!("^(?:{text})$"))) {
            Ok(regex) => Ok(Self(regex)),
            Err(error) => Err(invalid(
                flag,
                &format!("a regular expression ({error})"),
                text,
            )),
        }
    }
}

/// A network with its host bits cleared. A bare address is a /32 or /128.
pub type Network = IpNet;

impl SelectorValue for Network {
    fn parse(flag: &str, text: &str) -> Result<Self> {
        match text
            .parse::<IpNet>()
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        {
            Ok(network) => Ok(network.trunc()),
            Err(_) => Err(invalid(
                flag,
                "a network like 10.9.0.0/24 or an address",
                text,
            )),
        }
    }
}

#[derive(Debug, Clone)]
pub enum Exclusion {
    Name(Name),
    Network(Network),
}

impl SelectorValue for Exclusion {
    fn parse(flag: &str, text: &str) -> Result<Self> {
        // A mistyped address, a range or a glob of addresses must not pass for the name of a link.
        let first = text.split(['.', ':']).next().unwrap_or_default();
        let looks_numeric = text.contains('/')
            || first.bytes().all(|byte| byte.is_ascii_digit())
            || text.matches(':').count() > 1
            || text.matches('.').count() > 2;
        match Network::parse(flag, text) {
            Ok(network) => Ok(Self::Network(network)),
            Err(error) if looks_numeric => Err(error),
            Err(_) => Name::parse(flag, text).map(Self::Name),
        }
    }
}

impl SelectorValue for Mac {
    fn parse(flag: &str, text: &str) -> Result<Self> {
        text.parse()
            .map_err(|()| invalid(flag, "an address like 02:00:5e:10:00:0a", text))
    }
}

impl SelectorValue for IpAddr {
    fn parse(flag: &str, text: &str) -> Result<Self> {
        text.parse()
            .map_err(|_| invalid(flag, "one IP address (names are not resolved)", text))
    }
}

impl SelectorValue for Family {
    fn parse(flag: &str, text: &str) -> Result<Self> {
        match text {
            "4" => Ok(Self::V4),
            "6" => Ok(Self::V6),
            _ => Err(invalid(flag, "4 or 6", text)),
        }
    }
}
