//! The changes that wire podinit into one pod. They name containers, and never positions.

use std::collections::BTreeMap;

use serde_json::Value;

use super::arguments::HandlerWrappers;
use super::env_copy::EnvCopy;
use super::placeholders::NewEntries;
use super::requirement::Requirement;
use super::{GeneratedConfigMap, ImageCommand, NetworkPlan, Prober, Templates};
use crate::tool::k8s::Part;

pub struct Plan {
    /// podinit's init containers. They go last, or just before the first init container that is a target.
    pub init_containers: Vec<Value>,
    /// What the first of them gets beside its own variables.
    pub env_copy: Option<EnvCopy>,
    /// What they take from the first target.
    pub inherited: Inherited,
    /// The target as whose user they run, if the pod names that user.
    pub files_owner: Option<String>,
    pub volumes: Vec<Value>,
    pub network: NetworkPlan,
    /// The emptyDirs to add to [`super::layout::SAFE_TO_EVICT`], with commas between them.
    pub evictable: Option<String>,
    /// Each is added unless the pod has it.
    pub pull_secrets: Vec<String>,
    pub targets: Vec<TargetPlan>,
    /// The variables that are handed over.
    pub variables: Vec<String>,
    /// The containers that use a handed-over variable, and are left as they are on purpose.
    pub left_out: Vec<String>,
    /// The variables that no container but the targets may use. It is empty where `--container` picks by name.
    pub exclusive_variables: Vec<String>,
    /// The ConfigMap of templates, if podinit makes it.
    pub config_map: Option<GeneratedConfigMap>,
    /// A hash of the user's own ConfigMap of templates.
    pub templates_hash: Option<String>,
    /// A line for each target, which says what it gets.
    pub summary: Vec<String>,
    pub warnings: Vec<String>,
}

/// The settings that no flag gives. With a target's own, a pod is admitted as before, and keeps its QoS class and
/// its effective request.
pub struct Inherited {
    pub resources: bool,
    pub seccomp_profile: bool,
}

/// The plan for a container that gets the values.
pub struct TargetPlan {
    pub name: String,
    /// The pod's list that it is in.
    pub list: Part,
    /// What must hold of the container for the changes to be right.
    pub requirements: Vec<Requirement>,
    /// The changes apply in this order.
    pub changes: Vec<Change>,
}

impl TargetPlan {
    /// Whether it is right for only one image, whose registry gave its entrypoint.
    pub fn pins_image(&self) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|change| {
            matches!(
                change,
                Change::UseImageCommand {
                    is_inspected: true,
                    ..
                }
            )
        })
    }

    /// The container's image, if it runs the entrypoint that the user gave.
    pub fn image_of_given_command(&self) -> Option<&str> {
        self.changes.iter().find_map(|change| match change {
            Change::UseImageCommand {
                image,
                is_inspected: false,
                ..
            } => Some(image.as_str()),
            _ => None,
        })
    }
}

pub enum Change {
    /// Gives a container with no command its image's entrypoint, and its `CMD` if it has no args either.
    UseImageCommand {
        entrypoint: Vec<String>,
        cmd: Vec<String>,
        image: String,
        /// The image's registry gave these, and not the user.
        is_inspected: bool,
    },
    PrependToCommand(Vec<String>),
    AppendToArgs(Vec<String>),
    /// Puts words before the command of each probe and hook that has one.
    WrapHandlers(HandlerWrappers),
    /// Turns probes and hooks of the pod's IP into `podinit probe`.
    FollowProbes(Prober),
    SetEnv(NewEntries),
    AddEnvIfMissing(Value),
    /// Tells `exec --watch` how kubelet would end the container, where that is not the usual way.
    PassOnStop {
        /// The variables for this pod. Each is added unless the container has it.
        entries: Vec<Value>,
        image_signal: Option<String>,
    },
    AddMount(Value),
    /// Replaces the mount at the same path, or adds it if there is none.
    PlaceMount(Value),
}

/// What had to be read before a plan could be made, so that planning itself reads nothing.
pub struct Sources {
    /// Neither `kubectl drain` nor the autoscaler evicts the pods of a DaemonSet.
    pub is_evictable: bool,
    pub templates: Option<Templates>,
    /// What each of [`images_to_inspect`] runs, by the container's name.
    pub image_commands: BTreeMap<String, ImageCommand>,
}
