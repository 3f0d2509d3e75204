//! A pod or pod template.

use serde_json::Value;

use super::value::{items, name_of, named, text};
use super::{Container, Metadata, Mount, Part, Quantity, Volume};

/// The map that holds a pod's `metadata` and `spec`, and a live pod's `status`.
#[derive(Clone, Copy)]
pub struct Pod<'v>(pub(super) &'v Value);

impl<'v> Pod<'v> {
    pub(super) fn spec(self) -> &'v Value {
        &self.0["spec"]
    }

    pub fn metadata(self) -> Metadata<'v> {
        Metadata(&self.0["metadata"])
    }

    /// One of its own parts, as it is written.
    pub fn part(self, part: Part) -> Option<&'v Value> {
        part.find(self.0)
    }

    /// The pod's init containers, then its others.
    pub fn containers(self) -> impl Iterator<Item = Container<'v>> {
        self.init_containers().chain(self.app_containers())
    }

    pub fn init_containers(self) -> impl Iterator<Item = Container<'v>> {
        Container::all(self.spec(), Part::InitContainers)
    }

    pub fn app_containers(self) -> impl Iterator<Item = Container<'v>> {
        Container::all(self.spec(), Part::Containers)
    }

    pub fn container(self, name: &str) -> Option<Container<'v>> {
        self.containers().find(|container| container.name == name)
    }

    pub fn volumes(self) -> impl Iterator<Item = Volume<'v>> {
        items(&self.spec()["volumes"]).iter().map(Volume)
    }

    pub fn volume(self, name: &str) -> Option<Volume<'v>> {
        named(items(&self.spec()["volumes"]), name).map(Volume)
    }

    pub fn volume_of(self, mount: Mount) -> Option<Volume<'v>> {
        self.volume(mount.volume())
    }

    pub fn node_name(self) -> Option<&'v str> {
        self.spec()["nodeName"].as_str()
    }

    pub fn sysctls(self) -> impl Iterator<Item = &'v str> {
        items(&self.0["spec"]["securityContext"]["sysctls"])
            .iter()
            .map(name_of)
    }

    pub fn has_host_ipc(self) -> bool {
        self.0["spec"]["hostIPC"] == true
    }

    /// Whether kubelet starts this container again even after exit 0.
    pub fn always_restarts(self, container: Container) -> bool {
        match container.value["restartPolicy"].as_str() {
            Some(policy) => policy == "Always",
            None => {
                !container.is_init && matches!(text(&self.spec()["restartPolicy"]), "" | "Always")
            }
        }
    }

    /// Whether kubelet leaves this container down after it has failed.
    pub fn never_restarts(self, container: Container) -> bool {
        let own = container.value["restartPolicy"].as_str();
        own.or(self.spec()["restartPolicy"].as_str()) == Some("Never")
    }

    pub fn grace_seconds(self) -> Option<u64> {
        self.spec()["terminationGracePeriodSeconds"].as_u64()
    }

    /// What its pod-level `resources` set aside for all its containers.
    pub fn request(self, resource: &str) -> Option<Quantity> {
        Quantity::requested(self.spec(), resource)
    }

    /// The user that a container runs as, unless that is left to its image.
    pub fn user_of(self, container: Container) -> Option<u64> {
        let named = |owner: &Value| owner["securityContext"]["runAsUser"].as_u64();
        named(container.value).or(named(self.spec()))
    }

    /// Whether a group of all its containers owns the files on its volumes.
    pub fn has_fs_group(self) -> bool {
        self.spec()["securityContext"]["fsGroup"].is_u64()
    }

    /// Whether the pod asks for user 0 for containers that name no user.
    pub fn runs_as_root(self) -> bool {
        self.spec()["securityContext"]["runAsUser"] == 0
    }
}
