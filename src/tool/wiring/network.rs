//! `--network`: whose links podinit will see in a pod.

use super::settings::NetworkChoice;
use super::{Templates, WiringSpec};
use crate::base::diagnostic::{Result, failure};
use crate::tool::k8s::POD_SECURITY;
use crate::tool::k8s::inside::PodContext;

/// What a plan asks of a pod's network.
#[derive(Clone, Copy, PartialEq)]
pub enum NetworkPlan {
    /// Any will do: nothing is looked up, or the user means the pod's own links.
    Any,
    /// The pod must show `hostNetwork` or a second network by itself.
    MustShowOne,
    /// The pod gets `hostNetwork`, unless it has that.
    TurnOnHost,
}

impl NetworkPlan {
    pub fn new(
        spec: &WiringSpec,
        templates: Option<&Templates>,
        pod_context: PodContext,
    ) -> Result<Self> {
        let files = templates.into_iter().flat_map(Templates::known);
        match spec.settings.network {
            Some(NetworkChoice::Host) => refuse_conflicts(pod_context).map(|()| Self::TurnOnHost),
            None if spec.looks_up(files) => {
                require_shown_network(pod_context).map(|()| Self::MustShowOne)
            }
            Some(NetworkChoice::Pod) | None => Ok(Self::Any),
        }
    }
}

fn require_shown_network(PodContext { pod, .. }: PodContext) -> Result<()> {
    if pod.has_host_network() || pod.has_second_network() {
        return Ok(());
    }
    Err(
        failure!("it has no hostNetwork, so podinit would not see the node's NICs")
            .advise("--network host, which turns hostNetwork on")
            .advise("--network pod, if the pod's own links are meant"),
    )
}

fn refuse_conflicts(pod_context: PodContext) -> Result<()> {
    if pod_context.pod.has_host_network() {
        return Ok(());
    }
    if let Some(conflict) = pod_context.pod.conflict_with_host_network() {
        return Err(failure!("it cannot have hostNetwork, as it has {conflict}")
            .advise("take that out; or --network pod, if the pod's own links are meant"));
    }
    let namespace = pod_context.object.namespace();
    if let Some(level) = pod_context.catalog.strict_level(namespace) {
        return Err(failure!("it cannot have hostNetwork, as namespace {namespace} enforces the {level} level")
            .advise(format!("label the namespace {POD_SECURITY}: privileged; or --network pod, if the pod's own links are meant")));
    }
    Ok(())
}
