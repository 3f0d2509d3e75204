//! The annotation that says what `patch` did, and how to take that out again.
//!
//! This is a stored format: every later release must still undo what this one wrote. It sits on the
//! pod template, so that `kubectl rollout undo` moves it together with the wiring it describes. It
//! holds what was added rather than the old command, which therefore can never come back stale.

use crate::diagnostic::{Result, bail, failure};
use crate::k8s::value::{field_mut, items, named, remove, set, text};
use crate::k8s::{Pod, container_mut};
use crate::wiring::layout::{DIRECTORY, NAME, is_wrapper, reads_env_file};
use serde_json::{Map, Value, json};

pub const ANNOTATION: &str = "podinit/undo";
const VERSION: u64 = 1;

#[derive(Default)]
pub struct Record {
    pub containers: Vec<Wired>,
    pub volumes: Vec<String>,
    pub pull_secrets: Vec<String>,
    pub config_map: Option<String>,
    /// Fields that were written but null or empty, by `NAME` or `CONTAINER/NAME`.
    blank: Map<String, Value>,
}

/// What was done to one container.
#[derive(Default)]
pub struct Wired {
    pub name: String,
    /// The words put before its command.
    pub wrapper: Vec<String>,
    /// The image's entrypoint and default arguments, where the container had none of its own.
    pub entrypoint: Vec<String>,
    pub args: Vec<String>,
    /// Words of its command or args that were rewritten: each new one with the old.
    pub rewritten: Map<String, Value>,
    /// The variables that were set, each with the entries that it replaced.
    pub env: Map<String, Value>,
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty)
}

fn without_blanks(mut map: Value) -> Value {
    map.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !is_blank(value)));
    map
}

fn strings(list: &Value) -> Option<Vec<String>> {
    let items = if list.is_null() { &[] } else { list.as_array()?.as_slice() };
    items.iter().map(|item| item.as_str().map(String::from)).collect()
}

fn map(value: &Value) -> Option<Map<String, Value>> {
    if value.is_null() { Some(Map::new()) } else { value.as_object().cloned() }
}

impl Record {
    pub fn read(pod: &Value) -> Result<Option<Self>> {
        let Some(annotation) = pod["metadata"]["annotations"].get(ANNOTATION) else { return Ok(None) };
        let stored: Value = serde_json::from_str(text(annotation)).unwrap_or_default();
        if let Some(version) = stored["version"].as_u64().filter(|&version| version > VERSION) {
            bail!("its {ANNOTATION} annotation has format version {version}, from a later podinit; use that one");
        }
        let wired = |stored: &Value| {
            Some(Wired {
                name: stored["name"].as_str()?.into(),
                wrapper: strings(&stored["wrapper"])?,
                entrypoint: strings(&stored["entrypoint"])?,
                args: strings(&stored["args"])?,
                rewritten: map(&stored["rewritten"])?,
                env: map(&stored["env"])?,
            })
        };
        let record = || {
            Some(Self {
                containers: stored["containers"].as_array()?.iter().map(wired).collect::<Option<_>>()?,
                volumes: strings(&stored["volumes"])?,
                pull_secrets: strings(&stored["pullSecrets"])?,
                config_map: stored["configMap"].as_str().map(String::from),
                blank: map(&stored["blank"])?,
            })
        };
        let damaged =
            || failure!("its {ANNOTATION} annotation is damaged; restore it, or take it and the wiring out by hand");
        record().filter(|_| stored["version"] == VERSION).map(Some).ok_or_else(damaged)
    }

    /// Writes the annotation on `pod`, which is `bare` with the wiring added.
    pub fn attach(mut self, bare: &Value, pod: &mut Value) {
        let mut note = |id: String, before: Option<&Value>, changed: bool| {
            self.blank.extend(before.filter(|before| changed && is_blank(before)).map(|before| (id, before.clone())));
        };
        note("metadata".into(), bare.get("metadata"), true);
        note("annotations".into(), bare["metadata"].get("annotations"), true);
        for key in ["initContainers", "volumes", "imagePullSecrets"] {
            note(key.into(), bare["spec"].get(key), bare["spec"][key] != pod["spec"][key]);
        }
        for container in Pod(bare).containers() {
            let wired = Pod(pod)
                .containers()
                .find(|wired| wired.name == container.name)
                .map_or(container.value, |wired| wired.value);
            for key in ["command", "args", "env", "volumeMounts"] {
                note(format!("{}/{key}", container.name), container.value.get(key), container.value[key] != wired[key]);
            }
        }
        let wired = |c: &Wired| {
            without_blanks(json!({
                "name": c.name, "wrapper": c.wrapper, "entrypoint": c.entrypoint, "args": c.args,
                "rewritten": c.rewritten, "env": c.env,
            }))
        };
        let stored = without_blanks(json!({
            "version": VERSION,
            "containers": self.containers.iter().map(wired).collect::<Value>(),
            "volumes": self.volumes,
            "pullSecrets": self.pull_secrets,
            "configMap": self.config_map,
            "blank": self.blank,
        }));
        set(field_mut(field_mut(pod, "metadata"), "annotations"), ANNOTATION, stored.to_string());
    }

