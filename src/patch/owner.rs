//! Warnings about whoever keeps a workload up to date.

use serde_json::Value;

use crate::k8s::value::{items, text};

pub fn warnings(patched: &super::workload::Patched) -> Vec<String> {
    let (workload, value) = (patched.object, &patched.after);
    let mut warnings = Vec::new();
    if workload.is_live()
        && let Some((manager, advice)) = manager(&value["metadata"])
    {
        warnings.push(format!(
            "{manager} manages {workload}, and its next update will take this change back; {advice}"
        ));
    }
    if value["spec"]["updateStrategy"]["type"] == "OnDelete" {
        warnings.push(format!(
            "the update strategy of {workload} is OnDelete: running pods change only once you delete them"
        ));
    }
    warnings
}

/// Who manages an object with this metadata, and how to make a change last there.
fn manager(metadata: &Value) -> Option<(String, &'static str)> {
    let (labels, annotations) = (&metadata["labels"], &metadata["annotations"]);
    let managed_by = text(&labels["app.kubernetes.io/managed-by"]);
    if let Some(owner) = items(&metadata["ownerReferences"]).first() {
        let name = format!(
            "its owner or operator, {}/{},",
            text(&owner["kind"]),
            text(&owner["name"])
        );
        return Some((name, "make the change there"));
    }
    if annotations.get("argocd.argoproj.io/tracking-id").is_some()
        || labels.get("argocd.argoproj.io/instance").is_some()
    {
        return Some((
            "Argo CD".into(),
            "commit it to the source, with kustomize (--emit json) or --emit manifest",
        ));
    }
    if annotations.get("meta.helm.sh/release-name").is_some() || managed_by == "Helm" {
        return Some(("Helm".into(), "use the post-renderer to make it last"));
    }
    if annotations
        .get("kubectl.kubernetes.io/last-applied-configuration")
        .is_some()
        || items(&metadata["managedFields"])
            .iter()
            .any(|entry| entry["operation"] == "Apply")
    {
        return Some((
            "`kubectl apply`".into(),
            "change the source with --emit manifest, or with kustomize (--emit json)",
        ));
    }
    if managed_by.is_empty() {
        return None;
    }
    Some((
        format!("the operator or tool {managed_by}"),
        "make the change there",
    ))
}
