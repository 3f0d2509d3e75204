//! The annotation that says what `patch` did to a pod.
//!
//! This is a stored format: every later release must still read what this one wrote. It sits on the
//! pod template, so that `kubectl rollout undo` moves it together with the wiring that it describes.
//! It holds what was added rather than the old command, so an undo never brings back an outdated one.

mod migration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::env_copy::EnvCopy;
use super::layout::{NAME, is_wrapper};
use crate::base::diagnostic::{Result, bail};
use crate::node::cli::Invocation;
use crate::node::render::Values;
use crate::node::run::stop::{GRACE_PERIOD, STOP_SIGNAL};
use crate::tool::k8s::{Container, EnvVar, Mount, Part, Pod, expansion, is_blank};
use crate::tool::text::basename;

pub const ANNOTATION: &str = "podinit/undo";
/// The version that `patch` writes. [`migration`] brings an earlier record up to it.
const VERSION: u64 = 3;

#[derive(Default, Serialize, Deserialize)]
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
    /// The emptyDir was added to the autoscaler's annotation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub evictable: bool,
    /// Nothing reads this. It changes the pod template when the user's own ConfigMap changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub templates_hash: Option<String>,
    /// Whose variables the init container got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub env_copy: Option<EnvCopy>,
    /// The fields that were written out as null or empty before the patch filled them, with that
    /// value. The key is the field's name, after `CONTAINER/` for a container's.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    blank: Map<String, Value>,
    /// One for each part that was added, as it was written, to tell an edit by hand. The earliest records have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksums: Option<String>,
}

/// What every version has.
#[derive(Deserialize)]
struct Versioned {
    version: u64,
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
    /// Each word of its command or args that was rewritten, with the word as it was. An undo
    /// does not need it, but a `$$` here is what exempts the workload from Flux's substitution.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub rewritten: Map<String, Value>,
    /// Each variable that was set, with the list of entries that it replaced.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub env: Map<String, Value>,
    /// The path of each mount that was added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<String>,
    /// The path of each `--place`, with the mount that it replaced, or null.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub placed: Map<String, Value>,
    /// Each probe that became `podinit probe`, with the handler that it had.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub probes: Map<String, Value>,
}

impl Record {
    pub fn new() -> Self {
        Self {
            version: VERSION,
            ..Self::default()
        }
    }

    /// Notes the fields such as `volumes: []` that the wiring fills, so that an undo can write them back.
    pub fn note_blanks(&mut self, bare: Pod, wired: Pod) {
        let mut note = |key: String, before: Option<&Value>, after: Option<&Value>| {
            if let Some(before) = before.filter(|&value| is_blank(value) && Some(value) != after) {
                self.blank.insert(key, before.clone());
            }
        };
        // The annotation is yet to come, and always fills these two.
        for part in [Part::Metadata, Part::Annotations] {
            note(part.key().into(), bare.part(part), None);
        }
        for part in [Part::InitContainers, Part::Volumes, Part::PullSecrets] {
            note(part.key().into(), bare.part(part), wired.part(part));
        }
        for (before, after) in bare
            .containers()
            .zip(wired.containers().filter(|one| one.name != NAME))
        {
            for part in [Part::Command, Part::Args, Part::Env, Part::Mounts] {
                note(
                    blank_key(before.name, part),
                    before.part(part),
                    after.part(part),
                );
            }
        }
    }

    pub fn blank_of(&self, part: Part) -> Option<&Value> {
        self.blank.get(part.key())
    }

    pub fn blank_in(&self, container: &str, part: Part) -> Option<&Value> {
        self.blank.get(&blank_key(container, part))
    }

    pub fn has_volume(&self, name: &str) -> bool {
        self.volumes.iter().any(|own| own == name)
    }

    pub fn container(&self, name: &str) -> Option<&WiredContainer> {
        self.containers.iter().find(|wired| wired.name == name)
    }

    /// The record on a pod, if it has one.
    pub fn read(pod: Pod) -> Result<Option<Self>> {
        let Some(annotation) = pod.metadata().annotation(ANNOTATION) else {
            return Ok(None);
        };
        let stored: Value = serde_json::from_str(annotation).unwrap_or_default();
        if let Ok(Versioned { version }) = Versioned::deserialize(&stored)
            && version > VERSION
        {
            bail!(
                "its {ANNOTATION} annotation has format version {version}, from a later podinit; use that one"
            );
        }
        match Self::deserialize(&stored) {
            Ok(record) if record.version > 0 => Ok(Some(migration::migrate(record, pod))),
            _ => bail!(
                "its {ANNOTATION} annotation is damaged; restore it, or take it and the wiring out by hand"
            ),
        }
    }
}

fn blank_key(container: &str, part: Part) -> String {
    format!("{container}/{}", part.key())
}

impl WiredContainer {
    /// The variables that its wrapper hands over, if that is `podinit exec`.
    pub fn exec_values(&self) -> Values {
        let words = self.wrapper.iter().skip(1);
        let words = words.map(|word| expansion::expand(word, |_| None));
        let Ok(Some(Invocation::Exec(spec))) =
            Invocation::parse(&Vec::from_iter(words.chain(["program".into()])))
        else {
            return Values::default();
        };
        let job = spec.resolve(&|_| None);
        job.map(|(_, job)| job.values).unwrap_or_default()
    }

    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// Whether a command still begins with the wrapper that it was given.
    pub fn wraps(&self, command: &[Value]) -> bool {
        !self.wrapper.is_empty()
            && command
                .get(..self.wrapper.len())
                .is_some_and(|start| start == self.wrapper)
    }

    /// Whether an env entry is still one that `patch` put there.
    pub fn has_added(&self, entry: EnvVar) -> bool {
        // Beside a wrapper, the only entries added are the pod's own fields that `--set` reads, and those for `--watch`.
        let has_our_source = match self.wrapper.as_slice() {
            [] => entry.reads_file_on(NAME),
            _ => entry.pod_field().is_some() || [GRACE_PERIOD, STOP_SIGNAL].contains(&entry.name()),
        };
        has_our_source && self.env.contains_key(entry.name())
    }

    /// Whether `patch` put a mount at this one's path.
    pub fn has_mounted(&self, mount: Mount) -> bool {
        let mut paths = self.mounts.iter().chain(self.placed.keys());
        paths.any(|path| mount.is_at(path))
    }

    /// Each probe that `patch` replaced and that still runs podinit, with its command.
    pub fn followed_probes<'v>(
        &self,
        container: Container<'v>,
    ) -> Vec<(&'static str, Vec<&'v str>)> {
        let all = container.probe_and_hook_commands();
        all.map(|(pointer, command)| (basename(pointer), command))
            .filter(|(probe, command)| {
                self.probes.contains_key(*probe)
                    && command.iter().take(1).any(|word| is_wrapper(word))
            })
            .collect()
    }

    /// The path of a `--place` where the container no longer mounts podinit's volume.
    pub fn lost_place(&self, container: Container) -> Option<&str> {
        let mut paths = self.placed.keys().map(String::as_str);
        paths.find(|path| !container.finds_on(path, NAME))
    }

    /// Whether the container still takes the hand-over, perhaps inside the wrapper of a webhook.
    pub fn is_intact(&self, container: Container) -> bool {
        if !self.wrapper.is_empty() {
            let mut paths = container.paths_in_command();
            return paths
                .any(|path| is_wrapper(path) && self.wrapper.iter().any(|word| word == path));
        }
        let mut entries = self.env.keys().map(|name| container.variable(name));
        entries.all(|entry| entry.is_some_and(|entry| entry.reads_file_on(NAME)))
    }
}
