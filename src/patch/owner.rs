//! Warnings about changing a workload that someone else keeps up to date.

use serde_json::Value;

use super::workload::Patched;
use crate::k8s::value::{items, text};

/// A live patch makes `kubectl` the owner of each field that it changes.
const CONFLICT: &str = "will fail with a conflict";
const WAY_OUT: &str = "`podinit patch --undo` takes the patch out again";

/// What a patch to the live object leads to, if something manages that object.
pub fn live_patch(patched: &Patched) -> Option<String> {
    if !patched.object.is_live() {
        return None;
    }
    let (manager, outcome, route) = match Manager::of(&patched.after)? {
        Manager::Operator(name) => (
            name,
            format!("{CONFLICT} if it uses server-side apply, and else will take this change back"),
            "--emit policy",
        ),
        Manager::ArgoCd => (
            "Argo CD".into(),
            "will take this change back".into(),
            "--emit kustomize",
        ),
        Manager::Flux => (
            "Flux".into(),
            "may take this change back".into(),
            "--emit kustomize",
        ),
        Manager::Helm => (
            "Helm".into(),
            format!(
                "{CONFLICT} under Helm 4 (--force-conflicts gets past it), and will take this change back under Helm 3"
            ),
            "the post-renderer",
        ),
        Manager::ServerSideApply(name) => (
            format!("server-side apply by {name}"),
            CONFLICT.into(),
            "--emit manifest, kustomize or policy",
        ),
        Manager::ClientSideApply => (
            "`kubectl apply`".into(),
            "will take this change back".into(),
            "--emit manifest or kustomize on the source",
        ),
    };
    Some(format!(
        "{manager} manages {}: after a live patch, its next update {outcome}. For wiring that lasts, use {route}; {WAY_OUT}",
        patched.object
    ))
}

pub fn update_strategy(patched: &Patched) -> Option<String> {
    if patched.after["spec"]["updateStrategy"]["type"] != "OnDelete" {
        return None;
    }
    Some(format!(
        "the update strategy of {} is OnDelete: running pods change only once you delete them",
        patched.object
    ))
}

enum Manager {
    Operator(String),
    ArgoCd,
    Flux,
    Helm,
    ServerSideApply(String),
    ClientSideApply,
}

impl Manager {
    fn of(workload: &Value) -> Option<Self> {
        let metadata = &workload["metadata"];
        let (labels, annotations) = (&metadata["labels"], &metadata["annotations"]);
        let managed_by = text(&labels["app.kubernetes.io/managed-by"]);
        if let Some(owner) = items(&metadata["ownerReferences"]).first() {
            let (kind, name) = (text(&owner["kind"]), text(&owner["name"]));
            return Some(Self::Operator(format!(
                "its owner or operator, {kind}/{name},"
            )));
        }
        // This operator sets no ownerReference on its DaemonSet.
        if workload["spec"]["template"]["metadata"]["labels"]["csm"].is_string() {
            return Some(Self::Operator("Dell's CSM Operator".into()));
        }
        if annotations["argocd.argoproj.io/tracking-id"].is_string()
            || labels["argocd.argoproj.io/instance"].is_string()
        {
            return Some(Self::ArgoCd);
        }
        if labels["kustomize.toolkit.fluxcd.io/name"].is_string()
            || labels["helm.toolkit.fluxcd.io/name"].is_string()
        {
            return Some(Self::Flux);
        }
        if annotations["meta.helm.sh/release-name"].is_string() || managed_by == "Helm" {
            return Some(Self::Helm);
        }
        if let Some(entry) = items(&metadata["managedFields"])
            .iter()
            .find(|entry| entry["operation"] == "Apply")
        {
            return Some(Self::ServerSideApply(text(&entry["manager"]).into()));
        }
        if annotations["kubectl.kubernetes.io/last-applied-configuration"].is_string() {
            return Some(Self::ClientSideApply);
        }
        if managed_by.is_empty() {
            return None;
        }
        Some(Self::Operator(format!("the operator or tool {managed_by}")))
    }
}
