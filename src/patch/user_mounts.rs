//! Mounts that the user added to the wiring by hand: of podinit's volumes in the workload's own
//! containers, and of the workload's volumes in podinit's init container.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::diagnostic::{Result, failure};
use crate::k8s::value::{edit_list, items, name_of, named, remove, text};
use crate::k8s::{Container, Pod, container_mut, same_mount_path};
use crate::wiring::layout::{DIRECTORY, NAME, TEMPLATE_VOLUME};
use crate::wiring::{Record, WiredContainer};

pub struct UserMount {
    container: String,
    /// Its position among the container's mounts.
    index: usize,
    mount: Value,
}

pub fn find(record: &Record, pod: Pod) -> Vec<UserMount> {
    let targets: BTreeMap<&str, &WiredContainer> = record
        .containers
        .iter()
        .map(|target| (target.name.as_str(), target))
        .collect();
    let init_mounts = pod
        .init_containers()
        .find(|init| init.name == NAME)
        .map_or(&[][..], Container::mounts);
    let mut found = Vec::new();
    for container in pod.containers() {
        for (index, mount) in container.mounts().iter().enumerate() {
            let is_our_volume = record.volumes.iter().any(|name| name == name_of(mount));
            let is_users = match targets.get(container.name) {
                _ if container.name == NAME => !is_our_volume,
                Some(target) => is_our_volume && !was_added(record, target, init_mounts, mount),
                None => is_our_volume,
            };
            if is_users {
                found.push(UserMount {
                    container: container.name.into(),
                    index,
                    mount: mount.clone(),
                });
            }
        }
    }
    found
}

/// Whether `patch` gave a target this mount of one of podinit's volumes.
fn was_added(
    record: &Record,
    target: &WiredContainer,
    init_mounts: &[Value],
    mount: &Value,
) -> bool {
    let path = text(&mount["mountPath"]);
    if name_of(mount) != NAME {
        // A `--mount` reaches the target only for a `--set` that `podinit exec` renders there.
        return target.wrapper.iter().any(|word| word.contains("file"))
            && init_mounts.contains(mount);
    }
    let has_templates = record.volumes.iter().any(|name| name == TEMPLATE_VOLUME);
    let needs_directory = !target.wrapper.is_empty() || has_templates && target.placed.is_empty();
    target.placed.contains_key(path) || path == DIRECTORY && needs_directory
}

pub fn take_out(mounts: &[UserMount], pod: &mut Value) {
    for user in mounts {
        let Some(container) = container_mut(pod, &user.container) else {
            continue;
        };
        edit_list(container, "volumeMounts", |list| {
            list.retain(|mount| *mount != user.mount)
        });
        if items(&container["volumeMounts"]).is_empty() {
            remove(container, "volumeMounts");
        }
    }
}

/// Puts the mounts into a pod that has been wired again.
pub fn put_back(mounts: &[UserMount], pod: &mut Value) -> Result<()> {
    for user in mounts {
        let has_volume = named(Pod(pod).volumes(), name_of(&user.mount)).is_some();
        let Some(container) = container_mut(pod, &user.container) else {
            continue;
        };
        let mounts = items(&container["volumeMounts"]);
        match mounts
            .iter()
            .find(|mount| same_mount_path(mount, &user.mount))
        {
            // The new wiring has taken this mount over, as `--place` does.
            Some(new) if new["name"] == user.mount["name"] => {}
            None if has_volume => edit_list(container, "volumeMounts", |list| {
                list.insert(user.index.min(list.len()), user.mount.clone());
            }),
            _ => {
                return Err(failure!(
                    "the new wiring has no room for {user}, which was added by hand"
                )
                .advise("take that mount out first"));
            }
        }
    }
    Ok(())
}

impl std::fmt::Display for UserMount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (volume, path) = (name_of(&self.mount), text(&self.mount["mountPath"]));
        write!(
            f,
            "the mount of {volume} at {path} in container {}",
            self.container
        )
    }
}
