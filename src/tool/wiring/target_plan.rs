//! The plan for one container that is to get the values.

use serde_json::json;

use super::init_container::{
    POD_FIELDS, field_entry, input_mounts, read_only_mount, template_mount, writable_mount,
};
use super::layout::{DIRECTORY, IMAGE_DIRECTORY, IMAGE_VOLUME, NAME};
use super::plan::{Change, TargetPlan};
use super::requirement::{Requirement, stale_entries};
use super::spec::Rendering;
use super::{Prober, Sources, Templates, WiringSpec, arguments, env_copy};
use crate::base::diagnostic::{Result, bail, failure};
use crate::node::render::{Template, Via};
use crate::node::run::stop::{GRACE_PERIOD, STOP_SIGNAL, USUAL_GRACE};
use crate::tool::k8s::{Container, Mount, Pod, expansion};

/// `is_unseen` says that templates get no target's variables, because there are several to choose from.
pub fn plan(
    spec: &WiringSpec,
    sources: &Sources,
    pod: Pod,
    container: Container,
    is_unseen: bool,
) -> Result<TargetPlan> {
    let templates = sources.templates.as_ref();

    let directories = [
        spec.needs_empty_dir().then_some(DIRECTORY),
        spec.settings.image_volume.then_some(IMAGE_DIRECTORY),
    ];
    let mut plan = TargetPlan {
        name: container.name.into(),
        is_init: container.is_init,
        requirements: Vec::from_iter(
            directories
                .into_iter()
                .flatten()
                .map(Requirement::DirectoryFree),
        ),
        changes: Vec::new(),
    };
    let variables = spec.handed_over();
    if spec.via.wraps_command() && !variables.is_empty() {
        let known = stale_entries(container, &variables)
            .into_iter()
            .map(String::from)
            .collect();
        plan.requirements.extend([
            Requirement::NoIndirectReference(variables.clone()),
            Requirement::NoNewStaleEntry {
                variables: variables.clone(),
                known,
            },
        ]);
    }
    match spec.via {
        Via::Script => {
            plan.requirements.push(Requirement::NoReference(variables));
            wrap_command(
                &mut plan,
                spec,
                sources,
                container,
                arguments::script_wrapper(templates),
            )?;
        }
        Via::Exec => {
            plan.requirements
                .push(Requirement::NoLiteralReference(variables.clone()));
            plan.changes.push(Change::DeferReferences(variables));
            wrap_command(
                &mut plan,
                spec,
                sources,
                container,
                arguments::exec_wrapper(spec),
            )?;
            supply_exec_templates(&mut plan, spec, templates);
            if spec.settings.watch {
                plan.changes
                    .push(pass_on_stop(spec, sources, pod, container));
            }
            if spec.follows_probes() {
                plan.requirements.push(Requirement::ProbesCanFollow);
                plan.changes.push(Change::FollowProbes(Prober {
                    program: spec.program(),
                    select: spec.query.without_wait(),
                }));
            }
        }
        Via::EnvFile | Via::EnvFile134 | Via::None => {
            for name in variables {
                // `optional` is the server's default, spelt out for the same reason as a `fieldRef`'s `apiVersion`.
                let source = json!({ "volumeName": NAME, "path": spec.via.file_name(), "key": name, "optional": false });
                plan.changes.push(Change::SetEnv(
                    json!({ "name": name, "valueFrom": { "fileKeyRef": source } }),
                ));
            }
            // kubelet reads the env file itself, so only templates with no other place need the mount.
            if templates.is_some() && spec.settings.places.is_empty() {
                plan.changes
                    .push(Change::AddMount(read_only_mount(NAME, DIRECTORY)));
            }
        }
    }
    // Under `--via exec`, each target renders `--set` again with its own variables.
    if is_unseen && (spec.via != Via::Exec || templates.is_some()) {
        let files = templates.into_iter().flat_map(Templates::known);
        let names = env_copy::names_read(files.chain(spec.values.templates()));
        plan.requirements
            .push(Requirement::SetsNone(Vec::from_iter(names)));
    }
    for place in &spec.settings.places {
        plan.requirements
            .push(Requirement::NotInsideReadOnlyVolume(place.path.clone()));
        plan.requirements
            .push(Requirement::NothingMountedBelow(place.path.clone()));
        plan.changes.push(Change::PlaceMount(place.mount(spec.via)));
    }
    for requirement in &plan.requirements {
        requirement.check(pod, container)?;
    }
    Ok(plan)
}

