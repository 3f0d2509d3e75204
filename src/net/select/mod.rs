//! The choice of an address: a pure function of a node and a selector.
//!
//! It has three steps. `scope` says which addresses are candidates, `usable` judges each of them
//! on its own, and `rank` compares those that are usable.

mod rank;
mod scope;
mod usable;

use std::collections::HashSet;

pub use scope::RouteFault;
use scope::Scope;
use usable::Judge;

use super::nic::Nic;
use super::node::{Address, Link, Node};
use super::selector::Selector;

/// What became of a candidate, best first. Those before `Excluded` are usable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Best,
    Alias,
    Secondary,
    Temporary,
    Deprecated,
    Loopback,
    OffGateway,
    NotRouteSource,
    Excluded,
    LinkUnusable,
    DadFailed,
    Tentative,
    Vip,
    LinkLocal,
    Plumbing,
    OutsideCidr,
    OtherFamily,
}

impl Verdict {
    pub fn is_usable(self) -> bool {
        self < Self::Excluded
    }
}

#[derive(Clone)]
pub struct Candidate<'a> {
    pub link: &'a Link,
    pub address: &'a Address,
    pub verdict: Verdict,
}

impl Candidate<'_> {
    pub fn nic(&self) -> Nic {
        Nic {
            name: self.link.name.clone(),
            net: self.address.net,
            mac: self.link.mac.clone(),
            mtu: self.link.mtu,
        }
    }
}

pub struct Selection<'a> {
    pub node: &'a Node,
    pub selector: &'a Selector,
    /// The links that the selector matched, with or without addresses.
    pub links: Vec<&'a Link>,
    /// Every address on those links, best first.
    pub candidates: Vec<Candidate<'a>>,
    pub route_fault: Option<RouteFault>,
}

impl<'a> Selection<'a> {
    /// The usable candidates, best first, each address once.
    pub fn usable(&self) -> Vec<&Candidate<'a>> {
        let mut seen = HashSet::new();
        let mut usable = Vec::new();
        for candidate in self
            .candidates
            .iter()
            .take_while(|candidate| candidate.verdict.is_usable())
        {
            if seen.insert(candidate.address.ip()) {
                usable.push(candidate);
            }
        }
        usable
    }

    /// The candidates that lost to no other.
    pub fn best(&self) -> Vec<&Candidate<'a>> {
        let mut best = self.usable();
        best.retain(|candidate| candidate.verdict == Verdict::Best);
        best
    }

    pub fn winner(&self) -> Option<&Candidate<'a>> {
        match self.best().as_slice() {
            [only] => Some(only),
            _ => None,
        }
    }
}

pub fn select<'a>(node: &'a Node, selector: &'a Selector) -> Selection<'a> {
    let scope = match Scope::new(node, selector) {
        Ok(scope) => scope,
        Err(fault) => {
            return Selection {
                node,
                selector,
                links: Vec::new(),
                candidates: Vec::new(),
                route_fault: Some(fault),
            };
        }
    };
    let judge = Judge::new(&scope);
    let mut candidates = Vec::new();
    for (link, address) in scope.addresses() {
        candidates.push(Candidate {
            link,
            address,
            verdict: judge.verdict(link, address),
        });
    }
    rank::rank(&mut candidates, &scope);
    Selection {
        node,
        selector,
        links: scope.links(),
        candidates,
        route_fault: None,
    }
}
