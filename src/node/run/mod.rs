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

pub use env::EnvSpec;
pub use exec::{ExecSpec, Program};
#[cfg(target_os = "linux")]
pub use keep_report::keep_report;
pub use probe::{Probe, ProbeSpec};
pub use require_env::RequireEnvSpec;
#[cfg(target_os = "linux")]
pub use supervise::supervise;

/// The variable in which `patch` leaves the flags of a container's look-up for `podinit env`, as a JSON list.
pub const LOOK_UP_FLAGS: &str = "PODINIT_VALUES";
/// The variable in which kubelet gives `podinit probe` the pod's IP.
pub const PROBE_HOST: &str = "PODINIT_PROBE_HOST";
