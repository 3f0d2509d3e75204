//! The choice of an address: a pure function of a node and a selector.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use super::nic::Nic;
use super::node::{Address, Family, Link, Node, Route, RouteKind, State};
use super::selector::{Exclusion, Name, RouteQuery, Selector};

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

pub struct Candidate<'a> {
    pub link: &'a Link,
    pub address: &'a Address,
    pub verdict: Verdict,
}

impl Candidate<'_> {
    pub fn nic(&self) -> Nic {
        Nic { name: self.link.name.clone(), net: self.address.net, mac: self.link.mac.clone(), mtu: self.link.mtu }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RouteFault {
    Missing,
    Local,
    OnlyDefault,
    NoLink,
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
    pub fn usable(&self) -> impl Iterator<Item = &Candidate<'a>> {
        let mut seen = HashSet::new();
        self.candidates.iter().filter(move |c| c.verdict.is_usable() && seen.insert(c.address.ip()))
    }

    pub fn best(&self) -> impl Iterator<Item = &Candidate<'a>> {
        self.usable().take_while(|c| c.verdict == Verdict::Best)
    }

    pub fn winner(&self) -> Option<&Candidate<'a>> {
        let mut best = self.best();
        best.next().filter(|_| best.next().is_none())
    }
}

pub fn select<'a>(node: &'a Node, selector: &'a Selector) -> Selection<'a> {
    let mut selection = Selection { node, selector, links: Vec::new(), candidates: Vec::new(), route_fault: None };
    let routes = match deciding_routes(node, selector) {
        Ok(routes) => routes,
        Err(fault) => return Selection { route_fault: Some(fault), ..selection },
    };
    let entry = deciding_entry(node, selector);
    let by_traits = |link: &Link| {
        selector.spec.nic_regex.as_ref().is_none_or(|regex| link.names().any(|name| regex.matches(name)))
            && (selector.spec.mac.is_none() || selector.spec.mac == link.mac)
    };
    let by_name =
        |link: &Link| selector.spec.nic.is_empty() || entry.is_some_and(|e| link.names().any(|n| e.matches(n)));
    let on_route = |link: &Link| routes.iter().flat_map(|route| &route.hops).any(|hop| hop.link == link.index);
    let by_route = |link: &Link| selector.route.is_none() || on_route(link);
    let is_source = |address: &Address| routes.iter().any(|route| route.source == Some(address.ip()));

    let links: HashMap<u32, &Link> = node.links.iter().filter(|link| by_traits(link)).map(|l| (l.index, l)).collect();
    selection.links = node.links.iter().filter(|l| links.contains_key(&l.index) && by_name(l) && by_route(l)).collect();

    let screen = Screen {
        selector,
        subnets: Subnets::of(node),
        explicit: entry.is_some_and(|e| e.exact().is_some()) || selector.spec.mac.is_some() || selector.route.is_some(),
    };
    for address in &node.addresses {
        let Some(&link) = links.get(&address.link) else { continue };
        let by_label = || address.alias(link).zip(entry).is_some_and(|(label, entry)| entry.matches(label));
        if (by_name(link) || by_label()) && (by_route(link) || is_source(address)) {
            selection.candidates.push(Candidate { link, address, verdict: screen.verdict(link, address) });
        }
    }

    let candidates = &mut selection.candidates;
    prefer(candidates, Verdict::NotRouteSource, |c| is_source(c.address));
    prefer_gateway_subnets(candidates, &routes, selector);
    prefer(candidates, Verdict::Loopback, |c| !c.address.ip().is_loopback());
    prefer(candidates, Verdict::Deprecated, |c| !c.address.flags.deprecated);
    prefer(candidates, Verdict::Temporary, |c| !c.address.flags.temporary);
    // A leased secondary beside a static primary may be the node's own address beside a VIP.
    let primary = |c: &Candidate| !c.address.flags.secondary;
    demote(candidates, Verdict::Secondary, |c| !primary(c) && !c.address.flags.leased, primary);
    demote(candidates, Verdict::Secondary, |c| !primary(c), |c| primary(c) && c.address.flags.leased);
    let alias = |c: &Candidate| c.address.alias(c.link).is_some();
    demote(candidates, Verdict::Alias, alias, |c| !alias(c) && !c.address.is_host());

    // Past the verdict, order only keeps output stable, and names the real NIC of a shared address.
    candidates
        .sort_unstable_by_key(|c| (c.verdict, c.address.ip(), !on_route(c.link), c.address.is_host(), &c.link.name));
    selection
}

/// The first `--nic` entry that matches anything, with or without an address.
fn deciding_entry<'a>(node: &Node, selector: &'a Selector) -> Option<&'a Name> {
    let is_link = |entry: &Name| node.links.iter().flat_map(Link::names).any(|name| entry.matches(name));
    let is_label = |entry: &Name| node.addresses.iter().filter_map(|a| a.label.as_deref()).any(|l| entry.matches(l));
    let entries = || selector.spec.nic.iter();
    // A label without a colon comes last, so that plain names never need the whole node's addresses.
    entries().find(|e| is_link(e) || e.looks_like_label() && is_label(e)).or_else(|| entries().find(|e| is_label(e)))
}

