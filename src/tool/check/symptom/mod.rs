//! A sign of failure that a cluster reports, for the rules to diagnose.

mod restarts;
mod text;

use std::time::Duration;

pub use restarts::log_requests;
pub use text::quote;

use super::subject::Subject;
use crate::tool::k8s::controller::{self, Creation};
use crate::tool::k8s::event::{self, Event, Involved};
use crate::tool::k8s::status::{self, ContainerStatus, Stage, StatusMessage};
use crate::tool::k8s::{Container, Pod};

const LONGEST_INIT: Duration = Duration::from_secs(600);
/// A probe may fail this long, and this often, while a slow program starts.
const SLOW_START: Duration = Duration::from_secs(300);
const FAILURES_OF_A_SLOW_START: u64 = 10;

pub struct Symptom<'a> {
    pub about: Involved,
    /// The pod, if the input holds it and not only its events.
    pub subject: Option<&'a Subject<'a>>,
    pub container: Option<Container<'a>>,
    /// The event that reports it, if the pod's status does not.
    pub event: Option<&'a Event<'a>>,
    /// The JSON pointer of the report.
    pointer: String,
    pub stage: Stage,
    /// The cluster's word for it, such as `ImagePullBackOff`.
    pub reason: String,
    /// At [`Stage::Exit`] it can hold a container's log, so rules quote little of it.
    pub message: String,
    /// How the container last ended.
    pub exit_code: Option<i64>,
    pub was_out_of_memory: bool,
    pub restarts: u64,
}

impl<'a> Symptom<'a> {
    pub fn all_in(subject: &'a Subject<'a>) -> Vec<Self> {
        if subject.object.kind == "Pod" {
            return Self::of_pod(subject);
        }
        let symptom = Self::of_workload(subject).or_else(|| Self::of_stuck_rollout(subject));
        symptom.into_iter().collect()
    }

    fn of_stuck_rollout(subject: &Subject) -> Option<Self> {
        let said = controller::stuck_rollout(subject.workload)?;
        Some(Self::new(
            subject.name(),
            "/status".into(),
            Stage::Unknown,
            said,
        ))
    }

    /// A workload's failure to create pods, from whichever of its status and its events has the cause.
    fn of_workload(subject: &'a Subject<'a>) -> Option<Self> {
        let in_events = || {
            Self::of_events(subject.events)
                .into_iter()
                .find(|symptom| symptom.stage == Stage::Creation)
        };
        let in_status = |said| Self::new(subject.name(), "/status".into(), Stage::Creation, said);
        match controller::creation(subject.object.kind, subject.workload) {
            _ if !subject.object.is_live() => None,
            Creation::Done => None,
            Creation::Fails(said) if !said.message.is_empty() => Some(in_status(said)),
            Creation::Fails(said) => in_events().or(Some(in_status(said))),
            Creation::HasNone if (subject.has_only_counts)() => {
                in_events().or(Some(in_status(StatusMessage {
                    reason: "it has none",
                    message: "",
                })))
            }
            Creation::HasNone | Creation::Unknown => in_events(),
        }
    }

    /// The symptoms in the pod's status, then those that only its events show.
    fn of_pod(subject: &'a Subject<'a>) -> Vec<Self> {
        let pod = subject.pod;
        // A pod that is being deleted stops its containers on purpose.
        if status::is_being_deleted(pod) || status::phase(pod) == "Succeeded" {
            return Vec::new();
        }
        if let Some(symptom) = Self::of_whole_pod(subject) {
            return vec![symptom];
        }
        let mut symptoms: Vec<Self> = pod
            .containers()
            .filter_map(|container| Self::of_container(subject, container))
            .collect();
        symptoms.extend(Self::of_endless_init(subject));
        for mut symptom in Self::of_events(subject.events) {
            if still_holds(symptom.stage, pod) {
                symptom.subject = Some(subject);
                symptoms.push(symptom);
            }
        }
        symptoms
    }

