//! The annotation that says what `patch` did to a pod.
//!
//! The record is a stored format: every later release must still read what this one wrote. It sits on the
//! pod template, so that `kubectl rollout undo` moves it together with the wiring that it describes.
//! The record holds what was added rather than the old command, so an undo never brings back an outdated one.

mod migration;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::HandlerWrappers;
use super::layout::{ENV_VERIFIER, NAME, is_wrapper};
use super::placeholders::is_placeholder;
use crate::base::diagnostic::{Result, bail};
use crate::node::cli::Invocation;
use crate::node::render::Values;
use crate::tool::k8s::{
    Container, EnvVar, Handler, Mount, Part, Pod, expansion, is_blank, paths_in,
};

pub const ANNOTATION: &str = "podinit/undo";
/// The version that `patch` writes. [`migration`] brings an earlier record up to it.
const VERSION: u64 = 5;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    version: u64,
    pub containers: Vec<WiredContainer>,
    /// The containers that use a handed-over variable, and were left as they are on purpose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volumes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pull_secrets: Vec<String>,
    /// Each field of the pod's spec that `--network host` set.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub network: BTreeMap<String, SetField>,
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
    pub env_copy: Option<CopySource>,
    /// The init container that reads an env file back was added.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub env_verifier: bool,
    /// Each mount of podinit's volume that the workload had before it was wired, as `CONTAINER:PATH`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_mounts: Vec<String>,
    /// The fields that were written out as null or empty before the patch filled them, with that
    /// value. The key is the field's name, after `CONTAINER/` for a container's.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    blank: Map<String, Value>,
    /// One for each part that was added, as it was written, to tell an edit by hand. The earliest records have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksums: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct CopySource {
    pub container: String,
}

#[derive(Serialize, Deserialize)]
pub struct SetField {
    pub to: Value,
    /// The value that it had, in a list so that an absent field and a null differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<Value>,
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
    /// The image's entrypoint, if the container had no command of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entrypoint: Vec<String>,
    /// The image's `CMD`, if the container had no args either.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// The words that were put after its args.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub appended: Vec<String>,
    /// The words that were put before the command of each probe and hook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handlers: Option<HandlerWrappers>,
    /// The variables whose entries became placeholders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub placeholders: Vec<String>,
    /// The variables whose `$(NAME)` became `$$(NAME)` in its command and args. Only a migration gives any.
    #[serde(skip)]
    pub escaped: Vec<String>,
    /// Each variable that was set, with the list of entries that it replaced.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub env: Map<String, Value>,
    /// The path of each mount that was added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<String>,
    /// The path of each `--place`, with the mount that it replaced, or null.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub placed: Map<String, Value>,
    /// Each probe or hook that became `podinit probe`, with the request that it had.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub probes: Map<String, Value>,
    /// The `timeoutSeconds` of those probes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub timeouts: BTreeMap<String, SetField>,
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
        for (before, after) in bare.containers().zip(
            wired
                .containers()
                .filter(|one| bare.container(one.name).is_some()),
        ) {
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

    /// The names of the init containers that were added.
    pub fn init_containers(&self) -> Vec<String> {
        let mut names = vec![NAME.into()];
        if self.env_verifier {
            names.push(ENV_VERIFIER.into());
        }
        names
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
            Invocation::parse(&words.chain(["program".into()]).collect::<Vec<_>>())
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

    /// Where a container's args have the words that were put after them. Someone may have added more since.
    pub fn appended_in(&self, args: &[Value]) -> Option<Range<usize>> {
        let count = self.appended.len();
        if count == 0 {
            return None;
        }
        let start = args
            .windows(count)
            .rposition(|words| words == self.appended)?;
        Some(start..start + count)
    }

    /// Whether an env entry is still one that `patch` put there.
    pub fn has_added(&self, entry: EnvVar) -> bool {
        let name = entry.name();
        let has_our_source = if self.placeholders.iter().any(|own| own == name) {
            is_placeholder(entry)
        } else if name.starts_with("PODINIT_") {
            true
        } else if self.wrapper.is_empty() {
            entry.reads_file_on(NAME)
        } else {
            // Before version 5, the pod's fields that templates read had their plain names.
            entry.pod_field().is_some()
        };
        has_our_source && self.env.contains_key(name)
    }

    /// Whether `patch` put a mount at this one's path.
    pub fn has_mounted(&self, mount: Mount) -> bool {
        let mut paths = self.mounts.iter().chain(self.placed.keys());
        paths.any(|path| mount.is_at(path))
    }

    /// Each probe that `patch` replaced and that still runs podinit, with its command.
    pub fn followed_probes<'v>(&self, container: Container<'v>) -> Vec<(Handler, Vec<&'v str>)> {
        let all = container.handlers();
        all.filter(|(probe, command)| {
            self.probes.contains_key(probe.name())
                && command.iter().take(1).any(|word| is_wrapper(word))
        })
        .collect()
    }

    /// The path of a `--place` where the container no longer mounts podinit's volume.
    pub fn lost_place(&self, container: Container) -> Option<&str> {
        let mut paths = self.placed.keys().map(String::as_str);
        paths.find(|path| !container.finds_on(path, NAME))
    }

    /// The JSON pointer of a field of the container that no longer takes the hand-over.
    /// A webhook may have put a wrapper of its own around podinit's.
    pub fn lost_field(&self, container: Container) -> Option<&'static str> {
        let is_own = |path: &str| is_wrapper(path) && self.wrapper.iter().any(|word| word == path);
        let is_ours = |name: &String| {
            container
                .variable(name)
                .is_some_and(|entry| self.has_added(entry))
        };
        if !self.appended.is_empty() && self.appended_in(container.args()).is_none() {
            return Some("/args");
        }
        if self.wrapper.is_empty() {
            let is_intact = self.env.keys().all(is_ours);
            return if is_intact { None } else { Some("/env") };
        }
        if !container.paths_in_command().any(is_own) {
            return Some("/command");
        }
        if !self.placeholders.iter().all(is_ours) {
            return Some("/env");
        }
        // Probes and hooks count only if they were wrapped.
        self.handlers.as_ref()?;
        let mut handlers = container.handlers();
        let is_bare = |words: &[&str]| {
            !words.is_empty() && !words.iter().copied().flat_map(paths_in).any(is_wrapper)
        };
        handlers
            .find(|(_, words)| is_bare(words))
            .map(|(handler, _)| handler.pointer)
    }
}
