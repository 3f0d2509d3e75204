//! The objects of an input that pods refer to by name, and the files that a container gets from ConfigMaps.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::value::{edit_list, items, pairs, text};
use super::{Container, Metadata, Object, Pod, READ_ONLY_VOLUMES, Volume};

/// The label of a namespace that names its Pod Security level.
pub const POD_SECURITY: &str = "pod-security.kubernetes.io/enforce";

const DEFAULT_MODE: u64 = 0o644;

pub struct Catalog<'m> {
    /// By kind and name.
    by_name: BTreeMap<(&'m str, &'m str), Vec<Object<'m>>>,
}

/// A file that a ConfigMap volume provides.
pub struct ConfigFile<'v> {
    pub config_map: &'v str,
    pub key: String,
    pub mode: u64,
    /// The JSON pointer, below the pod, of the field that sets the file's mode, or would.
    pub mode_pointer: String,
}

impl<'m> Catalog<'m> {
    pub fn new(objects: impl Iterator<Item = Object<'m>>) -> Self {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for object in objects.filter(|object| {
            matches!(
                object.kind,
                "ConfigMap" | "Secret" | "Service" | "Namespace"
            )
        }) {
            by_name
                .entry((object.kind, object.name()))
                .or_default()
                .push(object);
        }
        Self { by_name }
    }

    /// The ConfigMap with just this name and namespace.
    pub fn get(&self, namespace: &str, name: &str) -> Option<Object<'m>> {
        self.by_name
            .get(&("ConfigMap", name))?
            .iter()
            .copied()
            .find(|map| map.namespace() == namespace)
    }

    /// Returns `None` if the input has no object of that name, or several that could be meant.
    fn meant(&self, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        let mut candidates = self.by_name.get(&(kind, name))?.clone();
        candidates.retain(|map| {
            map.namespace() == namespace || map.namespace().is_empty() || namespace.is_empty()
        });
        let [only] = candidates.as_slice() else {
            return None;
        };
        Some(only.value())
    }

    /// The Pod Security level of a namespace, if that is one which refuses `hostNetwork`.
    /// A folder may hold the same Namespace for several clusters, and then all must agree.
    pub fn strict_level(&self, namespace: &str) -> Option<&'m str> {
        let copies = self.by_name.get(&("Namespace", namespace))?;
        let levels: Vec<_> = copies
            .iter()
            .filter_map(|one| one.label(POD_SECURITY))
            .collect();
        let is_strict = |level: &&str| matches!(*level, "baseline" | "restricted");
        let all_agree = !namespace.is_empty() && levels.iter().all(is_strict);
        if all_agree {
            levels.first().copied()
        } else {
            None
        }
    }

    pub fn has_service(&self, name: &str) -> bool {
        self.by_name.contains_key(&("Service", name))
    }

    /// All that a ConfigMap or Secret holds. One that is empty is there to be filled in the cluster, and gives `None`.
    pub fn content(
        &self,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Option<BTreeMap<String, Vec<u8>>> {
        let value = self.meant(kind, namespace, name)?;
        let (encoded, plain) = if kind == "Secret" {
            ("data", "stringData")
        } else {
            ("binaryData", "data")
        };
        let mut content = BTreeMap::new();
        for (key, text) in pairs(&value[encoded]) {
            content.insert(
                key.into(),
                BASE64_STANDARD
                    .decode(text.replace(['\r', '\n'], "").as_bytes())
                    .ok()?,
            );
        }
        content.extend(pairs(&value[plain]).map(|(key, text)| (key.into(), text.into())));
        if content.is_empty() {
            return None;
        }
        Some(content)
    }

    /// A ConfigMap's `binaryData`, still in base64.
    pub fn encoded_files(&self, namespace: &str, name: &str) -> BTreeMap<String, Vec<u8>> {
        let value = self.meant("ConfigMap", namespace, name).unwrap_or_default();
        pairs(&value["binaryData"])
            .map(|(key, file)| (key.into(), file.into()))
            .collect()
    }

    /// A ConfigMap's `data`.
    pub fn files(&self, namespace: &str, name: &str) -> Option<BTreeMap<String, String>> {
        let value = self.meant("ConfigMap", namespace, name)?;
        if !value["data"].is_object() {
            return None;
        }
        let files = pairs(&value["data"]).map(|(key, file)| (key.into(), file.into()));
        Some(files.collect())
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
        let in_volume = format!("{}/{rest}", mount.sub_path());
        let in_volume = in_volume.trim_matches('/');
        if in_volume.is_empty() {
            return None;
        }
        let mut volumes = pod.volumes().enumerate();
        let (index, Volume(volume)) =
            volumes.find(|(_, volume)| volume.name() == mount.volume())?;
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
            let (mode, mode_pointer) = match item.filter(|(_, item)| item["mode"].is_u64()) {
                Some((n, item)) => (&item["mode"], format!("{source_pointer}/items/{n}/mode")),
                None => (
                    &volume[kind]["defaultMode"],
                    format!("{volume_pointer}/defaultMode"),
                ),
            };
            return Some(ConfigFile {
                config_map,
                key: key.into(),
                mode: if mode.is_null() {
                    DEFAULT_MODE
                } else {
                    mode.as_u64()?
                },
                mode_pointer,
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
    let pointer = |index| format!("{pointer}/sources/{index}/configMap");
    sources
        .map(|(n, source)| (pointer(n), &source["configMap"]))
        .collect()
}

/// Each file mode that a volume sets, with its JSON pointer below the volume.
pub fn file_modes(Volume(owner): Volume) -> Vec<(String, u64)> {
    let own = ["defaultMode", "mode"].into_iter();
    let mut modes: Vec<_> = own
        .filter_map(|key| Some((format!("/{key}"), owner[key].as_u64()?)))
        .collect();
    let mut inside: Vec<_> = READ_ONLY_VOLUMES
        .iter()
        .map(|kind| (format!("/{kind}"), &owner[kind]))
        .collect();
    for list in ["sources", "items"] {
        let all = items(&owner[list]).iter().enumerate();
        inside.extend(all.map(|(index, item)| (format!("/{list}/{index}"), item)));
    }
    for (step, part) in inside.into_iter().filter(|(_, part)| part.is_object()) {
        let below = file_modes(Volume(part)).into_iter();
        modes.extend(below.map(|(rest, mode)| (step.clone() + &rest, mode)));
    }
    modes
}

impl Object<'_> {
    /// The content of a `List`, with new ConfigMaps in place of the outdated ones.
    pub fn with_config_maps(
        &self,
        is_outdated: impl Fn(Metadata) -> bool,
        new: Vec<Value>,
    ) -> Value {
        let mut list = self.value();
        edit_list(&mut list, "items", |items| {
            items.retain(|item| {
                item["kind"] != "ConfigMap" || !is_outdated(Metadata::from_object(item))
            });
            items.extend(new);
        });
        list
    }
}
