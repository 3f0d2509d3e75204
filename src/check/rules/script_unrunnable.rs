//! A script from a ConfigMap that the kernel will not execute.

use serde_json::Value;

use super::{Fault, Rule, Subject, Symptom};
use crate::k8s::value::{set, text};
use crate::k8s::{ConfigFile, Container};
use crate::paths::basename;

pub const RULE: Rule = Rule {
    name: "script-unrunnable",
    summary: "A ConfigMap file is run directly, but lacks its execute bit or shebang, or has CRLF line ends",
    check,
    diagnose,
};

/// A file that a container's command, probe or hook executes.
struct Execution<'v> {
    container: Container<'v>,
    /// The JSON pointer of that command, below the container.
    field: &'static str,
    path: String,
    /// It is `sh -c` that executes the file, rather than the runtime.
    by_shell: bool,
}

fn check(subject: &Subject) -> Vec<Fault> {
    let mut executions = Vec::new();
    for container in subject.pod.containers() {
        if !container.command().is_empty() {
            executions.extend(Execution::of(container, "/command", container.words()));
        }
        for (field, command) in container.probe_and_hook_commands() {
            executions.extend(Execution::of(container, field, command.iter().map(text)));
        }
    }
    let mut faults = Vec::new();
    for execution in executions {
        let Some(file) = subject.config_file(execution.container, &execution.path) else {
            continue;
        };
        faults.extend(execution.mode_fault(&file));
        if let Some(script) = subject
            .config_map(file.config_map)
            .unwrap_or_default()
            .get(&file.key)
        {
            faults.extend(execution.content_fault(&file, script));
        }
    }
    faults
}

impl<'v> Execution<'v> {
    /// The file that a command executes first.
    fn of(
        container: Container<'v>,
        field: &'static str,
        mut words: impl Iterator<Item = &'v str>,
    ) -> Option<Self> {
        let mut path = words.next()?;
        let by_shell = ["sh", "bash", "ash", "dash"].contains(&basename(path));
        if by_shell {
            let (flags, script) = (words.next()?, words.next()?);
            let runs_text =
                flags.starts_with('-') && !flags.starts_with("--") && flags.contains('c');
            // With `||` the author has a plan for its failing.
            if !runs_text || script.contains("||") {
                return None;
            }
            path = script.split_whitespace().find(|&word| word != "exec")?;
        }
        let path = match (
            container.value["workingDir"].as_str(),
            path.strip_prefix("./"),
        ) {
            (Some(directory), Some(name)) => format!("{directory}/{name}"),
            _ => path.to_owned(),
        };
        Some(Self {
            container,
            field,
            path,
            by_shell,
        })
    }

    fn fault(&self, file: &ConfigFile, cause: &str, remedy: &str) -> Fault {
        let message = format!(
            "runs {} from ConfigMap {}, {cause}",
            self.path, file.config_map
        );
        Fault::in_container(self.container, self.field, message, remedy)
    }

    fn mode_fault(&self, file: &ConfigFile) -> Option<Fault> {
        if file.mode & 0o111 != 0 {
            return None;
        }
        // Whoever may read the file gets to execute it.
        let mode = file.mode | (file.mode & 0o444) >> 2;
        let (owner, field) = (file.mode_owner.clone(), file.mode_field);
        let cause = format!(
            "whose mode {:04o} has no execute bit: it fails with `permission denied`",
            file.mode
        );
        let fault = self.fault(
            file,
            &cause,
            &format!("set {field} to {mode:04o} on the volume ({mode} in JSON)"),
        );
        if mode == file.mode {
            return Some(fault);
        }
        Some(fault.fixed_by(move |pod: &mut Value| {
            if let Some(owner) = pod.pointer_mut(&owner) {
                set(owner, field, mode);
            }
        }))
    }

    fn content_fault(&self, file: &ConfigFile, script: &str) -> Option<Fault> {
        if script
            .split('\n')
            .next()
            .is_some_and(|first| first.ends_with('\r'))
        {
            return Some(self.fault(
                file,
                "which has CRLF line ends: its interpreter is looked for with a carriage return in its name",
                "save the script with LF line ends (dos2unix), and make the ConfigMap again",
            ));
        }
        // A shell runs a file that has no shebang by itself.
        if script.starts_with("#!") || self.by_shell {
            return None;
        }
        Some(self.fault(
            file,
            "which does not begin with a shebang: it fails with `exec format error`",
            "make #!/bin/sh its very first line, with no blank line or byte order mark before it",
        ))
    }
}

/// `exec format error` is also what a binary for another CPU gives, so this takes only scripts.
fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let (before, _) = symptom.message.split_once(": exec format error")?;
    let path = before.rsplit([' ', '\n']).next()?.trim_matches(['"', '\\']);
    let (subject, container) = symptom.source?;
    subject.config_file(container, path)?;
    Some(symptom.fault(
        format!("fails with `exec format error` on {path}, a ConfigMap file that has no shebang"),
        "make #!/bin/sh the script's very first line",
    ))
}
