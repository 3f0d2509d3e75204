//! A pod or pod template, and its containers.

use serde_json::Value;

use super::value::{items, name_of, named, text};
use crate::paths::below;

/// The map that holds a pod's `metadata` and `spec`, and a live pod's `status`.
#[derive(Clone, Copy)]
pub struct Pod<'v>(pub &'v Value);

impl<'v> Pod<'v> {
    pub fn spec(self) -> &'v Value {
        &self.0["spec"]
    }

    pub fn annotation(self, key: &str) -> Option<&'v Value> {
        self.0["metadata"]["annotations"].get(key)
    }

    pub fn labels(self) -> &'v Value {
        &self.0["metadata"]["labels"]
    }

    /// Its init containers, then its others.
    pub fn containers(self) -> impl Iterator<Item = Container<'v>> {
        self.init_containers().chain(self.app_containers())
    }

    pub fn init_containers(self) -> impl Iterator<Item = Container<'v>> {
        containers_in(&self.spec()["initContainers"], true)
    }

    pub fn app_containers(self) -> impl Iterator<Item = Container<'v>> {
        containers_in(&self.spec()["containers"], false)
    }

    pub fn volumes(self) -> &'v [Value] {
        items(&self.spec()["volumes"])
    }

    pub fn volume_of(self, mount: &Value) -> Option<&'v Value> {
        named(self.volumes(), name_of(mount))
    }

    pub fn has_host_network(self) -> bool {
        self.spec()["hostNetwork"] == true
    }

    /// Whether neither the pod nor any container has a request or limit for CPU or memory.
    pub fn is_best_effort(self) -> bool {
        let owners = self
            .containers()
            .map(|container| container.value)
            .chain([self.spec()]);
        let mut sides = owners.flat_map(|owner| {
            [
                &owner["resources"]["requests"],
                &owner["resources"]["limits"],
            ]
        });
        sides.all(|side| side["cpu"].is_null() && side["memory"].is_null())
    }

    /// Whether the pod asks for user 0 for containers that name no user.
    pub fn runs_as_root(self) -> bool {
        self.spec()["securityContext"]["runAsUser"] == 0
    }
}

fn containers_in(list: &Value, is_init: bool) -> impl Iterator<Item = Container<'_>> {
    items(list)
        .iter()
        .enumerate()
        .map(move |(index, value)| Container {
            value,
            name: name_of(value),
            is_init,
            index,
        })
}

#[derive(Clone, Copy)]
pub struct Container<'v> {
    pub value: &'v Value,
    pub name: &'v str,
    pub is_init: bool,
    index: usize,
}

impl<'v> Container<'v> {
    /// A container on its own, for questions that are not about its place in a pod.
    pub fn detached(value: &'v Value) -> Self {
        Self {
            value,
            name: name_of(value),
            is_init: false,
            index: 0,
        }
    }

    /// Its JSON pointer below the pod.
    pub fn pointer(self) -> String {
        let list = if self.is_init {
            "initContainers"
        } else {
            "containers"
        };
        format!("/spec/{list}/{}", self.index)
    }

    pub fn image(self) -> &'v str {
        text(&self.value["image"])
    }

    pub fn command(self) -> &'v [Value] {
        items(&self.value["command"])
    }

    pub fn args(self) -> &'v [Value] {
        items(&self.value["args"])
    }

    pub fn env(self) -> &'v [Value] {
        items(&self.value["env"])
    }

    pub fn mounts(self) -> &'v [Value] {
        items(&self.value["volumeMounts"])
    }

    /// Its command, then its args.
    pub fn words(self) -> impl Iterator<Item = &'v str> {
        self.command().iter().chain(self.args()).map(text)
    }

    /// The absolute paths in its command and args, also inside an `sh -c` script.
    pub fn paths_in_command(self) -> impl Iterator<Item = &'v str> {
        let words = self
            .words()
            .flat_map(|word| word.split(|c: char| c.is_whitespace() || "\"';&|=".contains(c)));
        words.filter(|word| word.starts_with('/'))
    }

    /// Whether `path` lies on a mount of this volume.
    pub fn finds_on(self, path: &str, volume: &str) -> bool {
        self.mount_of(path)
            .is_some_and(|(mount, _)| mount["name"] == volume)
    }

    /// The commands of its probes and hooks, each with its field's JSON pointer.
    pub fn probe_and_hook_commands(self) -> impl Iterator<Item = (&'static str, &'v [Value])> {
        const FIELDS: [&str; 5] = [
            "/livenessProbe",
            "/readinessProbe",
            "/startupProbe",
            "/lifecycle/postStart",
            "/lifecycle/preStop",
        ];
        FIELDS.into_iter().filter_map(move |field| {
            let command = self.value.pointer(field)?["exec"]["command"].as_array()?;
            Some((field, command.as_slice()))
        })
    }

    /// The innermost mount that `path` lies on, and the rest of the path below it.
    pub fn mount_of<'p>(self, path: &'p str) -> Option<(&'v Value, &'p str)> {
        let absolute = self
            .mounts()
            .iter()
            .filter(|mount| text(&mount["mountPath"]).starts_with('/'));
        let holding =
            absolute.filter_map(|mount| Some((mount, below(path, text(&mount["mountPath"]))?)));
        holding.min_by_key(|(_, rest)| rest.len())
    }
}

/// Every container of a pod, init containers included.
pub fn containers_mut(pod: &mut Value) -> impl Iterator<Item = &mut Value> {
    let fields = pod
        .get_mut("spec")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten();
    let lists = fields.filter(|(key, _)| matches!(key.as_str(), "initContainers" | "containers"));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten()
}

pub fn container_mut<'v>(pod: &'v mut Value, name: &str) -> Option<&'v mut Value> {
    containers_mut(pod).find(|container| container["name"] == name)
}

pub fn same_mount_path(a: &Value, b: &Value) -> bool {
    below(text(&a["mountPath"]), text(&b["mountPath"])) == Some("")
}
