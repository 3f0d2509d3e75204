//! Thick Multus looks for other CNI plugins from inside its own container.
//!
//! Multus searches `binDir` and then `CNI_PATH` (`pkg/multus/multus.go`), and runs what it finds inside a
//! chroot to the node's root, under the same path. Before 4.1.0 it searched inside that chroot too
//! (`pkg/server/exec_chroot.go`).

use serde::Deserialize;
use serde_json::json;

use super::{Fault, Rule, Subject, Symptom};
use crate::base::wording::clip;
use crate::tool::k8s::image::Image;
use crate::tool::k8s::{Container, EnvVar, Part, Pod, PodMut, Volume};
use crate::tool::text::{basename, is_same};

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
        .filter_map(|container| Daemon::new(subject, container).fault())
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
    /// `None` if the input does not hold the daemon's configuration.
    config: Option<DaemonConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DaemonConfig {
    bin_dir: String,
    chroot_dir: String,
    multus_config_file: String,
}

impl<'a> Daemon<'a> {
    fn new(subject: &Subject<'a>, container: Container<'a>) -> Self {
        let volumes = container
            .mounts()
            .filter_map(|mount| subject.pod.volume_of(mount));
        let config = volumes
            .filter_map(|volume| subject.config_map(volume.config_map()?))
            .flat_map(|files| files.into_values())
            .filter(|file| file.trim_start().starts_with('{'))
            .filter_map(|file| serde_json::from_str::<DaemonConfig>(&file).ok())
            .max_by_key(|config| (!config.bin_dir.is_empty(), !config.chroot_dir.is_empty()));
        Self {
            pod: subject.pod,
            container,
            config,
        }
    }

    fn bin_dir(&self) -> Option<&str> {
        Some(self.config.as_ref()?.bin_dir.as_str()).filter(|path| !path.is_empty())
    }

    fn cni_path(&self) -> Option<EnvVar<'a>> {
        self.container.variable("CNI_PATH")
    }

    fn has_chroot(&self) -> bool {
        self.config
            .as_ref()
            .is_none_or(|config| !config.chroot_dir.is_empty())
    }

    fn searches_in_chroot(&self) -> bool {
        let version = Image::parse(self.container.image()).version();
        self.has_chroot() && version.is_some_and(|version| version < (4, 1))
    }

    /// The directories that it is told to search, apart from the default.
    fn configured(&self) -> Vec<&str> {
        let mut directories: Vec<_> = self.bin_dir().into_iter().collect();
        let listed = self.cni_path().and_then(EnvVar::value);
        directories.extend(listed.unwrap_or_default().split(':'));
        directories.retain(|directory| directory.starts_with('/'));
        directories
    }

    /// Whether settings that the input does not hold may name other directories.
    fn may_search_elsewhere(&self) -> bool {
        let config = self.config.as_ref();
        config.is_none_or(|config| !matches!(config.multus_config_file.as_str(), "" | "auto"))
            || self.container.has_env_from()
            || self.cni_path().is_some_and(|entry| entry.value().is_none())
    }

    fn searches(&self, directory: &str) -> bool {
        let is_default = self.bin_dir().is_none() && is_same(directory, USUAL_DIRECTORY);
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
        let source = self.pod.volume_of(mount)?.host_path()?;
        Some([source, mount.sub_path(), rest].join("/"))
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
        let mut directories = plugin_directories(self.pod);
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
                .source_of(self.bin_dir().unwrap_or(USUAL_DIRECTORY))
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
            self.bin_dir().unwrap_or(USUAL_DIRECTORY)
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

    /// Returns `None` if the user has named another directory, or if a path or name is taken.
    fn repair(&self, directory: &str) -> Option<Repair> {
        let names_another = self.configured().iter().any(|one| !is_same(one, directory));
        if names_another {
            return None;
        }
        let mut repair = Repair {
            container: self.container.name.into(),
            directory: directory.into(),
            volume: None,
        };
        if self.reaches(directory) {
            return match self.cni_path() {
                None => Some(repair),
                Some(_) => None,
            };
        }
        let to_mount = directory_to_mount(directory);
        if self.container.mounts().any(|mount| mount.is_at(to_mount)) {
            return None;
        }
        let has_it = |volume: &Volume| {
            volume
                .host_path()
                .is_some_and(|path| is_same(path, to_mount))
        };
        let mut names = [USUAL_VOLUME, "cnibin-parent"].into_iter();
        let volume = match self.pod.volumes().find(has_it) {
            Some(volume) => volume.name(),
            None => names.find(|name| self.pod.volume(name).is_none())?,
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
    fn apply(&self, pod: &mut PodMut) {
        let path = directory_to_mount(&self.directory);
        if let Some(name) = &self.volume
            && pod.view().volume(name).is_none()
        {
            let volume = json!({ "name": name, "hostPath": { "path": path } });
            pod.edit(Part::Volumes, |list| list.push(volume));
        }
        let Some(mut container) = pod.container(&self.container) else {
            return;
        };
        if let Some(name) = &self.volume {
            let mount = json!({ "name": name, "mountPath": path, "readOnly": true });
            container.edit(Part::Mounts, |list| list.push(mount));
        }
        if container.view().variable("CNI_PATH").is_none() {
            let entry = json!({ "name": "CNI_PATH", "value": self.directory });
            container.edit(Part::Env, |list| list.push(entry));
        }
    }
}

/// k3s fills its plugin directory with links to a directory beside it, so there it is the parent.
fn directory_to_mount(directory: &str) -> &str {
    match directory.trim_end_matches('/').strip_suffix("/cni") {
        Some(parent) if parent.ends_with("/k3s/data") => parent,
        _ => directory,
    }
}

/// The paths of the hostPath volumes that may be the node's plugin directory, the likeliest first.
fn plugin_directories(pod: Pod<'_>) -> Vec<&str> {
    // An init container installs the shim there.
    let installed = pod
        .init_containers()
        .flat_map(Container::mounts)
        .filter(|mount| mount.path().trim_end_matches('/').ends_with("cni/bin"))
        .filter_map(|mount| pod.volume_of(mount));
    let likely = pod.volume(USUAL_VOLUME).into_iter().chain(installed);
    let all = pod.volumes().filter_map(Volume::host_path);
    let by_name = all.filter(|path| path.contains("cni") && path.contains("/bin"));
    likely
        .filter_map(Volume::host_path)
        .chain(by_name)
        .collect()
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
