//! A pod or workload that visibly fails, for a reason that no other rule knows.

use super::remedies::{CREATION, SETUP, VOLUME, remedy};
use super::{Fault, Rule, Symptom};
use crate::base::diagnostic::ExitStatus;
use crate::tool::k8s::event::Event;
use crate::tool::k8s::status::Stage;

pub const RULE: Rule = Rule {
    name: "pod-failing",
    summary: "A live pod fails, or cannot be created, for a reason that no other rule names",
    check: |_| Vec::new(),
    diagnose,
};

const SANDBOX_HINT: &str = "its sandbox keeps ending, so check that kubelet and the container runtime have the same cgroup driver; ";

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let describe = symptom.details_hint();
    let find_cause = || {
        format!(
            "`{} | podinit check` gives the cause",
            symptom.kubectl("get events -o yaml")
        )
    };
    let is_about_volume = symptom.reason == "FailedMount" || symptom.reason.ends_with("Volume");
    let (what, remedy) = match symptom.stage {
        Stage::Creation if symptom.message.is_empty() => ("cannot create its pods", find_cause()),
        Stage::Creation => ("cannot create its pods", remedy(CREATION, symptom)),
        Stage::Scheduling if symptom.message.is_empty() => ("fits no node", find_cause()),
        Stage::Scheduling => (
            "fits no node",
            "compare its requests, ports, selectors and tolerations with `kubectl describe nodes`"
                .into(),
        ),
        Stage::Sandbox if is_about_volume => ("cannot get a volume", remedy(VOLUME, symptom)),
        Stage::Sandbox if symptom.reason == "SandboxChanged" => (
            "gets a new sandbox again and again",
            format!("{SANDBOX_HINT}{describe}"),
        ),
        Stage::Sandbox => (
            "cannot be set up on its node",
            format!("check the node's network plugin; {describe}"),
        ),
        Stage::Image => (
            "cannot get its image",
            format!(
                "check the image's name and tag, imagePullPolicy and imagePullSecrets; {describe}"
            ),
        ),
        Stage::Setup => ("cannot be created", remedy(SETUP, symptom)),
        Stage::Init => (
            "is an init container that does not end",
            format!("`{}` may say what it waits for", symptom.logs_command()),
        ),
        Stage::Exit => exit(symptom)?,
        Stage::Probe => probe(symptom)?,
        Stage::Ended => ("was ended by the cluster", describe),
        Stage::Unknown => ("has a warning", describe),
        Stage::Start => return None,
    };
    Some(symptom.fault(format!("{what}: {}", symptom.said()), remedy))
}

fn probe(symptom: &Symptom) -> Option<(&'static str, String)> {
    let logs = symptom.kubectl(&format!("logs {}", symptom.about.name));
    let remedy = format!("check the probe's port and path; `{logs}` may say why");
    let is_failure = symptom.is_lasting() && !symptom.message.starts_with("Startup");
    if !is_failure {
        return None;
    }
    Some(("stays unready", remedy))
}

fn exit(symptom: &Symptom) -> Option<(&'static str, String)> {
    let backs_off = symptom.reason.ends_with("BackOff");
    let follows_address = symptom.exit_code == Some(ExitStatus::AddressChanged as i64)
        && symptom
            .container
            .is_some_and(|container| container.words().any(|word| word == "--watch"));
    let killed_for_probe = symptom.was_killed_for_a_probe();
    if !backs_off && (follows_address || symptom.exit_code == Some(0) && !killed_for_probe) {
        return None;
    }

    let logs = format!("`{}` shows its last output", symptom.logs_command());
    let hint = match symptom.exit_code {
        _ if symptom.outside_cause().is_some_and(Event::is_sandbox_loop) => SANDBOX_HINT,
        _ if symptom.outside_cause().is_some() => {
            "kubelet ends it because its postStart hook fails, so correct that hook; "
        }
        _ if symptom.was_out_of_memory => "raise its memory limit; ",
        _ if killed_for_probe => {
            "kubelet ends it because a probe fails, so check the probe's port, path and timing; "
        }
        Some(126) => "this code often means that a file cannot be executed; ",
        Some(127) => "this code often means that a program was not found; ",
        Some(255) => "this code can mean that the image is for another CPU; ",
        _ => "",
    };
    let what = if backs_off || symptom.restarts > 0 {
        "keeps failing"
    } else {
        "has failed"
    };
    Some((what, format!("{hint}{logs}")))
}
