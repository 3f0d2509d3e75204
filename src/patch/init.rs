//! The init container and its volumes.

use crate::k8s::expansion;
use crate::k8s::value::{field_mut, remove, set};
use crate::wiring::layout::{DIRECTORY, NAME};
use serde_json::{Value, json};

use super::Options;

/// Where the image keeps the binary.
pub const PROGRAM: &str = "/usr/local/bin/podinit";
pub const TEMPLATE_FOLDER: &str = "/podinit-templates";
const TEMPLATE_VOLUME: &str = "podinit-templates";
const IMAGE_USER: u32 = 65532;

/// The variables that templates can count on, and the pod's field behind each.
pub const POD_FIELDS: [(&str, &str); 4] = [
    ("NODE_NAME", "spec.nodeName"),
    ("POD_NAME", "metadata.name"),
    ("POD_NAMESPACE", "metadata.namespace"),
    ("HOST_IP", "status.hostIP"),
];

pub fn field_entry((name, path): (&str, &str)) -> Value {
    json!({ "name": name, "valueFrom": { "fieldRef": { "fieldPath": path } } })
}

fn mount_volume(index: usize) -> String {
    format!("podinit-mount-{index}")
}

pub fn read_only(volume: &str, path: &str) -> Value {
    json!({ "name": volume, "mountPath": path, "readOnly": true })
}

/// The mounts that `--mount` asks for.
pub fn input_mounts(options: &Options) -> impl Iterator<Item = Value> {
    options.mounts.iter().enumerate().map(|(index, mount)| read_only(&mount_volume(index), &mount.path))
}

pub fn volumes(options: &Options) -> Vec<Value> {
    let mut volumes = vec![json!({ "name": NAME, "emptyDir": {} })];
    volumes.extend(
        options.templates.iter().map(|map| json!({ "name": TEMPLATE_VOLUME, "configMap": { "name": map.name } })),
    );
    for (index, mount) in options.mounts.iter().enumerate() {
        let mut volume = json!({ "name": mount_volume(index) });
        for (kind, source) in mount.source.as_object().into_iter().flatten() {
            set(&mut volume, kind, source.clone());
        }
        volumes.push(volume);
    }
    volumes
}

pub fn container(options: &Options, pod: &Value) -> Value {
    let mut args = [&["render".into()], &options.select[..], &options.job.values.to_args(), &options.render].concat();
    let mut mounts = vec![json!({ "name": NAME, "mountPath": DIRECTORY })];
    if options.templates.is_some() {
        args.extend(["--template", TEMPLATE_FOLDER].map(String::from));
        mounts.push(read_only(TEMPLATE_VOLUME, TEMPLATE_FOLDER));
    }
    args.extend(
        ["--via", options.via.name(), "--output-dir", DIRECTORY, "--report", "/dev/termination-log"].map(String::from),
    );
    mounts.extend(input_mounts(options));

    let mut container = json!({
        "name": NAME,
        "image": options.image,
        "imagePullPolicy": options.pull_policy,
        "args": args.iter().map(|arg| expansion::escape(arg)).collect::<Value>(),
        "env": POD_FIELDS.into_iter().map(field_entry).collect::<Value>(),
        "resources": options.resources.0,
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "capabilities": { "drop": ["ALL"] },
            "readOnlyRootFilesystem": true,
            "runAsNonRoot": true,
            "seccompProfile": { "type": "RuntimeDefault" },
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": mounts,
    });
    if options.pull_policy.is_none() {
        remove(&mut container, "imagePullPolicy");
    }
    // OpenShift assigns the user, so one is fixed only where the pod's own would break runAsNonRoot.
    if pod["spec"]["securityContext"]["runAsUser"] == 0 {
        set(field_mut(&mut container, "securityContext"), "runAsUser", IMAGE_USER);
    }
    container
}
