//! Every node's address at a glance: before a rollout with `survey`, and after it with `status`.

pub mod row;
pub mod survey;

mod annotate;
mod expected;
mod holder;
mod pod;
mod reading;
mod receivers;
mod request;
mod runs;
mod stale;
mod survey_pod;

use std::collections::BTreeSet;
use std::io::Read;
use std::time::SystemTime;

pub use annotate::{Annotated, parse_key};
pub use expected::Expected;
use pod::LivePod;
use row::Row;
use serde_json::Value;
use stale::Surveys;

use crate::base::diagnostic::Result;
use crate::tool::k8s::listing::{self, Listed};
use crate::tool::wiring::start_log::{LogRequest, ReadLogs, survey_report};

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

pub struct Judged {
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
        let known: BTreeSet<_> = self
            .pods
            .iter()
            .map(|pod| (&pod.row.namespace, &pod.row.pod))
            .collect();
        let new = other
            .pods
            .into_iter()
            .filter(|pod| !known.contains(&(&pod.row.namespace, &pod.row.pod)));
        self.witnesses.extend(new);
    }

    fn surveys(&self) -> Surveys {
        Surveys::among(self.pods.iter().chain(&self.witnesses))
    }

    /// Has `read` give the log of each survey whose status has lost its report.
    pub fn recover_reports(&mut self, read: &ReadLogs) {
        let all = self.pods.iter_mut().chain(&mut self.witnesses);
        let surveys: Vec<_> = all.filter(|pod| pod.has_lost_its_report()).collect();
        let requests: Vec<_> = surveys
            .iter()
            .map(|pod| log_request(&pod.row, survey::WATCHER, None))
            .collect();
        for (pod, log) in surveys.into_iter().zip(read(&requests)) {
            if let Some(report) = survey_report(&log) {
                pod.take_logged_report(report);
            }
        }
    }

    /// Has `read` give the log of each container whose address the pods' status does not prove.
    pub fn read_logs(&mut self, read: &ReadLogs) {
        let surveys = self.surveys();
        let (mut requests, mut holders) = (Vec::new(), Vec::new());
        for pod in &mut self.pods {
            let survey = surveys.for_pod(pod);
            let wait = pod
                .request
                .as_ref()
                .map(|request| request.wait)
                .unwrap_or_default();
            for holder in pod
                .holders
                .iter_mut()
                .filter(|one| stale::needs_log(one, survey))
            {
                let Some(start) = &holder.start else { continue };
                let deadline = LogRequest::deadline(holder.since, wait);
                requests.push(log_request(&pod.row, &start.container, deadline));
                holders.push(holder);
            }
        }
        let logs = requests.iter().zip(read(&requests));
        for (holder, (request, text)) in holders.into_iter().zip(logs) {
            holder.take_log(request.parse(&text));
        }
    }

    pub fn annotate(mut self, key: &str) -> Result<Annotated> {
        let surveys = self.surveys();
        stale::mark(&mut self.pods, &surveys, self.now);
        annotate::annotate(key, &self.nodes, &self.pods)
    }

    pub fn judge(mut self, expected: &Expected) -> Result<Judged> {
        let surveys = self.surveys();
        let now = self
            .now
            .or(self.pods.iter().filter_map(|pod| pod.latest).max());
        let uncompared = stale::mark(&mut self.pods, &surveys, now);
        let mut rows = expected.mark(&mut self.pods)?;
        expected::mark_by_siblings(&mut self.pods);
        self.pods
            .retain(|pod| pod.has_podinit || pod.row.detail.is_some());
        rows.extend(self.pods.into_iter().map(|pod| pod.row));
        rows.sort_by(|a, b| (&a.node, &a.namespace, &a.pod).cmp(&(&b.node, &b.namespace, &b.pod)));
        Ok(Judged { rows, uncompared })
    }
}

fn log_request(row: &Row, container: &str, deadline: Option<SystemTime>) -> LogRequest {
    LogRequest {
        namespace: row.namespace.clone(),
        pod: row.pod.clone(),
        container: container.into(),
        deadline,
    }
}
