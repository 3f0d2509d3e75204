//! Thick Multus looks for other CNI plugins from inside its own container.
//!
//! It searches `binDir` and then `CNI_PATH` (`pkg/multus/multus.go`), and runs what it finds inside a
//! chroot to the node's root, under the same path. Before 4.1.0 it searched inside that chroot too
//! (`pkg/server/exec_chroot.go`).

use serde_json::{Value, json};

use super::{Fault, Rule, Subject, Symptom};
use crate::k8s::image::Image;
use crate::k8s::value::{field_mut, items, name_of, named, push, text};
use crate::k8s::{Container, Pod, container_mut};
use crate::paths::{basename, below};
use crate::wording::clip;

pub const RULE: Rule = Rule {
    name: "multus-cni-bin",
    summary: "Thick Multus cannot find the node's CNI plugins",
    check,
    diagnose,
};

const USUAL_DIRECTORY: &str = "/opt/cni/bin";
const USUAL_VOLUME: &str = "cnibin";

fn check(subject: &Subject) -> Vec<Fault> {
    let containers = subject
        .pod
        .app_containers()
        .filter(|&container| is_thick(container));
    containers
        .filter_map(|container| Daemon::of(subject, container).fault())
        .collect()
}

fn is_thick(container: Container) -> bool {
    let image = Image::parse(container.image());
    let by_default = container.command().is_empty()
        && image.name().contains("multus")
        && image.tag.contains("thick");
    by_default
        || container
            .words()
            .flat_map(str::split_whitespace)
            .any(|word| basename(word) == "multus-daemon")
}

struct Daemon<'a> {
    pod: Pod<'a>,
    container: Container<'a>,
    /// It is none if the input does not hold the daemon's configuration.
    config: Option<Value>,
}

impl<'a> Daemon<'a> {
    fn of(subject: &Subject<'a>, container: Container<'a>) -> Self {
        let volumes = container
            .mounts()
            .iter()
            .filter_map(|mount| subject.pod.volume_of(mount));
        let files = volumes.filter_map(|volume| subject.config_map(name_of(&volume["configMap"])));
        let config = files
            .flat_map(|files| files.into_values())
            .filter_map(|file| serde_json::from_str::<Value>(&file).ok())
            .filter(Value::is_object)
            .max_by_key(|config| {
                (
                    config.get("binDir").is_some(),
                    config.get("chrootDir").is_some(),
                )
            });
        Self {
            pod: subject.pod,
            container,
            config,
        }
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.config.as_ref()?[key]
            .as_str()
            .filter(|value| !value.is_empty())
    }

    fn has_chroot(&self) -> bool {
        self.config.is_none() || self.setting("chrootDir").is_some()
    }

    fn searches_in_chroot(&self) -> bool {
        let version = Image::parse(self.container.image()).version();
        self.has_chroot() && version.is_some_and(|version| version < (4, 1))
    }

    /// The directories that it is told to search, apart from the default.
    fn configured(&self) -> Vec<&str> {
        let mut directories = Vec::from_iter(self.setting("binDir"));
        if let Some(entry) = named(self.container.env(), "CNI_PATH") {
            directories.extend(text(&entry["value"]).split(':'));
        }
        directories.retain(|directory| directory.starts_with('/'));
        directories
    }

    /// Whether settings that the input does not hold may name other directories.
    fn may_search_elsewhere(&self) -> bool {
        self.config.is_none()
            || self
                .setting("multusConfigFile")
                .is_some_and(|file| file != "auto")
            || !items(&self.container.value["envFrom"]).is_empty()
            || named(self.container.env(), "CNI_PATH")
                .is_some_and(|entry| entry.get("valueFrom").is_some())
    }

    fn searches(&self, directory: &str) -> bool {
        let is_default = self.setting("binDir").is_none() && is_same(directory, USUAL_DIRECTORY);
        is_default
            || self.may_search_elsewhere()
            || self
                .configured()
                .iter()
                .any(|other| is_same(other, directory))
    }

    /// The node's directory that it sees at `path`.
    fn source_of(&self, path: &str) -> Option<String> {
        let (mount, rest) = self.container.mount_of(path)?;
        let source = host_path(self.pod.volume_of(mount)?)?;
        Some([source, text(&mount["subPath"]), rest].join("/"))
    }

    /// Whether it can open the plugins in the node's `directory`, under that same path.
    fn reaches(&self, directory: &str) -> bool {
        let needed = directory_to_mount(directory);
        self.searches_in_chroot()
            || self
                .source_of(needed)
                .is_some_and(|source| is_same(&source, needed))
    }

