//! What a cluster says about a pod in its status.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::value::{items, text};
use super::{Container, Pod};

/// Where on its way a pod fails, in the order of that way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The pod's controller cannot create it.
    Creation,
    Scheduling,
    /// The pod's network or its volumes.
    Sandbox,
    Image,
    /// What a container is given, such as a Secret for its environment.
    Setup,
    /// The runtime cannot start the command.
    Start,
    /// An init container does not end.
    Init,
    /// The command ends.
    Exit,
    Probe,
    /// The pod as a whole was evicted or rejected.
    Ended,
    /// A warning that need not mean a failure.
    Unknown,
}

/// Whether a message is a container runtime's word that it could not start a command.
pub fn is_start_failure(message: &str) -> bool {
    const SIGNS: [&str; 6] = [
        "OCI runtime",
        "container process",
        "failed to create containerd task",
        "container create failed",
        "executable file",
        "no command specified",
    ];
    SIGNS.iter().any(|sign| message.contains(sign))
}

/// Whether a live pod is ready, or has ended well.
pub fn is_well(pod: Pod) -> bool {
    phase(pod) == "Succeeded" || condition(pod, "Ready")["status"] == "True"
}

/// A cluster's word for a state, such as `Evicted`, and its message. Either may be empty.
pub struct StatusMessage<'v> {
    pub reason: &'v str,
    pub message: &'v str,
}

impl<'v> StatusMessage<'v> {
    pub(super) fn from_state(state: &'v Value) -> Self {
        Self {
            reason: text(&state["reason"]),
            message: text(&state["message"]),
        }
    }
}

/// Why the pod as a whole was evicted or rejected, if it was.
pub fn ended_by_cluster(pod: Pod<'_>) -> Option<StatusMessage<'_>> {
    let said = StatusMessage::from_state(&pod.0["status"]);
    if phase(pod) != "Failed" || said.reason.is_empty() {
        return None;
    }
    Some(said)
}

/// What the scheduler has said, if it has not placed the pod.
pub fn unscheduled(pod: Pod<'_>) -> Option<StatusMessage<'_>> {
    let condition = condition(pod, "PodScheduled");
    if condition["status"] != "False" {
        return None;
    }
    Some(StatusMessage::from_state(condition))
}

/// With a nominated node, other pods are making room for it.
pub fn lacks_node(pod: Pod) -> bool {
    pod.node_name().is_none() && pod.0["status"]["nominatedNodeName"].is_null()
}

pub fn pod_ip(pod: Pod<'_>) -> &str {
    text(&pod.0["status"]["podIP"])
}

/// The pod's condition of this type, or null.
fn condition<'v>(pod: Pod<'v>, kind: &str) -> &'v Value {
    let mut conditions = items(&pod.0["status"]["conditions"]).iter();
    conditions
        .find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}

pub fn phase(pod: Pod<'_>) -> &str {
    text(&pod.0["status"]["phase"])
}

pub fn is_being_deleted(pod: Pod) -> bool {
    !pod.0["metadata"]["deletionTimestamp"].is_null()
}

/// The kind and name of the workload that made a pod, through any ReplicaSet.
pub fn maker(pod: Pod<'_>) -> Option<(&str, &str)> {
    let (kind, name) = pod.metadata().owner().filter(|&(kind, _)| kind != "Node")?;
    if kind != "ReplicaSet" {
        return Some((kind, name));
    }
    let through = |(kind, label)| {
        let hash = pod.metadata().label(label)?;
        Some((kind, name.strip_suffix(hash)?.strip_suffix('-')?))
    };
    let hashes = [
        ("Deployment", "pod-template-hash"),
        ("Rollout", "rollouts-pod-template-hash"),
    ];
    let above = hashes.into_iter().find_map(through);
    Some(above.unwrap_or((kind, name)))
}

pub struct ContainerStatus<'v> {
    value: &'v Value,
    /// The status's JSON pointer below the pod.
    pub pointer: String,
}

impl<'v> ContainerStatus<'v> {
    pub fn find(pod: Pod<'v>, container: Container) -> Option<Self> {
        let list = if container.is_init {
            "initContainerStatuses"
        } else {
            "containerStatuses"
        };
        let mut statuses = items(&pod.0["status"][list]).iter().enumerate();
        let (index, value) = statuses.find(|(_, status)| status["name"] == container.name)?;
        Some(Self {
            value,
            pointer: format!("/status/{list}/{index}"),
        })
    }

    pub fn is_running(&self) -> bool {
        self.value["state"].get("running").is_some()
    }

    pub fn has_ended(&self) -> bool {
        self.value["state"].get("terminated").is_some()
    }

    pub fn is_ready(&self) -> bool {
        self.value["ready"] == true
    }

    pub fn restarts(&self) -> u64 {
        self.value["restartCount"].as_u64().unwrap_or_default()
    }

    /// Why the container waits. Both parts are empty if it does not.
    pub fn waiting(&self) -> StatusMessage<'v> {
        StatusMessage::from_state(&self.value["state"]["waiting"])
    }

    /// The stage at which it is stuck, or at which it last ended. An exit with status 0 counts too.
    pub fn stopped_at(&self) -> Option<Stage> {
        Some(match self.waiting().reason {
            "ContainerCreating" | "PodInitializing" | "RestartingAllContainers" => return None,
            "" if self.exit_code().is_none() => return None,
            "" | "CrashLoopBackOff" => match self.last_words().reason {
                "StartError" | "ContainerCannotRun" => Stage::Start,
                _ => Stage::Exit,
            },
            "RunContainerError" => Stage::Start,
            "RegistryUnavailable" | "SignatureValidationFailed" => Stage::Image,
            reason if reason.contains("Image") => Stage::Image,
            _ if is_start_failure(self.waiting().message) => Stage::Start,
            _ => Stage::Setup,
        })
    }

    /// How the container ended, now or else before its last restart.
    fn termination(&self) -> &'v Value {
        self.value["state"]
            .get("terminated")
            .unwrap_or(&self.value["lastState"]["terminated"])
    }

    pub fn exit_code(&self) -> Option<i64> {
        self.termination()["exitCode"].as_i64()
    }

    pub fn last_words(&self) -> StatusMessage<'v> {
        StatusMessage::from_state(self.termination())
    }

    /// When it last ended.
    pub fn ended_at(&self) -> Option<SystemTime> {
        time(&self.termination()["finishedAt"])
    }

    /// When the run began that it last ended. kubelet gives 1970 for a run that could not start, which began when it ended.
    pub fn last_started_at(&self) -> Option<SystemTime> {
        match time(&self.termination()["startedAt"]) {
            Some(SystemTime::UNIX_EPOCH) => self.ended_at(),
            started => started,
        }
    }

    pub fn length_of_last_run(&self) -> Option<Duration> {
        self.ended_at()?
            .duration_since(self.last_started_at()?)
            .ok()
    }

    pub fn running_since(&self) -> Option<SystemTime> {
        time(&self.value["state"]["running"]["startedAt"])
    }
}

fn time(value: &Value) -> Option<SystemTime> {
    super::timestamp::parse(value.as_str()?)
}
