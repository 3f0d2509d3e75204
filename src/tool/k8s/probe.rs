//! Probes and hooks.

use serde_json::Value;

use super::Container;
use super::value::{items, name_of, named, text};
use crate::tool::text::basename;

pub const PROBE_FIELDS: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// A field of a container that may run a command beside its program: a probe or a hook.
#[derive(Clone, Copy)]
pub struct Handler {
    /// The JSON pointer below the container.
    pub pointer: &'static str,
}

impl Handler {
    pub const ALL: [Self; 5] = [
        Self {
            pointer: "/livenessProbe",
        },
        Self {
            pointer: "/readinessProbe",
        },
        Self {
            pointer: "/startupProbe",
        },
        Self {
            pointer: "/lifecycle/postStart",
        },
        Self {
            pointer: "/lifecycle/preStop",
        },
    ];

    pub fn name(self) -> &'static str {
        basename(self.pointer)
    }

    pub fn is_probe(self) -> bool {
        PROBE_FIELDS.contains(&self.name())
    }
}

/// A probe that names no host, and so goes to the pod's IP.
pub struct PodIpProbe<'v> {
    /// One of [`PROBE_FIELDS`].
    pub field: &'static str,
    /// `httpGet`, `tcpSocket` or `grpc`.
    pub kind: &'static str,
    /// The value of that key.
    handler: &'v Value,
    /// `None` if the container has no port of the name that the probe gives.
    pub port: Option<u16>,
    pub timeout_seconds: u64,
}

impl PodIpProbe<'_> {
    pub fn is_https(&self) -> bool {
        self.handler["scheme"] == "HTTPS"
    }

    /// The path of an `httpGet`.
    pub fn path(&self) -> Option<&str> {
        let path = self.handler["path"]
            .as_str()
            .filter(|path| !path.is_empty());
        (self.kind == "httpGet").then(|| path.unwrap_or("/"))
    }

    /// Each as `NAME: VALUE`.
    pub fn headers(&self) -> Vec<String> {
        let headers = items(&self.handler["httpHeaders"]).iter();
        headers
            .map(|header| format!("{}: {}", name_of(header), text(&header["value"])))
            .collect()
    }
}

pub fn pod_ip_probes(container: Container<'_>) -> Vec<PodIpProbe<'_>> {
    let mut probes = Vec::new();
    for field in PROBE_FIELDS {
        for kind in ["httpGet", "tcpSocket", "grpc"] {
            let handler = &container.value[field][kind];
            if handler.is_object() && text(&handler["host"]).is_empty() {
                let timeout = container.value[field]["timeoutSeconds"].as_u64();
                probes.push(PodIpProbe {
                    field,
                    kind,
                    handler,
                    port: port_number(container, &handler["port"]),
                    // The API server turns 0 into its default too.
                    timeout_seconds: timeout.unwrap_or(1).max(1),
                });
            }
        }
    }
    probes
}

fn port_number(container: Container, port: &Value) -> Option<u16> {
    let number = match port {
        Value::String(name) => {
            named(items(&container.value["ports"]), name)?["containerPort"].as_u64()
        }
        number => number.as_u64(),
    };
    number?.try_into().ok()
}
