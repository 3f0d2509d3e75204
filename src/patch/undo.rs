//! Taking out of a pod what its record says was added.

use std::collections::BTreeMap;

use serde_json::Value;

use super::blanks;
use crate::diagnostic::{Result, failure};
use crate::k8s::value::{field_mut, items, name_of, remove, replace, text};
use crate::k8s::{Pod, containers_mut};
use crate::wiring::layout::{DIRECTORY, NAME, is_wrapper, reads_env_file, runs_podinit};
use crate::wiring::{ANNOTATION, Record, WiredContainer};

/// The pod `wired` without its wiring.
pub fn undo(record: &Record, wired: Pod) -> Result<Value> {
    let targets: BTreeMap<&str, &WiredContainer> = record
        .containers
        .iter()
        .map(|target| (target.name.as_str(), target))
        .collect();
    let mut pod = wired.0.clone();
    for container in containers_mut(&mut pod) {
        if let Some(target) = targets.get(name_of(container)) {
            undo_container(record, target, container);
        }
    }

    let spec = field_mut(&mut pod, "spec");
    remove_named(record, spec, "initContainers", &[NAME.to_owned()]);
    remove_named(record, spec, "volumes", &record.volumes);
    remove_named(record, spec, "imagePullSecrets", &record.pull_secrets);

    let metadata = field_mut(&mut pod, "metadata");
    remove(field_mut(metadata, "annotations"), ANNOTATION);
    blanks::restore(metadata, "annotations", record.blank.get("annotations"));
    blanks::restore(&mut pod, "metadata", record.blank.get("metadata"));

    for container in Pod(&pod).containers() {
        let runs_wrapper =
            targets.contains_key(container.name) && container.words().any(is_wrapper);
        let reads_file = container.env().iter().any(reads_env_file);
        let mounts_volume = container
            .mounts()
            .iter()
            .any(|mount| has_name_in(mount, &record.volumes));
        if runs_wrapper || reads_file || mounts_volume {
            return Err(failure!(
                "container {} has changed since it was patched, and would still need {DIRECTORY}",
                container.name
            )
            .advise("take that use out by hand first"));
        }
    }
    Ok(pod)
}

fn has_name_in(item: &Value, names: &[String]) -> bool {
    names.iter().any(|name| name == name_of(item))
}

fn remove_named(record: &Record, spec: &mut Value, field: &str, names: &[String]) {
    if let Some(list) = filled_list(spec, field) {
        list.retain(|item| !has_name_in(item, names));
        blanks::restore(spec, field, record.blank.get(field));
    }
}

/// A list that is empty now is left as it is written, because the wiring has nothing in it.
fn filled_list<'v>(owner: &'v mut Value, field: &str) -> Option<&'v mut Vec<Value>> {
    owner
        .get_mut(field)?
        .as_array_mut()
        .filter(|list| !list.is_empty())
}

fn undo_container(record: &Record, target: &WiredContainer, container: &mut Value) {
    undo_probes(target, container);
    for field in ["command", "args", "env", "volumeMounts"] {
        let Some(list) = filled_list(container, field) else {
            continue;
        };
        match field {
            "command" => undo_command(target, list),
            "args" => undo_args(target, list),
            "env" => undo_env(target, list),
            _ => undo_mounts(record, target, list),
        }
        blanks::restore(
            container,
            field,
            record
                .blank
                .get(&blanks::container_key(&target.name, field)),
        );
    }
}

/// A probe that someone has replaced since is left as it is.
fn undo_probes(target: &WiredContainer, container: &mut Value) {
    for (field, original) in &target.probes {
        if let Some(probe) = container.get_mut(field)
            && runs_podinit(probe)
        {
            for (kind, handler) in original.as_object().into_iter().flatten() {
                replace(probe, "exec", kind, handler.clone());
            }
        }
    }
}

fn undo_mounts(record: &Record, target: &WiredContainer, mounts: &mut Vec<Value>) {
    for mount in std::mem::take(mounts) {
        if !has_name_in(&mount, &record.volumes) {
            mounts.push(mount);
        } else if let Some(replaced) = target.placed.get(text(&mount["mountPath"]))
            && !replaced.is_null()
        {
            mounts.push(replaced.clone());
        }
    }
}

fn undo_command(target: &WiredContainer, command: &mut Vec<Value>) {
    if target.wraps(command) {
        command.drain(..target.wrapper.len());
        if *command == target.entrypoint {
            command.clear();
        }
    }
    restore_rewritten_words(target, command);
}

fn undo_args(target: &WiredContainer, args: &mut Vec<Value>) {
    if *args == target.args {
        args.clear();
    }
    restore_rewritten_words(target, args);
}

fn restore_rewritten_words(target: &WiredContainer, words: &mut [Value]) {
    for word in words {
        if let Some(original) = target.rewritten.get(text(word)) {
            *word = original.clone();
        }
    }
}

/// Each of podinit's entries gives way to the entry that it replaced, if there was one.
fn undo_env(target: &WiredContainer, env: &mut Vec<Value>) {
    for (name, replaced) in &target.env {
        let mut replaced = items(replaced).iter();
        for entry in std::mem::take(env) {
            if entry["name"] == *name && is_our_entry(target, &entry) {
                env.extend(replaced.next().cloned());
            } else {
                env.push(entry);
            }
        }
    }
}

fn is_our_entry(target: &WiredContainer, entry: &Value) -> bool {
    if target.wrapper.is_empty() {
        return reads_env_file(entry);
    }
    // Beside a wrapper, the only entries added are the pod's own fields that `--set` reads.
    entry["valueFrom"].get("fieldRef").is_some()
}
