//! Finding a VIP that has come before the node's own address.
//!
//! With no subnet and no route, a /32 reaches nobody on its NIC, so it cannot be the address that the node uses there.

use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;

use super::Kernel;
use super::socket::Reading;
use crate::node::net::node::{Address, Family, Node};

pub fn mark(kernel: &mut Kernel, node: &mut Node) -> Reading<()> {
    let links: BTreeSet<_> = node
        .addresses
        .iter()
        .filter(|one| is_suspect(one))
        .map(|one| one.link)
        .collect();
    let mut unrouted = HashSet::new();
    for link in node.links.iter().filter(|link| links.contains(&link.index)) {
        let is_own_nic = link.is_nic && !link.is_plumbing();
        if is_own_nic && !kernel.has_route_through(link.index)? {
            unrouted.insert(link.index);
        }
    }
    if unrouted.is_empty() {
        return Ok(());
    }
    let is_alone = |address: &Address| is_suspect(address) && unrouted.contains(&address.link);
    let alone: HashSet<IpAddr> = node
        .addresses
        .iter()
        .filter(|one| is_alone(one))
        .map(Address::ip)
        .collect();
    // BGP unnumbered gives each uplink the address of the node's loopback link, before any route is learnt.
    let copies = kernel.addresses(Family::V4, None, &|address| {
        alone.contains(&address.net.addr())
    })?;
    let mut seen = HashSet::new();
    let shared: HashSet<IpAddr> = copies
        .iter()
        .map(Address::ip)
        .filter(|&ip| !seen.insert(ip))
        .collect();
    for address in &mut node.addresses {
        address.flags.stranded = is_alone(address) && !shared.contains(&address.ip());
    }
    Ok(())
}

fn is_suspect(address: &Address) -> bool {
    address.ip().is_ipv4() && address.may_be_vip()
}