    pub fn undo(&self, pod: &mut Value) -> Result<()> {
        let is_ours = |item: &Value| self.volumes.iter().any(|name| item["name"] == *name);
        for wired in &self.containers {
            let Some(container) = container_mut(pod, &wired.name) else { continue };
            let blank = |key: &str| self.blank.get(&format!("{}/{key}", wired.name));
            wired.undo(container, &blank);
            edit(container, "volumeMounts", blank("volumeMounts"), |mounts| mounts.retain(|mount| !is_ours(mount)));
        }
        let spec = field_mut(pod, "spec");
        let mut remove = |key: &str, ours: &dyn Fn(&Value) -> bool| {
            edit(spec, key, self.blank.get(key), |list| list.retain(|item| !ours(item)))
        };
        remove("initContainers", &|init| init["name"] == NAME);
        remove("volumes", &is_ours);
        remove("imagePullSecrets", &|secret| self.pull_secrets.iter().any(|name| secret["name"] == *name));

        let metadata = field_mut(pod, "metadata");
        crate::k8s::value::remove(field_mut(metadata, "annotations"), ANNOTATION);
        restore_blank(metadata, "annotations", self.blank.get("annotations"));
        restore_blank(pod, "metadata", self.blank.get("metadata"));

        for container in Pod(pod).containers() {
            let runs_it =
                self.containers.iter().any(|wired| wired.name == container.name) && container.words().any(is_wrapper);
            let reads_it = container.env().iter().any(reads_env_file);
            if runs_it || reads_it || container.mounts().iter().any(is_ours) {
                return Err(failure!(
                    "container {} has changed since it was patched, and would still need {DIRECTORY}",
                    container.name
                )
                .advise("take that use out by hand first"));
            }
        }
        Ok(())
    }
}

impl Wired {
    /// Whether the container still takes the hand-over.
    pub fn holds_in(&self, container: &Value) -> bool {
        if self.wrapper.is_empty() {
            return self.env.keys().all(|name| named(items(&container["env"]), name).is_some_and(reads_env_file));
        }
        items(&container["command"]).get(..self.wrapper.len()).is_some_and(|start| start == self.wrapper)
    }

    fn undo<'b>(&self, container: &mut Value, blank: &dyn Fn(&str) -> Option<&'b Value>) {
        let restore = |words: &mut Vec<Value>| {
            for word in words {
                self.rewritten.get(text(word)).into_iter().for_each(|old| *word = old.clone());
            }
        };
        let wrapped = !self.wrapper.is_empty() && self.holds_in(container);
        edit(container, "command", blank("command"), |command| {
            if wrapped {
                command.drain(..self.wrapper.len());
                if *command == self.entrypoint {
                    command.clear();
                }
            }
            restore(command);
        });
        edit(container, "args", blank("args"), |args| if *args == self.args { args.clear() } else { restore(args) });
        edit(container, "env", blank("env"), |env| {
            for (name, replaced) in &self.env {
                // Beside a wrapper, the entries are the pod's own fields that `--set` reads.
                let is_ours = |entry: &Value| match self.wrapper.is_empty() {
                    true => reads_env_file(entry),
                    false => entry["valueFrom"].get("fieldRef").is_some(),
                };
                let mut replaced = items(replaced).iter();
                env.retain_mut(|entry| {
                    entry["name"] != *name
                        || !is_ours(entry)
                        || replaced.next().map(|old| *entry = old.clone()).is_some()
                });
            }
        });
    }
}

/// Changes a list that exists; if that empties it, the field goes back to how it was before the patch.
fn edit(owner: &mut Value, key: &str, blank: Option<&Value>, change: impl FnOnce(&mut Vec<Value>)) {
    if let Some(list) = owner.get_mut(key).and_then(Value::as_array_mut).filter(|list| !list.is_empty()) {
        change(list);
        restore_blank(owner, key, blank);
    }
}

fn restore_blank(owner: &mut Value, key: &str, blank: Option<&Value>) {
    if is_blank(&owner[key]) {
        match blank {
            Some(blank) => set(owner, key, blank.clone()),
            None => remove(owner, key),
        }
    }
}
