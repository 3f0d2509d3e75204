//! How podinit is wired into a pod.

pub mod layout;
pub mod record;
