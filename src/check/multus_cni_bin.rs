//! Thick Multus looks for other CNI plugins from inside its own container.

use serde_json::{Value, json};

use super::{Fault, Rule, Subject, Symptom};
use crate::k8s::image::Image;
use crate::k8s::value::{field_mut, items, named, push, text};
use crate::k8s::{Container, container_mut};
use crate::paths::{basename, below};
use crate::wording::clip;

pub const RULE: Rule =
    Rule { name: "multus-cni-bin", summary: "Thick Multus cannot see the node's CNI plugin folder", check, diagnose };

const USUAL_FOLDER: &str = "/opt/cni/bin";
const USUAL_VOLUME: &str = "cnibin";

fn is_thick(container: &Container) -> bool {
    let image = Image::parse(container.image());
    let by_default = container.command().is_empty() && image.name().contains("multus") && image.tag.contains("thick");
    !container.is_init
        && (by_default
            || container.words().flat_map(str::split_whitespace).any(|word| basename(word) == "multus-daemon"))
}

fn host_path(volume: &Value) -> Option<&str> {
    volume["hostPath"]["path"].as_str()
}

/// Whether the container sees the node's `folder` under that same path.
fn sees(subject: &Subject, container: &Container, folder: &str) -> bool {
    container.mount_of(folder).is_some_and(|(mount, rest)| {
        let source = subject.volume_of(mount).and_then(host_path);
        source.is_some_and(|source| below(&[source, text(&mount["subPath"]), rest].join("/"), folder) == Some(""))
    })
}

/// The folders that the daemon is told to search.
fn configured(subject: &Subject, container: &Container) -> Vec<String> {
    let volumes = container.mounts().iter().filter_map(|mount| subject.volume_of(mount));
    let files = volumes.filter_map(|volume| subject.config_map(volume["configMap"]["name"].as_str()?)).flatten();
    let bin_dirs =
        files.filter_map(|(_, file)| serde_json::from_str::<Value>(&file).ok()?["binDir"].as_str().map(String::from));
    let cni_path = named(items(&container.value["env"]), "CNI_PATH").map_or("", |entry| text(&entry["value"]));
    bin_dirs.chain(cni_path.split(':').map(String::from)).filter(|folder| folder.starts_with('/')).collect()
}

fn check(subject: &Subject) -> Vec<Fault> {
    subject.containers().filter(is_thick).filter_map(|container| fault(subject, &container)).collect()
}

fn fault(subject: &Subject, container: &Container) -> Option<Fault> {
    // The folder is where the init container installs the shim, under whatever name.
    let volumes = items(&subject.spec()["volumes"]);
    let installs = subject.containers().filter(|init| init.is_init).flat_map(|init| init.mounts());
    let installs = installs.filter(|mount| text(&mount["mountPath"]).trim_end_matches('/').ends_with("cni/bin"));
    let by_path = volumes
        .iter()
        .filter(|volume| host_path(volume).is_some_and(|path| path.contains("cni") && path.contains("/bin")));
    let mut candidates = named(items(&subject.spec()["volumes"]), USUAL_VOLUME)
        .into_iter()
        .chain(installs.filter_map(|mount| subject.volume_of(mount)))
        .chain(by_path)
        .filter_map(|volume| Some((text(&volume["name"]), host_path(volume)?)));

    let configured = configured(subject, container);
    let (volume, folder) = match candidates.next() {
        Some((volume, folder)) => (Some(volume.to_owned()), folder),
        None => (None, configured.first().map_or(USUAL_FOLDER, String::as_str)),
    };
    let mut folders =
        [folder].into_iter().chain(candidates.map(|(_, folder)| folder)).chain(configured.iter().map(String::as_str));
    if folders.any(|folder| sees(subject, container, folder)) {
        return None;
    }

    let folder = folder.trim_end_matches('/').to_owned();
    let fault = Fault::in_container(
        container,
        "/volumeMounts",
        format!(
            "is thick Multus without the node's {folder} mounted at that same path, so pods stay in \
             ContainerCreating with `failed to find plugin \"calico\" in path [{folder}]`"
        ),
        format!("mount the node's {folder} read-only at {folder}, and set CNI_PATH to it"),
    );
    let path_taken = container.mount_of(&folder).is_some_and(|(_, rest)| rest.is_empty());
    let name_taken = volume.is_none() && named(items(&subject.spec()["volumes"]), USUAL_VOLUME).is_some();
    if path_taken || name_taken || configured.iter().any(|other| below(other, &folder) != Some("")) {
        return Some(fault);
    }
    let name = container.name.to_owned();
    Some(fault.fixed_by(move |pod| {
        if volume.is_none() && named(items(&pod["spec"]["volumes"]), USUAL_VOLUME).is_none() {
            push(field_mut(pod, "spec"), "volumes", json!({ "name": USUAL_VOLUME, "hostPath": { "path": folder } }));
        }
        let Some(container) = container_mut(pod, &name) else { return };
        let volume = volume.as_deref().unwrap_or(USUAL_VOLUME);
        push(container, "volumeMounts", json!({ "name": volume, "mountPath": folder, "readOnly": true }));
        if named(items(&container["env"]), "CNI_PATH").is_none() {
            push(container, "env", json!({ "name": "CNI_PATH", "value": folder }));
        }
    }))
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
