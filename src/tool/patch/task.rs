//! What a run is to do. Flags give one task, and a wiring file one for each of its `targets`.

use crate::base::diagnostic::Diagnostic;
use crate::tool::k8s::ObjectPattern;
use crate::tool::wiring::WiringSpec;

/// Some workloads, and what to do to them.
pub struct Task {
    /// With none, it means those that use a variable or else the only one, or for an undo or a new image, all that are wired.
    pub workloads: Vec<ObjectPattern>,
    pub action: Action,
    /// `file:line`, if it comes from a wiring file.
    pub origin: Option<String>,
}

pub enum Action {
    Wire(Box<WiringSpec>),
    /// Changes podinit's image, and nothing else.
    SetImage(String),
    Undo,
}

impl Task {
    /// Puts the task's place in its wiring file before an error.
    pub fn locate(&self, error: Diagnostic) -> Diagnostic {
        match &self.origin {
            Some(origin) => error.context(origin),
            None => error,
        }
    }
}
