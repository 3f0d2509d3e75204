//! The rules that judge an address on its own.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};

use ipnet::{IpNet, Ipv6Net};

use super::Verdict;
use super::scope::Scope;
use crate::node::net::node::{Address, Family, LINK_LOCAL, Link, LinkState, Reach};
use crate::node::net::selector::Exclusion;

/// OVN-Kubernetes puts the same address from this range on every node's uplink bridge.
const OVN_MASQUERADE: IpNet = IpNet::V6(Ipv6Net::new_assert(
    Ipv6Addr::new(0xfd69, 0, 0, 0, 0, 0, 0, 0),
    112,
));

pub struct Judge<'a> {
    scope: &'a Scope<'a>,
    subnets: Subnets,
}

impl<'a> Judge<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self {
            scope,
            subnets: Subnets::new(scope),
        }
    }

    /// `Best` here means only that nothing is wrong with the address, though it may be tentative.
    pub fn verdict(&self, link: &Link, address: &Address) -> Verdict {
        let selector = self.scope.selector;
        let ip = address.ip();
        if Family::from_ip(ip) != selector.family {
            Verdict::OtherFamily
        } else if !selector.fits_cidr(ip) {
            Verdict::OutsideCidr
        } else if self.is_excluded(link, address) {
            Verdict::Excluded
        } else if link.is_plumbing() && !self.scope.is_explicit() {
            Verdict::Plumbing
        } else if link.is_vrf() && ip.is_loopback() {
            Verdict::VrfLoopback
        } else if link.is_vrrp() && !self.scope.is_by_exact_name() && !self.is_asked_for(ip) {
            Verdict::Vrrp
        } else if selector.spec.no_slaac && address.is_slaac() {
            Verdict::Slaac
        } else if link.state != LinkState::Up {
            Verdict::LinkUnusable
        } else if address.flags.dad_failed {
            Verdict::DadFailed
        } else if LINK_LOCAL
            .iter()
            .any(|range| range.contains(&ip) && !self.is_asked_for_within(ip, *range))
        {
            Verdict::LinkLocal
        } else if address.reach == Reach::Host && !ip.is_loopback() && !self.is_asked_for(ip) {
            Verdict::HostScope
        } else if OVN_MASQUERADE.contains(&ip) && !self.is_asked_for(ip) {
            Verdict::Masquerade
        } else if address.has_link_scope() && self.only_gateways_follow(link, address) {
            Verdict::NotForGateway
        } else if self.is_vip(link, address) {
            Verdict::Vip
        } else if address.flags.stranded
            && !self.is_asked_for(ip)
            && !self.scope.is_route_source(address)
        {
            Verdict::Stranded
        } else {
            Verdict::Best
        }
    }

    /// Whether an address on this link could be the answer, if it had one.
    pub fn considers(&self, link: &Link) -> bool {
        let mut exclusions = self.scope.selector.spec.exclude.iter();
        let is_excluded = exclusions.any(|exclusion| {
            matches!(exclusion, Exclusion::Name(entry) if link.names().any(|name| entry.matches(name)))
        });
        !is_excluded && (!link.is_plumbing() || self.scope.is_explicit())
    }

    fn is_excluded(&self, link: &Link, address: &Address) -> bool {
        self.scope
            .selector
            .spec
            .exclude
            .iter()
            .any(|exclusion| match exclusion {
                Exclusion::Name(entry) => link
                    .names()
                    .chain(address.alias(link))
                    .any(|name| entry.matches(name)),
                Exclusion::Network(network) => network.contains(&address.ip()),
            })
    }

    /// Whether `--cidr` has a network that holds `ip` and is no wider than `range`.
    fn is_asked_for_within(&self, ip: IpAddr, range: IpNet) -> bool {
        self.scope
            .selector
            .spec
            .cidr
            .iter()
            .any(|network| network.contains(&ip) && range.contains(network))
    }

    /// Whether `--cidr` names just this address.
    fn is_asked_for(&self, ip: IpAddr) -> bool {
        self.is_asked_for_within(ip, ip.into())
    }

    /// Whether the route leaves this link through a gateway, without naming the address as its source.
    fn only_gateways_follow(&self, link: &Link, address: &Address) -> bool {
        let mut hops = self.scope.hops().filter(|hop| hop.link == link.index);
        self.scope.is_on_route(link)
            && hops.all(|hop| hop.gateway.is_some())
            && !self.scope.is_route_source(address)
    }

    fn is_vip(&self, link: &Link, address: &Address) -> bool {
        // A tunnel's own address is a /32, and often lies in the range of the uplink that carries it.
        let realm = if link.tunnel && self.scope.is_explicit() {
            Realm::Tunnel(link.index)
        } else {
            Realm::Vrf(link.vrf)
        };
        address.may_be_vip()
            && !link.is_vrrp()
            && self.subnets.another_covers(realm, address.ip())
            && !self.is_asked_for(address.ip())
    }
}

/// Where a subnet shows a host address to be a VIP.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Realm {
    /// On the links of one VRF, or on those of none.
    Vrf(Option<u32>),
    Tunnel(u32),
}

/// The node's subnets, indexed so that the VIP rule stays linear on a node with many addresses.
#[derive(Default)]
struct Subnets {
    /// The only address that has each subnet, or `None` where several do.
    owners: HashMap<(Realm, IpNet), Option<IpAddr>>,
    prefixes: Vec<u8>,
}

impl Subnets {
    /// A virtual router's subnets are left out, so that no answer depends on which node has the VIP.
    fn new(scope: &Scope) -> Self {
        let links = scope.node.links.iter().filter(|link| !link.is_vrrp());
        let links: HashMap<u32, &Link> = links.map(|link| (link.index, link)).collect();
        let mut subnets = Self::default();
        for address in &scope.node.addresses {
            if address.is_host() || scope.selector.spec.no_slaac && address.is_slaac() {
                continue;
            }
            let Some(link) = links.get(&address.link) else {
                continue;
            };
            subnets.add(Realm::Vrf(link.vrf), address);
            if link.tunnel {
                subnets.add(Realm::Tunnel(link.index), address);
            }
        }
        subnets
    }

    fn add(&mut self, realm: Realm, address: &Address) {
        let owner = self
            .owners
            .entry((realm, address.subnet()))
            .or_insert(Some(address.ip()));
        if *owner != Some(address.ip()) {
            *owner = None;
        }
        if !self.prefixes.contains(&address.net.prefix_len()) {
            self.prefixes.push(address.net.prefix_len());
        }
    }

    /// Whether `ip` lies in the subnet of a different address.
    fn another_covers(&self, realm: Realm, ip: IpAddr) -> bool {
        let mut around = self
            .prefixes
            .iter()
            .filter_map(|&prefix| IpNet::new(ip, prefix).ok());
        around.any(|network| {
            self.owners
                .get(&(realm, network.trunc()))
                .is_some_and(|&owner| owner != Some(ip))
        })
    }
}