    pub fn of_events(history: &[&'a Event<'a>]) -> Vec<Self> {
        let mut symptoms = Vec::new();
        for (event, stage) in event::unresolved(history) {
            if event.about.kind == "Pod" || matches!(stage, Stage::Creation | Stage::Unknown) {
                let pointer = format!("/{}", event.message_field);
                let said = StatusMessage {
                    reason: &event.reason,
                    message: &event.message,
                };
                let symptom = Self::new(event.about.clone(), pointer, stage, said);
                symptoms.push(Self {
                    event: Some(event),
                    ..symptom
                });
            }
        }
        // A report that only sums up another comes after it.
        symptoms.sort_by_key(|symptom| {
            (
                symptom.stage,
                symptom.stage == Stage::Image && !has_pull_cause(&symptom.message),
            )
        });
        symptoms
    }

    fn new(about: Involved, pointer: String, stage: Stage, said: StatusMessage) -> Self {
        Self {
            about,
            subject: None,
            container: None,
            event: None,
            pointer,
            stage,
            reason: said.reason.into(),
            message: said.message.into(),
            exit_code: None,
            was_out_of_memory: false,
            restarts: 0,
        }
    }

    fn of_whole_pod(subject: &'a Subject<'a>) -> Option<Self> {
        let (stage, said) = match status::ended_by_cluster(subject.pod) {
            Some(said) => (Stage::Ended, said),
            None => (Stage::Scheduling, why_unscheduled(subject)?),
        };
        let symptom = Self::new(subject.name(), "/status".into(), stage, said);
        Some(Self {
            subject: Some(subject),
            ..symptom
        })
    }

    fn of_endless_init(subject: &'a Subject<'a>) -> Option<Self> {
        let pod = subject.pod;
        let statuses = pod
            .containers()
            .filter_map(|one| Some((one, ContainerStatus::find(pod, one)?)));
        // Only the last container to have begun can hold the others up. An earlier one is a sidecar, which `describe` does not say.
        let (container, status) = statuses
            .filter(|(_, status)| status.waiting().reason != "PodInitializing")
            .last()?;
        if !container.is_init || pod.always_restarts(container) || status.is_ready() {
            return None;
        }
        let started = status.running_since()?;
        let run = (subject.now)()?.duration_since(started).ok()?;
        if run <= LONGEST_INIT {
            return None;
        }
        let message = format!("it has run for at least {} minutes", run.as_secs() / 60);
        let said = StatusMessage {
            reason: "",
            message: &message,
        };
        let symptom = Self::new(
            subject.name(),
            format!("{}/state", status.pointer),
            Stage::Init,
            said,
        );
        Some(Self {
            subject: Some(subject),
            container: Some(container),
            ..symptom
        })
    }

    fn of_container(subject: &'a Subject<'a>, container: Container<'a>) -> Option<Self> {
        let status = ContainerStatus::find(subject.pod, container)?;
        let stage = status.stopped_at()?;
        if status.is_running() && !restarts::will_fail_again(subject, container, &status) {
            return None;
        }
        if was_stopped_with_its_pod(subject.pod, container) {
            return None;
        }

        let (waiting, end) = (status.waiting(), status.last_words());
        // If it waits for something else, such as its image, then its last exit is not the cause.
        let has_exited = matches!(waiting.reason, "" | "CrashLoopBackOff");
        let takes_last_words = has_exited || waiting.message.is_empty() && stage == Stage::Start;
        let said = StatusMessage {
            reason: if waiting.reason.is_empty() {
                end.reason
            } else {
                waiting.reason
            },
            message: if takes_last_words {
                end.message
            } else {
                waiting.message
            },
        };
        let pointer = format!("{}/state", status.pointer);
        let mut symptom = Self::new(subject.name(), pointer, stage, said);
        if has_exited {
            symptom.exit_code = status.exit_code();
            symptom.was_out_of_memory = end.reason == "OOMKilled";
        }
        if let Some(event) = telling_event(subject, container, &symptom) {
            symptom.message.clone_from(&event.message);
            symptom.stage = event.failed_stage().unwrap_or(stage);
        }
        Some(Self {
            subject: Some(subject),
            container: Some(container),
            restarts: status.restarts(),
            ..symptom
        })
    }

