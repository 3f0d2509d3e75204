//! The places in a container that hold a probe or a hook.

use crate::tool::text::basename;

pub const PROBE_FIELDS: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// A field of a container that may run a command beside its program: a probe or a hook.
#[derive(Clone, Copy, PartialEq)]
pub struct Handler {
    /// The JSON pointer below the container.
    pub pointer: &'static str,
}

impl Handler {
    pub const ALL: [Self; 5] = [
        Self {
            pointer: "/livenessProbe",
        },
        Self {
            pointer: "/readinessProbe",
        },
        Self {
            pointer: "/startupProbe",
        },
        Self {
            pointer: "/lifecycle/postStart",
        },
        Self {
            pointer: "/lifecycle/preStop",
        },
    ];

    pub fn name(self) -> &'static str {
        basename(self.pointer)
    }

    pub fn is_probe(self) -> bool {
        PROBE_FIELDS.contains(&self.name())
    }
}
