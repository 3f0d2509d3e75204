//! What one live pod shows: the address that it got from podinit, and whether it can still be trusted.

use std::time::SystemTime;

use super::look_up::{Answer, History, Holder, LookUp, MARGIN};
use super::receivers::{receivers, recorded_receivers};
use super::request::Request;
use super::row::{Row, State};
use super::runs::{
    container_status, failure, has_done_its_work, has_restarted, holder, read_report, start,
};
use super::survey;
use crate::base::wording::listing;
use crate::node::render::report::Report;
use crate::tool::k8s::status::{self, ContainerStatus, Stage};
use crate::tool::k8s::{Container, Pod, Volume};
use crate::tool::wiring::ANNOTATION;
use crate::tool::wiring::existing::{LoggedError, looks_up_itself, mounted_image, renderer};
use crate::tool::wiring::layout::{ENV_VERIFIER, IMAGE_VOLUME};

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

fn not_running(container: Container) -> (State, Option<String>) {
    (
        State::NotRunning,
        Some(format!("container {} does not run", container.name)),
    )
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
