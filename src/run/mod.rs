//! What podinit does in the main container.

mod exec;
#[cfg(target_os = "linux")]
mod supervise;

pub use exec::Program;
#[cfg(target_os = "linux")]
pub use supervise::supervise;
