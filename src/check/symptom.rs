//! What a cluster says about a failing pod, from its status and its events.

use serde_json::Value;

use super::{Fault, Subject};
use crate::k8s::Container;
use crate::k8s::value::{items, text};

pub struct Symptom<'a> {
    /// The pod and container, where the symptom comes from a pod's status.
    pub source: Option<(&'a Subject<'a>, Container<'a>)>,
    /// The JSON pointer of the report.
    pub pointer: String,
    /// What kubelet or the runtime said. It can hold a container's log, so rules quote little of it.
    pub message: String,
    /// How the container last ended.
    pub exit_code: Option<i64>,
    pub restarts: u64,
}

impl Symptom<'_> {
    pub fn fault(&self, message: impl AsRef<str>, remedy: impl Into<String>) -> Fault {
        match &self.source {
            Some((_, container)) => {
                Fault { pointer: self.pointer.clone(), ..Fault::in_container(container, "", message, remedy) }
            }
            None => Fault::new(&self.pointer, format!("it {}", message.as_ref()), remedy),
        }
    }
}

pub fn is_well(pod: &Value) -> bool {
    let status = &pod["status"];
    status["phase"] == "Succeeded"
        || items(&status["conditions"]).iter().any(|c| c["type"] == "Ready" && c["status"] == "True")
}

/// One for each container that is not running now.
pub fn of_pod<'a>(subject: &'a Subject<'a>) -> Vec<Symptom<'a>> {
    let symptom = |container: Container<'a>| {
        let list = if container.is_init { "initContainerStatuses" } else { "containerStatuses" };
        let statuses = items(&subject.pod["status"][list]);
        let (index, status) = statuses.iter().enumerate().find(|(_, status)| status["name"] == container.name)?;
        let state = &status["state"];
        let ended = state.get("terminated").unwrap_or(&status["lastState"]["terminated"]);
        state.get("running").is_none().then(|| Symptom {
            source: Some((subject, container)),
            pointer: format!("/status/{list}/{index}/state"),
            message: [text(&ended["message"]), text(&state["waiting"]["message"])].join("\n"),
            // Waiting for anything but a back-off, such as an image, is another story than the last exit.
            exit_code: ended["exitCode"]
                .as_i64()
                .filter(|_| state["waiting"]["reason"].as_str().is_none_or(|r| r == "CrashLoopBackOff")),
            restarts: status["restartCount"].as_u64().unwrap_or_default(),
        })
    };
    // A pod that is being deleted stops its containers on purpose.
    let staying = subject.pod["metadata"]["deletionTimestamp"].is_null();
    subject.containers().filter(|_| staying).filter_map(symptom).collect()
}

/// The namespace and name of the pod that an event is about, and what it says.
pub fn of_event(event: &Value) -> Option<(&str, &str, Symptom<'static>)> {
    // The core API's field names, then those of events.k8s.io.
    let about = event.get("involvedObject").or(event.get("regarding")).filter(|about| about["kind"] == "Pod")?;
    let field = ["message", "note"].into_iter().find(|field| event[field].is_string())?;
    let symptom = Symptom {
        source: None,
        pointer: format!("/{field}"),
        message: text(&event[field]).into(),
        exit_code: None,
        restarts: 0,
    };
    Some((text(&about["namespace"]), text(&about["name"]), symptom))
}
