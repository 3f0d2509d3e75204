//! A node as `ip -j addr` printed it.

use std::collections::HashMap;

use ipnet::IpNet;
use serde_json::Value;

use super::node::{Address, Flags, Link, Node, State};
use crate::diagnostic::{Result, bail, failure};

const SAVE: &str = "save the output of `ip -j addr`";

pub fn parse(text: &str) -> Result<Node> {
    let json: Value = serde_json::from_str(text).map_err(|error| failure!("it is not JSON ({error}); {SAVE}"))?;
    let Value::Array(mut entries) = json else { bail!("it is not a list of links; {SAVE}") };
    // Some iproute2 versions print a stub for each link that a filter left out.
    entries.retain(|entry| !entry.as_object().is_some_and(|o| o.keys().all(|key| key == "addr_info")));
    if entries.is_empty() {
        bail!("it lists no links; {SAVE}");
    }
    let indices: HashMap<&str, u32> =
        entries.iter().filter_map(|e| Some((e["ifname"].as_str()?, number(&e["ifindex"])?))).collect();

    let mut node = Node::default();
    for entry in &entries {
        let link = link(entry, &indices)?;
        let Some(infos) = entry["addr_info"].as_array() else {
            bail!("{} has no addr_info, as in the output of `ip link`; {SAVE}", link.name)
        };
        for info in infos.iter().filter(|info| is_ip(info)) {
            let address = address(info, link.index);
            node.addresses.push(address.ok_or_else(|| failure!("an address of {} is malformed; {SAVE}", link.name))?);
        }
        node.links.push(link);
    }
    Ok(node)
}

/// Not a filter's empty stub, nor an address of a family such as MCTP.
fn is_ip(info: &Value) -> bool {
    matches!(info["family"].as_str(), Some("inet" | "inet6"))
        || info["local"].as_str().is_some_and(|local| local.parse::<std::net::IpAddr>().is_ok())
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn link(entry: &Value, indices: &HashMap<&str, u32>) -> Result<Link> {
    let Some(name) = entry["ifname"].as_str() else { bail!("an entry has no ifname; {SAVE}") };
    if entry.get("ifindex").is_none() {
        bail!("{name} has no ifindex: `ip -br` output hides what the choice needs; {SAVE} without -br");
    }
    let (Some(index), Some(flags)) = (number(&entry["ifindex"]), entry["flags"].as_array()) else {
        bail!("the ifindex or flags of {name} are malformed; {SAVE} unchanged")
    };
    let has = |flag: &str| flags.iter().any(|f| f == flag);
    let altnames = entry["altnames"].as_array().into_iter().flatten();
    Ok(Link {
        index,
        name: name.into(),
        altnames: altnames.filter_map(Value::as_str).map(String::from).collect(),
        mac: entry["address"].as_str().and_then(|mac| mac.parse().ok()),
        mtu: number(&entry["mtu"]),
        state: State::of(has("UP"), has("LOWER_UP"), has("DORMANT") || entry["operstate"] == "DORMANT"),
        loopback: has("LOOPBACK"),
        master: entry["master"].as_str().and_then(|master| indices.get(master).copied()),
        leads_elsewhere: entry.get("link_netnsid").is_some(),
    })
}

fn address(info: &Value, link: u32) -> Option<Address> {
    let ip = info["local"].as_str()?.parse().ok()?;
    let flag = |name: &str| info.get(name).map_or(Some(false), Value::as_bool);
    Some(Address {
        link,
        net: IpNet::new(ip, number(&info["prefixlen"])?.try_into().ok()?).ok()?,
        peer: info["address"].as_str().and_then(|peer| peer.parse().ok()),
        label: info["label"].as_str().map(Box::from),
        flags: Flags {
            leased: flag("dynamic")?,
            secondary: flag("secondary")?,
            temporary: flag("temporary")?,
            deprecated: flag("deprecated")?,
            tentative: flag("tentative")?,
            dad_failed: flag("dadfailed")?,
        },
    })
}
