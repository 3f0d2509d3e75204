//! Which link holds the addresses of another: its bond or bridge, a VLAN on that, or a VRF's member.

use std::collections::HashSet;

use super::node::{Address, Family, Link, Node};
use super::selector::Selector;

/// The links above this one that have such an address as the selector wants, nearest first.
pub fn holders<'a>(node: &'a Node, selector: &Selector, link: &'a Link) -> Vec<&'a Link> {
    let fits = |address: &&Address| {
        let ip = address.ip();
        Family::from_ip(ip) == selector.family && selector.fits_cidr(ip) && !address.is_link_local()
    };
    let holding: HashSet<u32> = node
        .addresses
        .iter()
        .filter(fits)
        .map(|address| address.link)
        .collect();

    let mut stack = vec![link];
    let mut seen = HashSet::from([link.index]);
    let mut next = 0;
    while let Some(&lower) = stack.get(next) {
        let uppers = node.links.iter().filter(|upper| is_above(upper, lower));
        stack.extend(uppers.filter(|upper| seen.insert(upper.index)));
        next += 1;
    }
    stack.retain(|upper| upper.index != link.index && holding.contains(&upper.index));
    stack
}

/// A VRF holds none of its members' addresses, so there the way leads from the master to the members.
fn is_above(upper: &Link, lower: &Link) -> bool {
    if lower.is_vrf() {
        return upper.master == Some(lower.index);
    }
    let are_veth_peers = lower.parent == Some(upper.index);
    let is_child =
        upper.parent == Some(lower.index) && !are_veth_peers && !upper.tunnel && !upper.is_vrrp();
    is_child || lower.master == Some(upper.index) && !upper.is_vrf()
}
