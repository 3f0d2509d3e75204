//! Wiring podinit into a workload, and taking it out again.
//!
//! Both are functions from a pod to a pod; `manifest` works out the edits. Patching again is
//! undoing and then wiring, so earlier flags leave no trace and the same flags change nothing.

mod defaults;
pub mod emit;
mod entrypoint;
mod init;
mod options;
pub mod select;
mod target;
mod warnings;

use crate::diagnostic::{Context, Result, bail, failure};
use crate::k8s::value::{edit_list, field_mut, items, named, push, text};
use crate::k8s::{Container, Object, Pod, check_shape, container_mut};
use crate::wiring::layout::{DIRECTORY, NAME};
use crate::wiring::record::{ANNOTATION, Record};
use serde_json::{Value, json};

pub use entrypoint::Entrypoint;
pub use options::{Mount, Options, Resources, TemplateMap};

use crate::paths::below;
use crate::wording::{listing, suggestion};

pub struct Patched {
    pub after: Value,
    /// The ConfigMap that an earlier `--template` made.
    pub earlier_config_map: Option<String>,
    pub warnings: Vec<String>,
}

pub fn wire(object: Object, options: &Options) -> Result<Patched> {
    change(object, |pod, warnings| {
        let before = pod.clone();
        let earlier = unwire(pod)?;
        let bare = pod.clone();
        let targets = targets(&bare, &options.containers)?;
        refuse_clashes(&bare, &targets, options)?;

        let mut record = Record::default();
        for target in &targets {
            let (wired, entry) = target::wire(target, &targets, options, warnings)
                .with_context(|| format!("container {}", target.name))?;
            container_mut(pod, target.name).into_iter().for_each(|container| *container = wired.clone());
            record.containers.push(entry);
        }
        let spec = field_mut(pod, "spec");
        edit_list(spec, "initContainers", |list| {
            let first_target = list.iter().position(|init| targets.iter().any(|target| init["name"] == target.name));
            list.insert(first_target.unwrap_or(list.len()), init::container(options, &bare));
        });
        for volume in init::volumes(options) {
            record.volumes.push(text(&volume["name"]).into());
            push(spec, "volumes", volume);
        }
        for secret in &options.pull_secrets {
            if named(items(&spec["imagePullSecrets"]), secret).is_none() {
                record.pull_secrets.push(secret.clone());
                push(spec, "imagePullSecrets", json!({ "name": secret }));
            }
        }
        record.config_map =
            options.templates.as_ref().filter(|map| map.generated.is_some()).map(|map| map.name.clone());
        record.attach(&bare, pod);

        defaults::keep(&before, pod, &options.image);
        warnings.extend(warnings::about_pod(&bare));
        Ok(earlier)
    })
}

pub fn undo(object: Object) -> Result<Patched> {
    change(object, |pod, warnings| {
        let earlier = unwire(pod)?;
        if earlier.is_none() {
            if named(items(&pod["spec"]["initContainers"]), NAME).is_some() {
                bail!("its {NAME} init container came without the {ANNOTATION} annotation; take it out by hand");
            }
            warnings.push(format!("{object} has no podinit wiring, so there is nothing to undo"));
        }
        Ok(earlier)
    })
}

fn change(
    object: Object,
    edit: impl FnOnce(&mut Value, &mut Vec<String>) -> Result<Option<Record>>,
) -> Result<Patched> {
    if object.is_immutable() {
        return Err(failure!(
            "{}: {object} is live, and a running {}'s containers cannot change",
            object.at("/kind"),
            object.kind
        )
        .advise("patch its owner, or the manifest it was made from, and create it again"));
    }
    let mut after = object.value();
    let mut warnings = warnings::about_workload(object, &after);
    let pointer = object.pod_pointer.unwrap_or_default();
    let pod =
        after.pointer_mut(pointer).ok_or_else(|| failure!("{}: {object} has no pod template", object.at(pointer)))?;
    check_shape(object, Pod(pod))?;
    let earlier =
        edit(pod, &mut warnings).with_context(|| format!("{}: {object}", object.at(&format!("{pointer}/spec"))))?;
    Ok(Patched { after, earlier_config_map: earlier.and_then(|record| record.config_map), warnings })
}

fn unwire(pod: &mut Value) -> Result<Option<Record>> {
    let Some(record) = Record::read(pod)? else { return Ok(None) };
    record.undo(pod)?;
    Ok(Some(record))
}

fn targets<'v>(pod: &'v Value, wanted: &[String]) -> Result<Vec<Container<'v>>> {
    let all: Vec<Container> = Pod(pod).containers().collect();
    let names = || all.iter().map(|container| container.name);
    let mut wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
    if wanted.is_empty() {
        let annotated = pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"].as_str();
        wanted.push(match (items(&pod["spec"]["containers"]), annotated) {
            ([only], _) => text(&only["name"]),
            (_, Some(name)) => name,
            _ => return Err(failure!("it has several containers").saw(listing(names())).advise("--container NAME")),
        });
    }
    for name in &wanted {
        match names().filter(|known| known == name).count() {
            0 => return Err(failure!("it has no container {name}{}", suggestion(name, names())).saw(listing(names()))),
            1 => {}
            _ => bail!("it has two containers named {name}; rename one"),
        }
    }
    Ok(all.iter().filter(|container| wanted.contains(&container.name)).cloned().collect())
}

fn refuse_clashes(pod: &Value, targets: &[Container], options: &Options) -> Result<()> {
    const ADVICE: &str = "rename it; if it is wiring written by hand, take that out first";
    if Pod(pod).containers().any(|container| container.name == NAME) {
        return Err(failure!("it already has a container named {NAME} that `podinit patch` did not add").advise(ADVICE));
    }
    for volume in init::volumes(options) {
        let name = text(&volume["name"]);
        let mounted =
            Pod(pod).containers().any(|container| named(items(&container.value["volumeMounts"]), name).is_some());
        if mounted || named(items(&pod["spec"]["volumes"]), name).is_some() {
            return Err(
                failure!("it already has a volume named {name} that `podinit patch` did not add").advise(ADVICE)
            );
        }
    }
    for target in targets {
        let mut paths = target.mounts().iter().map(|mount| text(&mount["mountPath"]));
        if let Some(path) = paths.find(|path| below(path, DIRECTORY).is_some()) {
            return Err(failure!("container {} already mounts {path}, and podinit needs {DIRECTORY}", target.name)
                .advise("mount that volume elsewhere"));
        }
    }
    Ok(())
}
