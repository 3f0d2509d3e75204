//! What a survey's pod has reported, and whether that still holds.

use super::holder::NicAddress;
use super::pod::LivePod;
use super::reading::{Freshness, SurveyReading};
use super::row::{PodVerdict, State};
use super::runs::{Reported, read_report};
use super::survey;
use crate::node::render::report::Report;
use crate::tool::k8s::status::{self, ContainerStatus};
use crate::tool::k8s::{Container, Pod};
use crate::tool::wiring::existing::LoggedError;

impl LivePod {
    /// `init` is podinit's init container. An error is the verdict on a survey that has no report.
    pub fn read_survey(&mut self, pod: Pod, init: Container) -> Result<PodVerdict, PodVerdict> {
        let watcher = watcher(pod);
        let (report, at) = match read_report(pod, init) {
            Ok(report) => report,
            Err(verdict) => {
                if survey::stays(pod) {
                    self.reading = refused_reading(pod, init);
                }
                return Err(verdict);
            }
        };
        let Some(address) = report.found.into_iter().next().map(NicAddress::from) else {
            return Err(State::Unknown.because("the survey has reported no address"));
        };
        let first = SurveyReading {
            answer: Ok(address.clone()),
            since: at,
            has_changed: false,
            freshness: match (&watcher, is_up(pod)) {
                (_, false) => Freshness::Lapsed,
                (None, true) => Freshness::Once,
                (Some(_), true) => Freshness::Current,
            },
        };
        let Some(watcher) = watcher else {
            // A newer survey may show this one to be out of date.
            self.row.show(Some(&address));
            if first.freshness == Freshness::Once {
                self.holders.push(
                    Reported {
                        address: Some(address),
                        at,
                    }
                    .files(),
                );
                self.reading = Some(first);
            }
            return Ok(State::Ok.into());
        };
        let Some(reading) = SurveyReading::of_watcher(&watcher, &first) else {
            if watcher.is_running() {
                self.reading_before_lost_report = Some(first);
            }
            return Err(State::Unknown.because(
                "the survey's status has lost its last report; `podinit status --live` reads its log, and if that is gone, delete this pod",
            ));
        };
        Ok(self.take_reading(reading))
    }

    /// Whether this is a survey whose report only its log still has.
    pub fn has_lost_its_report(&self) -> bool {
        self.reading_before_lost_report.is_some()
    }

    pub fn take_logged_report(&mut self, report: Report) {
        if let Some(first) = self.reading_before_lost_report.take()
            && let Some(reading) = SurveyReading::of_report(report, &first)
        {
            let verdict = self.take_reading(reading);
            self.row.set(verdict);
        }
    }

    /// Keeps the reading of a survey that stays, and returns the verdict on its pod.
    fn take_reading(&mut self, reading: SurveyReading) -> PodVerdict {
        self.row.show(reading.answer.as_ref().ok());
        let verdict = match &reading.answer {
            Err(reason) => {
                State::Failed.because(format!("the node has lost its address: {reason}"))
            }
            Ok(_) if reading.freshness == Freshness::Current => State::Ok.into(),
            Ok(_) => State::NotRunning.because("the survey is not ready, so it proves nothing"),
        };
        self.reading = Some(reading);
        verdict
    }
}

/// The status of the container that keeps the report of a survey that stays.
fn watcher(pod: Pod<'_>) -> Option<ContainerStatus<'_>> {
    if !survey::stays(pod) {
        return None;
    }
    ContainerStatus::find(pod, pod.container(survey::WATCHER)?)
}

/// The reading of a survey that has begun on a node with no address.
fn refused_reading(pod: Pod, init: Container) -> Option<SurveyReading> {
    let status = ContainerStatus::find(pod, init)?;
    Some(SurveyReading {
        answer: Err(LoggedError::of_last_run(init, &status)?.cause),
        since: status.ended_at()?,
        has_changed: false,
        freshness: Freshness::Lapsed,
    })
}

/// A survey's pod that is not ready may be down, or about to report a change.
fn is_up(pod: Pod) -> bool {
    let is_running =
        |one| ContainerStatus::find(pod, one).is_some_and(|status| status.is_running());
    status::is_well(pod) && pod.app_containers().all(is_running)
}
