//! The containers of a live pod that take the address.

use super::survey;
use crate::tool::k8s::{Container, Pod};
use crate::tool::wiring::existing::{Handover, render_job};
use crate::tool::wiring::{Record, WiredContainer};

/// The containers that take what the init container wrote, or how that was lost.
pub fn receivers<'v>(pod: Pod<'v>, init: Container<'v>) -> Result<Vec<Container<'v>>, String> {
    let others = pod
        .containers()
        .filter(|container| container.name != init.name);
    if survey::is_own(pod) {
        return Ok(Vec::new());
    }
    if let Some(receivers) = recorded_receivers(pod) {
        return receivers;
    }
    let Some(handover) = render_job(pod).and_then(|(spec, job)| Handover::new(&spec, &job)) else {
        return Ok(others.collect());
    };
    let volume = init
        .mount_of(&handover.path)
        .map_or("", |(mount, _)| mount.volume());
    let receivers: Vec<Container> = others
        .filter(|&container| handover.may_reach(container, volume))
        .collect();
    if receivers.is_empty() {
        return Err(format!("no container uses {}", handover.path));
    }
    Ok(receivers)
}

/// The same for a pod that `patch` has wired.
pub fn recorded_receivers(pod: Pod<'_>) -> Option<Result<Vec<Container<'_>>, String>> {
    let receiver = |wired: &WiredContainer| {
        let takes_it =
            |&one: &Container| wired.lost_field(one).is_none() && wired.lost_place(one).is_none();
        pod.container(&wired.name).filter(takes_it).ok_or_else(|| {
            format!(
                "container {} no longer takes the address; run `podinit patch` again",
                wired.name
            )
        })
    };
    Some(
        Record::read(pod)
            .ok()??
            .containers
            .iter()
            .map(receiver)
            .collect(),
    )
}
