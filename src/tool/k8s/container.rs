//! A container, with its variables and mounts, and the volumes behind those.

use std::collections::BTreeMap;

use serde_json::Value;

use super::value::{items, name_of, text};
use super::{Handler, Part, Quantity, expansion};
use crate::tool::text::{below, is_same};

/// The kinds of volume that kubelet always mounts read-only.
pub const READ_ONLY_VOLUMES: [&str; 4] = ["configMap", "secret", "projected", "downwardAPI"];

#[derive(Clone, Copy)]
pub struct Container<'v> {
    pub(super) value: &'v Value,
    pub name: &'v str,
    pub is_init: bool,
    pub(super) index: usize,
}

impl<'v> Container<'v> {
    pub(super) fn all(spec: &'v Value, list: Part) -> impl Iterator<Item = Self> {
        let is_init = list == Part::InitContainers;
        let all = items(&spec[list.key()]).iter().enumerate();
        all.map(move |(index, value)| Self {
            value,
            name: name_of(value),
            is_init,
            index,
        })
    }

    /// The pod's list that it is in.
    pub fn list(self) -> Part {
        if self.is_init {
            Part::InitContainers
        } else {
            Part::Containers
        }
    }

    /// The container's JSON pointer below the pod.
    pub fn pointer(self) -> String {
        format!("/spec/{}/{}", self.list().key(), self.index)
    }

    /// One of its parts, as it is written.
    pub fn part(self, part: Part) -> Option<&'v Value> {
        part.find(self.value)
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

    /// The container's command, then its args.
    pub fn words(self) -> impl Iterator<Item = &'v str> {
        self.command().iter().chain(self.args()).map(text)
    }

    pub fn working_directory(self) -> Option<&'v str> {
        self.value["workingDir"].as_str()
    }

    /// Whether it has standard input or a terminal.
    pub fn is_interactive(self) -> bool {
        self.value["stdin"] == true || self.value["tty"] == true
    }

    pub fn has_host_port(self) -> bool {
        let mut ports = items(&self.value["ports"]).iter();
        ports.any(|port| port["hostPort"].as_u64().is_some_and(|number| number > 0))
    }

    pub fn stop_signal(self) -> Option<&'v str> {
        self.value["lifecycle"]["stopSignal"].as_str()
    }

    pub fn has_readiness_probe(self) -> bool {
        self.value["readinessProbe"].is_object()
    }

    pub fn has_pre_stop_hook(self) -> bool {
        self.value["lifecycle"]["preStop"].is_object()
    }

    pub fn request(self, resource: &str) -> Option<Quantity> {
        Quantity::requested(self.value, resource)
    }

    pub fn env(self) -> impl Iterator<Item = EnvVar<'v>> {
        items(&self.value["env"]).iter().map(EnvVar)
    }

    /// Of two entries with one name, the later one counts.
    pub fn variable(self, name: &str) -> Option<EnvVar<'v>> {
        self.env().filter(|entry| entry.name() == name).last()
    }

    pub fn has_env_from(self) -> bool {
        !self.env_from().is_empty()
    }

    pub fn env_from(self) -> &'v [Value] {
        items(&self.value["envFrom"])
    }

    pub fn mounts(self) -> impl Iterator<Item = Mount<'v>> {
        items(&self.value["volumeMounts"]).iter().map(Mount)
    }

    /// The container's mounts and raw devices, each with its JSON pointer below the container.
    pub fn mounts_and_devices(self) -> impl Iterator<Item = (String, Mount<'v>)> {
        ["volumeMounts", "volumeDevices"]
            .into_iter()
            .flat_map(move |list| {
                let all = items(&self.value[list]).iter().enumerate();
                // `$patch` marks a directive in a strategic merge patch, which is no mount.
                all.filter(|(_, mount)| mount.get("$patch").is_none())
                    .map(move |(index, mount)| (format!("/{list}/{index}"), Mount(mount)))
            })
    }

    pub fn mounts_volume(self, name: &str) -> bool {
        self.mounts().any(|mount| mount.volume() == name)
    }

    /// The innermost mount that `path` lies on, and the rest of the path below it.
    pub fn mount_of<'p>(self, path: &'p str) -> Option<(Mount<'v>, &'p str)> {
        let absolute = self.mounts().filter(|mount| mount.path().starts_with('/'));
        let holding = absolute.filter_map(|mount| Some((mount, below(path, mount.path())?)));
        holding.min_by_key(|(_, rest)| rest.len())
    }

    /// Whether `path` lies on a mount of this volume.
    pub fn finds_on(self, path: &str, volume: &str) -> bool {
        let mount = self.mount_of(path);
        mount.is_some_and(|(mount, _)| mount.volume() == volume)
    }

    /// The absolute paths in its command and args, also inside an `sh -c` script.
    pub fn paths_in_command(self) -> impl Iterator<Item = &'v str> {
        self.words().flat_map(paths_in)
    }

    /// The commands of its probes and hooks.
    pub fn handlers(self) -> impl Iterator<Item = (Handler, Vec<&'v str>)> {
        Handler::ALL.into_iter().filter_map(move |handler| {
            let command = self.value.pointer(handler.pointer)?["exec"]["command"].as_array()?;
            Some((handler, command.iter().map(text).collect()))
        })
    }

    /// The words of its probes' commands, in which kubelet expands `$(NAME)`. It does not in a hook's.
    pub fn probe_words(self) -> impl Iterator<Item = &'v str> {
        let probes = self.handlers().filter(|(handler, _)| handler.is_probe());
        probes.flat_map(|(_, words)| words)
    }

    /// The container's command, args, env values and probes' commands.
    pub fn expanded_texts(self) -> impl Iterator<Item = &'v str> {
        self.words()
            .chain(self.env().filter_map(EnvVar::value))
            .chain(self.probe_words())
    }

    /// The container's variables as kubelet builds them, on top of `earlier` ones. `given` may supply an entry's value;
    /// an entry with a `valueFrom` is otherwise left out.
    pub fn variables(
        self,
        mut earlier: BTreeMap<String, String>,
        mut given: impl FnMut(EnvVar<'v>) -> Option<String>,
    ) -> BTreeMap<String, String> {
        let mut size = 0;
        for entry in self.env() {
            let own = || {
                Some(expansion::expand(entry.value()?, |name| {
                    earlier.get(name).cloned()
                }))
            };
            if let Some(value) = given(entry).or_else(own) {
                size += value.len();
                if size > expansion::LARGEST_ENVIRONMENT {
                    break;
                }
                earlier.insert(entry.name().into(), value);
            }
        }
        earlier
    }
}

