//! Names and addresses where there is no netlink, such as on an operator's Mac.

use if_addrs::{IfAddr, IfOperStatus};
use ipnet::IpNet;

use super::node::{Address, Flags, Link, LinkState, Node, Reach};
use crate::base::diagnostic::{Context, Result};

pub fn read() -> Result<Node> {
    let mut node = Node::default();
    for interface in if_addrs::get_if_addrs().context("cannot list this machine's addresses")? {
        let prefix = match &interface.addr {
            IfAddr::V4(address) => address.prefixlen,
            IfAddr::V6(address) => address.prefixlen,
        };
        let (Some(index), Ok(net)) = (interface.index, IpNet::new(interface.ip(), prefix)) else {
            continue;
        };
        node.addresses.push(Address {
            link: index,
            net,
            peer: None,
            label: None,
            reach: Reach::Global,
            flags: Flags::default(),
        });
        if node.links.iter().all(|link| link.index != index) {
            let up = matches!(
                interface.oper_status,
                IfOperStatus::Up | IfOperStatus::Unknown
            );
            node.links.push(Link {
                index,
                state: if up { LinkState::Up } else { LinkState::Down },
                loopback: matches!(interface.name.as_str(), "lo" | "lo0"),
                name: interface.name,
                ..Link::default()
            });
        }
    }
    Ok(node)
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