    fn fault(&self) -> Option<Fault> {
        let volumes = plugin_volumes(self.pod);
        let mut directories: Vec<&str> = volumes.iter().copied().filter_map(host_path).collect();
        directories.extend(self.configured());
        if directories.is_empty() {
            directories.push(USUAL_DIRECTORY);
        }
        let works = directories
            .iter()
            .any(|directory| self.searches(directory) && self.reaches(directory));
        // With no chroot, a plugin runs where it was found, so the path need not be the node's.
        let runs_in_place = !self.has_chroot()
            && self
                .source_of(self.setting("binDir").unwrap_or(USUAL_DIRECTORY))
                .is_some();
        if works || runs_in_place {
            return None;
        }

        let directory = directories.first()?.trim_end_matches('/');
        let to_mount = directory_to_mount(directory);
        let (cause, remedy) = if self.reaches(directory) {
            (
                format!("that does not look in {directory}"),
                format!("set CNI_PATH to {directory}"),
            )
        } else if to_mount != directory {
            (
                format!(
                    "without the node's {to_mount} mounted at that same path, where the links in {directory} lead"
                ),
                format!(
                    "mount the node's {to_mount} read-only at {to_mount}, and set CNI_PATH to {directory}"
                ),
            )
        } else {
            (
                format!("without the node's {directory} mounted at that same path"),
                format!(
                    "mount the node's {directory} read-only at {directory}, and set CNI_PATH to it"
                ),
            )
        };
        let searched = if self.searches(directory) {
            directory
        } else {
            self.setting("binDir").unwrap_or(USUAL_DIRECTORY)
        };
        let message = format!(
            "is thick Multus {cause}, so pods stay in ContainerCreating with `failed to find plugin \"calico\" in path [{searched}]`"
        );
        let fault = Fault::in_container(self.container, "/volumeMounts", message, remedy);
        Some(match self.repair(directory) {
            Some(repair) => fault.fixed_by(move |pod| repair.apply(pod)),
            None => fault,
        })
    }

    /// It is none if the user has named another directory, or if a path or name is taken.
    fn repair(&self, directory: &str) -> Option<Repair> {
        if self
            .configured()
            .iter()
            .any(|other| !is_same(other, directory))
        {
            return None;
        }
        let mut repair = Repair {
            container: self.container.name.into(),
            directory: directory.into(),
            volume: None,
        };
        if self.reaches(directory) {
            return named(self.container.env(), "CNI_PATH")
                .is_none()
                .then_some(repair);
        }
        let to_mount = directory_to_mount(directory);
        if self
            .container
            .mount_of(to_mount)
            .is_some_and(|(_, rest)| rest.is_empty())
        {
            return None;
        }
        let mut volumes = self.pod.volumes().iter();
        let volume = match volumes
            .find(|volume| host_path(volume).is_some_and(|path| is_same(path, to_mount)))
        {
            Some(volume) => name_of(volume),
            None => [USUAL_VOLUME, "cnibin-parent"]
                .into_iter()
                .find(|name| named(self.pod.volumes(), name).is_none())?,
        };
        repair.volume = Some(volume.into());
        Some(repair)
    }
}

struct Repair {
    container: String,
    directory: String,
    /// The volume to mount, if a mount is missing. It is made if the pod lacks it.
    volume: Option<String>,
}

impl Repair {
    fn apply(&self, pod: &mut Value) {
        let path = directory_to_mount(&self.directory);
        if let Some(volume) = &self.volume
            && named(Pod(pod).volumes(), volume).is_none()
        {
            push(
                field_mut(pod, "spec"),
                "volumes",
                json!({ "name": volume, "hostPath": { "path": path } }),
            );
        }
        let Some(container) = container_mut(pod, &self.container) else {
            return;
        };
        if let Some(volume) = &self.volume {
            push(
                container,
                "volumeMounts",
                json!({ "name": volume, "mountPath": path, "readOnly": true }),
            );
        }
        if named(items(&container["env"]), "CNI_PATH").is_none() {
            push(
                container,
                "env",
                json!({ "name": "CNI_PATH", "value": self.directory }),
            );
        }
    }
}

fn host_path(volume: &Value) -> Option<&str> {
    volume["hostPath"]["path"].as_str()
}

fn is_same(path: &str, other: &str) -> bool {
    below(path, other) == Some("")
}

/// k3s fills its plugin directory with links to a directory beside it, so there it is the parent.
fn directory_to_mount(directory: &str) -> &str {
    match directory.trim_end_matches('/').strip_suffix("/cni") {
        Some(parent) if parent.ends_with("/k3s/data") => parent,
        _ => directory,
    }
}

/// The hostPath volumes that may be the node's plugin directory, the likeliest first.
fn plugin_volumes(pod: Pod<'_>) -> Vec<&Value> {
    let mut volumes = Vec::from_iter(named(pod.volumes(), USUAL_VOLUME));
    // An init container installs the shim there.
    for mount in pod.init_containers().flat_map(Container::mounts) {
        if text(&mount["mountPath"])
            .trim_end_matches('/')
            .ends_with("cni/bin")
        {
            volumes.extend(pod.volume_of(mount));
        }
    }
    for volume in pod.volumes() {
        if host_path(volume).is_some_and(|path| path.contains("cni") && path.contains("/bin")) {
            volumes.push(volume);
        }
    }
    volumes.retain(|volume| host_path(volume).is_some());
    volumes
}

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let (_, rest) = symptom.message.split_once("failed to find plugin ")?;
    if !symptom.message.to_lowercase().contains("multus") {
        return None;
    }
    // Each layer between the plugin and kubelet escapes the quotes once more.
    let said = clip(&rest.split_inclusive(']').next()?.replace('\\', ""), 120);
    let remedy = if said.starts_with("\"multus") {
        "it is the container runtime that looks there, so install Multus in that folder: make it the hostPath of the \
         Multus DaemonSet's cnibin volume; `kubectl get daemonsets -A` finds that DaemonSet"
    } else {
        "if the node has that plugin, thick Multus cannot see it: run `kubectl get daemonsets,configmaps -A -o yaml | \
         podinit check`; if it has not, install it there"
    };
    Some(symptom.fault(
        format!("cannot get its network: failed to find plugin {said}"),
        remedy,
    ))
}
