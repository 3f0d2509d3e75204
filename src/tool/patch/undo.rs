//! Taking out of a pod what its record says was added.

use serde_json::Value;

use crate::base::diagnostic::{Diagnostic, Result, failure};
use crate::tool::k8s::{
    ContainerMut, EnvVar, Handler, Mount, Part, Pod, Volume, Workload, expansion, items, name_of,
    paths_in,
};
use crate::tool::wiring::existing::{Handover, render_job};
use crate::tool::wiring::layout::{
    DIRECTORY, IMAGE_DIRECTORY, NAME, PLAIN_SCRIPT_PATH, SAFE_TO_EVICT, TEMPLATE_VOLUME, is_wrapper,
};
use crate::tool::wiring::{ANNOTATION, HandlerWrappers, Record, WiredContainer};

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
        (Part::InitContainers, &record.init_containers()),
        (Part::Volumes, &record.volumes),
        (Part::PullSecrets, &record.pull_secrets),
    ] {
        pod.shrink(part, record.blank_of(part), |list| {
            list.retain(|item| !names.iter().any(|name| name == name_of(item)));
        });
    }
    for (key, field) in &record.network {
        // A field that someone has changed since is left as it is.
        if wired.pod().spec_field(key) == Some(&field.to) {
            pod.set_spec_field(key, field.from.first().cloned());
        }
    }
    if record.evictable
        && let Some(listed) = wired.pod().metadata().annotation(SAFE_TO_EVICT)
    {
        let others: Vec<_> = listed
            .split(',')
            .filter(|volume| !record.has_volume(volume))
            .collect();
        if others.is_empty() {
            pod.remove_annotation(SAFE_TO_EVICT, |_| None);
        } else {
            pod.annotate(SAFE_TO_EVICT, &others.join(","));
        }
    }
    pod.remove_annotation(ANNOTATION, |part| record.blank_of(part));
    refuse_remains(record, bare.pod())?;
    Ok(bare)
}

/// Refuses a container that someone has changed so that it uses podinit's files even after the undo.
fn refuse_remains(record: &Record, bare: Pod) -> Result<()> {
    for container in bare.containers() {
        let is_target = record.container(container.name).is_some();
        let runs_wrapper = is_target && container.words().any(is_wrapper);
        let reads_env_file = container.env().any(|entry| entry.reads_file_on(NAME));
        let mounts_volume = container
            .mounts()
            .any(|one| record.has_volume(one.volume()));
        if runs_wrapper || reads_env_file || mounts_volume {
            let directory = if record.has_volume(NAME) {
                DIRECTORY
            } else {
                IMAGE_DIRECTORY
            };
            return Err(still_needs(container.name, directory));
        }
    }
    Ok(())
}

/// A warning for each mount that an undo gives back, where that holds the templates which were rendered in its place.
pub fn raw_templates(record: &Record, wired: Pod, bare: Pod) -> Vec<String> {
    let Some(templates) = wired.volume(TEMPLATE_VOLUME).and_then(Volume::config_map) else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    for target in &record.containers {
        for mount in target.placed.values().map(Mount) {
            if bare.volume_of(mount).and_then(Volume::config_map) == Some(templates) {
                warnings.push(format!(
                    "container {} will read the raw templates of ConfigMap {templates} at {}; put plain files back there",
                    target.name,
                    mount.path()
                ));
            }
        }
    }
    warnings
}

/// Refuses a probe or hook that runs a hand-over file which the new wiring, if any, does not give it.
pub fn refuse_orphans(new: Pod) -> Result<()> {
    let mut written = Vec::new();
    if let Some((spec, job)) = render_job(new) {
        written.extend(Handover::new(&spec, &job).map(|file| file.path));
        if spec.plain_script {
            written.push(PLAIN_SCRIPT_PATH.into());
        }
    }
    for container in new.containers() {
        let commands = container.handlers();
        let paths = commands.flat_map(|(_, words)| words).flat_map(paths_in);
        for path in paths.filter(|path| is_wrapper(path)) {
            let is_written = written.contains(&path.into());
            // Another volume at podinit's path may bring the file by itself.
            let volume = container.mount_of(path).map(|(mount, _)| mount.volume());
            if volume.is_none_or(|volume| volume == NAME && !is_written) {
                return Err(still_needs(container.name, path));
            }
        }
    }
    Ok(())
}

fn still_needs(container: &str, path: &str) -> Diagnostic {
    failure!("container {container} has changed since it was patched, and would still need {path}")
        .advise("take that use out by hand first")
}

fn undo_container(record: &Record, target: &WiredContainer, container: &mut ContainerMut) {
    // A probe that someone has replaced since is left as it is.
    let followed = target.followed_probes(container.view()).into_iter();
    for probe in followed.map(|(probe, _)| probe).collect::<Vec<_>>() {
        container.restore_handler(probe, &target.probes[probe.name()]);
        if let Some(timeout) = target.timeouts.get(probe.name())
            && container.timeout(probe) == Some(&timeout.to)
        {
            container.set_timeout(probe, timeout.from.first().cloned());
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
        if let Some(appended) = target.appended_in(args) {
            args.drain(appended);
        }
        if *args == target.args {
            args.clear();
        }
    });
    shrink(Part::Env, &|env| undo_env(target, env));
    shrink(Part::Mounts, &|mounts| undo_mounts(record, target, mounts));
    // Records before version 4 list the variables whose `$(NAME)` was turned into `$$(NAME)`. Such wiring refused that as
    // plain text, so each one is a reference, even in a word that has been edited.
    container.rewrite_words(|word| expansion::unescape(word, &target.escaped));
    if let Some(wrappers) = &target.handlers {
        unwrap_handlers(wrappers, container);
    }
}

fn unwrap_handlers(wrappers: &HandlerWrappers, container: &mut ContainerMut) {
    for handler in Handler::ALL {
        let wrapper = wrappers.before(handler);
        container.edit_handler(handler, |command| {
            let is_wrapped = command
                .get(..wrapper.len())
                .is_some_and(|start| start == wrapper);
            if is_wrapped {
                command.drain(..wrapper.len());
            }
        });
    }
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
