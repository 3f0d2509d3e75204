//! The variables through which `patch` and kubelet speak to podinit in a container.

/// The variable in which `patch` leaves the flags of a container's look-up for `podinit env`, as a JSON list.
pub const LOOK_UP_FLAGS: &str = "PODINIT_VALUES";
/// The variable in which kubelet gives `podinit probe` the pod's IP.
pub const PROBE_HOST: &str = "PODINIT_PROBE_HOST";
