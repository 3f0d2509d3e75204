//! Kubernetes objects, and the parts of Kubernetes' behaviour that reading them needs.
//!
//! A pod stays a JSON value, because fields that this code does not know must survive a change.
//! The views here own every path into it, and no other module names a field to read or change it.

pub mod clock;
pub mod controller;
pub mod describe;
pub mod event;
pub mod expansion;
pub mod image;
pub mod inside;
pub mod listing;
pub mod probe;
pub mod scheduling;
pub mod status;
pub mod timestamp;

mod catalog;
mod container;
mod defaults;
mod edit;
mod handler;
mod inherit;
mod kind;
mod manifest;
mod metadata;
mod network;
mod object;
mod part;
mod pattern;
mod pod;
mod quantity;
mod selector;
mod service;
mod shape;
mod value;
mod workload;

pub use catalog::{Catalog, ConfigFile, POD_SECURITY, file_modes};
pub use container::{Container, EnvVar, Mount, READ_ONLY_VOLUMES, Volume, paths_in};
pub use defaults::without_defaults;
pub use edit::{ContainerMut, PodMut};
pub use handler::{Handler, PROBE_FIELDS};
pub use inherit::QOS_RESOURCES;
pub use kind::workload_kinds;
pub use manifest::Manifest;
pub use metadata::Metadata;
pub use network::MULTUS_ANNOTATIONS;
pub use object::{Object, list_objects, parse_object_name, whole_objects};
pub use part::Part;
pub use pattern::ObjectPattern;
pub use pod::Pod;
pub use quantity::Quantity;
pub use selector::LabelSelector;
pub use service::Service;
pub use value::{is_blank, items, merge_key, merged, name_of, named, text, without_absent};
pub use workload::Workload;

/// How messages name an input that was asked of a cluster.
pub const CLUSTER_NAME: &str = "<cluster>";

/// The first two numbers of a version such as `v1.34.3+k3s1`.
pub fn minor_version(version: &str) -> Option<(u32, u32)> {
    let (major, rest) = version.trim_start_matches('v').split_once('.')?;
    let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// `words` as a kubectl command in `namespace`, which is empty if it is not known.
pub fn kubectl(words: &str, namespace: &str) -> String {
    match namespace {
        "" => format!("kubectl {words}"),
        _ => format!("kubectl {words} -n {namespace}"),
    }
}
