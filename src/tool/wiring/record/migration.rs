//! Earlier records, brought up to the current version as they are read. No other code knows of versions.

use super::{Record, VERSION};
use crate::tool::k8s::{Container, Pod};
use crate::tool::wiring::layout::{DIRECTORY, INPUT_VOLUME, NAME, TEMPLATE_VOLUME};

pub fn migrate(mut record: Record, pod: Pod) -> Record {
    // The list of mounts came together with the checksums.
    if record.checksums.is_none() {
        list_mounts(&mut record, pod);
    }
    // Before placeholders, `exec` got the references that it filled in past kubelet by escaping them.
    if record.version < 4 {
        for wired in &mut record.containers {
            wired.escaped = wired.exec_values().names();
        }
    }
    record.version = VERSION;
    record
}

/// Works out which mounts the wiring added.
fn list_mounts(record: &mut Record, pod: Pod) {
    let has_templates = record.has_volume(TEMPLATE_VOLUME);
    let init_mounts = pod.container(NAME).into_iter().flat_map(Container::mounts);
    let inputs = init_mounts.filter(|mount| mount.volume().starts_with(INPUT_VOLUME));
    let inputs: Vec<String> = inputs.map(|mount| mount.path().into()).collect();
    for wired in &mut record.containers {
        if !wired.wrapper.is_empty() || has_templates && wired.placed.is_empty() {
            wired.mounts.push(DIRECTORY.into());
        }
        if wired.exec_values().reads_files() {
            wired.mounts.extend_from_slice(&inputs);
        }
    }
}
