//! rtnetlink messages to plain data. Only what selection uses is decoded, and an attribute that
//! makes no sense is passed over, so that an odd link cannot fail a look-up of another.

use std::net::IpAddr;

use ipnet::IpNet;
use nix::libc;

use crate::net::node::{Address, Flags, Hop, Link, LinkState, Mac, Reach, Route, RouteKind};

pub const HEADER: usize = 16;
pub const IFLA_IFNAME: u16 = 3;
pub const IFLA_EXT_MASK: u16 = 29;
pub const IFLA_ALT_IFNAME: u16 = 53;
pub const RTA_DST: u16 = 1;

const IFLA_ADDRESS: u16 = 1;
const IFLA_MTU: u16 = 4;
const IFLA_MASTER: u16 = 10;
const IFLA_OPERSTATE: u16 = 16;
const IFLA_LINK_NETNSID: u16 = 37;
const IFLA_PROP_LIST: u16 = 52;
const IF_OPER_DORMANT: u8 = 5;
const IFA_ADDRESS: u16 = 1;
const IFA_LOCAL: u16 = 2;
const IFA_LABEL: u16 = 3;
const RTA_OIF: u16 = 4;
const RTA_GATEWAY: u16 = 5;
const RTA_PRIORITY: u16 = 6;
const RTA_PREFSRC: u16 = 7;
const RTA_MULTIPATH: u16 = 9;
const RTNH_F_DEAD: u8 = 1;

pub struct Message<'a> {
    pub kind: u16,
    pub flags: u16,
    pub sequence: u32,
    pub payload: &'a [u8],
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Splits off records that begin with their own length, until one claims an impossible length.
fn records(
    mut bytes: &[u8],
    header: usize,
    length: fn(&[u8]) -> Option<usize>,
) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let record = bytes.get(..length(bytes).filter(|&length| length >= header)?)?;
        bytes = bytes
            .get(record.len().next_multiple_of(4)..)
            .unwrap_or_default();
        Some(record)
    })
}

fn short_length(bytes: &[u8]) -> Option<usize> {
    u16_at(bytes, 0).map(usize::from)
}

pub fn messages(datagram: &[u8]) -> impl Iterator<Item = Message<'_>> {
    records(datagram, HEADER, |bytes| u32_at(bytes, 0)?.try_into().ok()).filter_map(|record| {
        let payload = record.get(HEADER..)?;
        Some(Message {
            kind: u16_at(record, 4)?,
            flags: u16_at(record, 6)?,
            sequence: u32_at(record, 8)?,
            payload,
        })
    })
}

