//! Kubernetes objects, and the parts of Kubernetes' behaviour that reading them needs.
//!
//! A pod stays a JSON value, because fields that this code does not know must survive a change.

pub mod describe;
pub mod event;
pub mod expansion;
pub mod image;
pub mod probe;
pub mod scheduling;
pub mod status;
pub mod value;

mod config_map;
mod kind;
mod manifest;
mod object;
mod pattern;
mod pod;
mod quantity;
mod selector;
mod shape;

pub use config_map::{ConfigFile, ConfigMaps};
pub use kind::workload_kinds;
pub use manifest::Manifest;
pub use object::{Object, list_objects, parse_object_name};
pub use pattern::{ObjectPattern, is_glob};
pub use pod::{Container, Pod, container_mut, containers_mut, same_mount_path};
pub use quantity::Quantity;
pub use selector::{LabelSelector, label_pairs};
pub use shape::check_shape;
pub use value::without_absent;

/// The first two numbers of a version such as `v1.34.3+k3s1`.
pub fn minor_version(version: &str) -> Option<(u32, u32)> {
    let (major, rest) = version.trim_start_matches('v').split_once('.')?;
    let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
