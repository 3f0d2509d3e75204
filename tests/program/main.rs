//! The `podinit` program as users run it, against the real kernel, real shells and real kubectl.

mod accepted;
mod annotate;
mod check;
mod config_files;
mod describe;
mod docs;
mod every_use;
mod exec;
mod fixtures;
mod fleet;
mod flux;
mod follow;
mod hand_edits;
mod image_volume;
mod kustomize;
mod layers;
mod output_files;
mod patch;
mod place;
mod policy;
mod probe;
mod registry;
mod released;
mod render;
mod saved;
mod selection;
mod shell;
mod stale;
#[path = "../support/mod.rs"]
mod support;
mod unwired;
mod waiting;
mod watch;
mod wiring_file;
mod wirings;
mod workloads;
