//! Mounts that the user added to the wiring by hand: of podinit's volumes in the workload's own
//! containers, and of the workload's volumes in podinit's init container.

use serde_json::Value;

use crate::base::diagnostic::{Result, failure};
use crate::tool::k8s::{Mount, Part, Pod, PodMut};
use crate::tool::wiring::Record;
use crate::tool::wiring::layout::NAME;

pub struct UserMount {
    container: String,
    /// The mount's position among the container's mounts.
    index: usize,
    mount: Value,
}

/// In a pod that is not wired yet, the mounts that wait for podinit's volume.
pub fn awaiting_volume(pod: Pod) -> Vec<UserMount> {
    let mut record = Record::new();
    if pod.volume(NAME).is_none() {
        record.volumes.push(NAME.into());
    }
    let mut found = find(&record, pod);
    found.retain(|mount| mount.container != NAME);
    found
}

pub fn find(record: &Record, pod: Pod) -> Vec<UserMount> {
    let mut found = Vec::new();
    for container in pod.containers() {
        for (index, mount) in container.mounts().enumerate() {
            let is_our_volume = record.has_volume(mount.volume());
            let is_users = match record.container(container.name) {
                _ if container.name == NAME => !is_our_volume,
                Some(target) => is_our_volume && !target.has_mounted(mount),
                None => is_our_volume,
            };
            if is_users {
                found.push(UserMount {
                    container: container.name.into(),
                    index,
                    mount: mount.0.clone(),
                });
            }
        }
    }
    found
}

impl UserMount {
    /// How the record lists it.
    pub fn key(&self) -> String {
        format!("{}:{}", self.container, Mount(&self.mount).path())
    }

    /// Whether it gives one of the workload's own containers what podinit writes.
    pub fn reads_output(&self) -> bool {
        Mount(&self.mount).volume() == NAME
    }

    pub fn restore(&self, pod: &mut PodMut) {
        if let Some(mut container) = pod.container(&self.container) {
            container.edit(Part::Mounts, |list| {
                list.insert(self.index.min(list.len()), self.mount.clone())
            });
        }
    }

    pub fn take_out(&self, pod: &mut PodMut) {
        if let Some(mut container) = pod.container(&self.container) {
            container.shrink(Part::Mounts, None, |list| {
                list.retain(|mount| *mount != self.mount)
            });
        }
    }

    /// Puts it into a pod that has been wired again.
    pub fn put_back(&self, pod: &mut PodMut) -> Result<()> {
        let own = Mount(&self.mount);
        let has_volume = pod.view().volume_of(own).is_some();
        let Some(container) = pod.container(&self.container) else {
            return Ok(());
        };
        let there = container.view().mounts().find(|new| new.is_at(own.path()));
        match there.map(|new| new.volume() == own.volume()) {
            // The new wiring has taken this mount over, as `--place` does.
            Some(true) => {}
            None if has_volume => self.restore(pod),
            _ => {
                let error =
                    failure!("the new wiring has no room for {self}, which was added by hand");
                return Err(error.advise("take that mount out first"));
            }
        }
        Ok(())
    }
}

impl std::fmt::Display for UserMount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (volume, path) = (Mount(&self.mount).volume(), Mount(&self.mount).path());
        write!(
            f,
            "the mount of {volume} at {path} in container {}",
            self.container
        )
    }
}
