//! The routes that a route selector asks about.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use nix::errno::Errno;
use nix::libc::{
    self, RTA_DST, RTA_GATEWAY, RTA_MULTIPATH, RTA_OIF, RTA_PREFSRC, RTA_PRIORITY, RTA_TABLE,
    RTM_F_CLONED,
};

use super::decode::{attribute_of, attributes, ip, records, short_length, u32_at, vrf_table};
use super::request::{attribute, family_byte, link_request};
use super::socket::{Dump, Reading, Socket};
use crate::base::diagnostic::{Context, Result, bail};
use crate::node::net::node::{Family, Hop, Route, RouteKind};
use crate::node::net::selector::RouteQuery;

// The libc crate lacks these, at least for musl.
const RTA_VIA: u16 = 18;
const RTM_F_LOOKUP_TABLE: u32 = 0x1000;
const RTM_F_FIB_MATCH: u32 = 0x2000;
const RTA_NH_ID: u16 = 30;
const RTNH_F_DEAD: u8 = 1;
const RTM_GETNEXTHOP: u16 = 106;
const NHA_ID: u16 = 1;
const NHA_GROUP: u16 = 2;
const NHA_OIF: u16 = 5;
const NHA_GATEWAY: u16 = 6;
const MAIN_TABLE: u32 = libc::RT_TABLE_MAIN as u32;

/// Destinations that no cluster has a rule for, one in each half of each family's range. The
/// kernel is only asked how it would reach them; nothing is sent.
const UNRELATED: [IpAddr; 4] = [
    IpAddr::V4(Ipv4Addr::new(22, 1, 1, 1)),
    IpAddr::V4(Ipv4Addr::new(215, 1, 1, 1)),
    IpAddr::V6(Ipv6Addr::new(0x3e01, 0, 0, 0, 0, 0, 0, 1)),
    IpAddr::V6(Ipv6Addr::new(0xe001, 0, 0, 0, 0, 0, 0, 1)),
];

/// A route as the kernel lists it.
#[derive(PartialEq)]
pub struct RouteEntry {
    pub route: Route,
    pub destination: Option<IpNet>,
    table: u32,
    /// The route applies only to packets from some source, or of some type of service.
    is_conditional: bool,
    flags: u32,
    /// The nexthop object that it points to.
    nexthop: Option<u32>,
}

impl RouteEntry {
    pub fn is_in_main_table(&self) -> bool {
        self.table == MAIN_TABLE
    }

    pub fn is_default(&self, family: Family) -> bool {
        !self.is_conditional
            && self.destination.is_some_and(|network| {
                network.prefix_len() == 0 && Family::from_ip(network.addr()) == family
            })
    }

    /// A default route, or one of the two halves with which a VPN overrides that.
    pub fn is_wide(&self) -> bool {
        self.destination
            .is_some_and(|network| network.prefix_len() <= 1)
    }

    /// The kernel passes over a route whose next hop is dead.
    fn is_dead(&self) -> bool {
        self.flags & u32::from(RTNH_F_DEAD) != 0
    }
}

pub fn decode(payload: &[u8]) -> Option<RouteEntry> {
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
    let attrs = payload.get(12..)?;
    let mut route = Route {
        kind: match kind {
            libc::RTN_UNICAST => RouteKind::Unicast,
            libc::RTN_LOCAL => RouteKind::Local,
            _ => RouteKind::Nowhere,
        },
        ..Route::default()
    };
    // A default route has no destination attribute.
    let mut destination = ip(family, &[0; 4]).or(ip(family, &[0; 16]));
    let (mut table, mut nexthop) = (u32::from(table), None);
    for (kind, value) in attributes(attrs) {
        match kind {
            RTA_DST => destination = ip(family, value),
            RTA_TABLE => table = u32_at(value, 0).unwrap_or(table),
            RTA_NH_ID => nexthop = u32_at(value, 0),
            RTA_OIF => route
                .hops
                .extend(u32_at(value, 0).map(|link| hop(link, attrs))),
            RTA_PRIORITY => route.metric = u32_at(value, 0).unwrap_or_default(),
            RTA_PREFSRC if protocol != libc::RTPROT_KERNEL => route.source = ip(family, value),
            RTA_MULTIPATH => {
                let live = records(value, 8, short_length)
                    .filter(|next| next.get(2).is_some_and(|flags| flags & RTNH_F_DEAD == 0));
                route
                    .hops
                    .extend(live.filter_map(|next| Some(hop(u32_at(next, 4)?, next.get(8..)?))));
            }
            _ => {}
        }
    }
    Some(RouteEntry {
        route,
        destination: destination.and_then(|ip| IpNet::new(ip, destination_bits).ok()),
        table,
        is_conditional: source_bits != 0 || tos != 0,
        flags: u32_at(payload, 8)?,
        nexthop,
    })
}

