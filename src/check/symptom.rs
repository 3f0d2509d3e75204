//! A sign of failure that a cluster reports, for the rules to diagnose.

use super::finding::Fault;
use super::subject::Subject;
use crate::k8s::Container;
use crate::k8s::status::{self, ContainerStatus, PodEvent};

pub struct Symptom<'a> {
    /// The pod and container, where the symptom comes from a pod's status.
    pub source: Option<(&'a Subject<'a>, Container<'a>)>,
    /// The JSON pointer of the report.
    pointer: String,
    /// What kubelet or the runtime said. It can hold a container's log, so rules quote little of it.
    pub message: String,
    /// How the container last ended.
    pub exit_code: Option<i64>,
    pub restarts: u64,
}

impl<'a> Symptom<'a> {
    /// One for each container that is not running now.
    pub fn of_pod(subject: &'a Subject<'a>) -> Vec<Self> {
        // A pod that is being deleted stops its containers on purpose.
        if status::is_being_deleted(subject.pod) {
            return Vec::new();
        }
        subject
            .pod
            .containers()
            .filter_map(|container| Self::of_container(subject, container))
            .collect()
    }

    fn of_container(subject: &'a Subject<'a>, container: Container<'a>) -> Option<Self> {
        let status = ContainerStatus::of(subject.pod, container)?;
        if status.is_running() {
            return None;
        }
        // If it waits for something else, such as its image, then its last exit is not the cause.
        let exit_code = match status.waiting_reason() {
            None | Some("CrashLoopBackOff") => status.exit_code(),
            Some(_) => None,
        };
        Some(Self {
            source: Some((subject, container)),
            pointer: format!("{}/state", status.pointer),
            message: format!(
                "{}\n{}",
                status.termination_message(),
                status.waiting_message()
            ),
            exit_code,
            restarts: status.restarts(),
        })
    }

    pub fn of_event(event: &PodEvent) -> Self {
        let pointer = format!("/{}", event.message_field);
        Self {
            source: None,
            pointer,
            message: event.message.into(),
            exit_code: None,
            restarts: 0,
        }
    }

    /// `message` continues "container NAME", or "it" where only the pod is known.
    pub fn fault(&self, message: impl AsRef<str>, remedy: impl Into<String>) -> Fault {
        match self.source {
            Some((_, container)) => Fault {
                pointer: self.pointer.clone(),
                ..Fault::in_container(container, "", message, remedy)
            },
            None => Fault::new(&self.pointer, format!("it {}", message.as_ref()), remedy),
        }
    }
}
