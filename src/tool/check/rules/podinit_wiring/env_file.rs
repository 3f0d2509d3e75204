//! Whether the nodes read the env file's format as it is meant.

use super::{Fault, Subject};
use crate::node::render::{Job, Via};
use crate::tool::k8s::{Container, minor_version};

pub fn check(subject: &Subject, init: Container, job: &Job) -> Option<Fault> {
    let via = job.built_in_handover()?;
    if !matches!(via, Via::EnvFile | Via::EnvFile134) {
        return None;
    }
    let mut nodes = subject.nodes.iter().filter(|node| node.fits(subject.pod));
    nodes.find_map(|node| {
        let version = node.kubelet_version();
        let (fault, right) = match (via, minor_version(version)?) {
            (_, (1, ..=33)) => ("cannot read env files", "--via script or --via exec"),
            (Via::EnvFile, (1, 34)) => ("keeps the quotes as part of the value", "--via env-file-1.34"),
            (Via::EnvFile134, (1, 35..)) => ("refuses a value without quotes", "--via env-file"),
            _ => return None,
        };
        let message = format!(
            "uses --via {via}, but node {} runs Kubernetes {version}, which {fault}",
            node.name()
        );
        let remedy = format!("run `podinit patch` again with {right}; while the nodes differ, use --via script or --via exec");
        Some(Fault::in_container(init, "/args", message, remedy))
    })
}
