//! The forms in which a changed object is printed.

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
pub use policy::{POLICY_APIS, Policies, PolicyOptions};
pub use strategic::strategic_patch;

use crate::k8s::value::merge_key;
use crate::wiring::layout;
use crate::yaml::Conventions;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Emit {
    Strategic,
    Json,
    Manifest,
    Kustomize,
    Policy,
}

const CONVENTIONS: Conventions = Conventions {
    merge_key,
    // If podinit's entry and the user's have swapped places, the user's keeps its text.
    is_generated: |identity| identity.contains(layout::NAME),
    sample_map: "spec",
    sample_list: "containers",
};
