//! What a node's network looks like, as plain data.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde::{Deserialize, Serialize};

pub const LINK_LOCAL: [IpNet; 2] = [
    IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(169, 254, 0, 0), 16)),
    IpNet::V6(Ipv6Net::new_assert(
        Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, 0),
        10,
    )),
];

#[derive(Debug, Default)]
pub struct Node {
    pub links: Vec<Link>,
    pub addresses: Vec<Address>,
    /// The routes that answer the selector's route question, if it has one.
    pub routes: Vec<Route>,
}

impl Node {
    pub fn link(&self, index: u32) -> Option<&Link> {
        self.links.iter().find(|link| link.index == index)
    }

    pub fn vrf_of(&self, link: &Link) -> Option<&Link> {
        self.link(link.vrf?)
    }
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Link {
    pub index: u32,
    pub name: String,
    pub altnames: Vec<String>,
    pub mac: Option<Mac>,
    /// The link's own hardware address, which a bond replaces.
    pub permanent_mac: Option<Mac>,
    pub mtu: Option<u32>,
    pub state: LinkState,
    pub loopback: bool,
    /// Such as a tun, WireGuard or VXLAN link.
    pub tunnel: bool,
    /// A NIC, or a bond or VLAN of NICs: its addresses are for the neighbours on its wire.
    pub is_nic: bool,
    /// The bridge, bond or VRF that the link is enslaved to.
    pub master: Option<u32>,
    /// The link that a VLAN, macvlan or tunnel runs on, or a veth's peer.
    pub parent: Option<u32>,
    /// The VRF that it is in. A VRF's device is in itself.
    pub vrf: Option<u32>,
    /// The link's peer or parent is in another network namespace, as that of a pod's `eth0` is.
    pub leads_elsewhere: bool,
}

impl Link {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name)
            .chain(&self.altnames)
            .map(String::as_str)
    }

    /// Takes in what `ip -d link` calls its kind and its slave kind. `master` must be set by then.
    pub fn set_kinds(&mut self, kind: &str, master_kind: &str) {
        const TUNNELS: &str =
            "vxlan geneve ipip sit gre gretap ip6tnl ip6gre ip6gretap vti vti6 xfrm";
        self.tunnel |= TUNNELS.split(' ').any(|tunnel| tunnel == kind);
        // A physical NIC has no kind, and a veth is the NIC of a container or a nested node.
        self.is_nic = matches!(kind, "" | "veth" | "bond" | "team" | "vlan")
            && !self.loopback
            && !self.tunnel;
        self.vrf = match (kind, master_kind) {
            ("vrf", _) => Some(self.index),
            (_, "vrf") => self.master,
            _ => None,
        };
    }

    pub fn is_vrf(&self) -> bool {
        self.vrf == Some(self.index)
    }

    /// Whether the link has the MAC of a virtual router, which moves between nodes with its addresses.
    pub fn is_vrrp(&self) -> bool {
        let mac = self.mac.as_ref();
        mac.is_some_and(|mac| matches!(*mac.0, [0x00, 0x00, 0x5e, 0x00, 1 | 2, _]))
    }

    /// Loopback, or a link that a container runtime, CNI plugin or service proxy made.
    pub fn is_plumbing(&self) -> bool {
        const PREFIXES: &str = "kube- docker cni cali tunl flannel cilium_ lxc lxd veth virbr nodelocaldns \
            vxlan.calico vxlan-v6.calico wireguard.cali wg-v6.cali bpfin.cali bpfout.cali weave vxlan-6784 \
            antrea- ovn- ovn0 ovs-system genev_sys_ vxlan_sys_ podman incusbr";
        let hex = |id: &str| id.len() == 12 && id.bytes().all(|b| b.is_ascii_hexdigit());
        let docker_network = self.name.strip_prefix("br-").is_some_and(hex);
        self.loopback
            || docker_network
            || PREFIXES
                .split(' ')
                .any(|prefix| self.name.starts_with(prefix))
    }
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub enum LinkState {
    #[default]
    Up,
    Down,
    NoCarrier,
    Dormant,
}

pub struct LinkFlags {
    pub up: bool,
    /// `IFF_LOWER_UP`. `IFF_RUNNING` can lag a second behind it.
    pub carrier: bool,
    pub dormant: bool,
}

impl LinkState {
    pub fn from_flags(flags: LinkFlags) -> Self {
        match (flags.up, flags.carrier, flags.dormant) {
            (false, ..) => Self::Down,
            (_, false, _) => Self::NoCarrier,
            (.., true) => Self::Dormant,
            _ => Self::Up,
        }
    }

