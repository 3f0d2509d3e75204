//! Carrying out a plan on a pod, and recording what was done.

use serde_json::{Value, json};

use super::hand_edits;
use crate::base::diagnostic::Result;
use crate::tool::k8s::probe::pod_ip_requests;
use crate::tool::k8s::{ContainerMut, Handler, Mount, Part, Pod, PodMut, Workload, name_of, named};
use crate::tool::wiring::layout::{ENV_VERIFIER, IMAGE_USER, NAME, SAFE_TO_EVICT};
use crate::tool::wiring::placeholders::is_placeholder;
use crate::tool::wiring::{
    ANNOTATION, Change, CopySource, NetworkPlan, Plan, Prober, Record, SECONDS_TO_START, SetField,
    WiredContainer,
};

/// The workload `bare` with the wiring in it. `own_mounts` is for [`Record::own_mounts`].
pub fn apply(plan: &Plan, bare: &Workload, own_mounts: Vec<String>) -> Result<Workload> {
    let mut wired = bare.clone();
    let mut pod = wired.pod_mut();
    let mut record = Record::new();
    record.own_mounts = own_mounts;
    record.left_out = plan.left_out.clone();
    for target in &plan.targets {
        let Some(mut container) = pod.container(&target.name) else {
            continue;
        };
        let mut done = WiredContainer::new(&target.name);
        for change in &target.changes {
            apply_change(change, &mut container, &mut done);
        }
        record.containers.push(done);
    }

    if !plan.init_containers.is_empty() {
        add_init_containers(plan, bare.pod(), &mut pod);
    }
    record.env_verifier = named(&plan.init_containers, ENV_VERIFIER).is_some();
    if let Some(copy) = &plan.env_copy
        && let Some((source, mut init)) = bare
            .pod()
            .container(&copy.container)
            .zip(pod.container(NAME))
    {
        copy.apply(source, &mut init);
        record.env_copy = Some(CopySource {
            container: copy.container.clone(),
        });
    }
    pod.edit(Part::Volumes, |list| list.extend_from_slice(&plan.volumes));
    record.volumes = plan.volumes.iter().map(|one| name_of(one).into()).collect();
    for secret in &plan.pull_secrets {
        pod.edit(Part::PullSecrets, |list| {
            if named(list, secret).is_none() {
                list.push(json!({ "name": secret }));
                record.pull_secrets.push(secret.clone());
            }
        });
    }
    if plan.network == NetworkPlan::TurnOnHost {
        for (key, to) in bare.pod().host_network_fields() {
            pod.set_spec_field(key, Some(to.clone()));
            let from: Vec<_> = bare.pod().spec_field(key).cloned().into_iter().collect();
            record.network.insert(key.into(), SetField { to, from });
        }
    }
    record.config_map = plan.config_map.as_ref().map(|made| made.name.clone());
    record.templates_hash = plan.templates_hash.clone();
    record.note_blanks(bare.pod(), pod.view());
    if let Some(own) = &plan.evictable {
        let listed = bare.pod().metadata().annotation(SAFE_TO_EVICT);
        pod.annotate(
            SAFE_TO_EVICT,
            &listed.map_or(own.clone(), |listed| format!("{listed},{own}")),
        );
        record.evictable = true;
    }
    record.checksums = Some(hand_edits::checksums(&record, pod.view()));
    pod.annotate(ANNOTATION, &serde_json::to_string(&record)?);
    Ok(wired)
}

fn add_init_containers(plan: &Plan, bare: Pod, pod: &mut PodMut) {
    // The targets are in the pod's order, so only the first can be the earliest init container.
    let Some(first) = plan
        .targets
        .first()
        .and_then(|target| bare.container(&target.name))
    else {
        return;
    };
    pod.edit(Part::InitContainers, |list| {
        let position = list
            .iter()
            .position(|init| name_of(init) == first.name)
            .unwrap_or(list.len());
        list.splice(position..position, plan.init_containers.clone());
    });
    let view = pod.view();
    let owner = plan
        .files_owner
        .as_ref()
        .and_then(|name| view.container(name));
    let user = match owner.and_then(|owner| view.user_of(owner)) {
        None if view.runs_as_root() => Some(IMAGE_USER),
        of_owner => of_owner,
    };
    for init in &plan.init_containers {
        let Some(mut init) = pod.container(name_of(init)) else {
            continue;
        };
        if plan.inherited.resources {
            init.copy_resources(first);
        }
        if plan.inherited.seccomp_profile {
            init.copy_seccomp_profile(first);
        }
        if let Some(user) = user {
            init.set_user(user);
        }
    }
}

