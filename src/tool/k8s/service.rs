//! The ports of a pod that a Service leads to.

use std::collections::BTreeMap;

use serde_json::Value;

use super::probe::port_number;
use super::value::{items, pairs};
use super::{Container, Pod};

pub struct Service(pub Value);

impl Service {
    /// The labels that it selects, by key.
    pub fn selector(&self) -> BTreeMap<&str, &str> {
        pairs(&self.0["spec"]["selector"]).collect()
    }

    /// For a pod that it selects, the ports of `container` that it sends traffic to, at the pod's IP.
    pub fn ports_of(&self, pod: Pod, container: Container) -> Vec<u16> {
        let lists = |one: Container, port: u16| {
            let mut ports = items(&one.value["ports"]).iter();
            ports.any(|listed| listed["containerPort"] == port)
        };
        // A container need not list its ports, but one that does list a port owns it.
        let is_own = |&port: &u16| {
            lists(container, port) || !pod.containers().any(|other| lists(other, port))
        };
        let ports = items(&self.0["spec"]["ports"]).iter();
        ports
            .filter_map(|port| {
                port_number(container, port.get("targetPort").unwrap_or(&port["port"]))
            })
            .filter(is_own)
            .collect()
    }
}
