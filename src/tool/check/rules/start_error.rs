//! The container runtime could not start the command.

use super::remedies::{START, remedy};
use super::{Fault, Rule, Symptom};
use crate::tool::k8s::status::Stage;

pub const RULE: Rule = Rule {
    name: "start-error",
    summary: "The runtime could not start a container's command",
    check: |_| Vec::new(),
    diagnose,
};

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    if symptom.stage != Stage::Start {
        return None;
    }
    let message = format!("cannot be started: {}", symptom.said());
    Some(symptom.fault(message, remedy(START, symptom)))
}
