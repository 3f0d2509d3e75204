//! The rules that judge an address on its own.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use super::Verdict;
use super::scope::Scope;
use crate::net::node::{Address, Family, Link, LinkState};
use crate::net::selector::Exclusion;

const LINK_LOCAL: [IpNet; 2] = [
    IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(169, 254, 0, 0), 16)),
    IpNet::V6(Ipv6Net::new_assert(
        Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, 0),
        10,
    )),
];

pub struct Judge<'a> {
    scope: &'a Scope<'a>,
    subnets: Subnets,
}

impl<'a> Judge<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self {
            scope,
            subnets: Subnets::of(&scope.node.addresses),
        }
    }

    /// `Best` here means only that nothing is wrong with the address.
    pub fn verdict(&self, link: &Link, address: &Address) -> Verdict {
        let selector = self.scope.selector;
        let ip = address.ip();
        if Family::of(ip) != selector.family {
            Verdict::OtherFamily
        } else if !selector.fits_cidr(ip) {
            Verdict::OutsideCidr
        } else if self.is_excluded(link, address) {
            Verdict::Excluded
        } else if link.is_plumbing() && !self.scope.is_explicit() {
            Verdict::Plumbing
        } else if link.state != LinkState::Up {
            Verdict::LinkUnusable
        } else if address.flags.dad_failed {
            Verdict::DadFailed
        } else if LINK_LOCAL
            .iter()
            .any(|range| range.contains(&ip) && !self.is_asked_for_within(ip, *range))
        {
            Verdict::LinkLocal
        } else if address.flags.tentative {
            Verdict::Tentative
        } else if self.is_vip(address) {
            Verdict::Vip
        } else {
            Verdict::Best
        }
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

    fn is_vip(&self, address: &Address) -> bool {
        let ip = address.ip();
        address.may_be_vip()
            && self.subnets.another_covers(ip)
            && !self.is_asked_for_within(ip, ip.into())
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
    fn of(addresses: &[Address]) -> Self {
        let mut subnets = Self::default();
        for address in addresses.iter().filter(|address| !address.is_host()) {
            let owner = subnets
                .owners
                .entry(address.subnet())
                .or_insert(Some(address.ip()));
            if *owner != Some(address.ip()) {
                *owner = None;
            }
            if !subnets.prefixes.contains(&address.net.prefix_len()) {
                subnets.prefixes.push(address.net.prefix_len());
            }
        }
        subnets
    }

    /// Whether `ip` lies in the subnet of a different address.
    fn another_covers(&self, ip: IpAddr) -> bool {
        let mut around = self
            .prefixes
            .iter()
            .filter_map(|&prefix| IpNet::new(ip, prefix).ok());
        around.any(|network| {
            self.owners
                .get(&network.trunc())
                .is_some_and(|&owner| owner != Some(ip))
        })
    }
}
