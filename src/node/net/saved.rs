//! A node as `ip -d -j addr` printed it.

use std::collections::HashMap;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::node::{Address, Flags, Link, LinkFlags, LinkState, Node, Reach};
use crate::base::diagnostic::{Result, bail, failure};

const SAVE: &str = "save the output of `ip -d -j addr`";

/// The fields are optional so that the output of a similar command gets a message of its own.
#[derive(Deserialize)]
struct SavedLink {
    ifindex: Option<u32>,
    ifname: Option<String>,
    #[serde(default)]
    altnames: Vec<String>,
    flags: Option<Vec<String>>,
    operstate: Option<String>,
    mtu: Option<u32>,
    /// The hardware address.
    address: Option<String>,
    permaddr: Option<String>,
    master: Option<String>,
    /// The name of the link's parent.
    link: Option<String>,
    /// Only `ip -d` prints it.
    #[serde(default)]
    linkinfo: SavedKinds,
    link_netnsid: Option<i32>,
    addr_info: Option<Vec<SavedAddress>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SavedKinds {
    info_kind: String,
    info_slave_kind: String,
    info_slave_data: SavedMember,
}

#[derive(Default, Deserialize)]
struct SavedMember {
    perm_hwaddr: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SavedAddress {
    family: String,
    local: Option<serde_json::Value>,
    /// The peer's address.
    address: Option<String>,
    prefixlen: Option<u8>,
    label: Option<String>,
    scope: String,
    dynamic: bool,
    secondary: bool,
    temporary: bool,
    deprecated: bool,
    tentative: bool,
    dadfailed: bool,
}

pub fn parse(text: &str) -> Result<Node> {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        bail!("it is not JSON ({error}); {SAVE}");
    }
    // serde's own message would quote the file, which may have been given by mistake.
    let mut links: Vec<SavedLink> = serde_json::from_str(text).map_err(|error| {
        failure!(
            "it is not a list of links (line {}, column {}); {SAVE} unchanged",
            error.line(),
            error.column()
        )
    })?;
    // Some iproute2 versions print a stub for each link that a filter left out.
    links.retain(|link| link.ifname.is_some() || link.ifindex.is_some() || link.flags.is_some());
    if links.is_empty() {
        bail!("it lists no links; {SAVE}");
    }
    let by_name: HashMap<&str, &SavedLink> = links
        .iter()
        .filter_map(|link| Some((link.ifname.as_deref()?, link)))
        .collect();

    let mut node = Node::default();
    for saved in &links {
        let link = saved.to_link(&by_name)?;
        let Some(addresses) = &saved.addr_info else {
            bail!(
                "{} has no addr_info, as in the output of `ip link`; {SAVE}",
                link.name
            )
        };
        for saved in addresses.iter().filter(|saved| saved.is_ip()) {
            let Some(address) = saved.to_address(link.index) else {
                bail!("an address of {} is malformed; {SAVE}", link.name)
            };
            node.addresses.push(address);
        }
        node.links.push(link);
    }
    Ok(node)
}

impl SavedLink {
    fn to_link(&self, by_name: &HashMap<&str, &Self>) -> Result<Link> {
        let Some(name) = &self.ifname else {
            bail!("an entry has no ifname; {SAVE}")
        };
        let Some(index) = self.ifindex else {
            bail!(
                "{name} has no ifindex: `ip -br` output hides what the choice needs; {SAVE} without -br"
            )
        };
        if self.flags.is_none() {
            bail!("{name} has no flags; {SAVE} unchanged");
        }
        let dormant = self.has_flag("DORMANT") || self.operstate.as_deref() == Some("DORMANT");
        let named = |name: &Option<String>| by_name.get(name.as_deref()?).copied();
        let mac = |text: &Option<String>| text.as_ref()?.parse().ok();
        let master = named(&self.master);
        let mut link = Link {
            is_nic: false,
            index,
            name: name.clone(),
            altnames: self.altnames.clone(),
            mac: mac(&self.address),
            permanent_mac: mac(&self.linkinfo.info_slave_data.perm_hwaddr).or(mac(&self.permaddr)),
            mtu: self.mtu,
            state: LinkState::from_flags(LinkFlags {
                up: self.has_flag("UP"),
                carrier: self.has_flag("LOWER_UP"),
                dormant,
            }),
            loopback: self.has_flag("LOOPBACK"),
            tunnel: self.has_flag("POINTOPOINT"),
            master: master.and_then(|master| master.ifindex),
            parent: named(&self.link).and_then(|parent| parent.ifindex),
            vrf: None,
            leads_elsewhere: self.link_netnsid.is_some(),
        };
        link.set_kinds(
            self.kind(),
            master.map_or(&self.linkinfo.info_slave_kind, Self::kind),
        );
        Ok(link)
    }

    /// Without `-d`, only a VRF shows: no other master has neither ARP nor a medium.
    fn kind(&self) -> &str {
        let has_medium = self.has_flag("BROADCAST") || self.has_flag("POINTOPOINT");
        if self.has_flag("MASTER") && self.has_flag("NOARP") && !has_medium {
            return "vrf";
        }
        &self.linkinfo.info_kind
    }

    fn has_flag(&self, wanted: &str) -> bool {
        self.flags.iter().flatten().any(|flag| flag == wanted)
    }
}

impl SavedAddress {
    /// An address of another family, such as MCTP, may be a number.
    fn ip(&self) -> Option<IpAddr> {
        self.local.as_ref()?.as_str()?.parse().ok()
    }

    /// False for a filter's empty stub, and for an address of another family.
    fn is_ip(&self) -> bool {
        self.family == "inet" || self.family == "inet6" || self.ip().is_some()
    }

    fn to_address(&self, link: u32) -> Option<Address> {
        Some(Address {
            link,
            net: IpNet::new(self.ip()?, self.prefixlen?).ok()?,
            peer: self.address.as_ref().and_then(|peer| peer.parse().ok()),
            label: self.label.as_deref().map(Box::from),
            // `ip -N`, and `ip` without its table of names, print numbers.
            reach: match self.scope.as_str() {
                "link" | "253" => Reach::Link,
                "host" | "254" | "nowhere" | "255" => Reach::Host,
                _ => Reach::Global,
            },
            flags: Flags {
                // Finding a stranded address takes the routes, which saved output lacks.
                stranded: false,
                leased: self.dynamic,
                secondary: self.secondary,
                temporary: self.temporary,
                deprecated: self.deprecated,
                tentative: self.tentative,
                dad_failed: self.dadfailed,
            },
        })
    }
}
