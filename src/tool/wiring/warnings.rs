//! What could make correct wiring disappoint.

use super::layout::NAME;
use super::requirement::stale_entries;
use super::spec::Rendering;
use super::{Templates, WiringSpec, env_copy, probes};
use crate::base::diagnostic::Result;
use crate::base::wording::listing;
use crate::node::render::{Via, is_shell_name};
use crate::tool::k8s::image::Image;
use crate::tool::k8s::{Container, EnvVar, Pod, Volume, expansion};
use crate::tool::text::basename;
use crate::tool::text::has_word;
use crate::tool::trial::Doubt;

pub fn about_templates(spec: &WiringSpec, templates: Option<&Templates>) -> Vec<String> {
    let Some(templates) = templates else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    if templates.known.is_none() {
        let mut warning = format!(
            "ConfigMap {} is not in the input, so its templates were not checked",
            templates.config_map
        );
        if spec.via == Via::Script {
            warning += ", and an entrypoint.sh among them will run under /bin/sh";
        }
        warnings.push(warning);
    }
    if spec.settings.watch && spec.rendering != Rendering::InTarget {
        warnings.push(
            "--watch restarts the container and not the pod, so rendered templates will keep the old address; --render each-start renders them again".into(),
        );
    }
    warnings
}

/// What a trial meets with the variables that the init container of `wired` has.
pub fn from_trial(
    spec: &WiringSpec,
    templates: Option<&Templates>,
    wired: Pod,
) -> Result<Vec<String>> {
    let job = spec.job(
        templates
            .into_iter()
            .flat_map(Templates::known)
            .cloned()
            .collect(),
    );
    // In the target, the image's own ENV may set any variable.
    let init = wired
        .container(NAME)
        .filter(|_| spec.rendering != Rendering::InTarget);
    let doubts = job.dry_run(|name| init.is_none_or(|init| init.may_have(name)))?;
    let warning = |doubt| match doubt {
        Doubt::Unsupplied(error) => format!(
            "the pod will not start, as it does not set a variable, and its image's ENV is not seen: {}",
            error.message()
        ),
        Doubt::InBranch(error) => format!(
            "a template fails where one of its branches is taken: {}",
            error.message()
        ),
    };
    Ok(doubts
        .into_iter()
        .map(warning)
        .chain(job.envsubst_warnings())
        .collect())
}

/// For several targets, where it cannot be seen whether templates read a variable that one of them sets.
pub fn about_unseen_variables(
    spec: &WiringSpec,
    templates: Option<&Templates>,
    targets: &[Container],
) -> Option<String> {
    let files = templates.into_iter().flat_map(Templates::known);
    let sets = spec.values.templates().filter(|_| spec.via != Via::Exec);
    let reads_env = files
        .chain(sets)
        .any(|one| one.reads_env_beyond(&env_copy::own_names()));
    let are_unknown = templates.is_some_and(|templates| templates.known.is_none());
    let may_miss = |target: &Container| {
        reads_env && target.has_env_from()
            || are_unknown && (target.has_env_from() || target.env().next().is_some())
    };
    targets.iter().any(may_miss).then(|| {
        "templates see no target's variables, as there are several targets; choose with --env-from CONTAINER or none".into()
    })
}

/// Private files go to the first target's user. Root can read them whoever owns them.
pub fn about_owner(spec: &WiringSpec, pod: Pod, targets: &[Container]) -> Option<String> {
    let mode = spec.settings.mode.filter(|_| spec.writes_private_files())?;
    if mode & 0o040 != 0 && pod.has_fs_group() {
        return None;
    }
    let owner = pod.user_of(*targets.first()?);
    targets.iter().find_map(|&target| {
        let fault = match pod.user_of(target) {
            None => "podinit cannot tell its user; set its runAsUser",
            user if user == owner || user == Some(0) => return None,
            _ => "they belong to another target's user; give both one runAsUser",
        };
        Some(format!(
            "container {} may be unable to read files of mode {mode:04o}, as {fault}, or use an fsGroup and --mode 0640",
            target.name
        ))
    })
}

/// No link has such a name in practice, though the kernel would allow it.
pub fn about_selector(spec: &WiringSpec) -> Option<String> {
    let is_odd = |word: &String| word.contains(['“', '”', '‘', '’', '"', '\'', '$', '{', '<']);
    let words = spec.query.without_wait().selectors.to_words();
    let mut pairs = words.iter().zip(words.iter().skip(1));
    let (flag, name) = pairs
        .find(|(flag, name)| matches!(flag.as_str(), "--nic" | "--exclude") && is_odd(name))?;
    Some(format!(
        "{flag} {name} is taken as it stands, so it will match no link; take out its quotes, or fill in its placeholder"
    ))
}

