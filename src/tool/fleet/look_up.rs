//! What a pod shows of its node's address. All the times of one node are from that node's clock.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use crate::node::render::report::Report;
use crate::tool::k8s::status::ContainerStatus;

/// Times are in whole seconds, and a look-up comes a moment after its container's start.
pub const MARGIN: Duration = Duration::from_secs(2);

/// What a selector gave at some time.
#[derive(Clone)]
pub struct Answer {
    pub address: IpAddr,
    pub nic: String,
    pub at: SystemTime,
}

impl Answer {
    /// The answer in the report that a container ended with.
    pub fn read(status: &ContainerStatus, report: &Report) -> Option<Self> {
        let (address, nic) = report.found.first()?.clone();
        Some(Self {
            address,
            nic,
            at: status.ended_at().unwrap_or(SystemTime::UNIX_EPOCH),
        })
    }
}

pub struct LookUp {
    /// As in [`super::request::Request`].
    pub selector: String,
    /// The init container's. A pod with an image volume has none.
    pub report: Option<Answer>,
    pub holders: Vec<Holder>,
    /// For a survey that stays.
    pub history: Option<History>,
}

/// A part of a pod that holds an address.
#[derive(Clone, Copy)]
pub enum Holder {
    /// What the init container wrote.
    File,
    /// `podinit exec`, which leaves no report, at its first start after the init container.
    FirstStart(SystemTime),
    /// The same at any other start.
    OwnStart(SystemTime),
}

pub struct History {
    /// The time is the earliest since which this is sure to have been the answer.
    pub now: Answer,
    /// The answer before that, with a time since which it was.
    pub before: Option<Answer>,
    /// When that was lost, if the survey has said so.
    before_until: Option<SystemTime>,
}

impl History {
    /// Returns `None` if the status has lost the answer. `first` is the init container's.
    pub fn read(watcher: &ContainerStatus, first: Answer) -> Option<Self> {
        let last_run = watcher.last_started_at().or(watcher.ended_at());
        // After a reboot, the init container has looked again.
        if watcher.restarts() == 0 && last_run.is_none() || last_run? < first.at {
            return Some(Self {
                now: first,
                before: None,
                before_until: None,
            });
        }
        let report = Report::parse(watcher.last_words().message)?;
        let at = last_run?;
        Some(Self {
            now: Answer {
                at: report.since.unwrap_or(first.at),
                ..Answer::read(watcher, &report)?
            },
            before: report.was.map(|(address, nic)| Answer { address, nic, at }),
            before_until: report.until,
        })
    }

    /// What a `podinit exec` that started then has found. `earlier` is a look-up from before that start.
    pub fn found_at(&self, started: SystemTime, earlier: Option<&Answer>) -> Option<&Answer> {
        if started > self.now.at + MARGIN {
            return Some(&self.now);
        }
        let (before, until) = self.before.as_ref().zip(self.before_until)?;
        let had_come =
            before.at <= started || earlier.is_some_and(|one| one.address == before.address);
        (had_come && started + MARGIN < until).then_some(before)
    }
}

impl LookUp {
    /// What each holder has, where that is known.
    pub fn held<'a>(&'a self, survey: Option<&'a History>) -> Vec<Option<&'a Answer>> {
        let report = self.report.as_ref();
        let proven = |started| survey?.found_at(started, report);
        let held = |holder: &Holder| match *holder {
            Holder::FirstStart(started)
                if report.is_some_and(|report| started > report.at + MARGIN) =>
            {
                proven(started).or(report)
            }
            Holder::File | Holder::FirstStart(_) => report,
            Holder::OwnStart(started) => proven(started),
        };
        self.holders.iter().map(held).collect()
    }
}
