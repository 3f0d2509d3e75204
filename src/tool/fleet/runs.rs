//! What a container's status shows of its runs: when they began, what they reported, and why they failed.

use std::time::SystemTime;

use super::look_up::Holder;
use super::row::State;
use crate::base::wording::clip;
use crate::node::render::report::Report;
use crate::tool::k8s::status::{self, ContainerStatus, Stage, StatusMessage};
use crate::tool::k8s::{Container, Pod};
use crate::tool::wiring::existing::{LoggedError, looks_up_itself};

/// When the run began whose address still counts. What an init container has made outlasts it.
pub fn start(container: Container, status: &ContainerStatus) -> Option<SystemTime> {
    status.running_since().or(status
        .last_started_at()
        .filter(|_| has_done_its_work(container, status)))
}

pub fn holder(pod: Pod, container: Container, reported_at: SystemTime) -> Option<Holder> {
    if !looks_up_itself(container) {
        return Some(Holder::File);
    }
    let status = ContainerStatus::find(pod, container)?;
    let started = start(container, &status)?;
    let is_first = started >= reported_at
        && !(status.is_running() && has_restarted(&status, Some(reported_at)));
    Some(if is_first {
        Holder::FirstStart(started)
    } else {
        Holder::OwnStart(started)
    })
}

/// After a reboot the init container runs again, and the container's next start is as good as a first.
pub fn has_restarted(status: &ContainerStatus, reported_at: Option<SystemTime>) -> bool {
    let last_run = status.last_started_at().or(status.ended_at());
    status.restarts() > 0
        && last_run
            .zip(reported_at)
            .is_none_or(|(last, reported)| last >= reported)
}

/// The status of a container, or the state of a pod that has not come that far and the reason.
pub fn container_status<'v>(
    pod: Pod<'v>,
    container: Container,
) -> Result<ContainerStatus<'v>, (State, String)> {
    if let Some(cause) = status::ended_by_cluster(pod) {
        return Err((State::Failed, in_one_line(cause)));
    }
    ContainerStatus::find(pod, container).ok_or_else(|| {
        let detail = status::unscheduled(pod).map_or("the pod has not started".into(), in_one_line);
        (State::Waiting, detail)
    })
}

pub fn has_done_its_work(container: Container, status: &ContainerStatus) -> bool {
    container.is_init && status.exit_code() == Some(0) && status.has_ended()
}

/// The init container's report, or the state of a pod that has none and the reason.
pub fn read_report(pod: Pod, init: Container) -> Result<Report, (State, String)> {
    let status = container_status(pod, init)?;
    if has_done_its_work(init, &status) {
        let advice = "no report; give the init container --report /dev/termination-log";
        return Report::parse(status.last_words().message).ok_or((State::Unknown, advice.into()));
    }
    Err(match failure(init, &status) {
        Some(cause) => (State::Failed, cause),
        None => (State::Waiting, "the init container has not finished".into()),
    })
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