fn apply_change(change: &Change, container: &mut ContainerMut, done: &mut WiredContainer) {
    match change {
        Change::UseImageCommand {
            entrypoint, cmd, ..
        } => {
            container.prepend(Part::Command, entrypoint);
            done.entrypoint = entrypoint.clone();
            if container.view().args().is_empty() && !cmd.is_empty() {
                container.prepend(Part::Args, cmd);
                done.args = cmd.clone();
            }
        }
        Change::PrependToCommand(words) => {
            container.prepend(Part::Command, words);
            done.wrapper = words.clone();
        }
        Change::AppendToArgs(words) => {
            container.edit(Part::Args, |args| {
                args.extend(words.iter().cloned().map(Value::from))
            });
            done.appended = words.clone();
        }
        Change::FollowProbes(prober) => follow_probes(prober, container, done),
        Change::WrapHandlers(wrappers) => {
            for handler in Handler::ALL {
                let words = wrappers
                    .before(handler)
                    .iter()
                    .map(|word| word.as_str().into());
                container.edit_handler(handler, |command| drop(command.splice(..0, words)));
            }
            done.handlers = Some(wrappers.clone());
        }
        Change::SetEnv(entries) => {
            container.edit(Part::Env, |env| {
                let replaced = entries.apply(env).into_iter();
                done.env
                    .extend(replaced.map(|(name, old)| (name, old.into())));
            });
            let is_new =
                |name: &&String| container.view().variable(name).is_some_and(is_placeholder);
            done.placeholders = done.env.keys().filter(is_new).cloned().collect();
        }
        Change::AddEnvIfMissing(entry) => add_env_if_missing(entry, container, done),
        Change::PassOnStop { entries, .. } => {
            for entry in entries {
                add_env_if_missing(entry, container, done);
            }
        }
        Change::AddMount(mount) => container.edit(Part::Mounts, |list| {
            list.push(mount.clone());
            done.mounts.push(Mount(mount).path().into());
        }),
        Change::PlaceMount(mount) => container.edit(Part::Mounts, |list| {
            let replaced = place_mount(mount, list);
            done.placed.insert(Mount(mount).path().into(), replaced);
        }),
    }
}

fn add_env_if_missing(entry: &Value, container: &mut ContainerMut, done: &mut WiredContainer) {
    container.edit(Part::Env, |env| {
        if named(env, name_of(entry)).is_none() {
            env.push(entry.clone());
            done.env.insert(name_of(entry).into(), json!([]));
        }
    });
}

fn follow_probes(prober: &Prober, container: &mut ContainerMut, done: &mut WiredContainer) {
    let requests = pod_ip_requests(container.view()).into_iter();
    let planned = requests.map(|one| {
        (
            one.handler,
            one.kind,
            prober.command(&one),
            one.timeout_seconds(),
        )
    });
    for (handler, kind, command, seconds) in planned.collect::<Vec<_>>() {
        let old = container.make_exec(handler, kind, &command);
        done.probes.insert(handler.name().into(), old);
        if handler.is_probe() {
            let from: Vec<_> = container.timeout(handler).cloned().into_iter().collect();
            let to = Value::from(seconds.saturating_add(SECONDS_TO_START));
            container.set_timeout(handler, Some(to.clone()));
            done.timeouts
                .insert(handler.name().into(), SetField { to, from });
        }
    }
}

/// Returns the mount that the new one replaced, or null.
fn place_mount(new: &Value, mounts: &mut Vec<Value>) -> Value {
    let path = Mount(new).path();
    if let Some(old) = mounts.iter_mut().find(|old| Mount(old).is_at(path)) {
        return std::mem::replace(old, new.clone());
    }
    mounts.push(new.clone());
    Value::Null
}
