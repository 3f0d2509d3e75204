//! Every node's address at a glance: before a rollout with `survey`, and after it with `status`.

pub mod status;
pub mod survey;
