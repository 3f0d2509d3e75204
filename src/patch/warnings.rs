//! What would make a correct patch disappoint.

use crate::k8s::value::{items, named, text};
use crate::k8s::{Container, Object};
use std::collections::BTreeSet;

use serde_json::Value;

use super::Options;
use crate::render::{Via, is_shell_name};
use crate::wording::listing;

pub fn about_workload(object: Object, value: &Value) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some((manager, advice)) = manager(&value["metadata"]).filter(|_| object.is_live()) {
        warnings.push(format!("{manager} manages {object}, and its next update will take this change back; {advice}"));
    }
    if value["spec"]["updateStrategy"]["type"] == "OnDelete" {
        warnings.push(format!(
            "the update strategy of {object} is OnDelete: running pods change only once you delete them"
        ));
    }
    warnings
}

fn manager(metadata: &Value) -> Option<(String, &'static str)> {
    let (labels, annotations) = (&metadata["labels"], &metadata["annotations"]);
    let has = |map: &Value, key: &str| map.get(key).is_some();
    let managed_by = text(&labels["app.kubernetes.io/managed-by"]);
    if let Some(owner) = items(&metadata["ownerReferences"]).first() {
        Some((
            format!("its owner or operator, {}/{},", text(&owner["kind"]), text(&owner["name"])),
            "make the change there",
        ))
    } else if has(annotations, "argocd.argoproj.io/tracking-id") || has(labels, "argocd.argoproj.io/instance") {
        Some(("Argo CD".into(), "commit it to the source, with kustomize (--emit json) or --emit manifest"))
    } else if has(annotations, "meta.helm.sh/release-name") || managed_by == "Helm" {
        Some(("Helm".into(), "use the post-renderer to make it last"))
    } else if has(annotations, "kubectl.kubernetes.io/last-applied-configuration")
        || items(&metadata["managedFields"]).iter().any(|entry| entry["operation"] == "Apply")
    {
        Some(("`kubectl apply`".into(), "change the source with --emit manifest, or with kustomize (--emit json)"))
    } else {
        (!managed_by.is_empty()).then(|| (format!("the operator or tool {managed_by}"), "make the change there"))
    }
}

pub fn about_pod(pod: &Value) -> Option<String> {
    let warning =
        "the pod lacks hostNetwork, so podinit will see the pod's links and not the node's (right for a Multus net1)";
    (pod["spec"]["hostNetwork"] != true).then(|| warning.into())
}

/// A wrapper sets the values for the main process alone.
pub fn about_wrapped(target: &Container, stale: &BTreeSet<&str>, options: &Options) -> Vec<String> {
    let name = target.name;
    let mut warnings = Vec::new();
    for (field, command) in target.probe_and_hook_commands() {
        let sees = |variable: &&str| {
            named(items(&target.value["env"]), variable).is_some()
                || command.iter().any(|word| text(word).contains(variable))
        };
        if let Some(variable) = options.job.values.names().find(sees) {
            let field = crate::paths::basename(field);
            let what = if field.ends_with("Probe") { field.into() } else { format!("{field} hook") };
            warnings.push(format!(
                "the {what} of container {name} will see the old value of {variable}; --via env-file reaches it"
            ));
        }
    }
    if !stale.is_empty() {
        warnings.push(format!(
            "in container {name}, kubelet builds {} from the old value; --via env-file gives the new one",
            listing(stale)
        ));
    }
    let names = target.env().iter().map(|entry| text(&entry["name"]));
    let dropped: Vec<&str> = names.filter(|name| options.via == Via::Script && !is_shell_name(name)).collect();
    if !dropped.is_empty() {
        warnings.push(format!(
            "a shell may drop {} from the environment of container {name}; --via exec keeps such names",
            listing(dropped)
        ));
    }
    warnings
}

/// The container reads `status.hostIP` into one variable, and gets the address in another.
pub fn about_variables(target: &Container, options: &Options) -> Option<String> {
    let env = target.env();
    let host_ip = env.iter().find(|entry| entry["valueFrom"]["fieldRef"]["fieldPath"] == "status.hostIP")?;
    let (values, name) = (&options.job.values, text(&host_ip["name"]));
    let unused = values.names().next().is_some() && !env.iter().any(|entry| values.contains(text(&entry["name"])));
    unused
        .then(|| format!("container {} still takes {name} from status.hostIP; did you mean --var {name}?", target.name))
}
