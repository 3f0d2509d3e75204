//! The changes that wire podinit into one pod. They name containers, and never positions.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::env_copy::{self, EnvCopy};
use super::layout::NAME;
use super::requirement::Requirement;
use super::spec::Rendering;
use super::{
    GeneratedConfigMap, ImageCommand, Prober, Templates, WiringSpec, init_container, target,
    warnings,
};
use crate::base::diagnostic::{Context, Diagnostic, Result, bail, failure};
use crate::base::wording::{listing, suggestion};
use crate::tool::k8s::{Container, Pod, name_of, scheduling};

pub struct Plan {
    /// It goes last, or just before the first init container that is a target. An image volume needs none.
    pub init_container: Option<Value>,
    /// What it gets beside its own variables.
    pub env_copy: Option<EnvCopy>,
    /// It runs as the first target's user, if the pod names that.
    pub shares_user: bool,
    pub volumes: Vec<Value>,
    /// The emptyDir is added to [`super::layout::SAFE_TO_EVICT`].
    pub is_evictable: bool,
    /// Each is added unless the pod has it.
    pub pull_secrets: Vec<String>,
    pub targets: Vec<TargetPlan>,
    /// The ConfigMap of templates, if podinit makes it.
    pub config_map: Option<GeneratedConfigMap>,
    /// A hash of the user's own ConfigMap of templates.
    pub templates_hash: Option<String>,
    pub warnings: Vec<String>,
}

/// The plan for a container that gets the values.
pub struct TargetPlan {
    pub name: String,
    pub is_init: bool,
    /// What must hold of the container for the changes to be right.
    pub requirements: Vec<Requirement>,
    /// They apply in this order.
    pub changes: Vec<Change>,
}

impl TargetPlan {
    /// Whether it is right for only one image, whose registry gave its entrypoint.
    pub fn pins_image(&self) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|change| {
            matches!(
                change,
                Change::UseImageCommand {
                    is_inspected: true,
                    ..
                }
            )
        })
    }

    /// Its image, if it runs the entrypoint that the user gave.
    pub fn image_of_given_command(&self) -> Option<&str> {
        self.changes.iter().find_map(|change| match change {
            Change::UseImageCommand {
                image,
                is_inspected: false,
                ..
            } => Some(image.as_str()),
            _ => None,
        })
    }
}

pub enum Change {
    /// Escapes `$(NAME)` of these variables in the command and args, so that `podinit exec` can fill it in.
    DeferReferences(Vec<String>),
    /// Gives a container with no command its image's entrypoint, and its `CMD` if it has no args either.
    UseImageCommand {
        entrypoint: Vec<String>,
        cmd: Vec<String>,
        image: String,
        /// The image's registry gave these, and not the user.
        is_inspected: bool,
    },
    PrependToCommand(Vec<String>),
    /// Turns each probe of the pod's IP into `podinit probe`.
    FollowProbes(Prober),
    /// Replaces each env entry of this name. If there is none, adds it before the first entry that refers to it.
    SetEnv(Value),
    AddEnvIfMissing(Value),
    /// Tells `exec --watch` how kubelet would end the container, where that is not the usual way.
    PassOnStop {
        /// The variables for this pod. Each is added unless the container has it.
        entries: Vec<Value>,
        image_signal: Option<String>,
    },
    AddMount(Value),
    /// Replaces the mount at the same path, or adds it if there is none.
    PlaceMount(Value),
}

/// What had to be read before a plan could be made, so that planning itself reads nothing.
pub struct Sources {
    /// Neither `kubectl drain` nor the autoscaler evicts the pods of a DaemonSet.
    pub is_evictable: bool,
    pub templates: Option<Templates>,
    /// What each of [`images_to_inspect`] runs, by the container's name.
    pub image_commands: BTreeMap<String, ImageCommand>,
}

/// The containers whose commands the plan for this pod needs from their images' registries.
pub fn images_to_inspect<'v>(spec: &WiringSpec, pod: Pod<'v>) -> Result<Vec<Container<'v>>> {
    if !spec.settings.inspect_image || spec.image_command.is_some() || !spec.via.wraps_command() {
        return Ok(Vec::new());
    }
    let targets = target_containers(pod, &spec.settings.containers)?.into_iter();
    Ok(targets
        .filter(|target| target.command().is_empty())
        .collect())
}