fn hop(link: u32, attrs: &[u8]) -> Hop {
    let gateway = attributes(attrs).find_map(|(kind, value)| match kind {
        RTA_GATEWAY => gateway(value),
        // A gateway of the other family, after two bytes that name the family.
        RTA_VIA => gateway(value.get(2..)?),
        _ => None,
    });
    Hop {
        link,
        gateway,
        enters_vrf: false,
    }
}

fn gateway(bytes: &[u8]) -> Option<IpAddr> {
    ip(family_byte(Family::V4), bytes).or(ip(family_byte(Family::V6), bytes))
}

/// A VRF that a route leads into.
#[derive(Clone, Copy, PartialEq)]
struct Vrf {
    device: u32,
    table: u32,
}

/// The routes that answer the question, and those of each VRF that they lead into.
pub fn read(socket: &mut Socket, query: RouteQuery, family: Family) -> Reading<Vec<Route>> {
    let mut routes = Vec::new();
    let mut places: Vec<Option<Vrf>> = vec![None];
    let mut next = 0;
    while let Some(&place) = places.get(next) {
        next += 1;
        let entries = match query {
            RouteQuery::Default => {
                default_routes(socket, family, place.map_or(MAIN_TABLE, |vrf| vrf.table))?
            }
            RouteQuery::To(ip) => route_to(socket, ip, place)?.into_iter().collect(),
        };
        for RouteEntry {
            mut route, nexthop, ..
        } in entries
        {
            // With `nexthop_compat_mode` on, the kernel has spelt out the object's hops already.
            if let Some(id) = nexthop
                && route.hops.is_empty()
            {
                route.hops = hops_of_object(socket, id)?;
            }
            for hop in &mut route.hops {
                let vrf = vrf_at(socket, hop.link)?;
                hop.enters_vrf = vrf.is_some();
                if !places.contains(&vrf) {
                    places.push(vrf);
                }
            }
            route.vrf = place.map(|vrf| vrf.device);
            routes.push(route);
        }
    }
    Ok(routes)
}

fn vrf_at(socket: &mut Socket, device: u32) -> Result<Option<Vrf>> {
    let reply = match socket.get(libc::RTM_GETLINK, &link_request(device)) {
        Err(Errno::ENODEV) => return Ok(None),
        other => other.context("cannot ask the kernel about the route's link")?,
    };
    Ok(vrf_table(&reply).map(|table| Vrf { device, table }))
}

fn default_routes(socket: &mut Socket, family: Family, table: u32) -> Reading<Vec<RouteEntry>> {
    let mut request = vec![0; 12];
    request[0] = family_byte(family);
    request.extend(attribute(RTA_TABLE, &table.to_ne_bytes()));
    let dump = Dump {
        kind: libc::RTM_GETROUTE,
        request: &request,
        is_filtered: true,
    };
    socket.dump(&dump, &|payload| {
        // The second byte is the destination's prefix length.
        if payload.get(1) != Some(&0) {
            return None;
        }
        decode(payload)
            .filter(|entry| entry.table == table && entry.is_default(family) && !entry.is_dead())
    })
}

pub fn any_through(socket: &mut Socket, link: u32) -> Reading<bool> {
    let mut request = vec![0; 12];
    request[0] = family_byte(Family::V4);
    request.extend(attribute(RTA_OIF, &link.to_ne_bytes()));
    let dump = Dump {
        kind: libc::RTM_GETROUTE,
        request: &request,
        is_filtered: true,
    };
    let found = socket.dump(&dump, &|payload| {
        let RouteEntry { route, nexthop, .. } = decode(payload)?;
        // An old kernel ignores the filter. One that has nexthop objects does not, and may leave their hops out.
        let leaves_by_it = route.hops.iter().any(|hop| hop.link == link) || nexthop.is_some();
        if route.kind == RouteKind::Unicast && leaves_by_it {
            Some(())
        } else {
            None
        }
    })?;
    Ok(!found.is_empty())
}

