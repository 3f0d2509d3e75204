//! Whether a container that runs after a failure has recovered, or is only between two failures.

use std::time::{Duration, SystemTime};

use crate::tool::check::subject::Subject;
use crate::tool::k8s::status::{ContainerStatus, Stage};
use crate::tool::k8s::{Container, Object};
use crate::tool::wiring::existing::{LoggedError, exec_wait, looks_up_itself, podinit_args};
use crate::tool::wiring::start_log::{LogRequest, StartLog};

/// A crash loop has at least this many restarts.
const RESTARTS_OF_A_LOOP: u64 = 3;
/// After a run this long, kubelet too takes a container to have recovered.
const HEALTHY_RUN: Duration = Duration::from_secs(600);

pub fn will_fail_again(subject: &Subject, container: Container, status: &ContainerStatus) -> bool {
    is_between_crashes(subject, status)
        || is_between_probe_kills(subject, container, status)
        || is_waiting_after_refusal(subject, container, status)
}

/// Restarts also add up over months, through reboots of the node, so their number alone shows no loop.
fn is_between_crashes(subject: &Subject, status: &ContainerStatus) -> bool {
    let ended_soon = match status.length_of_last_run() {
        Some(length) => length < HEALTHY_RUN,
        None => subject
            .events
            .iter()
            .any(|event| event.failed_stage() == Some(Stage::Exit)),
    };
    !status.is_ready() && status.restarts() >= RESTARTS_OF_A_LOOP && ended_soon
}

/// A container with no readiness probe is ready each time that it is started again. It has recovered once it has
/// outlasted a round of the loop, with kubelet's back-off.
fn is_between_probe_kills(
    subject: &Subject,
    container: Container,
    status: &ContainerStatus,
) -> bool {
    let mut kills = subject
        .events
        .iter()
        .filter(|event| event.is_probe_kill(container.name));
    kills.any(|kill| {
        if kill.count < RESTARTS_OF_A_LOOP || status.restarts() == 0 {
            return false;
        }
        let round = kill.duration().div_f64((kill.count - 1) as f64);
        kill.age(subject.now)
            .is_none_or(|age| age <= (2 * round).min(HEALTHY_RUN) + Duration::from_secs(10))
    })
}

/// podinit has refused, and has not got further since.
fn is_waiting_after_refusal(
    subject: &Subject,
    container: Container,
    status: &ContainerStatus,
) -> bool {
    if !looks_up_itself(container) {
        // An init container ends as soon as it has an address.
        return container.is_init && has_refused(container, status);
    }
    let Some(request) = log_request(subject.object, container, status, subject.now) else {
        return false;
    };
    match subject.start_logs.and_then(|logs| logs.get(&request)) {
        Some(StartLog::Started(_)) => false,
        Some(StartLog::Waiting(_)) => true,
        // A readiness probe that passes shows that the program runs.
        Some(StartLog::Gone) | None => !(status.is_ready() && container.has_readiness_probe()),
    }
}

fn has_refused(container: Container, status: &ContainerStatus) -> bool {
    podinit_args(container).is_some() && LoggedError::of_last_run(container, status).is_some()
}

/// The logs that show which of a pod's containers are waiting again after a refusal.
pub fn log_requests(pod: Object, now: SystemTime) -> Vec<LogRequest> {
    let workload = pod.workload();
    let mut requests = Vec::new();
    for container in workload.pod().containers() {
        if let Some(status) = ContainerStatus::find(workload.pod(), container) {
            requests.extend(log_request(pod, container, &status, &|| Some(now)));
        }
    }
    requests
}

/// Returns `None` unless `podinit exec` has refused, and its next `--wait` may not be over yet.
fn log_request(
    pod: Object,
    container: Container,
    status: &ContainerStatus,
    now: &dyn Fn() -> Option<SystemTime>,
) -> Option<LogRequest> {
    if !has_refused(container, status) {
        return None;
    }
    let (started, wait) = (status.running_since()?, exec_wait(container)?);
    let waited = now().and_then(|now| now.duration_since(started).ok());
    if waited.is_some_and(|waited| waited > wait) {
        return None;
    }
    Some(LogRequest {
        namespace: pod.namespace().into(),
        pod: pod.name().into(),
        container: container.name.into(),
        deadline: LogRequest::deadline(started, wait),
    })
}
