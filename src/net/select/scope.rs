//! Which links and addresses a selector is about.

use std::collections::HashMap;
use std::net::IpAddr;

use crate::net::node::{Address, Hop, Link, Node, Route, RouteKind};
use crate::net::selector::{Name, Selector};

/// Why a route selector names no link.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RouteFault {
    Missing,
    Local,
    OnlyDefault,
    NoLink,
}

pub struct Scope<'a> {
    pub node: &'a Node,
    pub selector: &'a Selector,
    /// The `--nic` entry that decides.
    name: Option<&'a Name>,
    /// The routes that decide, which are several only if they share the lowest metric.
    routes: Vec<&'a Route>,
}

impl<'a> Scope<'a> {
    pub fn new(node: &'a Node, selector: &'a Selector) -> Result<Self, RouteFault> {
        Ok(Self {
            node,
            selector,
            name: deciding_name(node, selector),
            routes: deciding_routes(node, selector)?,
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
            let by_route = self.fits_route(link) || self.is_route_source(address);
            if by_name && by_route && !address.ip().is_multicast() {
                addresses.push((link, address));
            }
        }
        addresses
    }

    /// Whether the user pointed at the link itself: by exact name, MAC or route.
    pub fn is_explicit(&self) -> bool {
        self.name.is_some_and(|name| name.exact().is_some()) || self.selector.is_explicit()
    }

    pub fn hops(&self) -> impl Iterator<Item = &'a Hop> {
        self.routes.iter().flat_map(|route| &route.hops)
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

fn deciding_routes<'a>(node: &'a Node, selector: &Selector) -> Result<Vec<&'a Route>, RouteFault> {
    if selector.route.is_none() {
        return Ok(Vec::new());
    }
    let lowest = node
        .routes
        .iter()
        .map(|route| route.metric)
        .min()
        .ok_or(RouteFault::Missing)?;
    let routes: Vec<&Route> = node
        .routes
        .iter()
        .filter(|route| route.metric == lowest)
        .collect();
    for route in &routes {
        match route.kind {
            RouteKind::Local => return Err(RouteFault::Local),
            RouteKind::Nowhere => return Err(RouteFault::Missing),
            RouteKind::Unicast if route.catch_all => {
                return Err(RouteFault::OnlyDefault);
            }
            RouteKind::Unicast if route.hops.is_empty() => return Err(RouteFault::NoLink),
            RouteKind::Unicast => {}
        }
    }
    Ok(routes)
}