fn deciding_routes<'a>(node: &'a Node, selector: &Selector) -> Result<Vec<&'a Route>, RouteFault> {
    let Some(query) = selector.route else { return Ok(Vec::new()) };
    let lowest = node.routes.iter().map(|route| route.metric).min().ok_or(RouteFault::Missing)?;
    let checked = |route: &'a Route| match route.kind {
        RouteKind::Local => Err(RouteFault::Local),
        RouteKind::Nowhere => Err(RouteFault::Missing),
        RouteKind::Unicast if route.main_default && query != RouteQuery::Default => Err(RouteFault::OnlyDefault),
        RouteKind::Unicast if route.hops.is_empty() => Err(RouteFault::NoLink),
        RouteKind::Unicast => Ok(route),
    };
    node.routes.iter().filter(|route| route.metric == lowest).map(checked).collect()
}

/// The rules that judge an address on its own.
struct Screen<'a> {
    selector: &'a Selector,
    subnets: Subnets,
    /// The link was chosen by exact name, MAC or route, so it counts even if it is plumbing.
    explicit: bool,
}

impl Screen<'_> {
    fn verdict(&self, link: &Link, address: &Address) -> Verdict {
        const LINK_LOCAL: [IpNet; 2] = [
            IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(169, 254, 0, 0), 16)),
            IpNet::V6(Ipv6Net::new_assert(Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, 0), 10)),
        ];
        let Self { selector, .. } = self;
        let ip = address.ip();
        let asked_within =
            |range: &IpNet| selector.spec.cidr.iter().any(|net| net.contains(&ip) && range.contains(net));
        let excluded = selector.spec.exclude.iter().any(|exclusion| match exclusion {
            Exclusion::Name(entry) => link.names().chain(address.alias(link)).any(|name| entry.matches(name)),
            Exclusion::Network(network) => network.contains(&ip),
        });

        if Family::of(ip) != selector.family {
            Verdict::OtherFamily
        } else if !selector.spec.cidr.is_empty() && !selector.spec.cidr.iter().any(|net| net.contains(&ip)) {
            Verdict::OutsideCidr
        } else if excluded {
            Verdict::Excluded
        } else if !self.explicit && link.is_plumbing() {
            Verdict::Plumbing
        } else if link.state != State::Up {
            Verdict::LinkUnusable
        } else if address.flags.dad_failed {
            Verdict::DadFailed
        } else if LINK_LOCAL.iter().any(|range| range.contains(&ip) && !asked_within(range)) {
            Verdict::LinkLocal
        } else if address.flags.tentative {
            Verdict::Tentative
        } else if address.may_be_vip() && self.subnets.another_covers(ip) && !asked_within(&ip.into()) {
            Verdict::Vip
        } else {
            Verdict::Best
        }
    }
}

/// The node's subnets, indexed so that the VIP rule stays linear on a node with many addresses.
#[derive(Default)]
struct Subnets {
    /// The only address that has each subnet, or `None` where several do.
    owners: HashMap<IpNet, Option<IpAddr>>,
    prefixes: Vec<u8>,
}

impl Subnets {
    fn of(node: &Node) -> Self {
        let mut subnets = Self::default();
        for address in node.addresses.iter().filter(|address| !address.is_host()) {
            let owner = subnets.owners.entry(address.subnet()).or_insert(Some(address.ip()));
            *owner = owner.filter(|&owner| owner == address.ip());
            if !subnets.prefixes.contains(&address.net.prefix_len()) {
                subnets.prefixes.push(address.net.prefix_len());
            }
        }
        subnets
    }

    fn another_covers(&self, ip: IpAddr) -> bool {
        let mut around = self.prefixes.iter().filter_map(|&prefix| IpNet::new(ip, prefix).ok());
        around.any(|net| self.owners.get(&net.trunc()).is_some_and(|&owner| owner != Some(ip)))
    }
}

/// If a `rival` is still in the running, every `loser` that is gets `verdict`.
fn demote(
    candidates: &mut [Candidate],
    verdict: Verdict,
    loser: impl Fn(&Candidate) -> bool,
    rival: impl Fn(&Candidate) -> bool,
) {
    if candidates.iter().any(|c| c.verdict == Verdict::Best && rival(c)) {
        for candidate in candidates.iter_mut().filter(|c| c.verdict == Verdict::Best && loser(c)) {
            candidate.verdict = verdict;
        }
    }
}

fn prefer(candidates: &mut [Candidate], verdict: Verdict, good: impl Fn(&Candidate) -> bool) {
    demote(candidates, verdict, |c| !good(c), &good);
}

/// Link by link, so that it never settles a tie between the links of a multipath route.
fn prefer_gateway_subnets(candidates: &mut [Candidate], routes: &[&Route], selector: &Selector) {
    let destination = match selector.route {
        Some(RouteQuery::To(ip)) => Some(ip),
        _ => None,
    };
    let hops = || routes.iter().flat_map(|route| &route.hops);
    for link in hops().map(|hop| hop.link) {
        let neighbours = || hops().filter(|hop| hop.link == link).filter_map(|hop| hop.gateway.or(destination));
        let near = |c: &Candidate| neighbours().any(|ip| c.address.subnet().contains(&ip));
        demote(
            candidates,
            Verdict::OffGateway,
            |c| c.link.index == link && !near(c),
            |c| c.link.index == link && near(c),
        );
    }
}
