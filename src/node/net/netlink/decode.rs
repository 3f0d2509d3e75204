//! rtnetlink messages to plain data. Only what selection uses is decoded, and an attribute that
//! makes no sense is passed over, so that an odd link cannot fail a look-up of another.

use std::net::IpAddr;

use ipnet::IpNet;
use nix::libc::{
    self, IF_OPER_DORMANT, IFA_ADDRESS, IFA_LABEL, IFA_LOCAL, IFLA_ADDRESS, IFLA_ALT_IFNAME,
    IFLA_IFNAME, IFLA_INFO_DATA, IFLA_INFO_KIND, IFLA_INFO_SLAVE_DATA, IFLA_INFO_SLAVE_KIND,
    IFLA_LINK, IFLA_LINK_NETNSID, IFLA_LINKINFO, IFLA_MASTER, IFLA_MTU, IFLA_OPERSTATE,
    IFLA_PERM_ADDRESS, IFLA_PROP_LIST,
};

use crate::node::net::node::{Address, Flags, Link, LinkFlags, LinkState, Mac, Reach, subnet};

pub const HEADER: usize = 16;

// The libc crate lacks these two.
const IFLA_BOND_SLAVE_PERM_HWADDR: u16 = 4;
const IFLA_VRF_TABLE: u16 = 1;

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
pub(super) fn records(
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

pub(super) fn short_length(bytes: &[u8]) -> Option<usize> {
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

pub(super) fn attributes(bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    // The top two bits of the type say "nested" and "network byte order".
    records(bytes, 4, short_length)
        .filter_map(|record| Some((u16_at(record, 2)? & 0x3fff, record.get(4..)?)))
}

pub(super) fn attribute_of(bytes: &[u8], wanted: u16) -> Option<&[u8]> {
    let (_, value) = attributes(bytes).find(|&(kind, _)| kind == wanted)?;
    Some(value)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

pub(super) fn ip(family: u8, bytes: &[u8]) -> Option<IpAddr> {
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
        tunnel: has(libc::IFF_POINTOPOINT),
        ..Link::default()
    };
    let mut dormant = has(libc::IFF_DORMANT);
    let mut info = &[][..];
    for (kind, value) in attributes(payload.get(16..)?) {
        match kind {
            IFLA_ADDRESS => link.mac = Mac::new(value),
            IFLA_IFNAME => link.name = text(value),
            IFLA_MTU => link.mtu = u32_at(value, 0),
            IFLA_MASTER => link.master = u32_at(value, 0),
            IFLA_LINK => link.parent = u32_at(value, 0),
            IFLA_LINKINFO => info = value,
            IFLA_PERM_ADDRESS => link.permanent_mac = Mac::new(value),
            IFLA_OPERSTATE => dormant |= value == [IF_OPER_DORMANT as u8],
            IFLA_LINK_NETNSID => link.leads_elsewhere = true,
            IFLA_PROP_LIST => {
                let altnames = attributes(value).filter(|&(kind, _)| kind == IFLA_ALT_IFNAME);
                link.altnames.extend(altnames.map(|(_, name)| text(name)));
            }
            _ => {}
        }
    }
    link.state = LinkState::from_flags(LinkFlags {
        up: has(libc::IFF_UP),
        carrier: has(libc::IFF_LOWER_UP),
        dormant,
    });
    if link.leads_elsewhere {
        link.parent = None;
    }
    let [kind, master_kind] =
        [IFLA_INFO_KIND, IFLA_INFO_SLAVE_KIND].map(|which| kind_in(info, which));
    link.set_kinds(kind, master_kind);
    if master_kind == "bond" {
        let member = attribute_of(info, IFLA_INFO_SLAVE_DATA).unwrap_or_default();
        link.permanent_mac = attribute_of(member, IFLA_BOND_SLAVE_PERM_HWADDR).and_then(Mac::new);
    }
    if link.name.is_empty() {
        return None;
    }
    Some(link)
}

fn kind_in(info: &[u8], which: u16) -> &str {
    let name = str::from_utf8(attribute_of(info, which).unwrap_or_default());
    name.unwrap_or_default().trim_end_matches('\0')
}

/// The routing table of a link that is a VRF's device.
pub fn vrf_table(payload: &[u8]) -> Option<u32> {
    let info = attribute_of(payload.get(16..)?, IFLA_LINKINFO)?;
    if kind_in(info, IFLA_INFO_KIND) != "vrf" {
        return None;
    }
    let data = attribute_of(info, IFLA_INFO_DATA)?;
    u32_at(attribute_of(data, IFLA_VRF_TABLE)?, 0)
}

/// The parts of an address message that cost nothing to read, for passing over most of a long dump.
#[derive(Clone, Copy)]
pub struct AddressHeader<'a> {
    pub link: u32,
    pub net: IpNet,
    pub label: &'a [u8],
    peer: Option<IpAddr>,
}

impl AddressHeader<'_> {
    pub fn subnet(&self) -> IpNet {
        subnet(self.net, self.peer)
    }

    pub fn is_host(&self) -> bool {
        self.net.prefix_len() == self.net.max_prefix_len()
    }
}

pub fn address_header(payload: &[u8]) -> Option<AddressHeader<'_>> {
    let &[family, prefix] = payload.first_chunk()?;
    let (mut local, mut remote, mut label) = (None, None, &[][..]);
    for (kind, value) in attributes(payload.get(8..)?) {
        match kind {
            IFA_ADDRESS => remote = ip(family, value),
            IFA_LOCAL => local = ip(family, value),
            IFA_LABEL => {
                label = value.strip_suffix(&[0]).unwrap_or(value);
                // The kernel puts it after the addresses.
                break;
            }
            _ => {}
        }
    }
    let own = local.or(remote)?;
    Some(AddressHeader {
        link: u32_at(payload, 4)?,
        net: IpNet::new(own, prefix).ok()?,
        label,
        peer: remote.filter(|&remote| remote != own),
    })
}

pub fn address(payload: &[u8]) -> Option<Address> {
    let AddressHeader {
        link,
        net,
        label,
        peer,
    } = address_header(payload)?;
    // The header's eight flag bits hold all that selection uses.
    let &[_family, _prefix, flags, scope] = payload.first_chunk()?;
    let own = net.addr();
    let has = |flag: u32| u32::from(flags) & flag != 0;
    Some(Address {
        link,
        net,
        peer,
        label: match label {
            [] => None,
            _ => Some(text(label).into()),
        },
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
            stranded: false,
        },
    })
}

#[cfg(test)]
mod tests;