fn attributes(bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    // The top two bits of the type say "nested" and "network byte order".
    records(bytes, 4, short_length)
        .filter_map(|record| Some((u16_at(record, 2)? & 0x3fff, record.get(4..)?)))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

fn ip(family: u8, bytes: &[u8]) -> Option<IpAddr> {
    match i32::from(family) {
        libc::AF_INET => <[u8; 4]>::try_from(bytes).ok().map(IpAddr::from),
        libc::AF_INET6 => <[u8; 16]>::try_from(bytes).ok().map(IpAddr::from),
        _ => None,
    }
}

pub fn link(payload: &[u8]) -> Option<Link> {
    let flags = u32_at(payload, 8)?;
    let has = |flag: i32| flags & flag as u32 != 0;
    let mut link = Link {
        index: u32_at(payload, 4)?,
        loopback: has(libc::IFF_LOOPBACK),
        point_to_point: has(libc::IFF_POINTOPOINT),
        ..Link::default()
    };
    let mut dormant = has(libc::IFF_DORMANT);
    for (kind, value) in attributes(payload.get(16..)?) {
        match kind {
            IFLA_ADDRESS => link.mac = Mac::new(value),
            IFLA_IFNAME => link.name = text(value),
            IFLA_MTU => link.mtu = u32_at(value, 0),
            IFLA_MASTER => link.master = u32_at(value, 0),
            IFLA_OPERSTATE => dormant |= value == [IF_OPER_DORMANT],
            IFLA_LINK_NETNSID => link.leads_elsewhere = true,
            IFLA_PROP_LIST => {
                let altnames = attributes(value).filter(|&(kind, _)| kind == IFLA_ALT_IFNAME);
                link.altnames.extend(altnames.map(|(_, name)| text(name)));
            }
            _ => {}
        }
    }
    link.state = LinkState::of(has(libc::IFF_UP), has(libc::IFF_LOWER_UP), dormant);
    (!link.name.is_empty()).then_some(link)
}

pub fn address(payload: &[u8]) -> Option<Address> {
    // The header's eight flag bits hold all that selection uses.
    let &[family, prefix, flags, scope] = payload.first_chunk()?;
    let (mut local, mut remote, mut label) = (None, None, None);
    for (kind, value) in attributes(payload.get(8..)?) {
        match kind {
            IFA_ADDRESS => remote = ip(family, value),
            IFA_LOCAL => local = ip(family, value),
            IFA_LABEL => label = Some(text(value).into()),
            _ => {}
        }
    }
    let own = local.or(remote)?;
    let has = |flag: u32| u32::from(flags) & flag != 0;
    Some(Address {
        link: u32_at(payload, 4)?,
        net: IpNet::new(own, prefix).ok()?,
        peer: remote.filter(|&remote| remote != own),
        label,
        reach: match scope {
            libc::RT_SCOPE_LINK => Reach::Link,
            libc::RT_SCOPE_HOST.. => Reach::Host,
            _ => Reach::Global,
        },
        flags: Flags {
            leased: !has(libc::IFA_F_PERMANENT),
            // One bit, with a meaning for each family.
            secondary: own.is_ipv4() && has(libc::IFA_F_SECONDARY),
            temporary: own.is_ipv6() && has(libc::IFA_F_TEMPORARY),
            deprecated: has(libc::IFA_F_DEPRECATED),
            tentative: has(libc::IFA_F_TENTATIVE),
            dad_failed: has(libc::IFA_F_DADFAILED),
        },
    })
}

pub fn route(payload: &[u8]) -> Option<Route> {
    let &[
        family,
        destination_bits,
        source_bits,
        tos,
        table,
        protocol,
        _scope,
        kind,
    ] = payload.first_chunk()?;
    let mut route = Route {
        kind: match kind {
            libc::RTN_UNICAST => RouteKind::Unicast,
            libc::RTN_LOCAL => RouteKind::Local,
            _ => RouteKind::Nowhere,
        },
        main_default: table == libc::RT_TABLE_MAIN
            && [destination_bits, source_bits, tos] == [0; 3],
        ..Route::default()
    };
    let hop = |link: u32, attrs: &[u8]| {
        let gateway = attributes(attrs).find(|&(kind, _)| kind == RTA_GATEWAY);
        Hop {
            link,
            gateway: gateway.and_then(|(_, value)| ip(family, value)),
        }
    };
    let attrs = payload.get(12..)?;
    for (kind, value) in attributes(attrs) {
        match kind {
            RTA_OIF => route
                .hops
                .extend(u32_at(value, 0).map(|link| hop(link, attrs))),
            RTA_PRIORITY => route.metric = u32_at(value, 0).unwrap_or_default(),
            RTA_PREFSRC if protocol != libc::RTPROT_KERNEL => route.source = ip(family, value),
            RTA_MULTIPATH => {
                let live = records(value, 8, short_length)
                    .filter(|next| next.get(2).is_some_and(|f| f & RTNH_F_DEAD == 0));
                route
                    .hops
                    .extend(live.filter_map(|next| Some(hop(u32_at(next, 4)?, next.get(8..)?))));
            }
            _ => {}
        }
    }
    Some(route)
}

pub fn route_flags(payload: &[u8]) -> u32 {
    u32_at(payload, 8).unwrap_or_default()
}

/// The kernel passes over a route whose next hop is dead.
pub fn route_is_dead(payload: &[u8]) -> bool {
    route_flags(payload) & u32::from(RTNH_F_DEAD) != 0
}

#[cfg(test)]
mod tests {
    use super::super::socket::attribute;
    use super::*;

    fn link_message(extra: &[u8]) -> Vec<u8> {
        let flags = (libc::IFF_UP | libc::IFF_LOWER_UP) as u32;
        let header = [0, 7, flags, 0].map(u32::to_ne_bytes).concat();
        [header, attribute(IFLA_IFNAME, b"ens33\0"), extra.to_vec()].concat()
    }

    fn address_message(extra: &[u8]) -> Vec<u8> {
        let header = [[libc::AF_INET as u8, 24, 0x80, 0], 7u32.to_ne_bytes()].concat();
        [header, attribute(IFA_LOCAL, &[10, 9, 0, 5]), extra.to_vec()].concat()
    }

    #[test]
    fn unknown_truncated_and_oversized_attributes_leave_the_rest_readable() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut extra = Vec::new();
            for _ in 0..rng.usize(1..5) {
                let value: Vec<u8> = (0..rng.usize(..40)).map(|_| rng.u8(..)).collect();
                extra.extend(attribute(rng.u16(100..0x3fff), &value));
            }
            match rng.u8(..3) {
                0 => extra.truncate(rng.usize(..extra.len())),
                1 => extra[..2].copy_from_slice(&rng.u16(400..).to_ne_bytes()),
                _ => {}
            }
            let link = link(&link_message(&extra)).unwrap();
            assert_eq!(
                (link.index, link.name.as_str(), link.state),
                (7, "ens33", LinkState::Up)
            );
            assert_eq!(
                address(&address_message(&extra)).unwrap().net.to_string(),
                "10.9.0.5/24"
            );
        }
    }

    #[test]
    fn known_attributes_of_any_size_never_give_a_made_up_address() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let value: Vec<u8> = (0..rng.usize(..24)).map(|_| rng.u8(..12)).collect();
            let kind = rng.u16(..60);
            let mut message = address_message(&attribute(kind, &value));
            message.truncate(rng.usize(..message.len() + 20));
            if let Some(address) = address(&message) {
                let whole_local = kind == IFA_LOCAL && value.len() == 4 || kind == IFA_ADDRESS;
                assert!(whole_local || address.net.to_string() == "10.9.0.5/24");
            }
            assert_eq!(route(&message).is_some(), message.len() >= 12);
            assert!(link(&link_message(&attribute(kind, &value))).is_some() || kind == IFLA_IFNAME);
            assert!(messages(&message).all(|m| m.payload.len() + HEADER <= message.len()));
        }
    }
}
