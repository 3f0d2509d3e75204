//! The ConfigMaps of an input, and the files that a container gets from them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::value::{items, text};
use super::{Container, Object, Pod};

const DEFAULT_MODE: u64 = 0o644;

pub struct ConfigMaps<'m> {
    by_name: BTreeMap<&'m str, Vec<Object<'m>>>,
}

/// A file that a ConfigMap volume provides.
pub struct ConfigFile<'v> {
    pub config_map: &'v str,
    pub key: String,
    pub mode: u64,
    /// The JSON pointer, below the pod, of the map that sets the file's mode.
    pub mode_owner: String,
    /// The field of that map.
    pub mode_field: &'static str,
}

impl<'m> ConfigMaps<'m> {
    pub fn of(objects: impl Iterator<Item = Object<'m>>) -> Self {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for object in objects.filter(|object| object.kind == "ConfigMap") {
            by_name.entry(object.name()).or_default().push(object);
        }
        Self { by_name }
    }

    /// The ConfigMap with just this name and namespace.
    pub fn get(&self, namespace: &str, name: &str) -> Option<Object<'m>> {
        self.by_name
            .get(name)?
            .iter()
            .copied()
            .find(|map| map.namespace() == namespace)
    }

    /// It is none if the input has no ConfigMap of that name, or several that could be meant.
    fn meant(&self, namespace: &str, name: &str) -> Option<Value> {
        let mut candidates = self.by_name.get(name)?.clone();
        candidates.retain(|map| {
            map.namespace() == namespace || map.namespace().is_empty() || namespace.is_empty()
        });
        let [only] = candidates.as_slice() else {
            return None;
        };
        Some(only.value())
    }

    pub fn binary_keys(&self, namespace: &str, name: &str) -> Vec<String> {
        let value = self.meant(namespace, name).unwrap_or_default();
        value["binaryData"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, _)| key.clone())
            .collect()
    }

    /// A ConfigMap's `data`.
    pub fn files(&self, namespace: &str, name: &str) -> Option<BTreeMap<String, String>> {
        let value = self.meant(namespace, name)?;
        Some(
            value["data"]
                .as_object()?
                .iter()
                .map(|(key, file)| (key.clone(), text(file).into()))
                .collect(),
        )
    }

    /// The ConfigMap key that a container sees at `path`.
    pub fn file_at<'v>(
        &self,
        namespace: &str,
        pod: Pod<'v>,
        container: Container,
        path: &str,
    ) -> Option<ConfigFile<'v>> {
        let (mount, rest) = container.mount_of(path)?;
        let in_volume = format!("{}/{rest}", text(&mount["subPath"]));
        let in_volume = in_volume.trim_matches('/');
        if in_volume.is_empty() {
            return None;
        }
        let (index, volume) = pod
            .volumes()
            .iter()
            .enumerate()
            .find(|(_, volume)| volume["name"] == mount["name"])?;
        let kind = ["configMap", "projected"]
            .into_iter()
            .find(|kind| volume[kind].is_object())?;
        let volume_pointer = format!("/spec/volumes/{index}/{kind}");
        let sources = config_map_sources(&volume[kind], kind, &volume_pointer);

        for (source_pointer, source) in &sources {
            let Some(config_map) = source["name"].as_str() else {
                continue;
            };
            let listed = items(&source["items"]);
            let item = listed
                .iter()
                .enumerate()
                .find(|(_, item)| item["path"] == in_volume);
            let key = match item {
                Some((_, item)) => text(&item["key"]),
                None if !listed.is_empty() || in_volume.contains('/') => continue,
                // Among several sources, only the ConfigMap's own keys show where the file comes from.
                None if sources.len() > 1 && !self.has_key(namespace, config_map, in_volume) => {
                    continue;
                }
                None => in_volume,
            };
            let own_mode =
                item.and_then(|(position, item)| Some((position, item["mode"].as_u64()?)));
            let (mode, mode_owner, mode_field) = match (own_mode, &volume[kind]["defaultMode"]) {
                (Some((position, mode)), _) => {
                    (mode, format!("{source_pointer}/items/{position}"), "mode")
                }
                (None, Value::Null) => (DEFAULT_MODE, volume_pointer, "defaultMode"),
                (None, default) => (default.as_u64()?, volume_pointer, "defaultMode"),
            };
            return Some(ConfigFile {
                config_map,
                key: key.into(),
                mode,
                mode_owner,
                mode_field,
            });
        }
        None
    }

    fn has_key(&self, namespace: &str, name: &str, key: &str) -> bool {
        self.files(namespace, name)
            .is_some_and(|files| files.contains_key(key))
    }
}

/// Each `configMap` source of a volume, with its JSON pointer. A source of another kind is null.
fn config_map_sources<'v>(
    volume: &'v Value,
    kind: &str,
    pointer: &str,
) -> Vec<(String, &'v Value)> {
    if kind == "configMap" {
        return vec![(pointer.to_owned(), volume)];
    }
    let sources = items(&volume["sources"]).iter().enumerate();
    sources
        .map(|(index, source)| {
            (
                format!("{pointer}/sources/{index}/configMap"),
                &source["configMap"],
            )
        })
        .collect()
}
