//! What could make correct wiring disappoint.

use super::{Sources, Targets, Templates, WiringSpec, env_copy};

use crate::base::wording::listing;
use crate::node::render::Via;

use crate::tool::k8s::{Container, Pod, Volume};

/// `unseen` are the containers whose variables templates do not get, because there are several to choose from.
pub fn all(
    spec: &WiringSpec,
    sources: &Sources,
    pod: Pod,
    targets: &Targets,
    unseen: &[Container],
) -> Vec<String> {
    let (templates, variables) = (sources.templates.as_ref(), spec.handed_over());
    let mut warnings = Vec::new();
    for usage in &targets.left_out {
        let kept = listing(variables.iter().filter(|name| usage.uses(name)));
        let name = usage.container.name;
        warnings.push(match usage.loopback_variable(spec) {
            Some(_) => format!("container {name} is left alone, as it has a loopback address in {kept}; --set would replace that"),
            None => format!("container {name} keeps the old {kept}, as --container leaves it out"),
        });
    }
    warnings.extend(templates.and_then(|templates| unknown_templates(spec, templates)));
    warnings.extend(about_unseen_variables(spec, templates, unseen));
    warnings.extend(about_selector(spec));
    warnings.extend(about_owner(spec, pod, targets));
    for target in targets.containers() {
        if spec.via.wraps_command() {
            warnings.extend(lost_cmd(spec, target));
        }
        warnings.extend(host_ip_in_another_variable(target, &variables));
        if spec.settings.watch {
            warnings.extend(about_watch(pod, target));
        }
    }
    if sources.is_evictable
        && (spec.needs_empty_dir() || spec.holding.has_volume())
        && !pod.volumes().any(Volume::is_empty_dir)
    {
        warnings.push("with podinit's emptyDir, `kubectl drain` will need --delete-emptydir-data for these pods".into());
    }
    warnings
}

fn unknown_templates(spec: &WiringSpec, templates: &Templates) -> Option<String> {
    if templates.known.is_some() {
        return None;
    }
    let script = match spec.via {
        Via::Script => ", and an entrypoint.sh among them will run under /bin/sh",
        _ => "",
    };
    let name = &templates.config_map;
    Some(format!(
        "ConfigMap {name} is not in the input, so its templates were not checked{script}"
    ))
}

fn about_watch(pod: Pod, target: Container) -> Vec<String> {
    let (name, mut warnings) = (target.name, Vec::new());
    if target.is_init && !pod.always_restarts(target) {
        warnings.push(format!("init container {name} does not run again when --watch restarts the others, so they then refuse to start until the pod is replaced"));
        return warnings;
    }
    if target.has_pre_stop_hook() {
        warnings.push(format!(
            "the preStop hook of container {name} does not run when --watch ends it"
        ));
    }
    if pod.never_restarts(target) {
        warnings.push(format!(
            "container {name} has restartPolicy Never, so it stays down once --watch has ended it"
        ));
    }
    warnings
}

/// For several targets, where it cannot be seen whether templates read a variable that one of them sets.
fn about_unseen_variables(
    spec: &WiringSpec,
    templates: Option<&Templates>,
    targets: &[Container],
) -> Option<String> {
    let mut in_init_container: Vec<_> = templates.into_iter().flat_map(Templates::known).collect();
    if spec.via != Via::Exec {
        in_init_container.extend(spec.values.templates());
    }
    let reads_env = in_init_container
        .iter()
        .any(|one| one.reads_env_beyond(&env_copy::own_names()));
    let are_unknown = templates.is_some_and(|templates| templates.known.is_none());
    let may_miss = |target: &Container| {
        reads_env && target.has_env_from()
            || are_unknown && (target.has_env_from() || target.env().next().is_some())
    };
    if !targets.iter().any(may_miss) {
        return None;
    }
    Some("templates see no target's variables, as there are several targets; choose with --env-from CONTAINER or none".into())
}

/// Private files go to the first main target's user. Root can read them whoever owns them.
fn about_owner(spec: &WiringSpec, pod: Pod, targets: &Targets) -> Option<String> {
    if !spec.writes_private_files() {
        return None;
    }
    let mode = spec.settings.mode?;
    if mode & 0o040 != 0 && pod.has_fs_group() {
        return None;
    }
    let owner = pod.user_of(*targets.main().first()?);
    let readers = if spec.via == Via::Script {
        targets.containers()
    } else {
        targets.main()
    };
    readers.iter().find_map(|&target| {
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
fn about_selector(spec: &WiringSpec) -> Option<String> {
    let is_odd = |word: &String| word.contains(['“', '”', '‘', '’', '"', '\'', '$', '{', '<']);
    let words = spec.query.without_wait().selectors.to_words();
    let mut pairs = words.iter().zip(words.iter().skip(1));
    let (flag, name) = pairs
        .find(|(flag, name)| matches!(flag.as_str(), "--nic" | "--exclude") && is_odd(name))?;
    Some(format!(
        "{flag} {name} is taken as it stands, so it will match no link; take out its quotes, or fill in its placeholder"
    ))
}

fn lost_cmd(spec: &WiringSpec, target: Container) -> Option<String> {
    let command = spec.image_command.as_ref();
    let cmd_is_unknown = command.is_some_and(|command| command.cmd.is_none());
    let name = target.name;
    if !cmd_is_unknown || target.words().next().is_some() {
        return None;
    }
    Some(format!(
        "container {name} has no args, and its image's CMD no longer applies; --image-config keeps it"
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