pub fn about_pod(pod: Pod, is_evictable: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if is_evictable && !pod.volumes().any(Volume::is_empty_dir) {
        warnings.push("with podinit's emptyDir, `kubectl drain` will need --delete-emptydir-data for these pods".into());
    }
    if !pod.has_host_network() {
        warnings.push(
            "the pod lacks hostNetwork, so podinit will see the pod's links and not the node's (right for a Multus net1)"
                .into(),
        );
    }
    warnings
}

pub fn about_target(spec: &WiringSpec, target: Container) -> Vec<String> {
    let variables = spec.handed_over();
    let mut warnings = Vec::new();
    if spec.via.wraps_command() {
        warnings.extend(lost_cmd(spec, target));
        warnings.extend(stale_env(target, &variables));
    }
    warnings.extend(probes_and_hooks(spec.via, target, &variables));
    if spec.via == Via::Script {
        warnings.extend(names_that_a_shell_drops(target));
        warnings.extend(image_without_shell(target));
    }
    warnings.extend(host_ip_in_another_variable(target, &variables));
    warnings.extend(probes::likely_to_fail(spec, target));
    warnings
}

pub fn about_watch(spec: &WiringSpec, pod: Pod, target: Container) -> Vec<String> {
    let (name, mut warnings) = (target.name, Vec::new());
    if spec.settings.watch && target.has_pre_stop_hook() {
        warnings.push(format!(
            "the preStop hook of container {name} does not run when --watch ends it"
        ));
    }
    if spec.settings.watch && pod.never_restarts(target) {
        warnings.push(format!(
            "container {name} has restartPolicy Never, so it stays down once --watch has ended it"
        ));
    }
    warnings
}

fn lost_cmd(spec: &WiringSpec, target: Container) -> Option<String> {
    let command = spec.image_command.as_ref();
    let cmd_is_unknown = command.is_some_and(|command| command.cmd.is_none());
    let name = target.name;
    (cmd_is_unknown && target.words().next().is_none()).then(|| format!("container {name} has no args, and its image's CMD no longer applies; --image-config keeps it"))
}

/// A wrapper sets the values for the main process alone. An env file reaches the others too, but kubelet
/// expands `$(VAR)` in a probe only from a plain `value`.
fn probes_and_hooks(via: Via, target: Container, variables: &[String]) -> Vec<String> {
    let warning = |(field, command): (&str, Vec<&str>)| {
        let (field, name, is_probe) = (basename(field), target.name, field.ends_with("Probe"));
        if via.wraps_command() {
            let is_used = |name: &&String| command.iter().any(|word| has_word(word, name));
            let variable = variables.iter().find(is_used)?;
            let hook = if is_probe { "" } else { " hook" };
            return Some(format!(
                "the {field}{hook} of container {name} will see the old value of {variable}; --via env-file gives a shell there the new one"
            ));
        }
        let mut references = command.into_iter().flat_map(expansion::references);
        let variable = references.find(|name| is_probe && variables.contains(name))?;
        Some(format!(
            "kubelet will not fill in $({variable}) in the {field} of container {name}; have a shell read ${variable} there"
        ))
    };
    target
        .probe_and_hook_commands()
        .filter_map(warning)
        .collect()
}

fn stale_env(target: Container, variables: &[String]) -> Option<String> {
    let (name, stale) = (target.name, stale_entries(target, variables));
    (!stale.is_empty()).then(|| format!("in container {name}, kubelet builds {} from the old value; --via env-file gives the new one", listing(stale)))
}

fn image_without_shell(target: Container) -> Option<String> {
    let (name, image) = (target.name, Image::parse(target.image()));
    let is_distroless = image.path.contains("distroless") || image.tag.contains("distroless");
    is_distroless.then(|| format!("container {name} runs a distroless image, which has no shell for the script; --via exec needs none"))
}

fn names_that_a_shell_drops(target: Container) -> Option<String> {
    let names = target.env().map(EnvVar::name);
    let dropped: Vec<&str> = names.filter(|name| !is_shell_name(name)).collect();
    if dropped.is_empty() {
        return None;
    }
    let (dropped, name) = (listing(dropped), target.name);
    Some(format!(
        "a shell may drop {dropped} from the environment of container {name}; --via exec keeps such names"
    ))
}

/// The container reads `status.hostIP` into one variable, and gets the address in another.
fn host_ip_in_another_variable(target: Container, variables: &[String]) -> Option<String> {
    if variables.is_empty() || variables.iter().any(|name| target.variable(name).is_some()) {
        return None;
    }
    let mut entries = target.env();
    let name = entries
        .find(|entry| entry.pod_field() == Some("status.hostIP"))?
        .name();
    Some(format!(
        "container {} still takes {name} from status.hostIP; did you mean --var {name}?",
        target.name
    ))
}
