//! A reference to a variable that nothing will fill in. Kubernetes expands only `$(NAME)`, and in a probe not even each of those.

use super::{Fault, Rule, Subject};
use crate::tool::k8s::{Container, EnvVar, expansion};
use crate::tool::text::basename;
use crate::tool::wiring::layout::is_wrapper;

pub const RULE: Rule = Rule {
    name: "unexpanded-variable",
    summary: "An argument has ${NAME} that no shell will read, or a probe has $(NAME) that kubelet leaves empty",
    check,
    diagnose: |_| None,
};

/// Programs that give their arguments to a shell, or fill such placeholders in themselves. A version may follow the name.
const EXPANDERS: [&str; 33] = [
    "sh",
    "ash",
    "bash",
    "dash",
    "ksh",
    "mksh",
    "zsh",
    "fish",
    "pwsh",
    "powershell",
    "cmd",
    "busybox",
    "su",
    "ssh",
    "watch",
    "flock",
    "make",
    "xargs",
    "envsubst",
    "python",
    "perl",
    "ruby",
    "node",
    "npm",
    "yarn",
    "java",
    "mvn",
    "otelcol",
    "fluent-bit",
    "fluentd",
    "logstash",
    "kubectl",
    "dockerize",
];
/// Parts of the name of a script, which may do anything with its arguments.
const SCRIPT_SIGNS: [&str; 6] = [".", "entrypoint", "script", "wrapper", "launch", "start"];

fn check(subject: &Subject) -> Vec<Fault> {
    let mut faults = Vec::new();
    for container in subject.pod.containers() {
        faults.extend(in_command(container));
        faults.extend(in_probes(container));
    }
    faults
}

/// In a probe, kubelet fills `$(NAME)` in from the entry's `value`, which is empty beside a `valueFrom`.
fn in_probes(container: Container) -> Vec<Fault> {
    let has_source = |name: &String| container.variable(name).is_some_and(EnvVar::has_value_from);
    let mut faults = Vec::new();
    for (handler, words) in container
        .handlers()
        .filter(|(handler, _)| handler.is_probe())
    {
        if let Some(name) = words
            .into_iter()
            .flat_map(expansion::references)
            .find(has_source)
        {
            faults.push(Fault::in_container(
                container,
                handler.pointer,
                format!("has $({name}) in its {}, where kubelet puts empty text for a variable with valueFrom", handler.name()),
                format!("have a shell read the variable: sh -c '… \"${name}\" …'"),
            ));
        }
    }
    faults
}

fn in_command(container: Container) -> Option<Fault> {
    // With no command, the image's entrypoint may be a shell.
    container.command().first()?;
    let words: Vec<_> = container.words().collect();
    let own_start = match words.iter().take(3).position(|word| is_wrapper(word)) {
        Some(0) if words.get(1) == Some(&"exec") => {
            words.iter().position(|&word| word == "--")? + 1
        }
        Some(script) => script + 1,
        None => 0,
    };
    let own = &words[own_start..];
    if is_script(own.first()?, container) || own.iter().any(|word| may_expand(word)) {
        return None;
    }
    // A value that is a placeholder too shows that another tool is to fill this manifest in.
    let entries = container
        .env()
        .filter(|entry| !entry.value().is_some_and(|value| value.contains("${")));
    let (index, name) = entries
        .map(EnvVar::name)
        .find_map(|name| Some((own.iter().position(|word| refers(word, name))?, name)))?;
    let field = match (own_start + index).checked_sub(container.command().len()) {
        Some(index) => format!("/args/{index}"),
        None => format!("/command/{}", own_start + index),
    };
    Some(Fault::in_container(
        container,
        &field,
        format!("gets ${{{name}}} as plain text, because no shell reads its command"),
        format!("write $({name}), which Kubernetes fills in"),
    ))
}

/// A word with a space in it may be a script or a config file, for a program that knows such placeholders.
fn refers(word: &str, name: &str) -> bool {
    word.replace("$$", "").contains(&format!("${{{name}}}")) && !word.contains(char::is_whitespace)
}

fn is_script(program: &str, container: Container) -> bool {
    let name = basename(program);
    container.mount_of(program).is_some()
        || SCRIPT_SIGNS.iter().any(|sign| name.contains(sign))
        || name == "run"
}

fn may_expand(word: &str) -> bool {
    let name = basename(word);
    let is_named = |known: &&str| {
        name.strip_prefix(known)
            .is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    EXPANDERS.iter().any(is_named)
        || name.ends_with(".sh")
        || word.contains("expand-env")
        || matches!(word, "-c" | "-S")
}
