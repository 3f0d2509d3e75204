//! Making the plan for one pod.

use serde_json::Value;

use super::env_copy::{self, EnvCopy};
use super::layout::NAME;
use super::plan::{Inherited, Plan, Sources};
use super::requirement::Requirement;
use super::spec::Rendering;
use super::{NetworkPlan, Targets, Templates, WiringSpec, init_container, target_plan, warnings};
use crate::base::diagnostic::{Context, Diagnostic, Result, failure};
use crate::node::render::Via;
use crate::tool::k8s::inside::PodContext;
use crate::tool::k8s::{Container, Pod, Volume, name_of};

/// The containers whose commands the plan for this pod needs from their images' registries.
pub fn images_to_inspect<'v>(spec: &WiringSpec, targets: &Targets<'v>) -> Vec<Container<'v>> {
    let inspects =
        spec.settings.inspect_image && spec.image_command.is_none() && spec.via.wraps_command();
    let all = targets.containers().into_iter();
    all.filter(|target| inspects && target.command().is_empty())
        .collect()
}

/// Plans the wiring of a pod that has none, or says why it cannot be wired. `spec` is the one for this pod.
pub fn plan(
    spec: &WiringSpec,
    sources: &Sources,
    pod_context: PodContext,
    targets: &Targets,
) -> Result<Plan> {
    let pod = pod_context.pod;
    let (templates, main) = (sources.templates.as_ref(), targets.main());
    if spec.rendering == Rendering::InTarget && main.len() > 1 {
        let error = failure!(
            "templates render at each start here, and several targets would write over each other's files"
        );
        return Err(error.advise("one --container; the others can mount the volume podinit"));
    }
    let volumes = init_container::volumes(spec, templates);
    let env_copy = EnvCopy::plan(spec, targets)?;
    let init_containers = init_container::containers(spec, templates, env_copy.as_ref());
    refuse_taken_names(pod, &init_containers, &volumes)?;
    if let Some(resources) = &spec.settings.resources
        && !init_containers.is_empty()
    {
        resources.must_fit(pod, &earlier_sidecars(pod, &targets.containers()))?;
    }

    // With several containers to copy from and no choice, templates see the variables of none.
    let mut unseen = env_copy::readers(spec, targets);
    if env_copy.is_some() || spec.settings.env_from.is_some() {
        unseen.clear();
    }
    let mut plans = Vec::new();
    for &target in &targets.all {
        let name = target.container.name;
        let mut requirements = Vec::new();
        if unseen.iter().any(|one| one.name == name) {
            let names_read = read_in_init_container(spec, templates);
            requirements.push(Requirement::SetsNone(names_read));
        }
        if let Some(copy) = &env_copy
            && copy.container == name
            && spec.via != Via::Exec
        {
            let shadowed = copy.placeholders.shadowed.iter().cloned();
            requirements.extend(shadowed.map(Requirement::DefinedIfReferredTo));
        }
        let plan = target_plan::plan(spec, sources, pod, target, requirements);
        plans.push(plan.with_context(|| format!("container {name}"))?);
    }

    let shares_user = spec.writes_private_files() || spec.makes_files_to_write();
    let left_out = targets.left_out.iter().map(|one| one.container.name.into());
    let summary = targets
        .all
        .iter()
        .map(|&target| target_plan::summary(spec, targets, target));
    Ok(Plan {
        init_containers,
        env_copy,
        inherited: Inherited {
            resources: spec.settings.resources.is_none(),
            seccomp_profile: spec.settings.own_container.seccomp.is_none(),
        },
        files_owner: match main.first() {
            Some(owner) if shares_user => Some(owner.name.into()),
            _ => None,
        },
        evictable: evictable_volumes(sources, &volumes),
        volumes,
        network: NetworkPlan::new(spec, templates, pod_context)?,
        pull_secrets: spec.settings.own_container.pull_secrets.clone(),
        targets: plans,
        variables: spec.handed_over(),
        left_out: left_out.collect(),
        exclusive_variables: exclusive_variables(spec),
        config_map: templates.and_then(|templates| templates.generated.clone()),
        templates_hash: templates.and_then(|templates| templates.hash.clone()),
        summary: summary.collect(),
        warnings: warnings::all(spec, sources, pod, targets, &unseen),
    })
}

/// podinit's emptyDirs, as the cluster autoscaler's annotation lists them.
fn evictable_volumes(sources: &Sources, volumes: &[Value]) -> Option<String> {
    let empty_dirs = volumes
        .iter()
        .map(Volume)
        .filter(|volume| volume.is_empty_dir());
    let names: Vec<_> = empty_dirs.map(Volume::name).collect();
    if !sources.is_evictable || names.is_empty() {
        return None;
    }
    Some(names.join(","))
}

/// The variables that no container but a target may use. A user who names containers has left the others out on purpose.
fn exclusive_variables(spec: &WiringSpec) -> Vec<String> {
    let names_containers = spec
        .settings
        .containers
        .iter()
        .any(|pattern| pattern != "*");
    if names_containers {
        Vec::new()
    } else {
        spec.handed_over()
    }
}

/// The variables that the init container's templates read by name, and would have to get from a copy.
fn read_in_init_container(spec: &WiringSpec, templates: Option<&Templates>) -> Vec<String> {
    let values = super::arguments::init_values(spec);
    let mut names = env_copy::names_read(templates.into_iter().flat_map(Templates::known));
    names.retain(|name| !spec.handed_over().contains(name));
    names.extend(env_copy::names_read(values.templates()));
    names.into_iter().collect()
}

/// The init containers that start before podinit's and keep running beside it.
fn earlier_sidecars<'v>(pod: Pod<'v>, targets: &[Container]) -> Vec<Container<'v>> {
    let first_target = targets.first().map(|target| target.name);
    let earlier = pod
        .init_containers()
        .take_while(|init| Some(init.name) != first_target);
    earlier.filter(|&init| pod.always_restarts(init)).collect()
}

fn refuse_taken_names(pod: Pod, containers: &[Value], volumes: &[Value]) -> Result<()> {
    let mut names = containers.iter().map(name_of).chain([NAME]);
    if let Some(name) = names.find(|name| pod.container(name).is_some()) {
        return Err(name_taken("container", name));
    }
    for name in volumes.iter().map(name_of) {
        let uses_it = |one: Container| {
            one.mounts_volume(name) || one.env().any(|entry| entry.reads_file_on(name))
        };
        if pod.volume(name).is_some() || pod.containers().any(uses_it) {
            return Err(name_taken("volume", name));
        }
    }
    Ok(())
}

fn name_taken(what: &str, name: &str) -> Diagnostic {
    failure!("it already has a {what} named {name} that `podinit patch` did not add")
        .advise("rename it; if it is wiring written by hand, take that out first")
}
