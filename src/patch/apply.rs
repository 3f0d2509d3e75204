//! Carrying out a plan on a pod, and recording what was done.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::blanks;
use crate::diagnostic::Result;
use crate::k8s::probe::pod_ip_probes;
use crate::k8s::value::{edit_list, field_mut, items, name_of, named, push, replace, set, text};
use crate::k8s::{Container, Pod, containers_mut, expansion, same_mount_path};
use crate::net::SelectArgs;
use crate::wiring::{ANNOTATION, Change, Plan, Record, WiredContainer, probe_command};

/// The pod `bare` with the wiring in it.
pub fn apply(plan: &Plan, bare: Pod) -> Result<Value> {
    let mut pod = bare.0.clone();
    let mut containers: BTreeMap<String, &mut Value> = containers_mut(&mut pod)
        .map(|container| (name_of(container).to_owned(), container))
        .collect();
    let mut record = Record::new();
    for target in &plan.targets {
        let Some(container) = containers.get_mut(&target.name) else {
            continue;
        };
        let mut wired = WiredContainer {
            name: target.name.clone(),
            ..WiredContainer::default()
        };
        for change in &target.changes {
            apply_change(change, container, &mut wired);
        }
        record.add(wired);
    }

    let spec = field_mut(&mut pod, "spec");
    add_init_container(plan, bare, spec);
    for volume in &plan.volumes {
        push(spec, "volumes", volume.clone());
        record.volumes.push(name_of(volume).into());
    }
    for secret in &plan.pull_secrets {
        if named(items(&spec["imagePullSecrets"]), secret).is_none() {
            push(spec, "imagePullSecrets", json!({ "name": secret }));
            record.pull_secrets.push(secret.clone());
        }
    }
    record.config_map = plan
        .config_map
        .as_ref()
        .map(|config_map| name_of(&config_map["metadata"]).to_owned());
    record.blank = blanks::filled(bare, Pod(&pod));
    set(
        field_mut(field_mut(&mut pod, "metadata"), "annotations"),
        ANNOTATION,
        record.to_annotation()?,
    );
    Ok(pod)
}

fn add_init_container(plan: &Plan, bare: Pod, spec: &mut Value) {
    let mut container = plan.init_container.clone();
    if bare.runs_as_root() {
        set(
            field_mut(&mut container, "securityContext"),
            "runAsUser",
            plan.user_in_place_of_root,
        );
    }
    edit_list(spec, "initContainers", |list| {
        // The targets are in the pod's order, so only the first can be the earliest init container.
        let first_target = plan
            .targets
            .first()
            .and_then(|target| list.iter().position(|init| init["name"] == target.name));
        list.insert(first_target.unwrap_or(list.len()), container);
    });
}

fn apply_change(change: &Change, container: &mut Value, wired: &mut WiredContainer) {
    match change {
        Change::DeferReferences(names) => defer_references(names, container, wired),
        Change::UseImageCommand {
            entrypoint, cmd, ..
        } => {
            set(container, "command", entrypoint.clone());
            wired.entrypoint = entrypoint.clone();
            if items(&container["args"]).is_empty() && !cmd.is_empty() {
                set(container, "args", cmd.clone());
                wired.args = cmd.clone();
            }
        }
        Change::PrependToCommand(words) => {
            prepend_to_command(words, container);
            wired.wrapper = words.clone();
        }
        Change::FollowProbes(select) => follow_probes(select, container, wired),
        Change::SetEnv(entry) => edit_list(container, "env", |env| {
            wired
                .env
                .insert(name_of(entry).into(), set_env(entry, env).into());
        }),
        Change::AddEnvIfMissing(entry) => {
            if named(items(&container["env"]), name_of(entry)).is_none() {
                push(container, "env", entry.clone());
                wired.env.insert(name_of(entry).into(), json!([]));
            }
        }
        Change::AddMount(mount) => push(container, "volumeMounts", mount.clone()),
        Change::PlaceMount(mount) => edit_list(container, "volumeMounts", |mounts| {
            wired
                .placed
                .insert(text(&mount["mountPath"]).into(), place_mount(mount, mounts));
        }),
    }
}

fn follow_probes(select: &SelectArgs, container: &mut Value, wired: &mut WiredContainer) {
    let before = container.clone();
    for probe in pod_ip_probes(Container::detached(&before)) {
        let command = probe_command(&probe, select);
        replace(
            field_mut(container, probe.field),
            probe.kind,
            "exec",
            json!({ "command": command }),
        );
        wired
            .probes
            .insert(probe.field.into(), json!({ probe.kind: probe.handler }));
    }
}

/// Returns the mount that the new one replaced, or null.
fn place_mount(new: &Value, mounts: &mut Vec<Value>) -> Value {
    if let Some(old) = mounts.iter_mut().find(|old| same_mount_path(old, new)) {
        return std::mem::replace(old, new.clone());
    }
    mounts.push(new.clone());
    Value::Null
}

pub fn prepend_to_command(words: &[String], container: &mut Value) {
    edit_list(container, "command", |command| {
        command.splice(..0, words.iter().map(|word| Value::from(word.as_str())));
    });
}

fn defer_references(names: &[String], container: &mut Value, wired: &mut WiredContainer) {
    for key in ["command", "args"] {
        for word in container
            .get_mut(key)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            let deferred =
                expansion::defer(text(word), |name| names.iter().any(|ours| ours == name));
            if *word != deferred {
                let original = std::mem::replace(word, deferred.as_str().into());
                wired.rewritten.insert(deferred, original);
            }
        }
    }
}

/// Returns the entries that the new one replaced.
fn set_env(new: &Value, env: &mut Vec<Value>) -> Vec<Value> {
    let name = name_of(new);
    let mut replaced = Vec::new();
    for entry in env.iter_mut() {
        if entry["name"] == name {
            replaced.push(std::mem::replace(entry, new.clone()));
        }
    }
    if replaced.is_empty() {
        // kubelet expands an entry from those above it.
        let first_use = env.iter().position(|entry| {
            expansion::references(text(&entry["value"]))
                .iter()
                .any(|used| used == name)
        });
        env.insert(first_use.unwrap_or(env.len()), new.clone());
    }
    replaced
}
