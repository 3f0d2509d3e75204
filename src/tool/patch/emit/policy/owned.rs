//! A policy that is made from one pod, for the next pods of that pod's owner.

use super::cel;
use crate::base::diagnostic::{Result, failure};
use crate::tool::k8s::Metadata;
use crate::tool::wiring::Plan;

/// The label that a Deployment puts on its pods, and at the end of each ReplicaSet's name.
const HASH: &str = "pod-template-hash";

pub struct Successors {
    /// The kind and name that the policy is named after.
    pub kind: String,
    pub name: String,
    /// A CEL expression that is true of those pods.
    pub condition: String,
}

/// Returns `None` for a pod with no owner.
pub fn successors(pod: Metadata, plan: &Plan) -> Result<Option<Successors>> {
    let Some((kind, name)) = pod.owner() else {
        return Ok(None);
    };
    let owned_by = |name: String| {
        let kind = cel::string(kind);
        format!(
            "object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == {kind} && o.name == {name})"
        )
    };
    let deployment = pod
        .label(HASH)
        .and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-'));
    let (kind, name, condition) = match (kind, deployment) {
        ("ReplicaSet", Some(deployment)) => {
            let hash = format!("object.metadata.?labels[?'{HASH}'].orValue('')");
            let start = cel::string(&format!("{deployment}-"));
            (
                "Deployment",
                deployment.into(),
                owned_by(format!("{start} + {hash}")),
            )
        }
        // These owners are made anew under another name, or make no pod through the API server.
        ("ReplicaSet" | "Job" | "Node" | "Pod", _) => {
            return Err(failure!("its owner, {kind}/{name}, does not show which pods will follow it")
                .advise("make the policy from the workload above it, such as its CronJob; for a static pod, use --emit manifest"));
        }
        ("DaemonSet" | "StatefulSet" | "ReplicationController", _) => {
            (kind, name.into(), owned_by(cel::string(name)))
        }
        // An operator's object may own pods of several roles, which have other containers.
        _ => {
            let target = plan.targets.last().map_or("", |target| &target.name);
            let has_target = format!(
                "(object.spec.containers + {}).exists(c, c.name == {})",
                cel::items("object.spec", "initContainers"),
                cel::string(target)
            );
            (
                kind,
                format!("{name}.{target}"),
                format!("{} && {has_target}", owned_by(cel::string(name))),
            )
        }
    };
    Ok(Some(Successors {
        kind: kind.into(),
        name,
        condition,
    }))
}
