//! Reading a node from the Linux kernel, and hearing of its changes.

pub mod decode;
mod events;
mod kernel;
mod monitor;
mod narrow;
#[cfg(test)]
mod random_nodes;
mod request;
pub mod route;
mod socket;
mod stranded;

pub use kernel::Kernel;
pub use monitor::{Monitor, Woken};
pub use socket::ReadError;