    pub fn fault(self) -> Option<&'static str> {
        match self {
            Self::Up => None,
            Self::Down => Some("is down"),
            Self::NoCarrier => Some("has no carrier"),
            Self::Dormant => Some("is dormant"),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    pub link: u32,
    /// The address with its own prefix, host bits kept.
    pub net: IpNet,
    /// The far end of a point-to-point address.
    pub peer: Option<IpAddr>,
    /// An IPv4 label; it is an alias where it differs from the link's name.
    pub label: Option<Box<str>>,
    pub reach: Reach,
    pub flags: Flags,
}

/// How far an address is valid, which `ip addr` calls its scope.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub enum Reach {
    #[default]
    Global,
    Link,
    Host,
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Flags {
    /// The address has a lifetime, as DHCP and SLAAC addresses do.
    pub leased: bool,
    pub secondary: bool,
    pub temporary: bool,
    pub deprecated: bool,
    pub tentative: bool,
    pub dad_failed: bool,
    /// The address is a permanent /32 on a NIC through which no route leads, and no other link has it. Only the kernel can show that.
    pub stranded: bool,
}

impl Address {
    pub fn ip(&self) -> IpAddr {
        self.net.addr()
    }

    /// A /32 or /128.
    pub fn is_host(&self) -> bool {
        self.net.prefix_len() == self.net.max_prefix_len()
    }

    /// Whether the node's other addresses could show this one to be a VIP.
    pub fn may_be_vip(&self) -> bool {
        self.is_host() && !self.flags.leased && self.peer.is_none()
    }

    /// Someone gave it link scope; a link-local address has that by nature.
    pub fn has_link_scope(&self) -> bool {
        self.reach == Reach::Link && !self.is_link_local()
    }

    pub fn is_link_local(&self) -> bool {
        LINK_LOCAL.iter().any(|range| range.contains(&self.ip()))
    }

    /// Whether the address looks made from a router's advertisement. A DHCPv6 lease is a /128.
    pub fn is_slaac(&self) -> bool {
        self.ip().is_ipv6() && self.flags.leased && !self.is_host()
    }

    pub fn subnet(&self) -> IpNet {
        subnet(self.net, self.peer)
    }

    pub fn alias(&self, link: &Link) -> Option<&str> {
        self.label.as_deref().filter(|&label| label != link.name)
    }
}

/// The network that an address makes directly reachable.
pub fn subnet(address: IpNet, peer: Option<IpAddr>) -> IpNet {
    let around_peer = peer.and_then(|peer| IpNet::new(peer, address.prefix_len()).ok());
    around_peer.unwrap_or(address).trunc()
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Route {
    pub kind: RouteKind,
    /// The route is a default route, or half of one, that unrelated destinations take too.
    pub catch_all: bool,
    pub metric: u32,
    /// A preferred source that someone configured, as opposed to one the kernel derived.
    pub source: Option<IpAddr>,
    pub hops: Vec<Hop>,
    /// The VRF in whose table it was found, because another route leads there.
    pub vrf: Option<u32>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub enum RouteKind {
    #[default]
    Unicast,
    Local,
    /// Blackhole, unreachable, prohibit, broadcast and the like.
    Nowhere,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hop {
    pub link: u32,
    pub gateway: Option<IpAddr>,
    /// The link is a VRF's device, whose own table says how the way goes on.
    pub enters_vrf: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    V4 = 4,
    V6 = 6,
}

impl Family {
    pub fn from_ip(ip: IpAddr) -> Self {
        if ip.is_ipv4() { Self::V4 } else { Self::V6 }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IPv{}", *self as u8)
    }
}

/// A hardware address: 6 bytes on Ethernet, 8 or 20 on some other links.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mac(Box<[u8]>);

impl Mac {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        match bytes.len() {
            6 | 8 | 20 => Some(Self(bytes.into())),
            _ => None,
        }
    }
}

impl FromStr for Mac {
    type Err = ();

    /// Takes `aa:bb:…`, `AA-BB-…`, and a switch's `aabb.ccdd.eeff`.
    fn from_str(text: &str) -> Result<Self, ()> {
        let mut bytes = Vec::new();
        for group in text.split([':', '-', '.']) {
            let digits: Option<Vec<u32>> = group.chars().map(|c| c.to_digit(16)).collect();
            let digits = digits
                .filter(|d| !d.is_empty() && d.len() % 2 == 0)
                .ok_or(())?;
            bytes.extend(
                digits
                    .as_chunks()
                    .0
                    .iter()
                    .map(|[high, low]| (high * 16 + low) as u8),
            );
        }
        Self::new(&bytes).ok_or(())
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<String> = self.0.iter().map(|byte| format!("{byte:02x}")).collect();
        f.write_str(&pairs.join(":"))
    }
}
