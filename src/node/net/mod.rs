//! From the kernel or a saved file to plain data, and from that to one address.

mod explain;
mod fleet;
#[cfg(target_os = "linux")]
mod live;
mod lookup;
#[cfg(target_os = "linux")]
pub mod netlink;
mod nic;
mod node;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod refusal;
mod saved;
mod select;
pub mod selector;
mod stack;
#[cfg(target_os = "linux")]
mod watch;

pub use fleet::{FleetRow, ask_fleet};
pub use lookup::{Answer, Finder, LookUp, Want};
pub use nic::{Nic, NicFields};
#[cfg(feature = "manifests")]
pub use node::Family;

pub use selector::{
    Arity, Environment, KEYS, Query, SelectArgs, Selector, WrittenSelector, parse_duration,
};
#[cfg(target_os = "linux")]
pub use watch::{AddressChange, HOLD, Watcher};
