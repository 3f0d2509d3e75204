//! Where a pod keeps the records of its containers' addresses, and whose records must agree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::layout::RUN_DIRECTORY;

/// Every container can write here, and it lasts as long as the pod's sandbox.
pub const SHARED_MEMORY: &str = "/dev/shm";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Home {
    /// Nothing would read a record.
    #[default]
    None,
    /// An emptyDir of their own, so that no folder of rendered files has them.
    Volume,
    /// An image volume is meant to need no emptyDir.
    SharedMemory,
}

#[derive(Clone, Default)]
pub struct Holding {
    pub home: Home,
    /// For each target under `exec`, the init containers before it that may have made files with an address.
    pub makers: BTreeMap<String, Vec<String>>,
}

impl Holding {
    pub fn has_volume(&self) -> bool {
        self.home == Home::Volume
    }

    /// The record that this container writes, if the pod has any.
    pub fn record_of(&self, container: &str) -> Option<PathBuf> {
        match self.home {
            Home::None => None,
            Home::Volume => Some(format!("{RUN_DIRECTORY}/{container}.json").into()),
            Home::SharedMemory => Some(format!("{SHARED_MEMORY}/podinit-{container}.json").into()),
        }
    }

    /// The records with which a target's addresses must agree.
    pub fn records_before(&self, target: &str) -> Vec<PathBuf> {
        let makers = self.makers.get(target).into_iter().flatten();
        makers.filter_map(|maker| self.record_of(maker)).collect()
    }
}
