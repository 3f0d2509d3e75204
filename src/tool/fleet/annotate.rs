//! A survey's answers as an annotation on each Node, for `kubectl apply --server-side`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::{Value, json};

use super::pod::LivePod;
use super::row::State;
use crate::base::diagnostic::{Result, failure, usage};
use crate::base::wording::listing;
use crate::tool::k8s::{Metadata, parse_object_name};

pub struct Annotated {
    pub nodes: Vec<Value>,
    /// One for each Node whose annotation is out of date.
    pub warnings: Vec<String>,
}

/// Annotates all of `nodes`, or fails: a node that is left out would keep an old address in silence.
pub fn annotate(key: &str, nodes: &[Value], pods: &[LivePod]) -> Result<Annotated> {
    let mut nodes: Vec<_> = nodes.iter().map(Metadata::from_object).collect();
    nodes.retain(|node| {
        !node.uid().is_empty()
            && node
                .label("kubernetes.io/os")
                .is_none_or(|os| os == "linux")
    });
    if nodes.is_empty() {
        let error = usage!(
            "the input has no live Linux Node, and without a Node's uid an apply could create one"
        );
        return Err(error.advise("kubectl get nodes,pods -o json | podinit status --annotate KEY"));
    }
    let answers = answers(pods);
    let mut holders: BTreeMap<IpAddr, &str> = BTreeMap::new();
    let mut annotated = Annotated {
        nodes: Vec::new(),
        warnings: Vec::new(),
    };
    let mut silent = Vec::new();
    for node in nodes {
        let name = node.name();
        let Some(addresses) = answers.get(name) else {
            silent.push(name);
            continue;
        };
        let [&address] = addresses.iter().collect::<Vec<_>>()[..] else {
            let error = failure!("surveys give node {name} different addresses");
            return Err(error
                .saw(listing(addresses.iter().map(IpAddr::to_string)))
                .advise("give the pods of one survey only"));
        };
        if let Some(other) = holders.insert(address, name).filter(|&other| other != name) {
            return Err(
                failure!("nodes {other} and {name} have the same address, {address}")
                    .advise("if it is a VIP, --exclude it in the survey"),
            );
        }
        if node
            .annotation(key)
            .is_some_and(|old| old.parse() != Ok(address))
        {
            annotated.warnings.push(format!(
                "{key} of node {name} is out of date: it has {address} now"
            ));
        }
        let metadata = json!({ "name": name, "uid": node.uid(), "annotations": { key: address } });
        annotated
            .nodes
            .push(json!({ "apiVersion": "v1", "kind": "Node", "metadata": metadata }));
    }
    if !silent.is_empty() {
        let error = failure!("no ready survey has an answer for node {}", listing(silent));
        return Err(error.advise(
            "`podinit status` on the same input says why; or give only the Nodes that have the NIC",
        ));
    }
    Ok(annotated)
}

fn answers(pods: &[LivePod]) -> BTreeMap<&str, BTreeSet<IpAddr>> {
    let mut answers: BTreeMap<&str, BTreeSet<IpAddr>> = BTreeMap::new();
    for pod in pods
        .iter()
        .filter(|pod| pod.reading.is_some() && pod.row.state == State::Ok)
    {
        if let (Some(node), Some(address)) = (&pod.row.node, pod.row.address) {
            answers.entry(node).or_default().insert(address);
        }
    }
    answers
}

/// Accepts what the API server accepts as an annotation's key.
pub fn parse_key(key: &str) -> Result<String, &'static str> {
    let (prefix, name) = key.rsplit_once('/').unwrap_or(("a", key));
    let is_valid = parse_object_name(prefix).is_ok()
        && name.len() <= 63
        && parse_object_name(&name.to_ascii_lowercase().replace('_', "-")).is_ok();
    if !is_valid {
        return Err("wanted a key such as example.com/storage-ip");
    }
    Ok(key.into())
}
