//! The kernel's word that something changed, and whether that can affect a selector's answer.
//!
//! Events only say when to look. What changed is read afresh, so a lost event does no harm.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use nix::errno::Errno;
use nix::libc;
use nix::sys::socket::{self, MsgFlags, NetlinkAddr};

use super::decode::{self, AddressHeader, Message};
use super::narrow::may_answer;
use super::route;
use crate::node::net::node::{Family, Link, Node, Route};
use crate::node::net::selector::{RouteQuery, Selector};

/// After this many, the rest of a flood is not worth sifting.
const MOST_DATAGRAMS: usize = 2000;

pub struct Events(OwnedFd);

impl Events {
    /// None where the kernel sends no events, as gVisor's does not.
    pub fn subscribe(selector: &Selector) -> Option<Self> {
        let group = |number: u32| 1 << (number - 1);
        // IPv4 addresses carry the labels that `--nic` can name.
        let mut groups = group(libc::RTNLGRP_LINK) | group(libc::RTNLGRP_IPV4_IFADDR);
        if selector.family == Family::V6 {
            groups |= group(libc::RTNLGRP_IPV6_IFADDR);
        }
        if selector.route.is_some() {
            groups |= group(libc::RTNLGRP_NEXTHOP);
            groups |= match selector.family {
                Family::V4 => group(libc::RTNLGRP_IPV4_ROUTE) | group(libc::RTNLGRP_IPV4_RULE),
                Family::V6 => group(libc::RTNLGRP_IPV6_ROUTE) | group(libc::RTNLGRP_IPV6_RULE),
            };
        }
        let fd = super::socket::open().ok()?;
        socket::bind(fd.as_raw_fd(), &NetlinkAddr::new(0, groups)).ok()?;
        Some(Self(fd))
    }

    /// Takes the events that have come, and returns whether any may matter.
    pub fn drain(&self, matters: &dyn Fn(&Message) -> bool) -> bool {
        let mut buffer = [0; 4096];
        let mut any_matters = false;
        for _ in 0..MOST_DATAGRAMS {
            let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_TRUNC;
            any_matters |= match socket::recv(self.0.as_raw_fd(), &mut buffer, flags) {
                Err(Errno::EAGAIN) => return any_matters,
                Ok(length) if length <= buffer.len() => {
                    !any_matters
                        && decode::messages(&buffer[..length]).any(|message| matters(&message))
                }
                // The event was too long to read, or the socket overflowed and events were lost.
                _ => true,
            };
        }
        true
    }
}

impl AsFd for Events {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Whether an event could change what `selector` makes of `node`, the last narrowed reading.
pub fn matters(event: &Message, selector: &Selector, node: &Node) -> bool {
    let payload = event.payload;
    match event.kind {
        libc::RTM_NEWLINK | libc::RTM_DELLINK => {
            decode::link(payload).is_none_or(|link| link_matters(&link, selector, node))
        }
        libc::RTM_NEWADDR | libc::RTM_DELADDR => decode::address_header(payload)
            .is_none_or(|address| address_matters(&address, selector, node)),
        libc::RTM_NEWROUTE | libc::RTM_DELROUTE => {
            route::decode(payload).is_none_or(|entry| route_matters(&entry, selector, node))
        }
        _ => true,
    }
}

fn link_matters(link: &Link, selector: &Selector, node: &Node) -> bool {
    let spec = &selector.spec;
    if node.links.iter().any(|known| known.index == link.index) {
        return true;
    }
    // A route can die or revive with its link's carrier, and no event tells of that.
    if selector.route.is_some() && !link.is_plumbing() {
        return true;
    }
    if !spec.nic.is_empty() {
        return link
            .names()
            .any(|name| spec.nic.iter().any(|entry| entry.matches(name)));
    }
    (spec.nic_regex.is_some() || !spec.mac.is_empty())
        && selector.fits_regex_and_mac(link)
        && may_answer(selector, link)
}

fn address_matters(address: &AddressHeader, selector: &Selector, node: &Node) -> bool {
    let ip = address.net.addr();
    let subnet = address.subnet();
    let mut suspects = node.addresses.iter().filter(|known| known.may_be_vip());
    if !address.is_host() && suspects.any(|suspect| subnet.contains(&suspect.ip())) {
        return true;
    }
    // A route goes with its source address or its link's last one, and no event tells of that.
    let leaves_by_link = |route: &Route| route.hops.iter().any(|hop| hop.link == address.link);
    let may_go = |route: &Route| route.source == Some(ip) || leaves_by_link(route);
    if node.routes.iter().any(may_go) {
        return true;
    }
    let label = String::from_utf8_lossy(address.label);
    let is_labelled = selector.spec.nic.iter().any(|entry| entry.matches(&label));
    let has_exact_name = selector.spec.nic.iter().any(|one| one.exact().is_some());
    let fits = Family::from_ip(ip) == selector.family && selector.fits_cidr(ip);
    match node.links.iter().find(|link| link.index == address.link) {
        // Even on such a link, an alias can change which `--nic` entry decides.
        Some(link) if !may_answer(selector, link) && !has_exact_name => {
            is_labelled && label != link.name
        }
        Some(_) => fits || is_labelled,
        None if !selector.spec.nic.is_empty() => is_labelled,
        None => fits && !selector.names_links(),
    }
}

fn route_matters(entry: &route::RouteEntry, selector: &Selector, node: &Node) -> bool {
    match selector.route {
        Some(RouteQuery::To(ip)) => {
            entry.is_wide()
                || entry
                    .destination
                    .is_none_or(|network| network.contains(&ip))
        }
        _ => {
            let mut hops = node.routes.iter().flat_map(|route| &route.hops);
            entry.is_default(selector.family)
                && (entry.is_in_main_table() || hops.any(|hop| hop.enters_vrf))
        }
    }
}
