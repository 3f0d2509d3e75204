//! What one live pod's status shows: which of its parts hold an address, and whether podinit has done its work.

use std::time::SystemTime;

use super::holder::{Holder, NicAddress};
use super::reading::SurveyReading;
use super::receivers::{Receivers, left_on_downward_api};
use super::request::WiredRequest;
use super::row::{PodVerdict, Row, State};
use super::runs::{
    self, Reported, container_status, failure, has_done_its_work, has_restarted, read_report,
};
use super::survey;
use crate::base::wording::listing;
use crate::node::render::report::Report;
use crate::tool::k8s::status::{self, ContainerStatus, Stage};
use crate::tool::k8s::{Container, Pod, Volume};
use crate::tool::wiring::existing::{LoggedError, looks_up_itself, mounted_image, renderer};
use crate::tool::wiring::layout::{ENV_VERIFIER, IMAGE_VOLUME};
use crate::tool::wiring::{ANNOTATION, Record};

pub struct LivePod {
    pub row: Row,
    pub request: Option<WiredRequest>,
    pub holders: Vec<Holder>,
    /// What the init container found, which its containers may have left behind since.
    pub first_address: Option<NicAddress>,
    /// The pod looks at its node's links with this selector, so that it can be held against a survey.
    pub node_selector: Option<String>,
    /// For a survey's pod.
    pub reading: Option<SurveyReading>,
    /// The init container's reading, for a running survey whose status has lost its later report.
    pub reading_before_lost_report: Option<SurveyReading>,
    /// The last time that one of its containers started or ended.
    pub latest: Option<SystemTime>,
    /// The kind and name of its workload.
    pub maker: Option<(String, String)>,
    pub is_survey: bool,
    /// Without podinit, the row is shown only if it is given a detail, which says why the pod should have it.
    pub has_podinit: bool,
    /// The pod has finished or failed for good, or is being deleted.
    pub has_ended: bool,
}

impl LivePod {
    pub fn read(pod: Pod) -> Self {
        let init = renderer(pod);
        let image = init.map(Container::image).or_else(|| image_volume(pod));
        let request = WiredRequest::of_pod(pod, init);
        let statuses = pod
            .containers()
            .filter_map(|one| ContainerStatus::find(pod, one));
        let is_over = status::is_being_deleted(pod) || status::phase(pod) == "Succeeded";
        let mut live = Self {
            row: Row {
                namespace: pod.metadata().namespace().into(),
                pod: pod.metadata().name().into(),
                node: pod.node_name().map(String::from),
                image: image.map(String::from),
                ..Row::default()
            },
            request,
            holders: Vec::new(),
            first_address: None,
            node_selector: None,
            reading: None,
            reading_before_lost_report: None,
            latest: statuses
                .filter_map(|status| status.running_since().max(status.ended_at()))
                .max(),
            maker: status::maker(pod).map(|(kind, name)| (kind.into(), name.into())),
            is_survey: survey::is_own(pod),
            has_podinit: image.is_some() || pod.metadata().annotation(ANNOTATION).is_some(),
            has_ended: is_over || status::phase(pod) == "Failed",
        };
        let verdict = match init {
            _ if !live.has_podinit => Ok(State::Unwired.into()),
            _ if is_over => Ok(State::Ended.into()),
            Some(init) if live.is_survey => live.read_survey(pod, init),
            _ if image.is_some() => live.read_wired(pod, init),
            _ => Err(State::Lost.because("podinit's init container or image volume is gone")),
        };
        live.row.set(match verdict {
            // A pod that has failed for good runs nothing with its address.
            Ok(_) if live.has_ended && live.has_podinit => State::Ended.into(),
            Ok(verdict) | Err(verdict) => verdict,
        });
        if live.has_ended {
            live.holders.clear();
        } else if pod.has_host_network() {
            live.node_selector = live
                .request
                .as_ref()
                .and_then(WiredRequest::common_selector);
        }
        live
    }

