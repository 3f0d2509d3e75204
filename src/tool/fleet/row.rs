//! What `status` says of one pod.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use serde::Serialize;

use super::holder::NicAddress;
use crate::base::wording::listing;

/// A row's fields are those of `--json`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub namespace: String,
    pub pod: String,
    pub node: Option<String>,
    pub address: Option<IpAddr>,
    pub nic: Option<String>,
    pub state: State,
    /// podinit's own.
    pub image: Option<String>,
    /// For a stale pod, the address that its node has now.
    pub node_address: Option<IpAddr>,
    pub detail: Option<String>,
}

#[derive(Default, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// The program runs, and holds the address.
    Ok,
    /// An optional look-up found nothing, and the template's fallback was taken.
    Fallback,
    /// The container has looked the address up again since it was reported.
    Restarted,
    /// The pod has an image volume, which leaves no report, and no log or survey proves its address.
    Unreported,
    /// The address is ready, and the container that takes it does not run.
    NotRunning,
    /// The pod has finished, or is being deleted.
    Ended,
    Waiting,
    Failed,
    /// The pod's node has another address now, or none.
    Stale,
    /// The pod's selector or variables are not those of the wiring file.
    Drifted,
    /// The pod, or one of its containers, lacks podinit and should have it.
    Unwired,
    /// No container takes the address any more.
    Lost,
    /// The init container left no report, or there are signs of another address and no proof.
    #[default]
    Unknown,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A pod's state, and what `status` says of it.
pub struct PodVerdict {
    state: State,
    detail: Option<String>,
}

impl From<State> for PodVerdict {
    fn from(state: State) -> Self {
        Self {
            state,
            detail: None,
        }
    }
}

impl State {
    pub fn because(self, detail: impl Into<String>) -> PodVerdict {
        PodVerdict {
            state: self,
            detail: Some(detail.into()),
        }
    }
}

impl Row {
    pub fn set(&mut self, verdict: PodVerdict) {
        (self.state, self.detail) = (verdict.state, verdict.detail);
    }

    pub fn show(&mut self, address: Option<&NicAddress>) {
        (self.address, self.nic) = address.map(|one| (one.ip, one.nic.clone())).unzip();
    }

    /// Whether it should have its node's address from podinit, and does not.
    pub fn lacks_address(&self) -> bool {
        matches!(
            self.state,
            State::Waiting
                | State::Failed
                | State::Stale
                | State::Drifted
                | State::Unwired
                | State::Lost
                | State::Unknown
        )
    }
}

/// One for each address that several nodes have.
pub fn warnings(rows: &[Row]) -> Vec<String> {
    let mut holders: BTreeMap<IpAddr, BTreeSet<&str>> = BTreeMap::new();
    // An old address may have gone to another node.
    for row in rows.iter().filter(|row| !row.lacks_address()) {
        if let (Some(address), Some(node)) = (row.address, &row.node) {
            holders.entry(address).or_default().insert(node);
        }
    }
    let shared = holders.into_iter().filter(|(_, nodes)| nodes.len() > 1);
    shared
        .map(|(address, nodes)| {
            format!(
                "nodes {} have the same address, {address}; if it is a VIP, --exclude it",
                listing(nodes)
            )
        })
        .collect()
}
