//! What one live pod shows: the address that it got from podinit, and whether it can still be trusted.

use std::time::SystemTime;

use super::look_up::{Answer, History, Holder, LookUp, MARGIN};
use super::request::Request;
use super::row::{Row, State};
use super::survey;
use crate::base::wording::{clip, listing};
use crate::node::render::report::Report;
use crate::tool::k8s::status::{self, ContainerStatus, Stage, StatusMessage};
use crate::tool::k8s::{Container, Pod, Volume};
use crate::tool::wiring::existing::{
    Handover, LoggedError, looks_up_itself, mounted_image, render_job, renderer,
};
use crate::tool::wiring::layout::{ENV_VERIFIER, IMAGE_VOLUME};
use crate::tool::wiring::{ANNOTATION, Record, WiredContainer};

pub struct LivePod {
    pub row: Row,
    /// `None` unless the pod has looked at its node's links with a known selector, and if it is a survey, is ready.
    pub look_up: Option<LookUp>,
    pub request: Option<Request>,
    /// A container that podinit has refused runs again. It may be waiting until then, and this was the reason.
    pub retry: Option<(SystemTime, String)>,
    /// The last time that a container of it started or ended.
    pub latest: Option<SystemTime>,
    /// The kind and name of its workload.
    pub maker: Option<(String, String)>,
    pub is_survey: bool,
    pub is_ready: bool,
    /// Without it, the row is shown only if it is given a detail, which says why the pod should have it.
    pub has_podinit: bool,
    /// It has finished or failed for good, or is being deleted.
    pub has_ended: bool,
}

/// A pod's state and its detail, or the state of a pod that has no address and the reason.
type Judged = Result<(State, Option<String>), (State, String)>;

impl LivePod {
    pub fn read(pod: Pod) -> Self {
        let statuses = pod
            .containers()
            .filter_map(|one| ContainerStatus::find(pod, one));
        let init = renderer(pod);
        let mounted = Vec::from_iter(
            pod.containers()
                .filter(|&one| mounted_image(pod, one).is_some()),
        );
        let own_volume = pod.volume(IMAGE_VOLUME).and_then(Volume::image);
        let image = init
            .map(Container::image)
            .or(own_volume)
            .or_else(|| mounted_image(pod, *mounted.first()?));
        let is_over = status::is_being_deleted(pod) || status::phase(pod) == "Succeeded";
        let mut live = Self {
            row: Row {
                namespace: pod.metadata().namespace().into(),
                pod: pod.metadata().name().into(),
                node: pod.node_name().map(String::from),
                image: image.map(String::from),
                ..Row::default()
            },
            look_up: None,
            request: init
                .into_iter()
                .chain(pod.containers().filter(|&one| looks_up_itself(one)))
                .map(Request::of_container)
                .reduce(|all, next| Some(all?.joined(next?)))
                .flatten(),
            retry: None,
            latest: statuses
                .filter_map(|status| status.running_since().max(status.ended_at()))
                .max(),
            maker: status::maker(pod).map(|(kind, name)| (kind.into(), name.into())),
            is_survey: survey::is_own(pod),
            is_ready: is_up(pod),
            has_podinit: image.is_some() || pod.metadata().annotation(ANNOTATION).is_some(),
            has_ended: is_over || status::phase(pod) == "Failed",
        };
        let judged = match init {
            _ if !live.has_podinit => Ok((State::Unwired, None)),
            _ if is_over => Ok((State::Ended, None)),
            None if image.is_some() => live.read_mounted(pod, mounted),
            None => Err((
                State::Lost,
                "podinit's init container or image volume is gone".into(),
            )),
            Some(init) => live.read_address(pod, init),
        };
        // A pod that has failed for good runs nothing with its address.
        let judged = judged.map(|state| {
            if live.has_ended && live.has_podinit {
                (State::Ended, None)
            } else {
                state
            }
        });
        live.look_up.take_if(|_| {
            live.has_ended || !pod.has_host_network() || live.is_survey && !live.is_ready
        });
        (live.row.state, live.row.detail) =
            judged.unwrap_or_else(|(state, reason)| (state, Some(reason)));
        live
    }

