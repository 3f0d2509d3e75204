//! The plan for one container that is to get the values.

use serde_json::{Value, json};

use super::arguments::{self, HandlerWrappers};
use super::init_container::{
    field_entry, input_mounts, pod_field_entries, read_only_mount, run_mount, template_mount,
    writable_mount,
};
use super::layout::{
    DIRECTORY, IMAGE_DIRECTORY, IMAGE_VOLUME, NAME, PLAIN_SCRIPT_PATH, PROBE_PROGRAM,
    RUN_DIRECTORY, RUN_VOLUME,
};
use super::placeholders::NewEntries;
use super::plan::{Change, TargetPlan};
use super::requirement::Requirement;
use super::spec::Rendering;
use super::targets::{Role, Target, Targets};
use super::{Prober, Sources, WiringSpec, new_args};
use crate::base::diagnostic::{Result, bail, failure};
use crate::base::wording::{basename, listing};
use crate::node::render::placeholder::POD_FIELD_PREFIX;
use crate::node::render::{Values, Via};
use crate::node::run::PROBE_HOST;
use crate::node::run::stop::{GRACE_PERIOD, STOP_SIGNAL, USUAL_GRACE};
use crate::tool::k8s::probe::pod_ip_requests;
use crate::tool::k8s::{Container, Mount, Pod, expansion, merged};

/// `requirements` are those that follow from the pod as a whole.
pub fn plan(
    spec: &WiringSpec,
    sources: &Sources,
    pod: Pod,
    target: Target,
    requirements: Vec<Requirement>,
) -> Result<TargetPlan> {
    let container = target.container;
    let mut planner = Planner {
        spec,
        sources,
        target,
        values: target.values(spec),
        requirements,
        changes: Vec::new(),
    };
    match spec.via {
        Via::Script => planner.by_script()?,
        Via::Exec => planner.by_exec(pod)?,
        Via::EnvFile | Via::EnvFile134 => planner.by_env_file(),
        Via::None => {}
    }
    if target.role == Role::Main && !spec.settings.args.is_empty() {
        planner.append_args()?;
    }
    planner.add_mounts();
    planner.follow_probes();
    planner
        .requirements
        .push(Requirement::NoLoopback(spec.selected_variables()));
    let Planner {
        requirements,
        changes,
        ..
    } = planner;
    for requirement in &requirements {
        requirement.check(pod, target.usage)?;
    }
    Ok(TargetPlan {
        name: container.name.into(),
        list: container.list(),
        requirements,
        changes,
    })
}

/// What the target gets, and by which way.
pub fn summary(spec: &WiringSpec, targets: &Targets, target: Target) -> String {
    let mut gifts = if spec.via == Via::None {
        Vec::new()
    } else {
        target.values(spec).names()
    };
    match spec.rendering {
        _ if target.role == Role::ValuesOnly => {}
        Rendering::NoTemplates => {}
        Rendering::InInitContainer => gifts.push("files".into()),
        Rendering::InTarget => gifts.push("files at each start".into()),
    }
    let mut line = format!(
        "container {} gets {}",
        target.container.name,
        listing(gifts)
    );
    if spec.via != Via::None {
        line += &format!(" by {}", spec.via);
    }
    if spec.via == Via::EnvFile
        && spec.settings.via.is_none()
        && let Some(container) = spec.target_without_command(targets)
    {
        line += &format!(
            ", as container {} has no command; that needs Kubernetes 1.35, and --inspect-image serves older ones",
            container.name
        );
    }
    if target.role == Role::Main && spec.rendering == Rendering::InInitContainer {
        line += "; the files are rendered once, without the variables and files of its image";
    }
    let requests = pod_ip_requests(target.container);
    if spec.follows_probes && !requests.is_empty() {
        let names = requests.iter().map(|request| request.handler.name());
        line += &format!("; also tried at the new address: {}", listing(names));
    }
    line
}

struct Planner<'a> {
    spec: &'a WiringSpec,
    sources: &'a Sources,
    target: Target<'a>,
    /// The variables that this target gets.
    values: Values,
    requirements: Vec<Requirement>,
    changes: Vec<Change>,
}

