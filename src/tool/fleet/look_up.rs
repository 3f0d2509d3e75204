//! What a pod shows of its node's address, and when. All the times of one node are from that node's clock.

use std::net::IpAddr;
use std::time::SystemTime;

use super::survey;
use crate::node::cli::Invocation;
use crate::node::render::report::Report;
use crate::tool::k8s::status::{self, ContainerStatus};
use crate::tool::k8s::{Container, Pod};
use crate::tool::wiring::existing::{Call, exec_words, looks_up_itself};

/// What a selector gave at some time.
#[derive(Clone)]
pub struct Answer {
    pub address: IpAddr,
    pub nic: String,
    pub at: SystemTime,
}

pub struct LookUp {
    /// Its flags, in their usual form and order.
    pub selector: Vec<String>,
    pub holder: Holder,
}

/// What in a pod holds the address.
pub enum Holder {
    /// A file that the init container wrote, for the pod's whole life.
    File(Answer),
    /// `podinit exec`, which looks it up at each start.
    Exec {
        /// The init container's answer.
        first: Answer,
        /// The earliest start among those that run.
        started: Option<SystemTime>,
        /// The init container has rendered templates too, and those keep its answer.
        has_files: bool,
    },
    /// `podinit exec` from an image volume, with the earliest start among those that run.
    Mounted(SystemTime),
    /// A survey that stays. `None` if its status has lost the answer.
    Watcher(Option<History>),
}

pub struct History {
    /// The time is the earliest since which this is sure to have been the answer.
    pub now: Answer,
    /// The answer before that, with a time since which it was.
    pub before: Option<Answer>,
    /// When that was lost, if the survey has said so.
    pub before_until: Option<SystemTime>,
}

/// The selector's words, and whether there are templates. Returns `None` unless the arguments alone say what is selected.
fn selected(pod: Pod, call: Call) -> Option<(Vec<String>, bool)> {
    // Any other pod has links of its own.
    if !call.is_certain || !pod.has_host_network() {
        return None;
    }
    let (select, templates) = match Invocation::parse(&call.words).ok()?? {
        Invocation::Render(spec) => (spec.select, spec.templates),
        Invocation::Exec(spec) => (spec.select, spec.templates),
        _ => return None,
    };
    let query = select
        .resolve(&|_| None)
        .ok()
        .filter(|query| query.selector.is_some())?;
    Some((
        query.without_wait().selectors.to_words(),
        !templates.is_empty(),
    ))
}

fn earliest_start(pod: Pod, containers: &[Container]) -> Option<SystemTime> {
    let start = |&container| ContainerStatus::find(pod, container)?.running_since();
    containers.iter().filter_map(start).min()
}

impl LookUp {
    /// `receivers` are the containers that take what `init` wrote, and `report` is what it said.
    pub fn new(
        pod: Pod,
        init: Container,
        report: &Report,
        receivers: &[Container],
    ) -> Option<Self> {
        let (selector, has_files) = selected(pod, Call::from_command(init)?)?;
        let first = answer(&ContainerStatus::find(pod, init)?, report)?;
        let holder = if let Some(watcher) = watcher(pod) {
            Holder::Watcher(
                ContainerStatus::find(pod, watcher)
                    .and_then(|status| History::read(&status, first)),
            )
        } else if !receivers.is_empty()
            && receivers.iter().all(|&receiver| looks_up_itself(receiver))
        {
            let started = earliest_start(pod, receivers);
            Holder::Exec {
                first,
                started,
                has_files,
            }
        } else {
            Holder::File(first)
        };
        Some(Self { selector, holder })
    }

    /// For containers that run podinit from an image volume, if they all have one selector.
    pub fn of_mounted(pod: Pod, receivers: &[Container]) -> Option<Self> {
        let mut selectors = receivers.iter().map(|&receiver| {
            let call = Call::new(receiver, &exec_words(receiver)?[1..]);
            Some(selected(pod, call)?.0)
        });
        let selector = selectors.next()??;
        let holder = Holder::Mounted(earliest_start(pod, receivers)?);
        selectors
            .all(|other| other.as_ref() == Some(&selector))
            .then_some(Self { selector, holder })
    }
}

/// The container that keeps the report of a survey that stays.
fn watcher(pod: Pod<'_>) -> Option<Container<'_>> {
    let container = pod
        .container(survey::WATCHER)
        .filter(|_| survey::is_own(pod))?;
    container
        .words()
        .any(|word| word == "--report")
        .then_some(container)
}

/// A survey's pod that is not ready may be down, or about to report a change.
pub fn is_up(pod: Pod) -> bool {
    status::is_well(pod)
        && pod
            .app_containers()
            .all(|one| ContainerStatus::find(pod, one).is_some_and(|status| status.is_running()))
}

impl History {
    fn read(watcher: &ContainerStatus, first: Answer) -> Option<Self> {
        let ended = watcher.ended_at();
        // After a reboot, the init container has looked again.
        if watcher.restarts() == 0 && ended.is_none() || ended? < first.at {
            return Some(Self {
                now: first,
                before: None,
                before_until: None,
            });
        }
        let report = Report::parse(watcher.last_words().message)?;
        let now = answer(watcher, &report)?;
        let at = watcher.last_started_at().unwrap_or(now.at);
        Some(Self {
            now: Answer {
                at: report.since.unwrap_or(first.at),
                ..now
            },
            before: report.was.map(|(address, nic)| Answer { address, nic, at }),
            before_until: report.until,
        })
    }

    /// What a `podinit exec` that started then has found, though it may have waited for it.
    /// Times are in whole seconds, so one in the second of a change proves nothing.
    pub fn found_at(&self, started: SystemTime) -> Option<&Answer> {
        if started > self.now.at {
            return Some(&self.now);
        }
        let (before, until) = self.before.as_ref().zip(self.before_until)?;
        (before.at <= started && started < until).then_some(before)
    }
}

/// The answer in the report that a container ended with.
fn answer(status: &ContainerStatus, report: &Report) -> Option<Answer> {
    let (address, nic) = report.found.first()?.clone();
    Some(Answer {
        address,
        nic,
        at: status.ended_at()?,
    })
}
