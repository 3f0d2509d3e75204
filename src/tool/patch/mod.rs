//! Wiring podinit into a manifest's workloads, and taking it out again.

pub mod emit;

mod apply;
mod args;
mod hand_edits;
mod krm;
mod namespace;
mod output;
mod owner;
mod preview;
mod registry;
mod select;
mod task;
mod undo;
mod user_mounts;
mod workload;

pub use args::PatchArgs;
use emit::Emit;
use task::Action;
use workload::{Patched, Patcher, refuse_immutable};

use crate::base::diagnostic::{Result, bail_usage};
use crate::node::net::Environment;
use crate::tool::k8s::Manifest;
use crate::tool::trial::{OnFault, Trials};

#[derive(Default)]
pub struct Output {
    pub text: String,
    /// What each container gets.
    pub summary: Vec<String>,
    pub warnings: Vec<String>,
}

/// Changes the workloads of every task, or none.
pub fn run(manifest: &Manifest, request: &PatchArgs, environment: Environment) -> Result<Output> {
    let emit = choose_form(manifest, request)?;
    let tasks = request.tasks(manifest, environment)?;
    let undoes = tasks.iter().any(|task| matches!(task.action, Action::Undo));
    if undoes && emit == Emit::Kustomize {
        bail_usage!("a kustomize patch needs no undo: delete it from the kustomization");
    }
    if undoes && emit == Emit::Policy {
        bail_usage!("a policy needs no undo: give it to `kubectl delete -f`, and restart the pods");
    }

    let mut output = Output::default();
    let mut patcher = Patcher::new(manifest);
    let assigned = select::assign(manifest, &tasks, &mut output.warnings)?;
    let all = Trials::verdicts(OnFault::Stop, |trials| -> Result<Vec<_>> {
        let mut all = Vec::new();
        for &(workload, task) in &assigned {
            let patched = refuse_immutable(workload, emit)
                .and_then(|()| patcher.patch(workload, &task.action, trials));
            all.push(patched.map_err(|error| task.locate(error))?);
        }
        Ok(all)
    })?;

    let has_several_workloads = manifest.workloads().nth(1).is_some();
    for patched in &all {
        output.add_lines_of(patched, has_several_workloads);
        output
            .warnings
            .extend(warnings_about_owner(patched, emit, undoes));
    }
    output.text = output::write(manifest, all, emit, request, &mut output.warnings)?;
    Ok(output)
}

/// Refuses the flags that belong to another form of output.
fn choose_form(manifest: &Manifest, request: &PatchArgs) -> Result<Emit> {
    // kustomize takes nothing but a ResourceList back.
    let usual_form = if manifest.resource_list().is_some() {
        Emit::Manifest
    } else {
        Emit::Strategic
    };
    let emit = request.emit.unwrap_or(usual_form);
    if request.policy_api.is_some() && emit != Emit::Policy {
        bail_usage!("--policy-api is only for --emit policy");
    }
    if request.namespace.is_some() && !matches!(emit, Emit::Policy | Emit::Kustomize) {
        bail_usage!(
            "--namespace is only for --emit policy and kustomize; to choose a workload by its namespace, use --workload NAMESPACE/KIND/NAME"
        );
    }
    if (request.from.is_some() || request.show_secrets) && emit != Emit::Preview {
        bail_usage!("--from and --show-secrets are only for --emit preview");
    }
    Ok(emit)
}

/// What may keep this form of change from reaching the pods, or from lasting.
fn warnings_about_owner(patched: &Patched, emit: Emit, undoes: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if !undoes && !matches!(emit, Emit::Kustomize | Emit::Policy) {
        warnings.extend(owner::live_patch(patched));
    }
    if emit == Emit::Manifest {
        warnings.extend(owner::applied_manifest(patched));
    }
    if emit != Emit::Policy {
        warnings.extend(owner::update_strategy(patched));
    }
    warnings
}

impl Output {
    /// Takes over a workload's summary and warnings.
    fn add_lines_of(&mut self, patched: &Patched, names_workload: bool) {
        let line = |text: &String| {
            if names_workload {
                format!("{}: {text}", patched.object)
            } else {
                text.clone()
            }
        };
        if let Some(wiring) = &patched.wiring {
            self.summary.extend(wiring.plan.summary.iter().map(line));
        }
        self.warnings.extend(patched.warnings.iter().map(line));
    }
}
