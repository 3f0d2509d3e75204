//! Which network a pod is on, and what keeps it from the node's.

use std::collections::BTreeSet;

use serde_json::Value;

use super::value::{field_mut, items, remove, set, text};
use super::{Container, Pod, PodMut};

/// The annotations with which Multus gives a pod other links than the cluster's usual one.
pub const MULTUS_ANNOTATIONS: [&str; 2] = [
    "k8s.v1.cni.cncf.io/networks",
    "v1.multus-cni.io/default-network",
];

impl<'v> Pod<'v> {
    pub fn has_host_network(self) -> bool {
        self.spec()["hostNetwork"] == true
    }

    /// Whether it asks for more links, from Multus or through a resource claim.
    pub fn has_second_network(self) -> bool {
        self.multus_annotation().is_some() || !items(&self.spec()["resourceClaims"]).is_empty()
    }

    fn multus_annotation(self) -> Option<&'static str> {
        let is_set = |key: &&str| {
            self.metadata()
                .annotation(key)
                .is_some_and(|value| !value.is_empty())
        };
        MULTUS_ANNOTATIONS.into_iter().find(is_set)
    }

    /// The fields of its spec to set for the node's network. There are none if it is on that already.
    ///
    /// Under `hostNetwork`, kubelet takes `ClusterFirst` to mean the node's own DNS, which knows no Service.
    pub fn host_network_fields(self) -> Vec<(&'static str, Value)> {
        if self.has_host_network() {
            return Vec::new();
        }
        let mut fields = vec![("hostNetwork", true.into())];
        if matches!(text(&self.spec()["dnsPolicy"]), "" | "ClusterFirst") {
            fields.push(("dnsPolicy", "ClusterFirstWithHostNet".into()));
        }
        fields
    }

    pub fn spec_field(self, key: &str) -> Option<&'v Value> {
        self.spec().get(key)
    }

    /// What it has that the API server refuses beside `hostNetwork`, or that would stop working.
    pub fn conflict_with_host_network(self) -> Option<String> {
        if self.spec()["hostUsers"] == false {
            return Some("hostUsers: false".into());
        }
        if self.spec()["hostnameOverride"].is_string() {
            return Some("a hostnameOverride".into());
        }
        if let Some(name) = self.network_sysctl() {
            return Some(format!("the sysctl {name}"));
        }
        if let Some(key) = self.multus_annotation() {
            return Some(format!("the annotation {key}"));
        }
        // Init containers run one at a time, so their ports clash with no other container's.
        let mut alone = self.init_containers().map(|init| vec![init]);
        let together: Vec<_> = self.app_containers().collect();
        port_conflict(&together).or_else(|| alone.find_map(|one| port_conflict(&one)))
    }

    fn network_sysctl(self) -> Option<&'v str> {
        let mut names = self.sysctls();
        names.find(|name| name.starts_with("net.") || name.starts_with("net/"))
    }
}

/// Under `hostNetwork`, each `containerPort` is the host port of the same number.
fn port_conflict(containers: &[Container]) -> Option<String> {
    let mut taken = BTreeSet::new();
    for port in containers.iter().flat_map(|one| items(&one.value["ports"])) {
        let number = port["containerPort"].as_u64().unwrap_or_default();
        let host_port = port["hostPort"].as_u64().unwrap_or_default();
        if host_port != 0 && host_port != number {
            return Some(format!("the hostPort {host_port} for port {number}"));
        }
        let protocol = port["protocol"].as_str().unwrap_or("TCP");
        if !taken.insert((number, protocol, text(&port["hostIP"]))) {
            return Some(format!("{protocol} port {number} listed twice"));
        }
    }
    None
}

impl PodMut<'_> {
    /// Sets a field of its spec, or with `None` takes it out.
    pub fn set_spec_field(&mut self, key: &str, value: Option<Value>) {
        let spec = field_mut(self.0, "spec");
        match value {
            Some(value) => set(spec, key, value),
            None => remove(spec, key),
        }
    }
}