    /// `init` is podinit's init container. A pod with an image volume may have none.
    /// An error is the verdict on a pod that podinit has failed to give an address.
    fn read_wired(&mut self, pod: Pod, init: Option<Container>) -> Result<PodVerdict, PodVerdict> {
        let report = init.map(|init| read_report(pod, init)).transpose()?;
        if let Some(verifier) = pod.container(ENV_VERIFIER)
            && let Some(status) = ContainerStatus::find(pod, verifier)
            && let Some(cause) = failure(verifier, &status)
        {
            return Err(State::Failed.because(cause));
        }
        let record = Record::read(pod).ok().flatten();
        let receivers = Receivers::find(pod, init, record.as_ref())
            .map_err(|reason| State::Lost.because(reason))?;
        let reported = report.as_ref().map(|(report, at)| Reported {
            address: report.found.first().cloned().map(NicAddress::from),
            at: *at,
        });
        self.add_holders(pod, &receivers, reported.as_ref());

        let mut stopped = None;
        for &container in &receivers.0 {
            let verdict =
                why_stopped(pod, container, init.is_some()).inspect_err(|_| self.row.show(None))?;
            stopped = stopped.or(verdict);
        }
        if let Some((record, request)) = record.as_ref().zip(self.request.as_ref())
            && let Some((container, variable)) =
                left_on_downward_api(pod, record, &request.handed_over())
        {
            return Ok(State::Unwired.because(format!(
                "container {container} takes {variable} from the Downward API; run `podinit patch` again, with --container to leave it so"
            )));
        }
        Ok(match (stopped, report) {
            (Some(verdict), _) => verdict,
            (None, Some((report, at))) => running_verdict(pod, &receivers, &report, at),
            (None, None) => State::Unreported.because("its log has the address"),
        })
    }

    fn add_holders(&mut self, pod: Pod, receivers: &Receivers, reported: Option<&Reported>) {
        let wait = self
            .request
            .as_ref()
            .map(|request| request.wait)
            .unwrap_or_default();
        let mut uses_files = self
            .request
            .as_ref()
            .is_some_and(|request| request.init_has_templates)
            || receivers.0.is_empty();
        for &container in &receivers.0 {
            if !looks_up_itself(container) {
                uses_files = true;
            } else if let Some(status) = ContainerStatus::find(pod, container) {
                self.holders
                    .extend(runs::exec_holder(container, &status, wait, reported));
            }
        }
        if let Some(reported) = reported {
            self.first_address = reported.address.clone();
            self.row.show(reported.address.as_ref());
            if reported.address.is_none() {
                // The pod asks for no address, or its node has no such NIC.
                self.holders.clear();
            } else if uses_files {
                self.holders.push(reported.files());
            }
        }
    }
}

/// podinit's image, in a pod that mounts it.
fn image_volume(pod: Pod<'_>) -> Option<&str> {
    let own_volume = pod.volume(IMAGE_VOLUME).and_then(Volume::image);
    own_volume.or_else(|| pod.containers().find_map(|one| mounted_image(pod, one)))
}

/// The verdict on a container that should run and does not. An error is one for which podinit is the cause.
fn why_stopped(
    pod: Pod,
    container: Container,
    has_init: bool,
) -> Result<Option<PodVerdict>, PodVerdict> {
    let not_running = || {
        Ok(Some(State::NotRunning.because(format!(
            "container {} does not run",
            container.name
        ))))
    };
    let status = match container_status(pod, container) {
        Ok(status) => status,
        Err(_) if has_init => return not_running(),
        Err(verdict) => return Err(verdict),
    };
    if status.is_running() || has_done_its_work(container, &status) {
        return Ok(None);
    }
    if looks_up_itself(container)
        && let Some(error) = LoggedError::of_last_run(container, &status)
    {
        return Err(State::Failed.because(error.cause));
    }
    // An exit that is not podinit's own is that of the program, which had its address.
    if has_init || status.stopped_at() == Some(Stage::Exit) {
        return not_running();
    }
    Err(match failure(container, &status) {
        Some(cause) => State::Failed.because(cause),
        None => State::Waiting.because(format!("container {} has not started", container.name)),
    })
}

/// The verdict on a pod whose init container has done its work, and whose containers run.
fn running_verdict(
    pod: Pod,
    receivers: &Receivers,
    report: &Report,
    reported_at: SystemTime,
) -> PodVerdict {
    for &container in &receivers.0 {
        let Some(status) = ContainerStatus::find(pod, container) else {
            continue;
        };
        let is_older_than_report = status
            .running_since()
            .is_some_and(|since| since < reported_at);
        if is_older_than_report || looks_up_itself(container) && has_restarted(&status, reported_at)
        {
            let name = container.name;
            return State::Restarted.because(format!(
                "container {name} may hold another address now; its log says which"
            ));
        }
    }
    let others = report
        .found
        .iter()
        .skip(1)
        .map(|(address, nic)| format!("{address} on {nic}"));
    match report.found.len() {
        _ if report.took_fallback => State::Fallback.because("an optional look-up found nothing"),
        0 => State::Ok.because("no address was asked for"),
        1 => State::Ok.into(),
        _ => State::Ok.because(format!("also {}", listing(others))),
    }
}
