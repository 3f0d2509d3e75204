//! A sysctl of a namespace that the pod shares with its node.

use super::{Fault, Rule, Subject};
use crate::tool::k8s::status::Stage;

pub const RULE: Rule = Rule {
    name: "host-sysctl",
    summary: "A pod sets a sysctl of the network or IPC namespace that it shares with its node",
    check,
    diagnose: |_| None,
};

const OF_IPC: [&str; 4] = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."];

fn check(subject: &Subject) -> Vec<Fault> {
    let pod = subject.pod;
    let fault = |(index, name): (usize, &str)| {
        let dotted = name.replace('/', ".");
        let field = if dotted.starts_with("net.") && pod.has_host_network() {
            "hostNetwork"
        } else if OF_IPC.iter().any(|start| dotted.starts_with(start)) && pod.has_host_ipc() {
            "hostIPC"
        } else {
            return None;
        };
        let message = format!("it sets the sysctl {name} beside {field}, which Kubernetes refuses");
        let pointer = format!("/spec/securityContext/sysctls/{index}");
        Some(
            Fault::new(
                pointer,
                message,
                "take it out, and set it on the node itself",
            )
            .stopping_at(&[Stage::Ended, Stage::Start]),
        )
    };
    pod.sysctls().enumerate().filter_map(fault).collect()
}
