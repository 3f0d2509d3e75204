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