    /// Whether a probe has failed for longer than a slow start would explain.
    pub fn is_lasting(&self) -> bool {
        self.event.is_some_and(|event| {
            event.duration() >= SLOW_START && event.count >= FAILURES_OF_A_SLOW_START
        })
    }

    /// The event that shows why kubelet, and not the program, has ended the container: a failed hook, or a lost sandbox.
    pub fn outside_cause(&self) -> Option<&Event<'_>> {
        let is_own = |event: &Event| {
            event
                .container
                .as_deref()
                .is_none_or(|name| self.container.is_some_and(|one| one.name == name))
        };
        let mut events = self.subject?.events.iter().rev().copied();
        events.find(|event| {
            event.reason == "FailedPostStartHook" && is_own(event) || event.is_sandbox_loop()
        })
    }

    pub fn was_killed_for_a_probe(&self) -> bool {
        let (Some(subject), Some(container)) = (self.subject, self.container) else {
            return false;
        };
        subject
            .events
            .iter()
            .any(|event| event.is_probe_kill(container.name))
    }
}

/// Returns `None` for a pod that has a node, or is held back on purpose.
fn why_unscheduled<'a>(subject: &Subject<'a>) -> Option<StatusMessage<'a>> {
    let said = status::unscheduled(subject.pod)?;
    if !still_holds(Stage::Scheduling, subject.pod) {
        return None;
    }
    let is_of_scheduler = |event: &&Event| event.failed_stage() == Some(Stage::Scheduling);
    match said.reason {
        "SchedulingGated" => None,
        // `describe` prints no reason, and an event may have it.
        "" if subject.events.iter().any(is_of_scheduler) => None,
        "" => Some(StatusMessage {
            reason: "PodScheduled is False",
            ..said
        }),
        _ => Some(said),
    }
}

/// kubelet stops a sidecar once the pod's other containers have ended.
fn was_stopped_with_its_pod(pod: Pod, container: Container) -> bool {
    let has_ended = |one| ContainerStatus::find(pod, one).is_some_and(|status| status.has_ended());
    container.is_init && has_ended(container) && pod.app_containers().all(has_ended)
}

/// Whether the pod's status leaves room for a failure that an event reported at this stage.
fn still_holds(stage: Stage, pod: Pod) -> bool {
    let statuses: Vec<ContainerStatus> = pod
        .containers()
        .filter_map(|container| ContainerStatus::find(pod, container))
        .collect();
    if status::is_well(pod) {
        return false;
    }
    match stage {
        Stage::Scheduling => status::lacks_node(pod),
        Stage::Sandbox => !statuses.iter().any(ContainerStatus::is_running),
        Stage::Probe => statuses
            .iter()
            .any(|status| status.is_running() && !status.is_ready()),
        Stage::Unknown => true,
        // A container's own status knows better.
        _ => statuses.is_empty(),
    }
}

fn has_pull_cause(message: &str) -> bool {
    !message.starts_with("Error: ") && !message.starts_with("Back-off")
}

/// The latest event that says more than the container's status does. `describe` prints no message for a waiting container.
fn telling_event<'a>(
    subject: &Subject<'a>,
    container: Container,
    symptom: &Symptom,
) -> Option<&'a Event<'a>> {
    let events = subject.events.iter().rev().copied();
    let mut events = events.filter(|event| {
        event
            .container
            .as_ref()
            .is_none_or(|name| name == container.name)
    });
    let mounted = container
        .mounts()
        .filter_map(|mount| subject.pod.volume_of(mount)?.image());
    let images: Vec<_> = mounted.chain([container.image()]).collect();
    match symptom.stage {
        Stage::Image => events.find(|event| {
            event.failed_stage() == Some(Stage::Image)
                && has_pull_cause(&event.message)
                && images.iter().any(|image| event.message.contains(image))
        }),
        // Runtimes differ on which of the two a fault belongs to.
        Stage::Setup | Stage::Start if symptom.message.is_empty() => {
            events.find(|event| matches!(event.failed_stage(), Some(Stage::Setup | Stage::Start)))
        }
        _ => None,
    }
}
