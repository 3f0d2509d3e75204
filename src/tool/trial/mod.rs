//! Running what a container's podinit will run, on what the input shows of that container.
//!
//! `patch` and `check` refuse what is certain to fail, and `--emit preview` prints the result. What the input does
//! not show is unknown, and never a reason to refuse.

mod attempt;
mod batch;
mod child;
mod code;
mod fault;
mod model;
mod outcome;
mod outside;
mod tags;
mod uncertainty;

pub use batch::{OnFault, Trials};
pub use outcome::TrialOutcome;