fn wrap_command(
    plan: &mut TargetPlan,
    spec: &WiringSpec,
    sources: &Sources,
    container: Container,
    wrapper: Vec<String>,
) -> Result<()> {
    if container.command().is_empty() {
        plan.changes
            .push(use_image_command(spec, sources, container)?);
    }
    plan.changes.push(Change::PrependToCommand(wrapper));
    let mut add_mount = |mount| plan.changes.push(Change::AddMount(mount));
    if spec.settings.image_volume {
        add_mount(read_only_mount(IMAGE_VOLUME, IMAGE_DIRECTORY));
    }
    if spec.rendering == Rendering::InTarget {
        add_mount(writable_mount());
    } else if spec.needs_empty_dir() {
        add_mount(read_only_mount(NAME, DIRECTORY));
    }
    Ok(())
}

fn use_image_command(spec: &WiringSpec, sources: &Sources, container: Container) -> Result<Change> {
    let inspected = sources.image_commands.get(container.name);
    let Some(command) = spec.image_command.as_ref().or(inspected) else {
        return Err(failure!("it has no command, and the entrypoint of its image is never guessed")
            .advise("--inspect-image, which reads it from the registry; or --via env-file, which does not need it")
            .advise(format!(
                "--entrypoint ARG for each word of it; or --image-config FILE, from `skopeo inspect --config docker://{}`",
                container.image()
            )));
    };
    if command.is_empty() && container.args().is_empty() {
        bail!(
            "neither it nor its image {} has anything to run; give it a command",
            container.image()
        );
    }
    // An image's words never went through kubelet's expansion, and from now on they will.
    Ok(Change::UseImageCommand {
        image: container.image().into(),
        is_inspected: inspected.is_some(),
        entrypoint: expansion::escape_all(&command.entrypoint),
        cmd: expansion::escape_all(command.cmd.iter().flatten()),
    })
}

fn pass_on_stop(spec: &WiringSpec, sources: &Sources, pod: Pod, container: Container) -> Change {
    // What the user says of an image is about the containers that have no command.
    let given = spec
        .image_command
        .as_ref()
        .filter(|_| container.command().is_empty());
    let image = given.or(sources.image_commands.get(container.name));
    let image_signal = image.and_then(|image| image.stop_signal.clone());
    let grace = pod
        .grace_seconds()
        .filter(|&seconds| seconds != USUAL_GRACE);
    let values = [
        (GRACE_PERIOD, grace.map(|seconds| seconds.to_string())),
        (
            STOP_SIGNAL,
            container
                .stop_signal()
                .map(String::from)
                .or(image_signal.clone()),
        ),
    ];
    let entries = values
        .into_iter()
        .filter_map(|(name, value)| Some(json!({ "name": name, "value": value? })));
    Change::PassOnStop {
        entries: entries.collect(),
        image_signal,
    }
}

/// Under `--via exec` the target renders `--set`, and perhaps the files, so it needs what those templates read.
fn supply_exec_templates(plan: &mut TargetPlan, spec: &WiringSpec, templates: Option<&Templates>) {
    let files = templates.filter(|_| spec.rendering == Rendering::InTarget);
    let rendered = files
        .into_iter()
        .flat_map(Templates::known)
        .chain(spec.values.templates());
    let read = Vec::from_iter(rendered.flat_map(Template::variables_read));
    for (name, field_path) in POD_FIELDS {
        if read.contains(&name.into()) {
            let entry = field_entry(name, field_path);
            plan.changes.push(Change::AddEnvIfMissing(entry));
        }
    }
    if spec.target_needs_inputs() {
        for mount in files
            .map(|_| template_mount())
            .into_iter()
            .chain(input_mounts(spec))
        {
            let path = Mount(&mount).path().into();
            plan.requirements.push(Requirement::InputPathFree(path));
            plan.changes.push(Change::AddMount(mount));
        }
    }
}