/// The absolute paths in one word of a command, which may be a whole script.
pub fn paths_in(word: &str) -> impl Iterator<Item = &str> {
    let parts = word.split(|c: char| c.is_whitespace() || "\"';&|=".contains(c));
    parts.filter(|part| part.starts_with('/'))
}

/// An entry of `env`.
#[derive(Clone, Copy)]
pub struct EnvVar<'v>(pub &'v Value);

impl<'v> EnvVar<'v> {
    pub fn name(self) -> &'v str {
        name_of(self.0)
    }

    /// Returns `None` if the value comes from elsewhere.
    pub fn value(self) -> Option<&'v str> {
        if !self.0["valueFrom"].is_null() {
            return None;
        }
        Some(text(&self.0["value"]))
    }

    pub fn has_value_from(self) -> bool {
        self.0["valueFrom"].is_object()
    }

    /// The field of the pod that it takes, such as `status.hostIP`.
    pub fn pod_field(self) -> Option<&'v str> {
        self.0["valueFrom"]["fieldRef"]["fieldPath"].as_str()
    }

    /// The same entry for another container than `owner`.
    pub fn moved_from(self, owner: &str) -> Value {
        let mut entry = self.0.clone();
        let resource = &self.0["valueFrom"]["resourceFieldRef"];
        if resource.is_object() && text(&resource["containerName"]).is_empty() {
            entry["valueFrom"]["resourceFieldRef"]["containerName"] = owner.into();
        }
        entry
    }

    pub fn renamed(self, name: &str) -> Value {
        let mut entry = self.0.clone();
        entry["name"] = name.into();
        entry
    }

    /// Whether it comes from an env file on this volume.
    pub fn reads_file_on(self, volume: &str) -> bool {
        self.0["valueFrom"]["fileKeyRef"]["volumeName"] == volume
    }
}

/// An entry of `volumeMounts` or `volumeDevices`.
#[derive(Clone, Copy)]
pub struct Mount<'v>(pub &'v Value);

impl<'v> Mount<'v> {
    pub fn volume(self) -> &'v str {
        name_of(self.0)
    }

    pub fn path(self) -> &'v str {
        text(self.0.get("mountPath").unwrap_or(&self.0["devicePath"]))
    }

    pub fn is_at(self, path: &str) -> bool {
        is_same(self.path(), path)
    }

    pub fn sub_path(self) -> &'v str {
        text(&self.0["subPath"])
    }

    pub fn sub_path_expression(self) -> &'v str {
        text(&self.0["subPathExpr"])
    }
}

#[derive(Clone, Copy)]
pub struct Volume<'v>(pub &'v Value);

impl<'v> Volume<'v> {
    pub fn name(self) -> &'v str {
        name_of(self.0)
    }

    pub fn host_path(self) -> Option<&'v str> {
        self.0["hostPath"]["path"].as_str()
    }

    pub fn config_map(self) -> Option<&'v str> {
        self.0["configMap"]["name"].as_str()
    }

    /// The volume's ConfigMap, if every key of that becomes a file.
    pub fn whole_config_map(self) -> Option<&'v str> {
        let lists_keys = !items(&self.0["configMap"]["items"]).is_empty();
        if lists_keys { None } else { self.config_map() }
    }

    pub fn image(self) -> Option<&'v str> {
        self.0["image"]["reference"].as_str()
    }

    /// The name of its PersistentVolumeClaim in the pod of this name.
    pub fn claim(self, pod: &str) -> Option<String> {
        if self.0["ephemeral"].is_object() {
            return Some(format!("{pod}-{}", self.name()));
        }
        self.0["persistentVolumeClaim"]["claimName"]
            .as_str()
            .map(String::from)
    }

    /// Whether it is a ConfigMap or Secret that may be missing, or may lack a key.
    pub fn is_optional(self) -> bool {
        ["configMap", "secret"]
            .iter()
            .any(|kind| self.0[kind]["optional"] == true)
    }

    pub fn is_empty_dir(self) -> bool {
        self.0.get("emptyDir").is_some()
    }

    pub fn is_read_only(self) -> bool {
        READ_ONLY_VOLUMES
            .iter()
            .any(|kind| self.0[kind].is_object())
    }
}
