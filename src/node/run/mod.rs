//! What podinit does in the main container.

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub mod stop;

mod env;
pub mod exec;
pub mod held;
#[cfg(target_os = "linux")]
mod keep_report;
pub mod probe;
mod require_env;
#[cfg(target_os = "linux")]
mod supervise;
mod variables;

pub use env::EnvSpec;
pub use exec::{ExecSpec, Program};
#[cfg(target_os = "linux")]
pub use keep_report::keep_report;
pub use probe::{Probe, ProbeSpec};
pub use require_env::RequireEnvSpec;
#[cfg(target_os = "linux")]
pub use supervise::supervise;
pub use variables::{LOOK_UP_FLAGS, PROBE_HOST};
