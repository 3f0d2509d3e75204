//! Every node's address at a glance: before a rollout with `survey`, and after it with `status`.

pub mod pod;
pub mod row;
pub mod survey;
