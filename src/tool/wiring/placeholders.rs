//! The env entries that take the place of a container's own.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::layout::NAME;
use crate::node::render::placeholder::{REPLACED_PREFIX, Syntax};
use crate::node::render::{Template, Values, Via};
use crate::tool::k8s::{Container, EnvVar, name_of};

/// New entries for the handed-over variables. A policy does the same in CEL.
#[derive(Clone, Default)]
pub struct NewEntries {
    /// Each replaces the entries of its name. If there is none it goes first, where any other entry can refer to it.
    pub replacing: Vec<Value>,
    /// The variables that a `--set` reads. Such an entry is renamed, and a placeholder follows it. If there is
    /// none, nothing is added, because that would hide a value of `envFrom` or of the image.
    pub shadowed: Vec<String>,
}

impl NewEntries {
    pub fn placeholders(values: &Values) -> Self {
        let read: Vec<_> = values
            .templates()
            .flat_map(Template::variables_read)
            .collect();
        let (shadowed, others): (Vec<_>, Vec<_>) = values
            .names()
            .into_iter()
            .partition(|name| read.contains(name));
        Self {
            replacing: others.iter().map(|name| entry(name)).collect(),
            shadowed,
        }
    }

    pub fn from_env_file(values: &Values, via: Via) -> Self {
        let entry = |(name, _)| {
            // `optional` is the server's default, spelt out for the same reason as a `fieldRef`'s `apiVersion`.
            let source = json!({ "volumeName": NAME, "path": via.file_name(), "key": name, "optional": false });
            json!({ "name": name, "valueFrom": { "fileKeyRef": source } })
        };
        Self {
            replacing: values.iter().map(entry).collect(),
            shadowed: Vec::new(),
        }
    }

    /// Returns the name of each entry that it has put in, with the entries that this replaced.
    pub fn apply(&self, env: &mut Vec<Value>) -> BTreeMap<String, Vec<Value>> {
        let is_missing = |new: &&Value| env.iter().all(|old| name_of(old) != name_of(new));
        let missing: Vec<_> = self.replacing.iter().filter(is_missing).cloned().collect();
        let mut done: BTreeMap<_, _> = missing
            .iter()
            .map(|new| (name_of(new).to_owned(), Vec::new()))
            .collect();
        for old in std::mem::replace(env, missing) {
            let name = name_of(&old).to_owned();
            if self.shadowed.contains(&name) {
                let kept_as = format!("{REPLACED_PREFIX}{name}");
                env.extend([EnvVar(&old).renamed(&kept_as), entry(&name)]);
                done.insert(kept_as, Vec::new());
            } else if let Some(new) = self.replacing.iter().find(|new| name_of(new) == name) {
                env.push(new.clone());
            } else {
                env.push(old);
                continue;
            }
            done.entry(name).or_default().push(old);
        }
        done
    }
}

pub fn entry(name: &str) -> Value {
    json!({ "name": name, "value": Syntax::Placeholder.write(name) })
}

pub fn is_placeholder(entry: EnvVar) -> bool {
    entry.value() == Some(&Syntax::Placeholder.write(entry.name()))
}

/// The container's variables once kubelet has spread a mark for each of these names through them.
pub fn spread(container: Container, names: &[String], syntax: Syntax) -> BTreeMap<String, String> {
    let marks: BTreeMap<_, _> = names
        .iter()
        .map(|name| (name.clone(), syntax.write(name)))
        .collect();
    container.variables(marks.clone(), |entry| marks.get(entry.name()).cloned())
}
