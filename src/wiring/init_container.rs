//! The init container and its volumes.

use serde_json::{Value, json};

use super::layout::{self, DIRECTORY, NAME, TEMPLATE_DIRECTORY, TEMPLATE_VOLUME};
use super::settings::Seccomp;
use super::{Templates, WiringSpec, arguments};
use crate::k8s::value::set;

/// The variables that templates can count on, and the pod's field behind each.
pub const POD_FIELDS: [(&str, &str); 4] = [
    ("NODE_NAME", "spec.nodeName"),
    ("POD_NAME", "metadata.name"),
    ("POD_NAMESPACE", "metadata.namespace"),
    ("HOST_IP", "status.hostIP"),
];

/// It spells out the server's default `apiVersion`. Server-side apply compares a `fieldRef` as a
/// whole, so without it the same wiring would conflict with what the server has stored.
pub fn field_entry(name: &str, field_path: &str) -> Value {
    json!({ "name": name, "valueFrom": { "fieldRef": { "apiVersion": "v1", "fieldPath": field_path } } })
}

pub fn read_only_mount(volume: &str, path: &str) -> Value {
    json!({ "name": volume, "mountPath": path, "readOnly": true })
}

/// The mounts that `--mount` asks for.
pub fn input_mounts(spec: &WiringSpec) -> impl Iterator<Item = Value> {
    spec.mounts
        .iter()
        .enumerate()
        .map(|(index, mount)| read_only_mount(&layout::input_volume(index), &mount.path))
}

pub fn volumes(spec: &WiringSpec, templates: Option<&Templates>) -> Vec<Value> {
    let mut volumes = vec![json!({ "name": NAME, "emptyDir": {} })];
    if let Some(templates) = templates {
        volumes.push(
            json!({ "name": TEMPLATE_VOLUME, "configMap": { "name": templates.config_map } }),
        );
    }
    for (index, mount) in spec.mounts.iter().enumerate() {
        volumes.push(mount.volume(&layout::input_volume(index)));
    }
    volumes
}

pub fn container(spec: &WiringSpec) -> Value {
    let mut mounts = vec![json!({ "name": NAME, "mountPath": DIRECTORY })];
    if spec.templates.is_some() {
        mounts.push(read_only_mount(TEMPLATE_VOLUME, TEMPLATE_DIRECTORY));
    }
    mounts.extend(input_mounts(spec));

    let mut container = json!({ "name": NAME, "image": spec.image });
    if let Some(policy) = &spec.pull_policy {
        set(&mut container, "imagePullPolicy", policy.as_str());
    }
    set(&mut container, "args", arguments::for_init_container(spec));
    set(
        &mut container,
        "env",
        Vec::from(POD_FIELDS.map(|(name, path)| field_entry(name, path))),
    );
    set(&mut container, "resources", spec.resources.to_value());
    set(
        &mut container,
        "securityContext",
        security_context(spec.seccomp),
    );
    set(
        &mut container,
        "terminationMessagePolicy",
        "FallbackToLogsOnError",
    );
    set(&mut container, "volumeMounts", mounts);
    container
}

/// With its seccomp profile, it meets the `restricted` level of Pod Security.
pub fn security_context(seccomp: Seccomp) -> Value {
    let mut context = json!({
        "allowPrivilegeEscalation": false,
        "capabilities": { "drop": ["ALL"] },
        "readOnlyRootFilesystem": true,
        "runAsNonRoot": true,
    });
    if seccomp == Seccomp::RuntimeDefault {
        set(
            &mut context,
            "seccompProfile",
            json!({ "type": "RuntimeDefault" }),
        );
    }
    context
}
