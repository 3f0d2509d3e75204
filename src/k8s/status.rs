//! What a cluster says about a pod, in its status and in events.

use serde_json::Value;

use super::value::{items, text};
use super::{Container, Pod};

/// Whether a live pod is ready, or has ended well.
pub fn is_well(pod: Pod) -> bool {
    let conditions = items(&pod.0["status"]["conditions"]);
    phase(pod) == "Succeeded"
        || conditions
            .iter()
            .any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

pub fn phase(pod: Pod<'_>) -> &str {
    text(&pod.0["status"]["phase"])
}

pub fn is_being_deleted(pod: Pod) -> bool {
    !pod.0["metadata"]["deletionTimestamp"].is_null()
}

pub struct ContainerStatus<'v> {
    value: &'v Value,
    /// Its JSON pointer below the pod.
    pub pointer: String,
}

impl<'v> ContainerStatus<'v> {
    pub fn of(pod: Pod<'v>, container: Container) -> Option<Self> {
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

    pub fn restarts(&self) -> u64 {
        self.value["restartCount"].as_u64().unwrap_or_default()
    }

    pub fn waiting_reason(&self) -> Option<&'v str> {
        self.value["state"]["waiting"]["reason"].as_str()
    }

    pub fn waiting_message(&self) -> &'v str {
        text(&self.value["state"]["waiting"]["message"])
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

    pub fn termination_message(&self) -> &'v str {
        text(&self.termination()["message"])
    }
}

/// An event about a pod.
pub struct PodEvent<'v> {
    pub namespace: &'v str,
    pub pod: &'v str,
    pub message: &'v str,
    /// The name of the field that holds the message.
    pub message_field: &'static str,
}

impl<'v> PodEvent<'v> {
    /// The core API and events.k8s.io have different names for the same fields.
    pub fn read(event: &'v Value) -> Option<Self> {
        let about = event.get("involvedObject").or(event.get("regarding"))?;
        if about["kind"] != "Pod" {
            return None;
        }
        let message_field = ["message", "note"]
            .into_iter()
            .find(|field| event[field].is_string())?;
        let message = text(&event[message_field]);
        Some(Self {
            namespace: text(&about["namespace"]),
            pod: text(&about["name"]),
            message,
            message_field,
        })
    }
}
