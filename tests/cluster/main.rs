//! podinit on a real two-node Kubernetes. `tests/cluster/run` brings that up and starts these.

mod alerts;
mod api;
mod checking;
mod config_files;
mod env_files;
mod every_use;
mod failing;
mod fleet;
mod following;
mod forms;
mod handover;
mod harness;
mod held;
mod image_volume;
mod isilon;
mod limits;
mod no_pods;
mod patching;
mod policy;
mod preview;
mod probes;
mod released;
mod routes;
mod second_day;
mod stock;
#[path = "../support/mod.rs"]
mod support;
mod templates;
mod verify;
