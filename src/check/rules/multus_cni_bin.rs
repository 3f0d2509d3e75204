//! Thick Multus looks for other CNI plugins from inside its own container.

use serde_json::{Value, json};

use super::{Fault, Rule, Subject, Symptom};
use crate::k8s::image::Image;
use crate::k8s::value::{field_mut, items, name_of, named, push, text};
use crate::k8s::{Container, Pod, container_mut};
use crate::paths::{basename, below};
use crate::wording::clip;

pub const RULE: Rule = Rule {
    name: "multus-cni-bin",
    summary: "Thick Multus cannot see the node's CNI plugin folder",
    check,
    diagnose,
};

const USUAL_DIRECTORY: &str = "/opt/cni/bin";
const USUAL_VOLUME: &str = "cnibin";

fn check(subject: &Subject) -> Vec<Fault> {
    let daemons = subject
        .pod
        .app_containers()
        .filter(|&container| is_thick(container));
    daemons
        .filter_map(|daemon| missing_mount(subject, daemon))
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

fn host_path(volume: &Value) -> Option<&str> {
    volume["hostPath"]["path"].as_str()
}

/// Whether the container sees the node's `directory` under that same path.
fn sees(pod: Pod, container: Container, directory: &str) -> bool {
    let Some((mount, rest)) = container.mount_of(directory) else {
        return false;
    };
    let Some(source) = pod.volume_of(mount).and_then(host_path) else {
        return false;
    };
    below(
        &[source, text(&mount["subPath"]), rest].join("/"),
        directory,
    ) == Some("")
}

/// The directories that the daemon is told to search.
fn configured_directories(subject: &Subject, daemon: Container) -> Vec<String> {
    let mut directories = Vec::new();
    for volume in daemon
        .mounts()
        .iter()
        .filter_map(|mount| subject.pod.volume_of(mount))
    {
        for file in subject
            .config_map(name_of(&volume["configMap"]))
            .unwrap_or_default()
            .values()
        {
            let config: Value = serde_json::from_str(file).unwrap_or_default();
            directories.push(text(&config["binDir"]).to_owned());
        }
    }
    if let Some(entry) = named(daemon.env(), "CNI_PATH") {
        directories.extend(text(&entry["value"]).split(':').map(String::from));
    }
    directories.retain(|directory| directory.starts_with('/'));
    directories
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

fn missing_mount(subject: &Subject, daemon: Container) -> Option<Fault> {
    let pod = subject.pod;
    let volumes = plugin_volumes(pod);
    let configured = configured_directories(subject, daemon);
    let mut directories: Vec<&str> = volumes.iter().copied().filter_map(host_path).collect();
    directories.extend(configured.iter().map(String::as_str));
    let directory = directories
        .first()
        .copied()
        .unwrap_or(USUAL_DIRECTORY)
        .trim_end_matches('/');
    if sees(pod, daemon, directory) || directories.iter().any(|other| sees(pod, daemon, other)) {
        return None;
    }

    let fault = Fault::in_container(
        daemon,
        "/volumeMounts",
        format!(
            "is thick Multus without the node's {directory} mounted at that same path, so pods stay in \
             ContainerCreating with `failed to find plugin \"calico\" in path [{directory}]`"
        ),
        format!("mount the node's {directory} read-only at {directory}, and set CNI_PATH to it"),
    );
    let path_taken = daemon
        .mount_of(directory)
        .is_some_and(|(_, rest)| rest.is_empty());
    let name_taken = volumes.is_empty() && named(pod.volumes(), USUAL_VOLUME).is_some();
    if path_taken
        || name_taken
        || configured
            .iter()
            .any(|other| below(other, directory) != Some(""))
    {
        return Some(fault);
    }
    let volume = volumes
        .first()
        .map_or(USUAL_VOLUME, |volume| name_of(volume))
        .to_owned();
    let (name, directory) = (daemon.name.to_owned(), directory.to_owned());
    Some(fault.fixed_by(move |pod| add_mount(pod, &name, &volume, &directory)))
}

fn add_mount(pod: &mut Value, container: &str, volume: &str, directory: &str) {
    if named(Pod(pod).volumes(), volume).is_none() {
        push(
            field_mut(pod, "spec"),
            "volumes",
            json!({ "name": volume, "hostPath": { "path": directory } }),
        );
    }
    let Some(container) = container_mut(pod, container) else {
        return;
    };
    push(
        container,
        "volumeMounts",
        json!({ "name": volume, "mountPath": directory, "readOnly": true }),
    );
    if named(items(&container["env"]), "CNI_PATH").is_none() {
        push(
            container,
            "env",
            json!({ "name": "CNI_PATH", "value": directory }),
        );
    }
}

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let (_, rest) = symptom.message.split_once("failed to find plugin ")?;
    // Each layer between the plugin and kubelet escapes the quotes once more.
    let said = clip(&rest.split_inclusive(']').next()?.replace('\\', ""), 120);
    Some(symptom.fault(
        format!("cannot get its network: failed to find plugin {said}"),
        "if the node has that plugin, thick Multus cannot see it: run `podinit check --fix` on the Multus \
         DaemonSet; if it has not, install it there",
    ))
}
