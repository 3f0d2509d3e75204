//! Wiring that runs podinit from an image volume, and the clusters that have no such volumes.

use super::{Fault, Subject, Symptom, handover};
use crate::base::wording::listing;
use crate::tool::k8s::status::Stage;
use crate::tool::k8s::{Container, Volume};
use crate::tool::wiring::Record;
use crate::tool::wiring::layout::{IMAGE_VOLUME, MOUNTED_PROGRAM};

const DROPPED: &str = "has no image volume that brings podinit: an API server without that feature drops the volume in silence";

const REMEDY: &str = "image volumes need Kubernetes 1.35 or its ImageVolume feature gate, and containerd 2.1 or CRI-O; \
    without those, run `podinit patch` again without --image-volume";

pub fn check(subject: &Subject, record: Option<&Record>) -> Vec<Fault> {
    let pod = subject.pod;
    let lacks_it = |container: &Container| {
        let volume = container
            .mount_of(MOUNTED_PROGRAM)
            .and_then(|(mount, _)| pod.volume_of(mount));
        // A volume of the user's own may bring the file by itself.
        let is_dropped = |volume: Volume| volume.name() == IMAGE_VOLUME && volume.image().is_none();
        runs_it(*container) && volume.is_none_or(is_dropped)
    };
    let dropped = |container| {
        Fault::in_container(container, "/command", DROPPED, REMEDY).stopping_at(&[Stage::Start])
    };
    let mut faults: Vec<_> = pod.containers().filter(lacks_it).map(dropped).collect();
    if let Some(record) = record.filter(|record| record.has_volume(IMAGE_VOLUME)) {
        let variables = record
            .containers
            .first()
            .map(|wired| listing(wired.exec_values().names()));
        faults.extend(handover::lost(
            pod,
            record,
            &variables.unwrap_or_default(),
            IMAGE_VOLUME,
        ));
    }
    faults
}

fn runs_it(container: Container) -> bool {
    container.words().any(|word| word == MOUNTED_PROGRAM)
}

pub fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let says = |words| symptom.message.contains(words);
    let cause = match symptom.stage {
        Stage::Start if says(MOUNTED_PROGRAM) && (says("no such file") || says("not found")) => {
            DROPPED
        }
        Stage::Sandbox if says(IMAGE_VOLUME) && says("no volume plugin matched") => {
            "is on a node whose kubelet has no image volumes"
        }
        // Such a runtime is given a mount with no path on the host.
        Stage::Setup
            if symptom.container.is_some_and(runs_it)
                && (says("mkdir \"\"") || says("HostPath is empty")) =>
        {
            "is on a node whose container runtime has no image volumes"
        }
        _ => return None,
    };
    Some(symptom.fault(format!("{cause}: {}", symptom.said()), REMEDY))
}
