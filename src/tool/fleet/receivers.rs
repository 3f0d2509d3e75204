//! The containers of a live pod that take the address, and those that should.

use crate::tool::k8s::{Container, Pod};
use crate::tool::wiring::existing::{Handover, mounted_image, render_job};
use crate::tool::wiring::layout::{ENV_VERIFIER, NAME};
use crate::tool::wiring::{Record, WiredContainer};

const ADDRESS_FIELDS: [&str; 4] = [
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub struct Receivers<'v>(pub Vec<Container<'v>>);

impl<'v> Receivers<'v> {
    /// `init` is podinit's init container, if the pod has one. An error says how the wiring was lost.
    pub fn find(
        pod: Pod<'v>,
        init: Option<Container<'v>>,
        record: Option<&Record>,
    ) -> Result<Self, String> {
        let containers = match (record, init) {
            (Some(record), _) => recorded(pod, record)?,
            (None, Some(init)) => taking_files_of(pod, init)?,
            (None, None) => pod
                .containers()
                .filter(|&one| mounted_image(pod, one).is_some())
                .collect(),
        };
        if containers.is_empty() && init.is_none() {
            return Err("no container runs podinit".into());
        }
        Ok(Self(containers))
    }
}

/// For a pod that was wired by hand.
fn taking_files_of<'v>(pod: Pod<'v>, init: Container<'v>) -> Result<Vec<Container<'v>>, String> {
    let others = pod
        .containers()
        .filter(|container| container.name != init.name);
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

fn recorded<'v>(pod: Pod<'v>, record: &Record) -> Result<Vec<Container<'v>>, String> {
    let receiver = |wired: &WiredContainer| match pod.container(&wired.name) {
        Some(one) if wired.lost_field(one).is_none() && wired.lost_place(one).is_none() => Ok(one),
        _ => Err(format!(
            "container {} no longer takes the address; run `podinit patch` again",
            wired.name
        )),
    };
    record.containers.iter().map(receiver).collect()
}

/// The names of a container that the wiring does not know of, and of the handed-over variable that it takes from kubelet.
pub fn left_on_downward_api<'v>(
    pod: Pod<'v>,
    record: &Record,
    handed_over: &[&str],
) -> Option<(&'v str, &'v str)> {
    let is_known = |name: &str| {
        [NAME, ENV_VERIFIER].contains(&name)
            || record.container(name).is_some()
            || record.left_out.iter().any(|one| one == name)
    };
    for container in pod
        .containers()
        .filter(|container| !is_known(container.name))
    {
        for entry in handed_over
            .iter()
            .filter_map(|name| container.variable(name))
        {
            if entry
                .pod_field()
                .is_some_and(|field| ADDRESS_FIELDS.contains(&field))
            {
                return Some((container.name, entry.name()));
            }
        }
    }
    None
}
