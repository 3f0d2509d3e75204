//! The annotation that says what `patch` did to a pod.
//!
//! This is a stored format: every later release must still read what this one wrote. It sits on the
//! pod template, so that `kubectl rollout undo` moves it together with the wiring that it describes.
//! It holds what was added rather than the old command, so an undo never brings back an outdated one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::layout::{NAME, reads_env_file};
use crate::diagnostic::{Result, bail};
use crate::k8s::value::{named, text};
use crate::k8s::{Container, Pod};

pub const ANNOTATION: &str = "podinit/undo";
/// The latest version. A record has the earliest version that can hold it, so that an older podinit
/// refuses only a record that it would undo wrongly.
const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    version: u64,
    pub containers: Vec<WiredContainer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volumes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pull_secrets: Vec<String>,
    /// The ConfigMap that `--template` made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<String>,
    /// The fields that were written out as null or empty before the patch filled them, with that
    /// value. The key is the field's name, after `CONTAINER/` for a container's.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub blank: Map<String, Value>,
}

/// What was done to one container.
#[derive(Default, Serialize, Deserialize)]
pub struct WiredContainer {
    pub name: String,
    /// The words that were put before its command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wrapper: Vec<String>,
    /// Its image's entrypoint, if it had no command of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entrypoint: Vec<String>,
    /// Its image's `CMD`, if it had no args either.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Each word of its command or args that was rewritten, with the word as it was.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub rewritten: Map<String, Value>,
    /// Each variable that was set, with the list of entries that it replaced.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub env: Map<String, Value>,
    /// The path of each `--place`, with the mount that it replaced, or null. From version 2.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub placed: Map<String, Value>,
    /// Each probe that became `podinit probe`, with the handler that it had. From version 2.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub probes: Map<String, Value>,
}

impl Record {
    pub fn new() -> Self {
        Self {
            version: 1,
            containers: Vec::new(),
            volumes: Vec::new(),
            pull_secrets: Vec::new(),
            config_map: None,
            blank: Map::new(),
        }
    }

    pub fn add(&mut self, container: WiredContainer) {
        if !container.placed.is_empty() || !container.probes.is_empty() {
            self.version = VERSION;
        }
        self.containers.push(container);
    }

    /// The record on a pod, if it has one.
    pub fn read(pod: Pod) -> Result<Option<Self>> {
        let Some(annotation) = pod.annotation(ANNOTATION) else {
            return Ok(None);
        };
        let stored: Value = serde_json::from_str(text(annotation)).unwrap_or_default();
        if let Some(version) = stored["version"].as_u64()
            && version > VERSION
        {
            bail!(
                "its {ANNOTATION} annotation has format version {version}, from a later podinit; use that one"
            );
        }
        match Self::deserialize(&stored) {
            Ok(record) if record.version > 0 => Ok(Some(record)),
            _ => bail!(
                "its {ANNOTATION} annotation is damaged; restore it, or take it and the wiring out by hand"
            ),
        }
    }

    pub fn to_annotation(&self) -> Result<String> {
        Ok(serde_json::to_string(self)?)
    }
}

impl WiredContainer {
    /// Whether a command still begins with the wrapper that it was given.
    pub fn wraps(&self, command: &[Value]) -> bool {
        !self.wrapper.is_empty()
            && command
                .get(..self.wrapper.len())
                .is_some_and(|start| start == self.wrapper)
    }

    /// The path of a `--place` where the container no longer mounts podinit's volume.
    pub fn lost_place(&self, container: Container) -> Option<&str> {
        let mut paths = self.placed.keys().map(String::as_str);
        paths.find(|path| {
            container
                .mount_of(path)
                .is_none_or(|(mount, _)| mount["name"] != NAME)
        })
    }

    /// Whether the container still takes the hand-over.
    pub fn is_intact(&self, container: Container) -> bool {
        if !self.wrapper.is_empty() {
            return self.wraps(container.command());
        }
        self.env
            .keys()
            .all(|name| named(container.env(), name).is_some_and(reads_env_file))
    }
}
