//! A script from a ConfigMap that the kernel will not execute.

use super::{Fault, Rule, Subject, Symptom};
use crate::base::wording::listing;
use crate::tool::k8s::status::Stage;
use crate::tool::k8s::{ConfigFile, Container, Volume, file_modes};
use crate::tool::text::basename;
use crate::tool::wiring::layout::is_wrapper;

pub const RULE: Rule = Rule {
    name: "script-unrunnable",
    summary: "A ConfigMap file is run directly, but is not there, or has a wrong mode, no shebang, or CRLF line ends",
    check,
    diagnose,
};

const UNHIDE: &str =
    "mount each file alone with subPath, or mount the volume elsewhere; or correct the path";

/// A file that a container's command, probe or hook executes.
struct Execution<'v> {
    container: Container<'v>,
    /// The JSON pointer of that command, below the container.
    field: &'static str,
    path: String,
    /// Whether `sh -c` executes the file, rather than the runtime.
    by_shell: bool,
}

fn check(subject: &Subject) -> Vec<Fault> {
    let mut executions = Vec::new();
    for container in subject.pod.containers() {
        if !container.command().is_empty() {
            executions.extend(Execution::new(container, "/command", container.words()));
        }
        for (handler, command) in container.handlers() {
            // podinit may have put its wrapper before the command.
            let (own, by_shell) = match command.as_slice() {
                [_, script, own @ ..] if is_wrapper(script) => (own, true),
                [program, "env", "--", own @ ..] | [program, "env", "--probe", "--", own @ ..]
                    if is_wrapper(program) =>
                {
                    (own, false)
                }
                own => (own, false),
            };
            let execution = Execution::new(container, handler.pointer, own.iter().copied());
            executions.extend(execution.map(|one| Execution {
                by_shell: by_shell || one.by_shell,
                ..one
            }));
        }
    }
    let mut faults = Vec::new();
    let mut executed_modes = Vec::new();
    for execution in executions {
        if let Some(cause) = hiding_volume(subject, execution.container, &execution.path) {
            let fault = Fault::in_container(
                execution.container,
                execution.field,
                format!("runs {cause}"),
                UNHIDE,
            );
            faults.push(fault.stopping_at(&[Stage::Start, Stage::Exit]));
            continue;
        }
        let Some(file) = subject.config_file(execution.container, &execution.path) else {
            continue;
        };
        faults.extend(execution.mode_fault(&file));
        let scripts = subject.config_map(file.config_map).unwrap_or_default();
        if let Some(script) = scripts.get(&file.key) {
            faults.extend(execution.content_fault(&file, script));
        }
        executed_modes.push(file.mode_pointer);
    }
    for (index, volume) in subject.pod.volumes().enumerate() {
        for (field, mode) in file_modes(volume) {
            let pointer = format!("/spec/volumes/{index}{field}");
            if !executed_modes.contains(&pointer) {
                faults.extend(decimal_mode(volume, pointer, mode));
            }
        }
    }
    faults
}

/// Says so if a ConfigMap or Secret covers `path`, and has no such file.
fn hiding_volume(subject: &Subject, container: Container, path: &str) -> Option<String> {
    let (mount, rest) = container.mount_of(path)?;
    // A subPath that is no key is the fault of the mount.
    if rest.is_empty()
        || !mount.sub_path().is_empty()
        || !mount.sub_path_expression().is_empty()
        || rest.contains(['$', ';', '&', '|', ')'])
    {
        return None;
    }
    let files = subject.files_of(subject.pod.volume_of(mount)?)?;
    if files.iter().any(|file| file == rest) {
        return None;
    }
    Some(format!(
        "{path}, but volume {} hides all that the image has in {}, and holds only {}",
        mount.volume(),
        mount.path(),
        listing(&files)
    ))
}

/// What a mode above 0777 was meant to be: 755 is 0755 without its zero.
fn intended(mode: u64) -> Option<u64> {
    let octal = u64::from_str_radix(&mode.to_string(), 8).ok()?;
    if mode > 0o777 && octal <= 0o777 {
        Some(octal)
    } else {
        None
    }
}

fn decimal_mode(volume: Volume, pointer: String, written: u64) -> Option<Fault> {
    let mode = intended(written)?;
    let message = format!("volume {} has {}", volume.name(), in_decimal(written));
    let remedy = format!("write {mode:04o} ({mode} in JSON)");
    Some(Fault::new(&pointer, message, remedy).fixed_by(move |pod| pod.set_at(&pointer, mode)))
}

fn in_decimal(mode: u64) -> String {
    format!("the mode {mode}, which without a leading 0 is decimal: the API server refuses it")
}

impl<'v> Execution<'v> {
    /// The file that a command executes first.
    fn new(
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
        let path = match (container.working_directory(), path.strip_prefix("./")) {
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
            .stopping_at(&[Stage::Start, Stage::Exit])
    }

    fn mode_fault(&self, file: &ConfigFile) -> Option<Fault> {
        let (meant, cause) = match intended(file.mode) {
            Some(meant) => (meant, format!("which has {}", in_decimal(file.mode))),
            None if file.mode & 0o111 != 0 => return None,
            None => (
                file.mode,
                format!(
                    "whose mode {:04o} has no execute bit: it fails with `permission denied`",
                    file.mode
                ),
            ),
        };
        // Whoever may read the file gets to execute it.
        let mode = if meant & 0o111 == 0 {
            meant | (meant & 0o444) >> 2
        } else {
            meant
        };
        let pointer = file.mode_pointer.clone();
        let field = basename(&pointer);
        let remedy = format!("set {field} to {mode:04o} on the volume ({mode} in JSON)");
        let fault = self.fault(file, &cause, &remedy);
        if mode == file.mode {
            return Some(fault);
        }
        Some(fault.fixed_by(move |pod| pod.set_at(&pointer, mode)))
    }

    fn content_fault(&self, file: &ConfigFile, script: &str) -> Option<Fault> {
        let first_line = script.split('\n').next().unwrap_or_default();
        if first_line.ends_with('\r') {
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

/// A program in the image can fail in the same ways, so this takes only ConfigMap files.
fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let (subject, container) = symptom.subject.zip(symptom.container)?;
    if symptom.stage == Stage::Start
        && let Some(program) = container.command().first().and_then(|word| word.as_str())
        && let Some(cause) = hiding_volume(subject, container, program)
    {
        return Some(symptom.fault(format!("runs {cause}"), UNHIDE));
    }
    let (sign, lack, remedy) =
        if symptom.stage == Stage::Start && symptom.message.contains(": permission denied") {
            (
                "permission denied",
                "execute bit",
                "set defaultMode: 0755 on its volume",
            )
        } else {
            (
                "exec format error",
                "shebang",
                "make #!/bin/sh the script's very first line",
            )
        };
    let (before, _) = symptom.message.split_once(&format!(": {sign}"))?;
    let path = before.rsplit([' ', '\n']).next()?.trim_matches(['"', '\\']);
    let file = subject.config_file(container, path)?;
    Some(symptom.fault(
        format!("fails with `{sign}` on {path}, a ConfigMap file that has no {lack}"),
        format!(
            "{remedy}; `{}` shows the file",
            symptom.kubectl(&format!("get configmap {} -o yaml", file.config_map))
        ),
    ))
}