    fn read_mounted(&mut self, pod: Pod, mounted: Vec<Container>) -> Judged {
        let receivers = recorded_receivers(pod)
            .unwrap_or(Ok(mounted))
            .map_err(|reason| (State::Lost, reason))?;
        if receivers.is_empty() {
            return Err((State::Lost, "no container runs podinit".into()));
        }
        self.read_refusals(pod, &receivers)?;
        for &receiver in &receivers {
            let status = container_status(pod, receiver)?;
            if status.is_running() || has_done_its_work(receiver, &status) {
                continue;
            }
            // An exit that is not podinit's own is that of the program, which had its address.
            let is_programs_end = status.stopped_at() == Some(Stage::Exit);
            return match failure(receiver, &status) {
                _ if is_programs_end => Ok(not_running(receiver)),
                Some(cause) => Err((State::Failed, cause)),
                None => Err((
                    State::Waiting,
                    format!("container {} has not started", receiver.name),
                )),
            };
        }
        let mut selectors = receivers
            .iter()
            .map(|&one| Request::of_container(one)?.selector);
        if let Some(Some(selector)) = selectors.next()
            && selectors.all(|other| other.as_ref() == Some(&selector))
        {
            let starts = receivers
                .iter()
                .filter_map(|&one| start(one, &ContainerStatus::find(pod, one)?));
            self.look_up = Some(LookUp {
                selector,
                report: None,
                holders: starts.map(Holder::OwnStart).collect(),
                history: None,
            });
        }
        Ok((State::Unreported, Some("its log has the address".into())))
    }

    fn read_address(&mut self, pod: Pod, init: Container) -> Judged {
        let report = read_report(pod, init)?;
        if let Some(verifier) = pod.container(ENV_VERIFIER)
            && let Some(status) = ContainerStatus::find(pod, verifier)
            && let Some(cause) = failure(verifier, &status)
        {
            return Err((State::Failed, cause));
        }
        let receivers = receivers(pod, init).map_err(|reason| (State::Lost, reason))?;
        self.read_refusals(pod, &receivers)?;
        (self.row.address, self.row.nic) = report.found.first().cloned().unzip();
        let first =
            ContainerStatus::find(pod, init).and_then(|status| Answer::read(&status, &report));
        let (
            Some(first),
            Some(Request {
                selector: Some(selector),
                has_templates,
                ..
            }),
        ) = (first, self.request.clone())
        else {
            return Ok(judge(pod, init, &receivers, &report));
        };
        let mut holders = Vec::from_iter(
            receivers
                .iter()
                .filter_map(|&one| holder(pod, one, first.at)),
        );
        holders.extend((has_templates || receivers.is_empty()).then_some(Holder::File));
        let history = watcher(pod).map(|status| History::read(&status, first.clone()));
        let judged = match &history {
            None => judge(pod, init, &receivers, &report),
            Some(None) => {
                (self.row.address, self.row.nic) = (None, None);
                return Err((
                    State::Unknown,
                    "the survey's last report is lost; delete this pod".into(),
                ));
            }
            Some(Some(history)) => {
                self.row.show(&history.now);
                if self.is_ready {
                    (State::Ok, None)
                } else {
                    (
                        State::NotRunning,
                        Some("the survey is not ready, so it proves nothing".into()),
                    )
                }
            }
        };
        self.look_up = Some(LookUp {
            selector,
            report: Some(first),
            holders,
            history: history.flatten(),
        });
        Ok(judged)
    }

    /// Fails if podinit's refusal is the last word of a container that does not run.
    fn read_refusals(&mut self, pod: Pod, receivers: &[Container]) -> Result<(), (State, String)> {
        for &container in receivers.iter().filter(|&&one| looks_up_itself(one)) {
            let Some(status) = ContainerStatus::find(pod, container)
                .filter(|status| status.exit_code() != Some(0))
            else {
                continue;
            };
            let Some(error) = LoggedError::parse(container, status.last_words().message) else {
                continue;
            };
            let Some(started) = status.running_since() else {
                return Err((State::Failed, error.cause));
            };
            let wait = Request::of_container(container)
                .map(|request| request.wait)
                .filter(|wait| !wait.is_zero());
            let until = wait.and_then(|wait| started.checked_add(wait.saturating_add(MARGIN)));
            self.retry = self
                .retry
                .take()
                .max(until.map(|until| (until, error.cause)));
        }
        Ok(())
    }
}

