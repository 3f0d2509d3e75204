//! What podinit does in the main container.

pub mod stop;

mod exec;
#[cfg(target_os = "linux")]
mod keep_report;
mod probe;
mod response;
#[cfg(target_os = "linux")]
mod supervise;

pub use exec::{ExecSpec, Program};
#[cfg(target_os = "linux")]
pub use keep_report::keep_report;
pub use probe::{Probe, ProbeSpec};
#[cfg(target_os = "linux")]
pub use supervise::supervise;
