//! Which links and addresses a selector is about.

use std::collections::HashMap;
use std::net::IpAddr;

use crate::node::net::node::{Address, Hop, Link, Node, Route, RouteKind};
use crate::node::net::selector::{Name, Selector};

/// Why a route selector names no link.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RouteFault {
    Missing,
    Local,
    OnlyDefault,
    NoLink,
    /// The route leads into a VRF that has no route on.
    EndsInVrf,
}

pub struct Scope<'a> {
    pub node: &'a Node,
    pub selector: &'a Selector,
    /// The `--nic` entry that decides.
    name: Option<&'a Name>,
    /// The routes that decide, which are several only if they share the lowest metric or lead into a VRF.
    routes: Vec<&'a Route>,
}

impl<'a> Scope<'a> {
    pub fn new(node: &'a Node, selector: &'a Selector) -> Result<Self, RouteFault> {
        Ok(Self {
            node,
            selector,
            name: deciding_name(node, selector),
            routes: match selector.route {
                Some(_) => deciding_routes(node, &[], true)?,
                None => Vec::new(),
            },
        })
    }

    pub fn links(&self) -> Vec<&'a Link> {
        let links = self.node.links.iter();
        links
            .filter(|link| {
                self.selector.fits_regex_and_mac(link)
                    && self.fits_name(link)
                    && self.fits_route(link)
            })
            .collect()
    }

    /// The addresses on those links. A label, or a route's source, can also bring in one from another link.
    pub fn addresses(&self) -> Vec<(&'a Link, &'a Address)> {
        let links = self
            .node
            .links
            .iter()
            .filter(|link| self.selector.fits_regex_and_mac(link));
        let links: HashMap<u32, &Link> = links.map(|link| (link.index, link)).collect();
        // A link's own name is not looked for among other links' labels, which only a full dump shows.
        let labels_count = self
            .name
            .is_some_and(|entry| !entry.is_plain_name() || !names_link(self.node, entry));
        let mut addresses = Vec::new();
        for address in &self.node.addresses {
            let Some(&link) = links.get(&address.link) else {
                continue;
            };
            let by_name = self.fits_name(link)
                || labels_count
                    && address
                        .alias(link)
                        .is_some_and(|label| self.name_matches(label));
            let by_route = self.fits_route(link)
                || self.is_route_source(address)
                || self.is_under_vip(address);
            if by_name && by_route && !address.ip().is_multicast() {
                addresses.push((link, address));
            }
        }
        addresses
    }

    /// Whether the user pointed at the link itself: by exact name, MAC or route.
    pub fn is_explicit(&self) -> bool {
        self.is_by_exact_name() || self.selector.is_explicit()
    }

    pub fn is_by_exact_name(&self) -> bool {
        self.name.is_some_and(|name| name.exact().is_some())
    }

    pub fn hops(&self) -> impl Iterator<Item = &'a Hop> {
        let hops = self.routes.iter().flat_map(|route| &route.hops);
        hops.filter(|hop| !hop.enters_vrf)
    }

    /// The machine that a hop sends to, if the selector tells.
    pub fn neighbour(&self, hop: &Hop) -> Option<IpAddr> {
        hop.gateway.or(self.selector.spec.route_to)
    }

    /// Whether the route leaves by a VIP's own link, and would leave from this address without the VIP.
    pub fn is_under_vip(&self, address: &Address) -> bool {
        self.hops().any(|hop| {
            self.neighbour(hop)
                .is_some_and(|ip| address.subnet().contains(&ip))
                && self
                    .node
                    .link(hop.link)
                    .is_some_and(|link| link.is_vrrp() && link.parent == Some(address.link))
        })
    }

    pub fn is_on_route(&self, link: &Link) -> bool {
        self.hops().any(|hop| hop.link == link.index)
    }

    pub fn is_route_source(&self, address: &Address) -> bool {
        self.route_sources().any(|source| source == address.ip())
    }

    pub fn route_sources(&self) -> impl Iterator<Item = IpAddr> {
        self.routes.iter().filter_map(|route| route.source)
    }

    fn fits_name(&self, link: &Link) -> bool {
        self.selector.spec.nic.is_empty() || link.names().any(|name| self.name_matches(name))
    }

    fn name_matches(&self, name: &str) -> bool {
        self.name.is_some_and(|entry| entry.matches(name))
    }

    fn fits_route(&self, link: &Link) -> bool {
        self.selector.route.is_none() || self.is_on_route(link)
    }
}

/// The first `--nic` entry that matches anything, with or without an address.
fn deciding_name<'a>(node: &Node, selector: &'a Selector) -> Option<&'a Name> {
    let entries = &selector.spec.nic;
    let first = entries.iter().find(|entry| {
        names_link(node, entry) || entry.looks_like_label() && names_label(node, entry)
    });
    // A label without a colon comes last, so that plain names never need the whole node's addresses.
    first.or_else(|| entries.iter().find(|entry| names_label(node, entry)))
}

fn names_link(node: &Node, entry: &Name) -> bool {
    node.links
        .iter()
        .flat_map(Link::names)
        .any(|name| entry.matches(name))
}

fn names_label(node: &Node, entry: &Name) -> bool {
    node.addresses
        .iter()
        .filter_map(|address| address.label.as_deref())
        .any(|label| entry.matches(label))
}

/// The best routes in the last VRF of `way`, and those of the VRFs that they lead into.
/// The way is `catch_all` while no route on it was made for the destination.
fn deciding_routes<'a>(
    node: &'a Node,
    way: &[u32],
    catch_all: bool,
) -> Result<Vec<&'a Route>, RouteFault> {
    let missing = if way.is_empty() {
        RouteFault::Missing
    } else {
        RouteFault::EndsInVrf
    };
    let routes = node
        .routes
        .iter()
        .filter(|route| route.vrf.as_ref() == way.last());
    let lowest = routes
        .clone()
        .map(|route| route.metric)
        .min()
        .ok_or(missing)?;
    let mut deciding = Vec::new();
    for route in routes.filter(|route| route.metric == lowest) {
        let catch_all = catch_all && route.catch_all;
        let ends_here = route.hops.is_empty() || route.hops.iter().any(|hop| !hop.enters_vrf);
        match route.kind {
            RouteKind::Local => return Err(RouteFault::Local),
            RouteKind::Nowhere => return Err(missing),
            RouteKind::Unicast if catch_all && ends_here => return Err(RouteFault::OnlyDefault),
            RouteKind::Unicast if route.hops.is_empty() => return Err(RouteFault::NoLink),
            RouteKind::Unicast => deciding.push(route),
        }
        for hop in route.hops.iter().filter(|hop| hop.enters_vrf) {
            if way.contains(&hop.link) {
                return Err(RouteFault::EndsInVrf);
            }
            deciding.extend(deciding_routes(
                node,
                &[way, &[hop.link]].concat(),
                catch_all,
            )?);
        }
    }
    Ok(deciding)
}
