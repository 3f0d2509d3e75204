//! The forms in which a changed object is printed.

mod flux;
mod json;
mod kustomize;
mod manifest;
#[cfg(any(test, fuzzing))]
mod merge_model;
mod policy;
#[cfg(any(test, fuzzing))]
pub mod random_edits;
mod strategic;

pub use json::json_patch;
pub use kustomize::kustomize_patch;
pub use manifest::EditedManifest;
pub use policy::{Policies, PolicyApi};
pub use strategic::strategic_patch;

use crate::tool::k8s::merge_key;
use crate::tool::wiring::layout;
use crate::tool::yaml::Conventions;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Emit {
    /// A strategic merge patch, for `kubectl patch`
    Strategic,
    /// A guarded JSON patch, for `kubectl patch --type json`
    Json,
    /// The whole input, edited
    Manifest,
    /// A patch document for each workload, for kustomize, Flux or Argo CD
    Kustomize,
    /// Admission policies that wire each pod as it is created, and leave the workload alone
    Policy,
    /// What each container will get, for a person to read
    Preview,
}

const CONVENTIONS: Conventions = Conventions {
    merge_key,
    // If podinit's entry and the user's have swapped places, the user's keeps its text.
    is_generated: |identity| identity.contains(layout::NAME),
    sample_map: "spec",
    sample_list: "containers",
};
