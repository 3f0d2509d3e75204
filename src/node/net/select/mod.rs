//! The choice of an address: a pure function of a node and a selector.
//!
//! The choice has three steps. `scope` says which addresses are candidates, `usable` judges each of them
//! on its own, and `rank` compares those that are usable.

mod rank;
mod scope;
mod usable;

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;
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
    Floating,
    LinkScope,
    Loopback,
    OffGateway,
    NotRouteSource,
    Excluded,
    Slaac,
    LinkUnusable,
    DadFailed,
    Tentative,
    Vip,
    Stranded,
    Vrrp,
    NotForGateway,
    HostScope,
    Masquerade,
    LinkLocal,
    VrfLoopback,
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
    /// The VRF that the link is in.
    pub vrf: Option<&'a Link>,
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
            vrf: self.vrf.map(|vrf| vrf.name.clone()),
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
    pub rival: Option<Rival>,
    /// The selector is about links, and one of `links` is neither skipped nor excluded.
    names_a_link: bool,
    /// The route's sources that its own links do not supply, so that another link may.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub sources_elsewhere: Vec<IpAddr>,
}

/// What a tentative address would do to the best usable ones, once it has passed duplicate detection.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rival {
    WouldTie,
    WouldWin,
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

    /// Whether the node simply has no such link or address, as opposed to one that is not usable yet.
    pub fn nothing_fits(&self) -> bool {
        if let Some(fault) = self.route_fault {
            return matches!(
                fault,
                RouteFault::Missing | RouteFault::OnlyDefault | RouteFault::EndsInVrf
            );
        }
        let fits = |candidate: &Candidate| {
            candidate.verdict < Verdict::Plumbing && candidate.verdict != Verdict::Excluded
        };
        !self.names_a_link && !self.candidates.iter().any(fits)
    }

    /// Whether the links are up and have an address, but none of the wanted family, not even one that is not usable yet.
    /// An IPv6 link-local address does not count, as every link has one.
    pub fn has_only_other_family(&self) -> bool {
        let is_link_local = |candidate: &&Candidate| matches!(candidate.address.ip(), IpAddr::V6(ip) if ip.is_unicast_link_local());
        let mut real = self
            .candidates
            .iter()
            .filter(|candidate| !is_link_local(candidate))
            .peekable();
        real.peek().is_some()
            && real
                .all(|one| one.verdict == Verdict::OtherFamily && one.link.state.fault().is_none())
    }

    /// The addresses that lose to another because they are likely to move between nodes.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub fn vips(&self) -> impl Iterator<Item = IpNet> {
        let vips = self.candidates.iter().filter(|candidate| {
            matches!(
                candidate.verdict,
                Verdict::Vip | Verdict::Stranded | Verdict::Floating
            )
        });
        vips.map(|candidate| candidate.address.net)
    }

    pub fn winner(&self) -> Option<&Candidate<'a>> {
        match self.best().as_slice() {
            [only] if self.rival != Some(Rival::WouldWin) => Some(only),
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
                rival: None,
                names_a_link: false,
                sources_elsewhere: Vec::new(),
            };
        }
    };
    let judge = Judge::new(&scope);
    let mut candidates = Vec::new();
    for (link, address) in scope.addresses() {
        candidates.push(Candidate {
            link,
            vrf: node.vrf_of(link),
            address,
            verdict: judge.verdict(link, address),
        });
    }
    let mut sources_elsewhere: Vec<IpAddr> = scope.route_sources().collect();
    sources_elsewhere.retain(|&source| {
        !candidates
            .iter()
            .any(|candidate| supplies(candidate, source, &scope))
    });
    candidates.retain(|candidate| {
        selector.route.is_none()
            || scope.is_on_route(candidate.link)
            || scope.is_under_vip(candidate.address)
            || sources_elsewhere.contains(&candidate.address.ip())
    });

    let best_later = best_once_settled(&candidates, &scope);
    for candidate in &mut candidates {
        if is_rival(candidate) {
            candidate.verdict = Verdict::Tentative;
        }
    }
    rank::rank(&mut candidates, &scope);
    let links = scope.links();
    Selection {
        node,
        selector,
        names_a_link: selector.names_links() && links.iter().any(|link| judge.considers(link)),
        links,
        rival: best_later.and_then(|later| rival(&best_addresses(&candidates), &later)),
        sources_elsewhere,
        candidates,
        route_fault: None,
    }
}

fn supplies(candidate: &Candidate, source: IpAddr, scope: &Scope) -> bool {
    candidate.address.ip() == source
        && scope.is_on_route(candidate.link)
        && candidate.verdict.is_usable()
        && !candidate.address.flags.tentative
}

fn is_rival(candidate: &Candidate) -> bool {
    candidate.verdict.is_usable() && candidate.address.flags.tentative
}

/// The addresses that would be best if none were tentative; `None` if none is.
fn best_once_settled(candidates: &[Candidate], scope: &Scope) -> Option<HashSet<IpAddr>> {
    if !candidates.iter().any(is_rival) {
        return None;
    }
    let mut settled = candidates.to_vec();
    rank::rank(&mut settled, scope);
    Some(best_addresses(&settled))
}

fn best_addresses(ranked: &[Candidate]) -> HashSet<IpAddr> {
    let best = ranked
        .iter()
        .take_while(|candidate| candidate.verdict == Verdict::Best);
    best.map(|candidate| candidate.address.ip()).collect()
}

fn rival(best_now: &HashSet<IpAddr>, best_later: &HashSet<IpAddr>) -> Option<Rival> {
    if best_now.is_disjoint(best_later) {
        Some(Rival::WouldWin)
    } else if best_later.is_subset(best_now) {
        None
    } else {
        Some(Rival::WouldTie)
    }
}
