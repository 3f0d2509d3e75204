//! What a rule finds in a pod, and the finding that is reported for it.

use serde::Serialize;

use crate::base::input::STDIN_NAME;
use crate::tool::k8s::event::Event;
use crate::tool::k8s::status::Stage;
use crate::tool::k8s::{CLUSTER_NAME, Container, Object, PodMut};

/// Changes a pod so that a fault is gone.
pub type Fix = Box<dyn Fn(&mut PodMut)>;

pub struct Fault {
    /// The JSON pointer, below the pod, of the field to show.
    pub pointer: String,
    pub container: Option<String>,
    pub message: String,
    pub remedy: String,
    /// A rule gives one only where it is certain to be right.
    pub fix: Option<Fix>,
    /// The stages at which this fault in the spec makes a live container fail.
    pub stops_at: &'static [Stage],
}

impl Fault {
    pub fn new(
        pointer: impl Into<String>,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            pointer: pointer.into(),
            container: None,
            message: message.into(),
            remedy: remedy.into(),
            fix: None,
            stops_at: &[],
        }
    }

    /// `field` is a JSON pointer below the container, and `message` continues "container NAME".
    pub fn in_container(
        container: Container,
        field: &str,
        message: impl AsRef<str>,
        remedy: impl Into<String>,
    ) -> Self {
        let message = format!("container {} {}", container.name, message.as_ref());
        Self {
            container: Some(container.name.into()),
            ..Self::new(container.pointer() + field, message, remedy)
        }
    }

    pub fn stopping_at(self, stops_at: &'static [Stage]) -> Self {
        Self { stops_at, ..self }
    }

    pub fn fixed_by(self, fix: impl Fn(&mut PodMut) + 'static) -> Self {
        Self {
            fix: Some(Box::new(fix)),
            ..self
        }
    }
}

/// A finding's fields are those of `--format json`.
#[derive(Serialize)]
pub struct Finding {
    pub file: String,
    pub line: usize,
    pub rule: &'static str,
    /// `Kind/name`
    pub object: String,
    pub namespace: Option<String>,
    pub container: Option<String>,
    pub message: String,
    pub remedy: String,
    pub fixable: bool,
    /// The finding is about a cluster's object that came through a pipe, so its line is of no use.
    #[serde(skip)]
    pub is_piped_from_cluster: bool,
}

impl Finding {
    pub fn new(object: Object, rule: &'static str, fault: Fault) -> Self {
        let is_live = object.is_live() || object.kind == "Pod" && object.has_status();
        // A workload's status is its own, and not its pod template's.
        let pointer = if fault.pointer == "/status" {
            fault.pointer
        } else {
            object.in_pod(&fault.pointer)
        };
        Self {
            file: object.file.into(),
            line: object.line(&pointer),
            rule,
            object: object.to_string(),
            namespace: unless_empty(object.namespace()),
            container: fault.container,
            message: fault.message,
            remedy: fault.remedy,
            fixable: fault.fix.is_some(),
            is_piped_from_cluster: is_live && has_no_file(object),
        }
    }

    pub fn of_event(event: &Event, rule: &'static str, fault: Fault) -> Self {
        Self {
            object: format!("{}/{}", event.about.kind, event.about.name),
            namespace: unless_empty(&event.about.namespace),
            is_piped_from_cluster: has_no_file(event.source),
            ..Self::new(event.source, rule, fault)
        }
    }
}

fn has_no_file(object: Object) -> bool {
    [STDIN_NAME, CLUSTER_NAME].contains(&object.file)
}

fn unless_empty(text: &str) -> Option<String> {
    if text.is_empty() {
        return None;
    }
    Some(text.into())
}
