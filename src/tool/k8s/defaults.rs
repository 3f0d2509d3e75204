//! What the API server adds to a pod, which must not count as a change.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::image::Image;
use super::value::{items, name_of};
use super::{Container, Part, Pod, PodMut, Volume};

impl PodMut<'_> {
    /// Where `stored` already holds one of this pod's entries plus the server's defaults, keeps it as it is.
    pub fn keep_defaults(&mut self, stored: Pod) {
        for list in [Part::InitContainers, Part::Volumes] {
            self.shrink(list, None, |new| keep_in_list(stored.part(list), new));
        }
        for old in stored.containers() {
            if let Some(mut container) = self.container(old.name) {
                container.shrink(Part::Env, None, |new| {
                    keep_in_list(old.part(Part::Env), new)
                });
            }
        }
    }
}

impl Container<'_> {
    pub fn fields_without_defaults(self) -> Map<String, Value> {
        serde_json::from_value(without_defaults(self.value)).unwrap_or_default()
    }
}

impl Volume<'_> {
    pub fn without_defaults_and_image(self) -> Value {
        let mut volume = without_defaults(self.0);
        if self.image().is_some() {
            volume["image"]["reference"] = Value::Null;
        }
        volume
    }
}

/// A container, volume or env entry, less what the server would fill in.
pub fn without_defaults(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let own = fields.iter().filter(|(key, _)| !is_default(value, key));
            own.map(|(key, field)| (key, without_defaults(field)))
                .collect()
        }
        Value::Array(items) => items.iter().map(without_defaults).collect(),
        other => other.clone(),
    }
}

fn keep_in_list(old: Option<&Value>, new: &mut [Value]) {
    let old = old.into_iter().flat_map(items);
    let old: BTreeMap<&str, &Value> = old.map(|entry| (name_of(entry), entry)).collect();
    for entry in new {
        if let Some(&stored) = old.get(name_of(entry))
            && is_defaulted(stored, entry)
        {
            *entry = stored.clone();
        }
    }
}

/// Whether `stored` is `written` with nothing more than the server's defaults added.
fn is_defaulted(stored: &Value, written: &Value) -> bool {
    match (stored, written) {
        (Value::Object(fields), Value::Object(wanted)) => {
            let fits = |(key, value): (&String, _)| match wanted.get(key) {
                Some(wanted) => is_defaulted(value, wanted),
                None => is_default(stored, key),
            };
            wanted.keys().all(|key| fields.contains_key(key)) && fields.iter().all(fits)
        }
        (Value::Array(items), Value::Array(wanted)) => {
            let mut pairs = items.iter().zip(wanted);
            items.len() == wanted.len() && pairs.all(|(item, wanted)| is_defaulted(item, wanted))
        }
        _ => stored == written,
    }
}

fn is_default(map: &Value, key: &str) -> bool {
    let value = &map[key];
    match key {
        "terminationMessagePath" => value == "/dev/termination-log",
        "imagePullPolicy" => {
            value == Image::parse(map["image"].as_str().unwrap_or_default()).default_pull_policy()
        }
        "pullPolicy" => {
            value
                == Image::parse(map["reference"].as_str().unwrap_or_default()).default_pull_policy()
        }
        "apiVersion" => value == "v1",
        "optional" => value == false,
        "divisor" => value == "0",
        // The server drops this one, where it adds the others.
        "value" => value == "" || value.is_null(),
        "defaultMode" => value == 0o644,
        _ => false,
    }
}
