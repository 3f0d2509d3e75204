//! The container runtime could not start the command.

use super::{Fault, Rule, Symptom};
use crate::k8s::status::Stage;

pub const RULE: Rule = Rule {
    name: "start-error",
    summary: "The runtime could not start a container's command",
    check: |_| Vec::new(),
    diagnose,
};

/// Words in the runtime's message, and what to do about them. The first that fits counts.
const REMEDIES: [(&str, &str); 6] = [
    (
        "mount",
        "check that each mount's source exists and is of the same type, file or directory, as its target; nothing can be mounted inside a ConfigMap or Secret",
    ),
    (
        "no command specified",
        "the image has no entrypoint, so give the container a command",
    ),
    (
        "$PATH",
        "give the program's full path in the image, and make each word of the command a list item of its own",
    ),
    (
        "permission denied",
        "give the file its execute bit, or run it through its interpreter",
    ),
    ("chdir", "correct the container's workingDir"),
    (
        "no such file",
        "correct the command's path, or use an image that has the program",
    ),
];

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    if symptom.stage != Stage::Start {
        return None;
    }
    let remedy = REMEDIES
        .iter()
        .find(|(sign, _)| symptom.message.contains(sign));
    let remedy = remedy.map_or(
        "correct the container's command or mounts",
        |(_, remedy)| remedy,
    );
    Some(symptom.fault(
        format!("cannot be started: {}", symptom.said()),
        format!(
            "{remedy}; `{}` shows its command and mounts",
            symptom.describe_command()
        ),
    ))
}
