//! What one live pod shows: the address that it got from podinit, and whether it can still be trusted.

use super::look_up::{History, Holder, LookUp, is_up};
use super::row::{Row, State};
use super::survey;
use crate::base::wording::{clip, listing};
use crate::node::render::report::Report;
use crate::tool::k8s::status::{self, ContainerStatus, Stage, StatusMessage};
use crate::tool::k8s::{Container, Object, Pod, Volume};
use crate::tool::wiring::existing::{
    Handover, LoggedError, looks_up_itself, mounted_image, render_job, renderer,
};
use crate::tool::wiring::layout::{ENV_VERIFIER, IMAGE_VOLUME};
use crate::tool::wiring::{ANNOTATION, Record, WiredContainer};

pub struct LivePod {
    pub row: Row,
    /// `None` unless the pod has looked at its node's links with a known selector.
    pub look_up: Option<LookUp>,
    /// Its look-up can be held against other pods.
    pub is_current: bool,
    /// The kind and name of its workload.
    pub maker: Option<(String, String)>,
    pub is_survey: bool,
    /// Without it, the row is shown only if it is given a detail, which says why the pod should have it.
    pub has_podinit: bool,
    /// It has finished or failed for good, or is being deleted.
    pub has_ended: bool,
}

/// A pod's state and its detail, or the state of a pod that has no address and the reason.
type Judged = Result<(State, Option<String>), (State, String)>;

impl LivePod {
    pub fn read(object: Object) -> Self {
        let workload = object.workload();
        let pod = workload.pod();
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
                namespace: object.namespace().into(),
                pod: object.name().into(),
                node: pod.node_name().map(String::from),
                image: image.map(String::from),
                ..Row::default()
            },
            look_up: None,
            is_current: !survey::is_own(pod) || is_up(pod),
            maker: status::maker(pod).map(|(kind, name)| (kind.into(), name.into())),
            is_survey: survey::is_own(pod),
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
        for &receiver in &receivers {
            let status = container_status(pod, receiver)?;
            if status.is_running() || has_done_its_work(receiver, &status) {
                continue;
            }
            // An exit that is not podinit's own is that of the program, which had its address.
            let is_programs_end = status.stopped_at() == Some(Stage::Exit)
                && LoggedError::parse(receiver, status.last_words().message).is_none();
            return match failure(receiver, &status) {
                _ if is_programs_end => Ok(not_running(receiver)),
                Some(cause) => Err((State::Failed, cause)),
                None => Err((
                    State::Waiting,
                    format!("container {} has not started", receiver.name),
                )),
            };
        }
        self.look_up = LookUp::of_mounted(pod, &receivers);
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
        (self.row.address, self.row.nic) = report.found.first().cloned().unzip();
        self.look_up = LookUp::new(pod, init, &report, &receivers);
        let Some(LookUp {
            holder: Holder::Watcher(history),
            ..
        }) = &self.look_up
        else {
            return Ok(judge(pod, init, &receivers, &report));
        };
        let Some(History { now, .. }) = history else {
            self.row.address = None;
            self.row.nic = None;
            return Err((
                State::Unknown,
                "the survey's last report is lost; delete this pod".into(),
            ));
        };
        (self.row.address, self.row.nic) = (Some(now.address), Some(now.nic.clone()));
        Ok(if self.is_current {
            (State::Ok, None)
        } else {
            (
                State::NotRunning,
                Some("the survey is not ready, so it proves nothing".into()),
            )
        })
    }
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
        // After a reboot the init container runs again, and the container's next start is as good as a first.
        let has_restarted = status.restarts() > 0
            && status
                .ended_at()
                .zip(reported_at)
                .is_none_or(|(ended, reported)| ended >= reported);
        let is_older = status
            .running_since()
            .zip(reported_at)
            .is_some_and(|(since, reported)| since < reported);
        if has_restarted && looks_up_itself(container) || is_older {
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
