//! What a survey's pod shows of its node.

use std::time::SystemTime;

use super::holder::{MARGIN, NicAddress};
use crate::node::render::report::Report;
use crate::tool::k8s::status::ContainerStatus;

#[derive(Clone)]
pub struct SurveyReading {
    /// What the selector gives, or why it gives nothing.
    pub answer: Result<NicAddress, String>,
    /// From this time on the selector has given no other address. All the times of one node are from its own clock.
    pub since: SystemTime,
    /// Whether it gave another one before that.
    pub has_changed: bool,
    pub freshness: Freshness,
}

/// How current a reading is, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freshness {
    /// The last word of a survey that stays, but is not ready: it may be about to report a change.
    Lapsed,
    /// A survey that has looked once, and knows nothing of what came after.
    Once,
    /// A survey that stays, and is ready.
    Current,
}

impl SurveyReading {
    /// The reading of a survey that stays. `first` is its init container's. Returns `None` if the status has lost it.
    pub fn of_watcher(watcher: &ContainerStatus, first: &Self) -> Option<Self> {
        let last_run = watcher.last_started_at().or(watcher.ended_at());
        let has_never_ended = watcher.restarts() == 0 && last_run.is_none();
        // After a reboot, the init container has looked again.
        if has_never_ended || last_run? < first.since {
            return Some(first.clone());
        }
        Self::of_report(Report::parse(watcher.last_words().message)?, first)
    }

    /// What a report of a survey that stays makes of its init container's reading.
    pub fn of_report(report: Report, first: &Self) -> Option<Self> {
        Some(Self {
            answer: match report.loss {
                Some(reason) => Err(reason),
                None => Ok(report.found.into_iter().next()?.into()),
            },
            since: report.since.unwrap_or(first.since),
            has_changed: report.since.is_some(),
            freshness: first.freshness,
        })
    }

    /// The address that a look-up at this time must have found.
    pub fn vouches_for(&self, time: SystemTime) -> Option<&NicAddress> {
        let was_watching = self.freshness == Freshness::Current && time > self.since + MARGIN;
        if was_watching {
            self.answer.as_ref().ok()
        } else {
            None
        }
    }

    pub fn gives(&self, address: &NicAddress) -> bool {
        self.answer.as_ref().is_ok_and(|own| own.ip == address.ip)
    }
}
