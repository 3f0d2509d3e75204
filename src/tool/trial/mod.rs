//! Running what a container's podinit will run, on what the input shows of that container.
//!
//! `patch` and `check` refuse what is certain to fail, and `--emit preview` prints the result. What the input does
//! not show is unknown, and never a reason to refuse.

mod attempt;
mod batch;
mod child;
mod model;
mod tags;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
pub use batch::{OnFault, Trials};

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Verdict,
    Preview,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Faults in branches that a pod may never take.
    pub warnings: Vec<String>,
    /// This and the rest are only for a preview.
    pub variables: Vec<(String, String)>,
    /// Each file's name, and its content if that is text.
    pub files: Vec<(String, Option<String>)>,
    pub addresses: Vec<String>,
    /// Where the result rests on a guess that no mark shows.
    pub notes: Vec<String>,
}

/// What would stop every pod.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fault {
    pub error: Diagnostic,
    /// podinit's own container lacks a variable or file that the user's may have.
    pub is_lack: bool,
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self {
            error,
            is_lack: false,
        }
    }
}