/// The status of the container that keeps the report of a survey that stays.
fn watcher(pod: Pod<'_>) -> Option<ContainerStatus<'_>> {
    let container = pod
        .container(survey::WATCHER)
        .filter(|one| survey::is_own(pod) && one.words().any(|word| word == "--report"))?;
    ContainerStatus::find(pod, container)
}

/// A survey's pod that is not ready may be down, or about to report a change.
fn is_up(pod: Pod) -> bool {
    status::is_well(pod)
        && pod
            .app_containers()
            .all(|one| ContainerStatus::find(pod, one).is_some_and(|status| status.is_running()))
}

/// When the run began whose address still counts. What an init container has made outlasts it.
fn start(container: Container, status: &ContainerStatus) -> Option<SystemTime> {
    status.running_since().or(status
        .last_started_at()
        .filter(|_| has_done_its_work(container, status)))
}

fn holder(pod: Pod, container: Container, reported_at: SystemTime) -> Option<Holder> {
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
fn has_restarted(status: &ContainerStatus, reported_at: Option<SystemTime>) -> bool {
    let last_run = status.last_started_at().or(status.ended_at());
    status.restarts() > 0
        && last_run
            .zip(reported_at)
            .is_none_or(|(last, reported)| last >= reported)
}

/// The status of a container, or the state of a pod that has not come that far and the reason.
fn container_status<'v>(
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

fn has_done_its_work(container: Container, status: &ContainerStatus) -> bool {
    container.is_init && status.exit_code() == Some(0) && status.has_ended()
}

/// The init container's report, or the state of a pod that has none and the reason.
fn read_report(pod: Pod, init: Container) -> Result<Report, (State, String)> {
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
fn failure(container: Container, status: &ContainerStatus) -> Option<String> {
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

fn not_running(container: Container) -> (State, Option<String>) {
    (
        State::NotRunning,
        Some(format!("container {} does not run", container.name)),
    )
}

fn in_one_line(StatusMessage { reason, message }: StatusMessage) -> String {
    if message.is_empty() {
        reason.into()
    } else {
        clip(&format!("{reason}: {message}"), 300)
    }
}

/// The state of a pod whose init container has done its work.
fn judge(
    pod: Pod,
    init: Container,
    receivers: &[Container],
    report: &Report,
) -> (State, Option<String>) {
    let reported_at = ContainerStatus::find(pod, init).and_then(|status| status.ended_at());
    for &container in receivers {
        let name = container.name;
        let status = match ContainerStatus::find(pod, container) {
            Some(status) if has_done_its_work(container, &status) => continue,
            Some(status) if status.is_running() => status,
            _ => return not_running(container),
        };
        let is_older = status
            .running_since()
            .zip(reported_at)
            .is_some_and(|(since, reported)| since < reported);
        if has_restarted(&status, reported_at) && looks_up_itself(container) || is_older {
            let detail =
                format!("container {name} may hold another address now; its log says which");
            return (State::Restarted, Some(detail));
        }
    }
    let others = report
        .found
        .iter()
        .skip(1)
        .map(|(address, nic)| format!("{address} on {nic}"));
    match report.found.len() {
        _ if report.took_fallback => (
            State::Fallback,
            Some("an optional look-up found nothing".into()),
        ),
        0 => (State::Ok, Some("no address was asked for".into())),
        1 => (State::Ok, None),
        _ => (State::Ok, Some(format!("also {}", listing(others)))),
    }
}

/// The containers that take what the init container wrote, or how that was lost.
fn receivers<'v>(pod: Pod<'v>, init: Container<'v>) -> Result<Vec<Container<'v>>, String> {
    let others = pod
        .containers()
        .filter(|container| container.name != init.name);
    if survey::is_own(pod) {
        return Ok(Vec::new());
    }
    if let Some(receivers) = recorded_receivers(pod) {
        return receivers;
    }
    let Some(handover) = render_job(pod).and_then(|(spec, job)| Handover::new(&spec, &job)) else {
        return Ok(others.collect());
    };
    let volume = init
        .mount_of(&handover.path)
        .map_or("", |(mount, _)| mount.volume());
    let receivers: Vec<Container> = others
        .filter(|&container| handover.may_reach(container, volume))
        .collect();
    if receivers.is_empty() {
        return Err(format!("no container uses {}", handover.path));
    }
    Ok(receivers)
}

/// The same for a pod that `patch` has wired.
fn recorded_receivers(pod: Pod<'_>) -> Option<Result<Vec<Container<'_>>, String>> {
    let receiver = |wired: &WiredContainer| {
        let takes_it =
            |&one: &Container| wired.lost_field(one).is_none() && wired.lost_place(one).is_none();
        pod.container(&wired.name).filter(takes_it).ok_or_else(|| {
            format!(
                "container {} no longer takes the address; run `podinit patch` again",
                wired.name
            )
        })
    };
    Some(
        Record::read(pod)
            .ok()??
            .containers
            .iter()
            .map(receiver)
            .collect(),
    )
}
