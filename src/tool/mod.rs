//! What runs on a workstation: the commands that read and write manifests.

pub mod cli;
#[cfg(all(any(test, fuzzing), target_os = "linux"))]
pub mod fuzz;

mod check;
mod fleet;
mod invocation;
mod k8s;
mod patch;
mod text;
mod trial;
mod wiring;
mod yaml;
