//! What a live workload's status says of the pods that it should have made.

use super::Workload;
use super::status::StatusMessage;
use super::value::items;

pub enum Creation<'v> {
    /// A condition of the workload says that it fails.
    Fails(StatusMessage<'v>),
    /// The workload wants pods, and its controller has counted none. A pod that it has only just created is not counted.
    HasNone,
    /// The workload has all the pods that it wants, whatever older events say.
    Done,
    Unknown,
}

pub fn creation<'v>(kind: &str, workload: &'v Workload) -> Creation<'v> {
    let (spec, status) = (&workload.value["spec"], &workload.value["status"]);
    let holds = |kind: &str| {
        items(&status["conditions"])
            .iter()
            .find(|one| one["type"] == kind && one["status"] == "True")
    };
    if let Some(failure) = holds("ReplicaFailure") {
        return Creation::Fails(StatusMessage::from_state(failure));
    }
    let count = |field: &str| status[field].as_u64().unwrap_or_default();
    let (wanted, made) = match kind {
        _ if !status.is_object() => return Creation::Unknown,
        // These kinds have that condition for as long as they fail.
        "Deployment" | "ReplicaSet" | "ReplicationController" => return Creation::Done,
        "Job"
            if holds("Complete").is_some()
                || spec["suspend"] == true
                // A Job that has been resumed keeps this until its controller has seen that.
                || holds("Suspended").is_some()
                || spec["parallelism"] == 0 =>
        {
            return Creation::Done;
        }
        "Job"
            if status["startTime"].is_string()
                && count("active")
                    + count("succeeded")
                    + count("failed")
                    + count("terminating")
                    == 0
                && status["uncountedTerminatedPods"]
                    .as_object()
                    .is_none_or(|pods| pods.is_empty()) =>
        {
            return Creation::HasNone;
        }
        // Until the controller has seen it, its counts are all 0.
        _ if status["observedGeneration"].is_null() => return Creation::Unknown,
        "StatefulSet" => (spec["replicas"].as_u64().unwrap_or(1), count("replicas")),
        // With `maxSurge`, an old pod stays while its successor is refused.
        "DaemonSet"
            if count("currentNumberScheduled") > count("updatedNumberScheduled")
                && !workload.updates_on_delete() =>
        {
            return Creation::Unknown;
        }
        "DaemonSet" => (
            count("desiredNumberScheduled"),
            count("currentNumberScheduled"),
        ),
        _ => return Creation::Unknown,
    };
    let generation = workload.value["metadata"]["generation"].as_u64();
    let counts_are_of_this_spec = count("observedGeneration") >= generation.unwrap_or_default();
    match made {
        _ if made >= wanted => Creation::Done,
        0 if counts_are_of_this_spec => Creation::HasNone,
        _ => Creation::Unknown,
    }
}

/// What a Deployment says once its rollout has passed its deadline.
pub fn stuck_rollout(workload: &Workload) -> Option<StatusMessage<'_>> {
    let mut conditions = items(&workload.value["status"]["conditions"]).iter();
    conditions
        .find(|one| one["type"] == "Progressing" && one["status"] == "False")
        .map(StatusMessage::from_state)
}
