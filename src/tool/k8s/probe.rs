//! The probes and hooks that kubelet sends to the pod's IP.

use serde_json::Value;

use super::value::{items, name_of, named, text};
use super::{Container, Handler};

/// The fields of a probe or hook, and of its `httpGet`, `tcpSocket` or `grpc`, as of Kubernetes 1.34.
pub const KNOWN_FIELDS: [&str; 15] = [
    "httpGet",
    "tcpSocket",
    "grpc",
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
    "terminationGracePeriodSeconds",
    "host",
    "port",
    "path",
    "scheme",
    "httpHeaders",
    "service",
];

/// A probe or `httpGet` hook that names no host, and so goes to the pod's IP.
pub struct PodIpRequest<'v> {
    pub handler: Handler,
    /// `httpGet`, `tcpSocket` or `grpc`.
    pub kind: &'static str,
    /// The whole probe or hook.
    value: &'v Value,
    /// `None` if the container has no port of the name that it gives.
    pub port: Option<u16>,
}

impl<'v> PodIpRequest<'v> {
    fn field(&self, key: &str) -> &'v Value {
        &self.value[self.kind][key]
    }

    pub fn is_https(&self) -> bool {
        self.field("scheme") == "HTTPS"
    }

    /// The path of an `httpGet`.
    pub fn path(&self) -> Option<&'v str> {
        match (self.kind, text(self.field("path"))) {
            ("httpGet", "") => Some("/"),
            ("httpGet", path) => Some(path),
            _ => None,
        }
    }

    /// The service of a `grpc` probe, which is empty for the whole server.
    pub fn service(&self) -> Option<&'v str> {
        match self.kind {
            "grpc" => Some(text(self.field("service"))),
            _ => None,
        }
    }

    /// Each as `NAME: VALUE`.
    pub fn headers(&self) -> Vec<String> {
        let headers = items(self.field("httpHeaders")).iter();
        headers
            .map(|header| format!("{}: {}", name_of(header), text(&header["value"])))
            .collect()
    }

    /// The API server turns 0 into its default too.
    pub fn timeout_seconds(&self) -> u64 {
        self.value["timeoutSeconds"].as_u64().unwrap_or(1).max(1)
    }

    /// A field that a later Kubernetes may have given a meaning.
    pub fn unknown_field(&self) -> Option<&'v str> {
        let maps = [self.value, &self.value[self.kind]].map(Value::as_object);
        let mut fields = maps.into_iter().flatten().flatten();
        let (key, _) = fields
            .find(|(key, value)| !value.is_null() && !KNOWN_FIELDS.contains(&key.as_str()))?;
        Some(key)
    }
}

pub fn pod_ip_requests(container: Container<'_>) -> Vec<PodIpRequest<'_>> {
    let mut requests = Vec::new();
    for handler in Handler::ALL {
        let value = container
            .value
            .pointer(handler.pointer)
            .unwrap_or(&Value::Null);
        for kind in ["httpGet", "tcpSocket", "grpc"] {
            let is_sent = handler.is_probe() || kind == "httpGet";
            if is_sent && value[kind].is_object() && text(&value[kind]["host"]).is_empty() {
                requests.push(PodIpRequest {
                    handler,
                    kind,
                    value,
                    port: port_number(container, &value[kind]["port"]),
                });
            }
        }
    }
    requests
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