/// Plans the wiring of a pod that has none, or says why it cannot be wired.
pub fn plan(spec: &WiringSpec, sources: &Sources, pod: Pod) -> Result<Plan> {
    let templates = sources.templates.as_ref();
    let containers = target_containers(pod, &spec.settings.containers)?;
    let volumes = init_container::volumes(spec, templates);
    refuse_taken_names(pod, &volumes)?;
    let has_init = !spec.settings.image_volume;
    if has_init {
        spec.resources()
            .must_fit(pod, &earlier_sidecars(pod, &containers))?;
    }

    if spec.rendering == Rendering::InTarget && containers.len() > 1 {
        let error = failure!(
            "with --render each-start or --image-volume, several targets would write over each other's files"
        );
        return Err(error.advise("one --container; the others can mount the volume podinit"));
    }
    let env_copy = EnvCopy::plan(spec, templates, &containers)?;
    let lacks_choice =
        env_copy.is_none() && spec.settings.env_from.is_none() && env_copy::is_wanted(spec);

    let mut warnings = warnings::about_templates(spec, templates);
    if lacks_choice {
        warnings.extend(warnings::about_unseen_variables(
            spec,
            templates,
            &containers,
        ));
    }
    warnings.extend(warnings::about_selector(spec));
    warnings.extend(warnings::about_owner(spec, pod, &containers));
    let mut targets = Vec::new();
    for container in containers {
        targets.push(
            target::plan(spec, sources, pod, container, lacks_choice)
                .with_context(|| format!("container {}", container.name))?,
        );
        warnings.extend(warnings::about_target(spec, container));
        warnings.extend(warnings::about_watch(spec, pod, container));
    }
    let is_evictable = sources.is_evictable && spec.needs_empty_dir();
    warnings.extend(warnings::about_pod(pod, is_evictable));
    Ok(Plan {
        init_container: has_init.then(|| init_container::container(spec, env_copy.is_some())),
        env_copy,
        shares_user: spec.writes_private_files() || !spec.reserved_files().is_empty(),
        volumes,
        is_evictable,
        pull_secrets: spec.settings.own_container.pull_secrets.clone(),
        targets,
        config_map: templates.and_then(|templates| templates.generated.clone()),
        templates_hash: templates.and_then(|templates| templates.hash.clone()),
        warnings,
    })
}

/// The containers that `wanted` names, in the pod's order.
fn target_containers<'v>(pod: Pod<'v>, wanted: &[String]) -> Result<Vec<Container<'v>>> {
    if !scheduling::may_run_on_linux(pod) {
        return Err(
            failure!("it runs on Windows nodes, and podinit runs only on Linux")
                .advise("leave this workload out, with --workload"),
        );
    }
    let names: Vec<&str> = pod.containers().map(|container| container.name).collect();
    let mut wanted = expand_globs(pod, wanted);
    if wanted.is_empty() {
        let Some(name) = default_container(pod) else {
            return Err(failure!("it has several containers")
                .saw(listing(&names))
                .advise("--container NAME, or --container '*' for all"));
        };
        wanted.insert(name);
    }
    for name in &wanted {
        match names.iter().filter(|&known| known == name).count() {
            0 => {
                let hint = suggestion(name, names.iter().copied());
                return Err(failure!("it has no container {name}{hint}").saw(listing(&names)));
            }
            1 => {}
            _ => bail!("it has two containers named {name}; rename one"),
        }
    }
    Ok(pod
        .containers()
        .filter(|container| wanted.contains(container.name))
        .collect())
}

/// A glob stands for the containers that it matches, but never for an init container. One that
/// matches nothing is kept, to be reported as an unknown name.
fn expand_globs<'a>(pod: Pod<'a>, wanted: &'a [String]) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for entry in wanted {
        let pattern = glob::Pattern::new(entry).unwrap_or_default();
        let all = pod.app_containers().map(|container| container.name);
        let mut matched = all.filter(|name| pattern.matches(name)).peekable();
        if matched.peek().is_none() {
            names.insert(entry.as_str());
        }
        names.extend(matched);
    }
    names
}

fn default_container<'v>(pod: Pod<'v>) -> Option<&'v str> {
    let mut containers = pod.app_containers();
    match (containers.next(), containers.next()) {
        (Some(only), None) => Some(only.name),
        _ => pod
            .metadata()
            .annotation("kubectl.kubernetes.io/default-container"),
    }
}

/// The init containers that start before podinit's and keep running beside it.
fn earlier_sidecars<'v>(pod: Pod<'v>, targets: &[Container]) -> Vec<Container<'v>> {
    let first_target = targets.first().map(|target| target.name);
    let earlier = pod
        .init_containers()
        .take_while(|init| Some(init.name) != first_target);
    earlier.filter(|&init| pod.always_restarts(init)).collect()
}

fn refuse_taken_names(pod: Pod, volumes: &[Value]) -> Result<()> {
    if pod.container(NAME).is_some() {
        return Err(name_taken("container", NAME));
    }
    for name in volumes.iter().map(name_of) {
        if pod.volume(name).is_some() || pod.containers().any(|one| one.mounts_volume(name)) {
            return Err(name_taken("volume", name));
        }
    }
    Ok(())
}

fn name_taken(what: &str, name: &str) -> Diagnostic {
    failure!("it already has a {what} named {name} that `podinit patch` did not add")
        .advise("rename it; if it is wiring written by hand, take that out first")
}
