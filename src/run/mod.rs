//! What podinit does in the main container.

pub mod stop;

mod exec;
mod probe;
mod response;
#[cfg(target_os = "linux")]
mod supervise;

pub use exec::{ExecSpec, Program};
pub use probe::{Probe, ProbeSpec};
#[cfg(target_os = "linux")]
pub use supervise::supervise;