fn route_to(
    socket: &mut Socket,
    destination: IpAddr,
    vrf: Option<Vrf>,
) -> Result<Option<RouteEntry>> {
    let entry = matching_entry(socket, destination, vrf)?;
    // Where a VRF's table has no route, the kernel goes on to the main one.
    let Some(mut entry) = entry.filter(|entry| vrf.is_none_or(|vrf| vrf.table == entry.table))
    else {
        return Ok(None);
    };
    entry.route.catch_all = entry.is_wide()
        && (vrf.is_some()
            || entry.is_in_main_table()
            || serves_others(socket, entry.table, destination)?);
    Ok(Some(entry))
}

/// Whether the policy rules send other destinations to this table too.
fn serves_others(socket: &mut Socket, table: u32, destination: IpAddr) -> Result<bool> {
    let nearby = IpNet::new(destination, 8)?;
    for other in UNRELATED {
        if Family::from_ip(other) == Family::from_ip(destination)
            && !nearby.contains(&other)
            && matching_entry(socket, other, None)?.is_some_and(|entry| entry.table == table)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The route that a packet to `destination` would take.
fn matching_entry(
    socket: &mut Socket,
    destination: IpAddr,
    vrf: Option<Vrf>,
) -> Result<Option<RouteEntry>> {
    let (flags, octets) = match destination {
        IpAddr::V4(ip) => (RTM_F_FIB_MATCH | RTM_F_LOOKUP_TABLE, ip.octets().to_vec()),
        IpAddr::V6(ip) => (RTM_F_FIB_MATCH, ip.octets().to_vec()),
    };
    let mut request = vec![0; 8];
    request[0] = family_byte(Family::from_ip(destination));
    request[1] = (octets.len() * 8) as u8;
    request.extend(flags.to_ne_bytes());
    request.extend(attribute(RTA_DST, &octets));
    if let Some(vrf) = vrf {
        request.extend(attribute(RTA_OIF, &vrf.device.to_ne_bytes()));
    }
    let entry = match socket.get(libc::RTM_GETROUTE, &request) {
        // No route, or one of type unreachable, prohibit or blackhole.
        Err(Errno::ENETUNREACH | Errno::EHOSTUNREACH | Errno::EACCES | Errno::EINVAL) => None,
        other => decode(&other.context("cannot ask the kernel for the route")?),
    };
    if entry
        .as_ref()
        .is_some_and(|entry| entry.flags & RTM_F_CLONED != 0)
    {
        bail!(
            "--route-to needs Linux 4.13 to tell a real route from the default one; select by --nic or --cidr"
        );
    }
    Ok(entry)
}

/// A nexthop object is one hop, or a group of objects that are.
fn hops_of_object(socket: &mut Socket, id: u32) -> Result<Vec<Hop>> {
    let object = nexthop_attributes(socket, id)?;
    let Some(group) = attribute_of(&object, NHA_GROUP) else {
        return Ok(object_hop(&object).into_iter().collect());
    };
    let mut hops = Vec::new();
    for member in group.chunks(8).filter_map(|member| u32_at(member, 0)) {
        hops.extend(object_hop(&nexthop_attributes(socket, member)?));
    }
    Ok(hops)
}

/// Empty if the object has just been deleted.
fn nexthop_attributes(socket: &mut Socket, id: u32) -> Result<Vec<u8>> {
    let request = [vec![0; 8], attribute(NHA_ID, &id.to_ne_bytes())].concat();
    let reply = match socket.get(RTM_GETNEXTHOP, &request) {
        Err(Errno::ENOENT) => Vec::new(),
        other => other.context("cannot ask the kernel for the route's next hop")?,
    };
    Ok(reply.get(8..).unwrap_or_default().to_vec())
}

fn object_hop(object: &[u8]) -> Option<Hop> {
    Some(Hop {
        link: u32_at(attribute_of(object, NHA_OIF)?, 0)?,
        gateway: attribute_of(object, NHA_GATEWAY).and_then(gateway),
        enters_vrf: false,
    })
}
