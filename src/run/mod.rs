//! What podinit does in the main container.

mod exec;

pub use exec::Program;
