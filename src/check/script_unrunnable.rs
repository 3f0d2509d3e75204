//! A script from a ConfigMap that the kernel will not execute.

use serde_json::Value;

use super::{Fault, Rule, Subject, Symptom};
use crate::k8s::Container;
use crate::k8s::value::{set, text};
use crate::paths::basename;

pub const RULE: Rule = Rule {
    name: "script-unrunnable",
    summary: "A ConfigMap file is run directly, but lacks its execute bit or shebang, or has CRLF line ends",
    check,
    diagnose,
};

fn check(subject: &Subject) -> Vec<Fault> {
    let mut faults = Vec::new();
    for container in subject.containers() {
        for (field, command) in
            [("/command", container.command())].into_iter().chain(container.probe_and_hook_commands())
        {
            let args = if field == "/command" { container.args() } else { &[] };
            if let Some((path, by_shell)) = executed(command, args) {
                let path = match container.value["workingDir"].as_str().zip(path.strip_prefix("./")) {
                    Some((folder, name)) => format!("{folder}/{name}"),
                    None => path.into(),
                };
                faults.extend(script_faults(subject, &container, field, &path, by_shell));
            }
        }
    }
    faults
}

/// The file that a command executes first, and whether `sh -c` does so for it.
fn executed<'v>(command: &'v [Value], args: &'v [Value]) -> Option<(&'v str, bool)> {
    let mut words = command.iter().chain(args).map(text);
    let program = words.next().filter(|_| !command.is_empty())?;
    if !["sh", "bash", "ash", "dash"].contains(&basename(program)) {
        return Some((program, false));
    }
    words.next().filter(|flags| flags.starts_with('-') && !flags.starts_with("--") && flags.contains('c'))?;
    // With `||` the author has a plan for its failing.
    let script = words.next().filter(|script| !script.contains("||"))?;
    script.split_whitespace().find(|&word| word != "exec").map(|path| (path, true))
}

fn script_faults(subject: &Subject, container: &Container, field: &str, path: &str, by_shell: bool) -> Vec<Fault> {
    let Some(file) = subject.config_file(container, path) else { return Vec::new() };
    let fault = |cause: &str, remedy: &str| {
        Fault::in_container(
            container,
            field,
            format!("runs {path} from ConfigMap {}, {cause}", file.config_map),
            remedy,
        )
    };
    let mut faults = Vec::new();
    if file.mode & 0o111 == 0 {
        let (pointer, key) = (file.mode_owner.clone(), file.mode_field);
        let mode = file.mode | (file.mode & 0o444) >> 2;
        let cause = format!("whose mode {:04o} has no execute bit: it fails with `permission denied`", file.mode);
        let fault = fault(&cause, &format!("set {key} to {mode:04o} on the volume ({mode} in JSON)"));
        let fix = move |pod: &mut Value| pod.pointer_mut(&pointer).into_iter().for_each(|owner| set(owner, key, mode));
        faults.push(if mode == file.mode { fault } else { fault.fixed_by(fix) });
    }
    let files = subject.config_map(file.config_map).unwrap_or_default();
    match files.get(&file.key) {
        Some(script) if script.split('\n').next().is_some_and(|first| first.ends_with('\r')) => faults.push(fault(
            "which has CRLF line ends: its interpreter is looked for with a carriage return in its name",
            "save the script with LF line ends (dos2unix), and make the ConfigMap again",
        )),
        // A shell runs a file without a shebang itself.
        Some(script) if !script.starts_with("#!") && !by_shell => faults.push(fault(
            "which does not begin with a shebang: it fails with `exec format error`",
            "make #!/bin/sh its very first line, with no blank line or byte order mark before it",
        )),
        _ => {}
    }
    faults
}

/// `exec format error` is also what a binary for another CPU gives, so this takes only scripts.
fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let (before, _) = symptom.message.split_once(": exec format error")?;
    let path = before.rsplit([' ', '\n']).next()?.trim_matches(['"', '\\']);
    let from_config_map =
        symptom.source.as_ref().is_some_and(|(subject, container)| subject.config_file(container, path).is_some());
    from_config_map.then(|| {
        symptom.fault(
            format!("fails with `exec format error` on {path}, a ConfigMap file that has no shebang"),
            "make #!/bin/sh the script's very first line",
        )
    })
}
