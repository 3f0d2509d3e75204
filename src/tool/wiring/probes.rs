//! Probes and `httpGet` hooks. kubelet sends them to the pod's IP, and the server may listen on the new address instead.

use std::path::PathBuf;

use super::arguments::command_in_target;
use crate::node::cli::Invocation;
use crate::node::run::ProbeSpec;
use crate::tool::k8s::Container;
use crate::tool::k8s::probe::{PodIpRequest, pod_ip_requests};

/// What kubelet's time limit grows by, as the runtime must start a process before the request's own time begins.
pub const SECONDS_TO_START: u64 = 2;

/// What every `podinit probe` of one container has.
pub struct Prober {
    pub program: String,
    /// The record of the container's addresses.
    pub record: PathBuf,
}

impl Prober {
    /// The command that does what this request does. A policy builds the same in CEL.
    pub fn command(&self, request: &PodIpRequest) -> Vec<String> {
        let invocation = Invocation::Probe(ProbeSpec {
            record: Some(self.record.clone()),
            port: request.port.unwrap_or_default(),
            path: request.path().map(String::from),
            headers: request.headers(),
            https: request.is_https(),
            hook: !request.handler.is_probe(),
            grpc: request.service().map(String::from),
            timeout: format!("{}s", request.timeout_seconds()),
            ..ProbeSpec::default()
        });
        if request.handler.is_probe() {
            command_in_target(&self.program, &invocation)
        } else {
            // kubelet expands nothing in a hook, so no `$` is doubled there.
            [vec![self.program.clone()], invocation.to_words()].concat()
        }
    }
}

/// One of the container's probes or hooks that cannot become `podinit probe`, with the reason.
pub fn unfollowable(container: Container) -> Option<String> {
    pod_ip_requests(container).iter().find_map(|request| {
        let name = request.handler.name();
        match request.unknown_field() {
            Some(field) => Some(format!(
                "{name} has the field {field}, which podinit does not know"
            )),
            None if request.port.is_none() => Some(format!(
                "{name} names a port that the container does not list"
            )),
            None => None,
        }
    })
}
