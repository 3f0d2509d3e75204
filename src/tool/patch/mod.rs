//! Wiring podinit into a manifest's workloads, and taking it out again.

pub mod emit;

mod apply;
mod hand_edits;
mod krm;
mod namespace;
mod output;
mod owner;
mod preview;
mod registry;
mod select;
mod targets;
mod undo;
mod user_mounts;
mod workload;

use emit::Emit;
pub use targets::PatchArgs;
use targets::{Action, Task};
use workload::{Patcher, refuse_immutable};

use crate::base::diagnostic::{Result, bail_usage};
use crate::node::net::Environment;
use crate::tool::k8s::Manifest;
use crate::tool::trial::{OnFault, Trials};

pub struct Output {
    pub text: String,
    /// What each container gets.
    pub summary: Vec<String>,
    pub warnings: Vec<String>,
}

/// Changes every target's workloads, or none.
pub fn run(manifest: &Manifest, request: &PatchArgs, environment: Environment) -> Result<Output> {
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
    let targets = request.targets(manifest, environment)?;
    let undoes = targets
        .iter()
        .any(|target| matches!(target.action, Action::Undo));
    if undoes && emit == Emit::Kustomize {
        bail_usage!("a kustomize patch needs no undo: delete it from the kustomization");
    }
    if undoes && emit == Emit::Policy {
        bail_usage!("a policy needs no undo: give it to `kubectl delete -f`, and restart the pods");
    }
    let mut patcher = Patcher::new(manifest);
    let (mut summary, mut warnings) = (Vec::new(), Vec::new());
    let assigned = select::assign(manifest, &targets, &mut warnings)?;
    let all = Trials::verdicts(OnFault::Stop, |trials| -> Result<Vec<_>> {
        let mut all = Vec::new();
        for &(workload, target) in &assigned {
            let patched = refuse_immutable(workload, emit)
                .and_then(|()| patcher.patch(workload, &target.action, trials));
            all.push(patched.map_err(|error| target.locate(error))?);
        }
        Ok(all)
    })?;

    let has_several_workloads = manifest.workloads().nth(1).is_some();
    for patched in &all {
        let prefix = if has_several_workloads {
            format!("{}: ", patched.object)
        } else {
            String::new()
        };
        let lines = patched
            .wiring
            .iter()
            .flat_map(|wiring| &wiring.plan.summary);
        summary.extend(lines.map(|line| format!("{prefix}{line}")));
        warnings.extend(
            patched
                .warnings
                .iter()
                .map(|warning| format!("{prefix}{warning}")),
        );
        if !undoes && !matches!(emit, Emit::Kustomize | Emit::Policy) {
            warnings.extend(owner::live_patch(patched));
        }
        if emit == Emit::Manifest {
            warnings.extend(owner::applied_manifest(patched));
        }
        if emit != Emit::Policy {
            warnings.extend(owner::update_strategy(patched));
        }
    }
    let text = output::write(manifest, all, emit, request, &mut warnings)?;
    Ok(Output {
        text,
        summary,
        warnings,
    })
}
