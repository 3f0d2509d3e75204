//! An image whose default command is a shell, with nothing to run.

use super::{Fault, Rule, Subject, Symptom};
use crate::tool::k8s::image::Image;
use crate::tool::k8s::status::{self, ContainerStatus, Stage};
use crate::tool::k8s::{Container, Part};

pub const RULE: Rule = Rule {
    name: "no-command",
    summary: "A container has nothing to run, exits 0, and is restarted for ever",
    check,
    diagnose,
};

/// Docker's official images whose command is a bare shell.
const SHELL_ONLY: [&str; 15] = [
    "busybox",
    "alpine",
    "debian",
    "ubuntu",
    "centos",
    "fedora",
    "rockylinux",
    "almalinux",
    "amazonlinux",
    "oraclelinux",
    "archlinux",
    "photon",
    "mageia",
    "buildpack-deps",
    "bash",
];

/// PID 1 ignores SIGTERM unless it traps it, and a shell runs a trap only between commands or in `wait`.
const IDLE: &str = "trap 'exit 0' TERM INT; while :; do sleep 3600 & wait; done";

/// Elsewhere, as in `corp.example/ubuntu`, the name is no evidence of the content.
fn is_shell_only(image: &Image) -> bool {
    let official = match image.path.rsplit_once('/') {
        None => [
            "",
            "docker.io",
            "index.docker.io",
            "registry-1.docker.io",
            "mirror.gcr.io",
        ]
        .contains(&image.registry),
        Some((owner, _)) => {
            let by_architecture = ["amd64", "arm64v8", "arm32v7", "arm32v6"].contains(&owner)
                && matches!(image.registry, "" | "docker.io");
            crate::tool::text::basename(owner) == "library" || by_architecture
        }
    };
    let kubernetes_own =
        image.path == "busybox" && ["registry.k8s.io", "k8s.gcr.io"].contains(&image.registry);
    official && SHELL_ONLY.contains(&image.name()) || kubernetes_own
}

fn check(subject: &Subject) -> Vec<Fault> {
    subject
        .pod
        .containers()
        .filter(|&container| has_nothing_to_run(subject, container))
        .map(fault)
        .collect()
}

fn has_nothing_to_run(subject: &Subject, container: Container) -> bool {
    // A shell with stdin or a terminal waits for input, and so keeps running.
    is_shell_only(&Image::parse(container.image()))
        && container.words().next().is_none()
        && !container.is_interactive()
        && subject.always_restarts(container)
}

fn fault(container: Container) -> Fault {
    let message = format!(
        "runs {} with no command: its shell finds no input, exits 0 with no log, and the pod backs off",
        container.image()
    );
    let remedy = format!(
        "give it a command; this one idles, and ends on SIGTERM: [\"/bin/sh\", \"-c\", \"{IDLE}\"]"
    );
    let name = container.name.to_owned();
    // The official bash image is Alpine underneath, so every one of these images has /bin/sh.
    Fault::in_container(container, "/image", message, remedy)
        .stopping_at(&[Stage::Exit])
        .fixed_by(move |pod| {
            if let Some(mut container) = pod.container(&name) {
                container.prepend(Part::Command, &["/bin/sh", "-c", IDLE]);
            }
        })
}

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let (subject, container) = symptom.subject.zip(symptom.container)?;
    // A pasted part of `describe` may end before the restart count.
    let was_restarted = symptom.restarts > 0 || symptom.reason == "CrashLoopBackOff";
    let ends_by_itself = symptom.exit_code == Some(0)
        && !symptom.was_killed_for_a_probe()
        && symptom.outside_cause().is_none()
        && !symptom.was_out_of_memory;
    // A Job's sidecar ends with its pod, and a container that runs again may have been stopped from outside.
    let is_stopped = status::phase(subject.pod) != "Failed"
        && ContainerStatus::find(subject.pod, container).is_some_and(|status| !status.is_running());
    if !ends_by_itself || !was_restarted || !is_stopped || !subject.always_restarts(container) {
        return None;
    }
    Some(symptom.fault(
        format!(
            "keeps restarting after exit 0 ({}): its command ends by itself, and this pod restarts it whatever the exit code",
            symptom.said()
        ),
        format!(
            "give it a command that stays in the foreground, or run it as a Job; `{}` shows its last output",
            symptom.logs_command()
        ),
    ))
}
