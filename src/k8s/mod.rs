//! Kubernetes objects, and the parts of Kubernetes' behaviour that reading them needs.
//!
//! A pod stays a JSON value, because fields that this code does not know must survive a change.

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
