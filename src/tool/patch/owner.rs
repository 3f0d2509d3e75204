//! Warnings about changing a workload that someone else keeps up to date.

use super::workload::Patched;
use crate::tool::k8s::Workload;

/// A live patch makes `kubectl` the owner of each field that it changes.
const CONFLICT: &str = "will fail with a conflict";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const REVERTS: &str = "will take this change back, or fail on a replaced variable";
const WAY_OUT: &str = "`podinit patch --undo` takes the patch out again";

/// What a patch to the live object leads to, if something manages that object.
pub fn live_patch(patched: &Patched) -> Option<String> {
    if !patched.object.is_live() {
        return None;
    }
    let (manager, outcome, route) = manager(&patched.after)?;
    Some(format!(
        "{manager} manages {}: after a live patch, its next update {outcome}. For wiring that lasts, use {route}; {WAY_OUT}",
        patched.object
    ))
}

/// `kubectl apply` takes a field away only if its own annotation lists it. So a replaced variable would keep its
/// `valueFrom` beside the new `value`, and the API server would refuse that.
pub fn applied_manifest(patched: &Patched) -> Option<String> {
    let object = patched.object;
    let was_applied = object.annotation(LAST_APPLIED).is_some();
    if !object.is_live() || was_applied {
        return None;
    }
    Some(format!(
        "{object} is live and `kubectl apply` did not make it, so that may refuse this manifest; use --emit strategic with `kubectl patch`, or `kubectl replace`"
    ))
}

pub fn update_strategy(patched: &Patched) -> Option<String> {
    if !patched.after.updates_on_delete() {
        return None;
    }
    Some(format!(
        "the update strategy of {} is OnDelete: running pods change only once you delete them",
        patched.object
    ))
}

/// Who manages a workload, what their next update does to a patch, and the way that lasts.
fn manager(workload: &Workload) -> Option<(String, String, &'static str)> {
    let metadata = workload.metadata();
    let has = |key| metadata.label(key).or(metadata.annotation(key)).is_some();
    let managed_by = metadata.label("app.kubernetes.io/managed-by");
    let operator = |name: String| {
        let outcome = format!("{CONFLICT} if it uses server-side apply, and else {REVERTS}");
        (name, outcome, "--emit policy")
    };
    Some(if let Some((kind, name)) = metadata.owner() {
        operator(format!("its owner or operator, {kind}/{name},"))
    } else if workload.pod().metadata().label("csm").is_some() {
        // This operator sets no ownerReference on its DaemonSet.
        operator("Dell's CSM Operator".into())
    } else if has("argocd.argoproj.io/tracking-id") || has("argocd.argoproj.io/instance") {
        ("Argo CD".into(), REVERTS.into(), "--emit kustomize")
    } else if has("kustomize.toolkit.fluxcd.io/name") || has("helm.toolkit.fluxcd.io/name") {
        let outcome = "may take this change back";
        ("Flux".into(), outcome.into(), "--emit kustomize")
    } else if has("meta.helm.sh/release-name") || managed_by == Some("Helm") {
        let outcome = format!(
            "{CONFLICT} under Helm 4 (--force-conflicts gets past it), and under Helm 3 it {REVERTS}"
        );
        ("Helm".into(), outcome, "the post-renderer")
    } else if let Some(name) = metadata.applier() {
        let route = "--emit manifest, kustomize or policy";
        (
            format!("server-side apply by {name}"),
            CONFLICT.into(),
            route,
        )
    } else if has(LAST_APPLIED) {
        let route = "--emit manifest or kustomize on the source";
        ("`kubectl apply`".into(), REVERTS.into(), route)
    } else {
        operator(format!("the operator or tool {}", managed_by?))
    })
}
