//! podinit's init container and volumes.

use serde_json::{Value, json};

use super::env_copy::EnvCopy;
use super::layout::{
    self, DIRECTORY, ENV_VERIFIER, IMAGE_VOLUME, NAME, POD_FIELDS, PROGRAM, RUN_DIRECTORY,
    RUN_VOLUME, TEMPLATE_DIRECTORY, TEMPLATE_VOLUME,
};
use super::placeholders::NewEntries;
use super::settings::{ContainerSettings, Seccomp};
use super::spec::Rendering;
use super::{Resources, Templates, WiringSpec, arguments};
use crate::node::cli::Invocation;
use crate::node::net::selector::FLAGS_ONLY;
use crate::node::render::Via;
use crate::node::render::placeholder::POD_FIELD_PREFIX;
use crate::node::run::RequireEnvSpec;
use crate::tool::k8s::{merged, without_absent};

/// An env entry that takes a field of the pod. It spells out the server's default `apiVersion`. Server-side apply compares a `fieldRef` as a
/// whole, so without it the same wiring would conflict with what the server has stored.
pub fn field_entry(name: &str, field_path: &str) -> Value {
    json!({ "name": name, "valueFrom": { "fieldRef": { "apiVersion": "v1", "fieldPath": field_path } } })
}

/// An entry for each of [`POD_FIELDS`], with `prefix` before its name.
pub fn pod_field_entries(prefix: &str) -> [Value; 4] {
    POD_FIELDS.map(|(name, path)| field_entry(&format!("{prefix}{name}"), path))
}

pub fn read_only_mount(volume: &str, path: &str) -> Value {
    json!({ "name": volume, "mountPath": path, "readOnly": true })
}

pub fn writable_mount() -> Value {
    json!({ "name": NAME, "mountPath": DIRECTORY })
}

pub fn run_mount() -> Value {
    json!({ "name": RUN_VOLUME, "mountPath": RUN_DIRECTORY })
}

pub fn template_mount() -> Value {
    read_only_mount(TEMPLATE_VOLUME, TEMPLATE_DIRECTORY)
}

/// The mounts that `--mount` asks for.
pub fn input_mounts(spec: &WiringSpec) -> impl Iterator<Item = Value> {
    spec.settings
        .mounts
        .iter()
        .enumerate()
        .map(|(index, mount)| read_only_mount(&layout::input_volume(index), &mount.path))
}

pub fn empty_dir() -> Value {
    json!({ "name": NAME, "emptyDir": {} })
}

pub fn volumes(spec: &WiringSpec, templates: Option<&Templates>) -> Vec<Value> {
    // In memory, no file outlasts a reboot, after which kubelet may skip the init container and the address may be another.
    // Memory also keeps what is made from a Secret off the disk. The binary alone needs neither.
    let own = if spec.via == Via::Exec && templates.is_none() {
        empty_dir()
    } else {
        json!({ "name": NAME, "emptyDir": { "medium": "Memory" } })
    };
    let mut volumes = Vec::new();
    if spec.needs_empty_dir() {
        volumes.push(own);
    }
    if spec.settings.image_volume {
        let image = json!({ "reference": spec.image, "pullPolicy": spec.settings.own_container.pull_policy });
        volumes.push(without_absent(
            json!({ "name": IMAGE_VOLUME, "image": image }),
        ));
    }
    if let Some(templates) = templates {
        volumes.push(
            json!({ "name": TEMPLATE_VOLUME, "configMap": { "name": templates.config_map } }),
        );
    }
    if !spec.settings.image_volume || spec.target_needs_inputs() {
        let inputs = spec.settings.mounts.iter().enumerate();
        volumes.extend(inputs.map(|(index, mount)| mount.volume(&layout::input_volume(index))));
    }
    if spec.holding.has_volume() {
        volumes.push(json!({ "name": RUN_VOLUME, "emptyDir": {} }));
    }
    volumes
}

/// podinit's init containers, in order. An image volume needs none.
pub fn containers(
    spec: &WiringSpec,
    templates: Option<&Templates>,
    copy: Option<&EnvCopy>,
) -> Vec<Value> {
    if spec.settings.image_volume {
        return Vec::new();
    }
    let mut mounts = vec![writable_mount()];
    if spec.rendering != Rendering::InTarget {
        mounts.extend(templates.map(|_| template_mount()));
        mounts.extend(input_mounts(spec));
    }
    if spec.init_container_records() {
        mounts.push(run_mount());
    }
    // Beside a copy, the target's own variables keep their names, as its other entries may refer to them.
    let prefix = copy.map_or("", |_| POD_FIELD_PREFIX);
    let mut env = Vec::from(pod_field_entries(prefix));
    // Beside a selector's flag, the variables are not read anyway.
    if copy.is_some() && spec.query.selector.is_none() {
        env.push(json!({ "name": FLAGS_ONLY, "value": "true" }));
    }
    let own = |name, invocation, env, mounts| {
        let (image, settings) = (&spec.image, &spec.settings.own_container);
        // What no flag gives comes from the first target; see `Plan::inherited`.
        let resources = spec
            .settings
            .resources
            .as_ref()
            .map_or(json!({}), Resources::to_value);
        OwnContainer {
            name,
            image,
            settings,
            invocation,
            env,
            resources,
            default_seccomp: Seccomp::None,
            mounts,
        }
        .into_value()
    };
    let mut all = vec![own(
        NAME,
        arguments::for_init_container(spec, templates, copy),
        env,
        mounts,
    )];

    let (via, names) = (spec.via, spec.handed_over());
    if matches!(via, Via::EnvFile | Via::EnvFile134) && !names.is_empty() {
        let replaces_path = names.contains(&"PATH".into());
        let env = NewEntries::from_env_file(&spec.values, via).replacing;
        let mut verifier = own(
            ENV_VERIFIER,
            Invocation::RequireEnv(RequireEnvSpec { via, names }),
            env,
            Vec::new(),
        );
        // The runtime finds the image's entrypoint on PATH.
        if replaces_path {
            verifier = merged(verifier, json!({ "command": [PROGRAM] }));
        }
        all.push(verifier);
    }
    all
}

/// A container of podinit's own image.
pub struct OwnContainer<'a> {
    pub name: &'a str,
    pub image: &'a str,
    pub settings: &'a ContainerSettings,
    pub invocation: Invocation,
    pub env: Vec<Value>,
    pub resources: Value,
    /// The profile where `settings` name none.
    pub default_seccomp: Seccomp,
    pub mounts: Vec<Value>,
}

impl OwnContainer<'_> {
    /// With its seccomp profile, it meets the `restricted` level of Pod Security.
    pub fn into_value(self) -> Value {
        let seccomp_profile = match self.settings.seccomp.unwrap_or(self.default_seccomp) {
            Seccomp::RuntimeDefault => json!({ "type": "RuntimeDefault" }),
            _ => Value::Null,
        };
        without_absent(json!({
            "name": self.name,
            "image": self.image,
            "imagePullPolicy": self.settings.pull_policy,
            "args": arguments::container_args(&self.invocation),
            "env": self.env,
            "resources": self.resources,
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": { "drop": ["ALL"] },
                "readOnlyRootFilesystem": true,
                "runAsNonRoot": true,
                "seccompProfile": seccomp_profile,
            },
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": self.mounts,
        }))
    }
}
