//! Every node's address at a glance: before a rollout with `survey`, and after it with `status`.

pub mod row;
pub mod survey;

mod annotate;
mod expected;
mod look_up;
mod pod;
mod receivers;
mod request;
mod runs;
mod stale;

use std::collections::BTreeSet;
use std::io::Read;
use std::time::SystemTime;

pub use annotate::{Annotated, parse_key};
pub use expected::Expected;
use pod::LivePod;
use row::{Row, State};
use serde_json::Value;

use crate::base::diagnostic::Result;
use crate::tool::k8s::listing::{self, Listed};

/// The little that `status` keeps of its inputs.
#[derive(Default)]
pub struct Fleet {
    pods: Vec<LivePod>,
    /// Surveys that are evidence, and get no row.
    witnesses: Vec<LivePod>,
    nodes: Vec<Value>,
    /// When the inputs were made, if that is known.
    pub now: Option<SystemTime>,
}

pub struct Verdict {
    /// In order of node.
    pub rows: Vec<Row>,
    /// The number of pods that had no survey to be compared with.
    pub uncompared: usize,
}

impl Fleet {
    pub fn read(&mut self, name: &str, input: &mut dyn Read) -> Result<()> {
        listing::read(name, input, &mut |listed| match listed {
            Listed::Pod(pod) => self.pods.push(LivePod::read(pod.pod())),
            Listed::Node(node) => self.nodes.push(node),
        })
    }

    /// Another team's survey may fail on nodes that are nothing to these pods, so it only lends its answers.
    pub fn add_witnesses(&mut self, other: Self) {
        let known = BTreeSet::from_iter(
            self.pods
                .iter()
                .map(|pod| (&pod.row.namespace, &pod.row.pod)),
        );
        let new = other
            .pods
            .into_iter()
            .filter(|pod| !known.contains(&(&pod.row.namespace, &pod.row.pod)));
        self.witnesses.extend(new);
    }

    pub fn annotate(mut self, key: &str) -> Result<Annotated> {
        stale::mark(&mut self.pods);
        annotate::annotate(key, &self.nodes, &self.pods)
    }

    pub fn judge(mut self, expected: &Expected) -> Result<Verdict> {
        let own = self.pods.len();
        self.pods.append(&mut self.witnesses);
        let now = self
            .now
            .or(self.pods.iter().filter_map(|pod| pod.latest).max());
        let uncompared = stale::mark(&mut self.pods);
        self.pods.truncate(own);
        for pod in self.pods.iter_mut().filter(|pod| !pod.has_ended) {
            if let Some((_, cause)) = pod.retry.take().filter(|&(until, _)| now < Some(until)) {
                (pod.row.address, pod.row.nic) = (None, None);
                pod.row.mark(
                    State::Waiting,
                    format!("it may be waiting again, after: {cause}"),
                );
            }
        }
        let mut rows = expected.mark(&mut self.pods)?;
        expected::mark_by_siblings(&mut self.pods);
        self.pods
            .retain(|pod| pod.has_podinit || pod.row.detail.is_some());
        rows.extend(self.pods.into_iter().map(|pod| pod.row));
        rows.sort_by(|a, b| (&a.node, &a.namespace, &a.pod).cmp(&(&b.node, &b.namespace, &b.pod)));
        Ok(Verdict { rows, uncompared })
    }
}