impl Planner<'_> {
    fn gets_files(&self) -> bool {
        self.target.role == Role::Main && self.spec.templates.is_some()
    }

    fn renders_files(&self) -> bool {
        self.gets_files() && self.spec.rendering == Rendering::InTarget
    }

    fn by_script(&mut self) -> Result<()> {
        self.requirements.extend([
            Requirement::NoReference(self.values.names()),
            Requirement::OnlyShellNames,
        ]);
        self.wrap(match self.target.role {
            Role::Main => arguments::script_wrapper(self.sources.templates.as_ref()),
            Role::ValuesOnly => arguments::plain_script_wrapper(self.spec),
        })
    }

    fn by_exec(&mut self, pod: Pod) -> Result<()> {
        let (spec, container) = (self.spec, self.target.container);
        self.wrap(arguments::exec_wrapper(
            spec,
            self.sources.templates.as_ref(),
            self.target,
        ))?;
        self.set_placeholders();
        self.changes
            .push(Change::AddEnvIfMissing(arguments::look_up_flags(
                spec,
                self.target,
            )));
        if spec.settings.watch {
            self.changes
                .push(pass_on_stop(spec, self.sources, pod, container));
        }

        Ok(())
    }

    /// Under `exec` this is planned even with no probe, as it costs nothing, and a policy may meet one later.
    fn follow_probes(&mut self) {
        let (spec, container) = (self.spec, self.target.container);
        let is_exec = spec.via == Via::Exec;
        let follows = spec.follows_probes && (is_exec || !pod_ip_requests(container).is_empty());
        if spec.holding.has_volume() && (is_exec || follows) {
            self.requirements
                .push(Requirement::DirectoryFree(RUN_DIRECTORY));
            let mount = if is_exec {
                run_mount()
            } else {
                read_only_mount(RUN_VOLUME, RUN_DIRECTORY)
            };
            self.changes.push(Change::AddMount(mount));
        }
        let (program, holder) = if is_exec {
            (spec.program(), container.name)
        } else {
            (PROBE_PROGRAM.into(), NAME)
        };
        if follows && let Some(record) = spec.holding.record_of(holder) {
            self.requirements.push(Requirement::ProbesCanFollow);
            self.changes.extend([
                Change::AddEnvIfMissing(field_entry(PROBE_HOST, "status.podIP")),
                Change::FollowProbes(Prober { program, record }),
            ]);
        }
    }

    fn by_env_file(&mut self) {
        self.requirements
            .push(Requirement::NoReferenceInProbes(self.values.names()));
        self.changes.push(Change::SetEnv(NewEntries::from_env_file(
            &self.values,
            self.spec.via,
        )));
    }

    /// Puts `wrapper` before the container's command, and gives its probes and hooks the values too.
    fn wrap(&mut self, wrapper: Vec<String>) -> Result<()> {
        let (container, names) = (self.target.container, self.values.names());
        if container.command().is_empty() {
            self.changes
                .push(use_image_command(self.spec, self.sources, container)?);
        }
        self.changes.push(Change::PrependToCommand(wrapper));
        if !names.is_empty() {
            self.changes
                .push(Change::WrapHandlers(HandlerWrappers::new(self.spec)));
            // This requirement goes first, as its advice holds under `exec` too.
            self.requirements
                .insert(0, Requirement::NotInSubPath(names));
        }
        Ok(())
    }

    fn append_args(&mut self) -> Result<()> {
        let container = self.target.container;
        let mut command: Vec<_> = container.words().collect();
        for change in &self.changes {
            if let Change::UseImageCommand {
                entrypoint, cmd, ..
            } = change
            {
                if command.is_empty() {
                    command.extend(cmd.iter().map(String::as_str));
                }
                command.splice(..0, entrypoint.iter().map(String::as_str));
            }
        }
        new_args::require_room(&command)?;
        new_args::require_known_references(self.spec, self.target.usage)?;
        self.changes
            .push(Change::AppendToArgs(self.spec.settings.args.clone()));
        Ok(())
    }

    /// The placeholders, and the pod's fields for the target's own templates.
    fn set_placeholders(&mut self) {
        let entries = NewEntries::placeholders(&self.values);
        let shadowed = entries.shadowed.iter().cloned();
        self.requirements
            .extend(shadowed.map(Requirement::DefinedIfReferredTo));
        self.changes.push(Change::SetEnv(entries));
        if self.renders_files() || self.values.templates().next().is_some() {
            let fields = pod_field_entries(POD_FIELD_PREFIX);
            self.changes.extend(fields.map(Change::AddEnvIfMissing));
        }
    }

    fn add_mounts(&mut self) {
        let spec = self.spec;
        if spec.settings.image_volume {
            self.requirements
                .push(Requirement::DirectoryFree(IMAGE_DIRECTORY));
            self.changes.push(Change::AddMount(read_only_mount(
                IMAGE_VOLUME,
                IMAGE_DIRECTORY,
            )));
        }
        if let Some(mount) = self.empty_dir_mount() {
            self.requirements
                .push(Requirement::DirectoryFree(DIRECTORY));
            self.changes.push(Change::AddMount(mount));
        }
        let mut inputs = Vec::new();
        if self.renders_files() {
            inputs.push(template_mount());
        }
        if self.renders_files() || spec.via == Via::Exec && self.values.reads_files() {
            inputs.extend(input_mounts(spec));
        }
        for mount in inputs {
            self.requirements
                .push(Requirement::InputPathFree(Mount(&mount).path().into()));
            self.changes.push(Change::AddMount(mount));
        }
        if self.target.role != Role::Main {
            return;
        }
        for place in &spec.settings.places {
            self.requirements.extend([
                Requirement::NotInsideReadOnlyVolume(place.path.clone()),
                Requirement::NothingMountedBelow(place.path.clone()),
            ]);
            self.changes.push(Change::PlaceMount(
                place.mount(spec.via, spec.places_writable()),
            ));
        }
    }

    fn empty_dir_mount(&self) -> Option<Value> {
        let spec = self.spec;
        let whole = read_only_mount(NAME, DIRECTORY);
        if self.renders_files() {
            Some(writable_mount())
        } else if !spec.via.wraps_command() {
            // kubelet reads an env file itself, so only templates with no other place need the mount.
            let needs_mount = self.gets_files() && spec.settings.places.is_empty();
            if needs_mount { Some(whole) } else { None }
        } else if spec.settings.image_volume {
            None
        } else if self.gets_files() || spec.templates.is_none() {
            Some(whole)
        } else {
            // The rendered files may hold another container's secrets, so this one gets the hand-over file alone.
            let path = if spec.via == Via::Exec {
                spec.program()
            } else {
                PLAIN_SCRIPT_PATH.into()
            };
            Some(merged(
                read_only_mount(NAME, &path),
                json!({ "subPath": basename(&path) }),
            ))
        }
    }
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
    let image = match &spec.image_command {
        Some(given) if container.command().is_empty() => Some(given),
        _ => sources.image_commands.get(container.name),
    };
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
