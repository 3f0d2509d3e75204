//! podinit hands a Kubernetes pod the address of a named NIC, or says why it cannot.
//!
//! The product is the `podinit` program, and the library's only public item runs it.

mod check;
mod cli;
mod diagnostic;
#[cfg(all(any(test, fuzzing), target_os = "linux"))]
pub mod fuzz;
mod input;
mod k8s;
mod net;
mod patch;
mod paths;
#[cfg(test)]
#[path = "../tests/support/prerequisite.rs"]
mod prerequisite;
mod render;
mod run;
mod wiring;
mod wording;
mod yaml;

pub use cli::run;
