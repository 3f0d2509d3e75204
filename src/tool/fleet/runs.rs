//! What a container's status shows of its runs: when they began, what they reported, and why they failed.

use std::time::{Duration, SystemTime};

use super::holder::{Holder, MARGIN, NicAddress, Start, Waiting};
use super::row::{PodVerdict, State};
use crate::base::wording::clip;
use crate::node::render::report::Report;
use crate::tool::k8s::status::{self, ContainerStatus, Stage, StatusMessage};
use crate::tool::k8s::{Container, Pod};
use crate::tool::wiring::existing::LoggedError;

/// A first start within this time of the init container's report has the reported address.
const SOON_AFTER: Duration = Duration::from_secs(5);

/// What podinit's init container has found, and when.
pub struct Reported {
    pub address: Option<NicAddress>,
    pub at: SystemTime,
}

impl Reported {
    pub fn files(&self) -> Holder {
        Holder {
            address: self.address.clone(),
            since: self.at,
            start: None,
        }
    }
}

/// The current run of a container that begins with `podinit exec --wait WAIT`. One that is down holds nothing, but
/// what an init container has made outlasts it.
pub fn exec_holder(
    container: Container,
    status: &ContainerStatus,
    wait: Duration,
    reported: Option<&Reported>,
) -> Option<Holder> {
    let started = if has_done_its_work(container, status) {
        status.last_started_at()
    } else if status.is_running() {
        status.running_since()
    } else {
        return None;
    };
    let since = started
        .or(reported.map(|report| report.at))
        .unwrap_or(SystemTime::UNIX_EPOCH);
    let first_after =
        reported.filter(|report| since >= report.at && !has_restarted(status, report.at));
    let waiting = match LoggedError::of_last_run(container, status) {
        Some(error) if !wait.is_zero() => Some(Waiting {
            until: since.checked_add(wait.saturating_add(MARGIN)),
            detail: format!("it may be waiting again, after: {}", error.cause),
        }),
        _ => None,
    };
    Some(Holder {
        address: first_after.and_then(|report| report.address.clone()),
        since,
        start: Some(Start {
            container: container.name.into(),
            is_late: first_after.is_some_and(|report| since > report.at + SOON_AFTER),
            waiting,
        }),
    })
}

/// After a reboot the init container runs again, and the container's next start is as good as a first.
pub fn has_restarted(status: &ContainerStatus, reported_at: SystemTime) -> bool {
    let last_run = status.last_started_at().or(status.ended_at());
    status.is_running() && status.restarts() > 0 && last_run.is_none_or(|last| last >= reported_at)
}

/// The status of a container, or the verdict on a pod that has not come that far.
pub fn container_status<'v>(
    pod: Pod<'v>,
    container: Container,
) -> Result<ContainerStatus<'v>, PodVerdict> {
    if let Some(cause) = status::ended_by_cluster(pod) {
        return Err(State::Failed.because(in_one_line(cause)));
    }
    ContainerStatus::find(pod, container).ok_or_else(|| {
        let detail = status::unscheduled(pod).map_or("the pod has not started".into(), in_one_line);
        State::Waiting.because(detail)
    })
}

pub fn has_done_its_work(container: Container, status: &ContainerStatus) -> bool {
    container.is_init && status.exit_code() == Some(0) && status.has_ended()
}

/// The init container's report and its time, or the verdict on a pod that has none.
pub fn read_report(pod: Pod, init: Container) -> Result<(Report, SystemTime), PodVerdict> {
    let status = container_status(pod, init)?;
    if !has_done_its_work(init, &status) {
        return Err(match failure(init, &status) {
            Some(cause) => State::Failed.because(cause),
            None => State::Waiting.because("the init container has not finished"),
        });
    }
    match Report::parse(status.last_words().message) {
        Some(report) => Ok((report, status.ended_at().unwrap_or(SystemTime::UNIX_EPOCH))),
        None => Err(State::Unknown
            .because("no report; give the init container --report /dev/termination-log")),
    }
}

/// Why a container that runs podinit has failed, if it has.
pub fn failure(container: Container, status: &ContainerStatus) -> Option<String> {
    let end = status.last_words();
    Some(match (status.stopped_at()?, status.exit_code()) {
        (Stage::Exit, Some(0)) => return None,
        (Stage::Exit, code) => match LoggedError::parse(container, end.message) {
            Some(error) if end.reason != "OOMKilled" => error.cause,
            _ => format!("{}: exit code {}", end.reason, code.unwrap_or_default()),
        },
        _ if status.has_ended() => in_one_line(end),
        _ => in_one_line(status.waiting()),
    })
}

fn in_one_line(StatusMessage { reason, message }: StatusMessage) -> String {
    if message.is_empty() {
        reason.into()
    } else {
        clip(&format!("{reason}: {message}"), 300)
    }
}
