//! Whether another container takes over the file that podinit writes.

use super::{Fault, PATCH_AGAIN, Subject};
use crate::tool::k8s::{Container, Part, Pod, Volume, expansion};
use crate::tool::text::basename;
use crate::tool::wiring::existing::Handover;
use crate::tool::wiring::{Record, WiredContainer};

pub fn check(
    subject: &Subject,
    init: Container,
    handover: &Handover,
    record: Option<&Record>,
) -> Vec<Fault> {
    let path = handover.path.as_str();
    let Some((mount, path_in_volume)) = init.mount_of(path) else {
        // A relative path depends on the image's working directory.
        if !path.starts_with('/') {
            return Vec::new();
        }
        let message =
            format!("writes {path}, which is on no volume, so no other container can see it");
        let remedy = "mount an emptyDir there, and in the container that needs it";
        return vec![Fault::in_container(init, "/volumeMounts", message, remedy)];
    };
    let volume = mount.volume();
    let others: Vec<Container> = subject
        .pod
        .containers()
        .filter(|container| container.name != init.name)
        .collect();

    let mut faults = Vec::new();
    for &container in &others {
        if container.paths_in_command().any(|word| word == path)
            && !container.finds_on(path, volume)
        {
            let message =
                format!("runs {path}, but podinit's volume {volume} is not mounted there");
            let directory = path
                .strip_suffix(path_in_volume)
                .unwrap_or(path)
                .trim_end_matches('/');
            faults.push(Fault::in_container(
                container,
                "/command",
                message,
                format!("mount it at {directory}"),
            ));
        }
    }
    if let Some(record) = record {
        faults.extend(lost(subject.pod, record, &handover.variables, volume));
        return faults;
    }

    // A hostPath or any other volume but an emptyDir may have readers outside the pod.
    let is_private = subject
        .pod
        .volume_of(mount)
        .is_some_and(Volume::is_empty_dir);
    let is_used = others.iter().any(|&one| handover.may_reach(one, volume));
    if is_private && !is_used {
        let message = format!(
            "writes {path}, but no container uses it, so {} is not handed over",
            handover.variables
        );
        faults.push(Fault::in_container(init, "", message, PATCH_AGAIN));
    }
    faults
}

/// The containers that `patch` wired, and that an upgrade has changed back. `volume` has the hand-over file.
pub fn lost(pod: Pod, record: &Record, variables: &str, volume: &str) -> Vec<Fault> {
    let mut faults = Vec::new();
    for wired in &record.containers {
        if let Some(container) = pod.container(&wired.name) {
            faults.extend(lost_wiring(container, wired, variables, volume));
            faults.extend(lost_place(container, wired));
        }
    }
    faults
}

fn lost_wiring(
    container: Container,
    wired: &WiredContainer,
    variables: &str,
    volume: &str,
) -> Option<Fault> {
    let field = wired.lost_field(container)?;
    let part = basename(field);
    let message = match part {
        "command" | "env" => format!(
            "no longer takes podinit's output, so {variables} is no longer handed over: an upgrade or apply has restored its {part}"
        ),
        "args" => {
            "no longer has the words of --arg: an upgrade or apply has restored its args".into()
        }
        _ => format!("has a {part} that goes round podinit, and so does not get {variables}"),
    };
    let fault = Fault::in_container(container, field, message, PATCH_AGAIN);

    // With no placeholder, a `$(VAR)` in the new command may need another way of handing over.
    let has_references = container
        .words()
        .any(|word| !expansion::references(word).is_empty());
    let is_enough = part == "command" && !(has_references && wired.placeholders.is_empty());
    if !is_enough || container.command().is_empty() || !container.mounts_volume(volume) {
        return Some(fault);
    }
    let (name, wrapper) = (wired.name.clone(), wired.wrapper.clone());
    Some(fault.fixed_by(move |pod| {
        if let Some(mut container) = pod.container(&name) {
            container.prepend(Part::Command, &wrapper);
        }
    }))
}

fn lost_place(container: Container, wired: &WiredContainer) -> Option<Fault> {
    let path = wired.lost_place(container)?;
    let message = format!(
        "no longer mounts podinit's output at {path}: an upgrade or apply has restored its mounts"
    );
    Some(Fault::in_container(
        container,
        "/volumeMounts",
        message,
        PATCH_AGAIN,
    ))
}
