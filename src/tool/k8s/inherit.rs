//! The settings of a container that decide whether its pod is admitted, and what the pod reserves.

use serde_json::Map;

use super::value::{field_mut, set};
use super::{Container, ContainerMut, Quantity};

/// The resources that give a pod its QoS class.
pub const QOS_RESOURCES: [&str; 2] = ["cpu", "memory"];

impl ContainerMut<'_> {
    /// Gives it the requests and limits of CPU and memory that `source` has, spelt as the API server stores them.
    pub fn copy_resources(&mut self, source: Container) {
        for side in ["requests", "limits"] {
            let mut amounts = Map::new();
            for name in QOS_RESOURCES {
                let written = &source.value["resources"][side][name];
                match Quantity::from_value(written) {
                    Some(amount) => amounts.insert(name.into(), amount.to_string().into()),
                    None if written.is_null() => None,
                    // Flux, for one, may fill in such a text later.
                    None => amounts.insert(name.into(), written.clone()),
                };
            }
            if !amounts.is_empty() {
                set(field_mut(self.0, "resources"), side, amounts);
            }
        }
    }

    pub fn copy_seccomp_profile(&mut self, source: Container) {
        let profile = &source.value["securityContext"]["seccompProfile"];
        if profile.is_object() {
            set(
                field_mut(self.0, "securityContext"),
                "seccompProfile",
                profile.clone(),
            );
        }
    }
}
