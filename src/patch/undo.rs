//! Taking out of a pod what its record says was added.

use serde_json::Value;

use crate::diagnostic::{Result, failure};
use crate::k8s::{ContainerMut, EnvVar, Mount, Part, Workload, items, name_of};
use crate::render::Via;
use crate::wiring::layout::{DIRECTORY, NAME, handover_path, is_wrapper};
use crate::wiring::{ANNOTATION, Record, WiredContainer};

/// The workload `wired` without its wiring.
pub fn undo(record: &Record, wired: &Workload) -> Result<Workload> {
    let mut bare = wired.clone();
    let mut pod = bare.pod_mut();
    for target in &record.containers {
        if let Some(mut container) = pod.container(&target.name) {
            undo_container(record, target, &mut container);
        }
    }
    for (part, names) in [
        (Part::InitContainers, &vec![NAME.to_owned()]),
        (Part::Volumes, &record.volumes),
        (Part::PullSecrets, &record.pull_secrets),
    ] {
        pod.shrink(part, record.blank_of(part), |list| {
            list.retain(|item| !names.iter().any(|name| name == name_of(item)));
        });
    }
    pod.remove_annotation(ANNOTATION, |part| record.blank_of(part));

    for container in bare.pod().containers() {
        let is_target = record.container(container.name).is_some();
        if is_target && container.words().any(is_wrapper)
            || container.env().any(|entry| entry.reads_file_on(NAME))
            || container
                .mounts()
                .any(|one| record.has_volume(one.volume()))
        {
            return Err(failure!(
                "container {} has changed since it was patched, and would still need {DIRECTORY}",
                container.name
            )
            .advise("take that use out by hand first"));
        }
    }
    Ok(bare)
}

fn undo_container(record: &Record, target: &WiredContainer, container: &mut ContainerMut) {
    // A probe that someone has replaced since is left as it is.
    for (field, handler) in &target.probes {
        let program = handover_path(Via::Exec);
        let is_ours = |(own, words): (&str, Vec<&str>)| {
            own[1..] == *field && words.first() == Some(&&*program)
        };
        if container.view().probe_and_hook_commands().any(is_ours) {
            container.restore_probe(field, handler);
        }
    }
    let mut shrink = |part, change: &dyn Fn(&mut Vec<Value>)| {
        container.shrink(part, record.blank_in(&target.name, part), change);
    };
    shrink(Part::Command, &|command| {
        if target.wraps(command) {
            command.drain(..target.wrapper.len());
            if *command == target.entrypoint {
                command.clear();
            }
        }
    });
    shrink(Part::Args, &|args| {
        if *args == target.args {
            args.clear();
        }
    });
    shrink(Part::Env, &|env| undo_env(target, env));
    shrink(Part::Mounts, &|mounts| undo_mounts(record, target, mounts));
    container.rewrite_words(|word| {
        target
            .rewritten
            .get(word)
            .and_then(Value::as_str)
            .unwrap_or(word)
            .into()
    });
}

fn undo_mounts(record: &Record, target: &WiredContainer, mounts: &mut Vec<Value>) {
    for mount in std::mem::take(mounts) {
        if !record.has_volume(name_of(&mount)) {
            mounts.push(mount);
        } else if let Some(replaced) = target.placed.get(Mount(&mount).path())
            && !replaced.is_null()
        {
            mounts.push(replaced.clone());
        }
    }
}

/// Each of podinit's entries gives way to the entry that it replaced, if there was one.
fn undo_env(target: &WiredContainer, env: &mut Vec<Value>) {
    for (name, replaced) in &target.env {
        let mut replaced = items(replaced).iter();
        for entry in std::mem::take(env) {
            if name_of(&entry) == name && target.has_added(EnvVar(&entry)) {
                env.extend(replaced.next().cloned());
            } else {
                env.push(entry);
            }
        }
    }
}
