//! What a rule finds in a pod, and the finding that is reported for it.

use serde::Serialize;
use serde_json::Value;

use crate::k8s::{Container, Object};

/// Changes a pod so that a fault is gone.
pub type Fix = Box<dyn Fn(&mut Value)>;

pub struct Fault {
    /// The JSON pointer, below the pod, of the field to show.
    pub pointer: String,
    pub container: Option<String>,
    pub message: String,
    pub remedy: String,
    /// A rule gives one only where it is certain to be right.
    pub fix: Option<Fix>,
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

    pub fn fixed_by(self, fix: impl Fn(&mut Value) + 'static) -> Self {
        Self {
            fix: Some(Box::new(fix)),
            ..self
        }
    }
}

/// Its fields are those of `--format json`.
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
}

impl Finding {
    pub fn new(object: Object, rule: &'static str, fault: Fault) -> Self {
        let namespace = object.namespace();
        Self {
            file: object.file.into(),
            line: object.line(&format!(
                "{}{}",
                object.pod_pointer.unwrap_or_default(),
                fault.pointer
            )),
            rule,
            object: object.to_string(),
            namespace: if namespace.is_empty() {
                None
            } else {
                Some(namespace.into())
            },
            container: fault.container,
            message: fault.message,
            remedy: fault.remedy,
            fixable: fault.fix.is_some(),
        }
    }
}
