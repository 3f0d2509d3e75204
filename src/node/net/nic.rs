//! A chosen address and its link.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::node::Mac;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Nic {
    pub name: String,
    pub net: IpNet,
    pub mac: Option<Mac>,
    pub mtu: Option<u32>,
    /// The name of the VRF that the link is in.
    pub vrf: Option<String>,
}

/// What `ip --json` prints and templates see.
#[derive(Serialize)]
pub struct NicFields {
    name: String,
    ip: String,
    prefix: u8,
    cidr: String,
    network: String,
    mac: Option<String>,
    mtu: Option<u32>,
}

impl Nic {
    pub fn ip(&self) -> IpAddr {
        self.net.addr()
    }

    /// What a user must know before a program binds to the address.
    pub fn vrf_note(&self) -> Option<String> {
        let (ip, vrf) = (self.ip(), self.vrf.as_ref()?);
        Some(format!(
            "{ip} is in VRF {vrf}, and only a socket in that VRF can bind to it"
        ))
    }

    pub fn fields(&self) -> NicFields {
        NicFields {
            name: self.name.clone(),
            ip: self.ip().to_string(),
            prefix: self.net.prefix_len(),
            cidr: self.net.to_string(),
            network: self.net.trunc().to_string(),
            mac: self.mac.as_ref().map(Mac::to_string),
            mtu: self.mtu,
        }
    }
}

impl fmt::Display for Nic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.ip(), self.name)
    }
}
