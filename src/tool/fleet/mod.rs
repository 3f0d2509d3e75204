//! Every node's address at a glance: before a rollout with `survey`, and after it with `status`.

pub mod row;
pub mod survey;

mod annotate;
mod look_up;
mod pod;
mod stale;
mod unwired;

use std::path::PathBuf;

pub use annotate::{Annotated, parse_key};
use pod::LivePod;
use row::Row;
use serde_json::Value;
pub use unwired::Expected;

use crate::base::diagnostic::Result;
use crate::base::input::{input_name, read_document};
use crate::tool::k8s::Manifest;

/// The little that `status` keeps of its inputs.
#[derive(Default)]
pub struct Fleet {
    pods: Vec<LivePod>,
    nodes: Vec<Value>,
}

impl Fleet {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut fleet = Self::default();
        for path in paths {
            Manifest::visit(&input_name(path), &read_document(path)?, |object| {
                if object.kind == "Pod" && object.has_status() {
                    fleet.pods.push(LivePod::read(object));
                } else if object.kind == "Node" {
                    fleet.nodes.push(object.metadata_alone());
                }
            })?;
        }
        Ok(fleet)
    }

    pub fn annotate(mut self, key: &str) -> Result<Annotated> {
        stale::mark(&mut self.pods);
        annotate::annotate(key, &self.nodes, &self.pods)
    }

    /// They are in order of node.
    pub fn into_rows(mut self, expected: &Expected) -> Result<Vec<Row>> {
        stale::mark(&mut self.pods);
        let mut rows = expected.mark(&mut self.pods)?;
        unwired::mark_by_siblings(&mut self.pods);
        self.pods
            .retain(|pod| pod.has_podinit || pod.row.detail.is_some());
        rows.extend(self.pods.into_iter().map(|pod| pod.row));
        rows.sort_by(|a, b| (&a.node, &a.namespace, &a.pod).cmp(&(&b.node, &b.namespace, &b.pod)));
        Ok(rows)
    }
}
