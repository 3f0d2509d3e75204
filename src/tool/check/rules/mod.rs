//! The rules, a file each.

mod host_sysctl;
mod multus_cni_bin;
mod no_command;
mod pod_failing;
mod pod_security;
mod podinit_wiring;
mod remedies;
mod script_unrunnable;
mod start_error;
mod unexpanded_variable;
mod volume_mismatch;
mod wrong_architecture;

use super::finding::Fault;
use super::subject::Subject;
use super::symptom::Symptom;

pub struct Rule {
    pub name: &'static str,
    pub summary: &'static str,
    /// Looks at a workload's pod.
    pub(super) check: fn(&Subject) -> Vec<Fault>,
    /// Says whether something that a cluster reported is this rule's, and why.
    diagnose: fn(&Symptom) -> Option<Fault>,
}

pub const RULES: [Rule; 11] = [
    multus_cni_bin::RULE,
    volume_mismatch::RULE,
    pod_security::RULE,
    host_sysctl::RULE,
    unexpanded_variable::RULE,
    script_unrunnable::RULE,
    wrong_architecture::RULE,
    podinit_wiring::RULE,
    no_command::RULE,
    start_error::RULE,
    pod_failing::RULE,
];

/// The rules for faults that lie in a node, and so outlast the pod that met them.
pub(super) const NODE_RULES: [&str; 2] = [multus_cni_bin::RULE.name, wrong_architecture::RULE.name];

/// The rule for what no other rule explains.
pub(super) const LAST_RESORT: &str = pod_failing::RULE.name;

/// A symptom goes to the first rule that claims it.
pub(super) fn diagnose(symptom: &Symptom) -> Option<(&'static str, Fault)> {
    RULES
        .iter()
        .find_map(|rule| Some((rule.name, (rule.diagnose)(symptom)?)))
}
