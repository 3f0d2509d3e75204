//! The variables and files that a container will have, as far as the input shows them.
//!
//! A mark such as `«unknown:spec.nodeName»` stands for a value that it does not show, and spreads as that value would.

use std::collections::BTreeMap;

use serde_json::Value;

use super::expansion::LARGEST_ENVIRONMENT;
use super::value::{items, name_of, text};
use super::{Catalog, Container, EnvVar, Object, Pod, Volume, expansion};
use crate::base::diagnostic::{Result, failure};
use crate::base::input::MIB;
use crate::tool::text::{below, overlap};

/// The runtime, kubelet or a common webhook puts files here, whatever the image and the manifest say.
const GIVEN_FOLDERS: [&str; 9] = [
    "/proc",
    "/sys",
    "/dev",
    "/run",
    "/var/run",
    "/vault",
    "/etc/hosts",
    "/etc/hostname",
    "/etc/resolv.conf",
];
const GIVEN_VARIABLES: [&str; 4] = ["PATH", "HOME", "HOSTNAME", "TERM"];

pub fn unknown(name: &str) -> String {
    mark("unknown", name)
}

/// A mark holds no character that a template, a shell or a config file would take for syntax.
fn mark(kind: &str, name: &str) -> String {
    let harmless = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '.' | '-' | '/' => c,
        _ => '_',
    };
    let name: String = name.chars().map(harmless).collect();
    ["«", kind, ":", &name, "»"].concat()
}

pub fn first_mark(text: &str) -> Option<&str> {
    let start = ["«secret:", "«unknown:"]
        .iter()
        .find_map(|start| text.find(start))?;
    text[start..].split_inclusive('»').next()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Secrets {
    Read,
    /// Their values are marks, so that nothing which is made from them can hold one.
    Hidden,
    /// Each of their values is this text, also in a Secret that the input does not hold.
    Replaced(&'static str),
}

/// A pod among the other objects of its input.
#[derive(Clone, Copy)]
pub struct PodContext<'a> {
    pub catalog: &'a Catalog<'a>,
    pub object: Object<'a>,
    pub pod: Pod<'a>,
    pub secrets: Secrets,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Inside {
    pub variables: BTreeMap<String, String>,
    /// The container may have further variables whose names begin with one of these.
    open_prefixes: Vec<String>,
    /// By the path of each mount.
    mounts: BTreeMap<String, Folder>,
    /// The container's image brings no variables, and no files to read.
    pub has_empty_image: bool,
    /// The variable at which its environment passes the limit. Those after it are left out.
    too_large_at: Option<String>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Folder {
    files: BTreeMap<String, Vec<u8>>,
    may_have_more: bool,
    /// What to take any further file to hold.
    assumed_content: Option<&'static str>,
}

pub enum FileInContainer<'i> {
    Is(&'i [u8]),
    Absent,
    Unknown,
}

impl Inside {
    /// Whether it may have this variable, though the input does not show it.
    pub fn may_have(&self, name: &str) -> bool {
        let is_of_a_service = name.starts_with("KUBERNETES_")
            || name.contains("_SERVICE_")
            || name.contains("_PORT_");
        !self.has_empty_image
            || is_of_a_service
            || GIVEN_VARIABLES.contains(&name)
            || self.is_open_to(name)
    }

    fn is_open_to(&self, name: &str) -> bool {
        self.open_prefixes
            .iter()
            .any(|prefix| name.starts_with(prefix))
    }

    /// kubelet sets `NAME_PORT` for a Service too. Such a name is far more often a user's own, so it counts only for one in the input.
    pub fn admit_service_ports(&mut self, catalog: &Catalog, names: impl Iterator<Item = String>) {
        let is_of_a_service = |name: &String| {
            name.strip_suffix("_PORT").is_some_and(|service| {
                catalog.has_service(&service.to_lowercase().replace('_', "-"))
            })
        };
        self.open_prefixes.extend(names.filter(is_of_a_service));
    }

    /// `text` as kubelet expands it.
    pub fn expand(&self, text: &str) -> String {
        expansion::expand(text, |name| match self.variables.get(name) {
            Some(value) => Some(value.clone()),
            None if self.is_open_to(name) => Some(unknown(name)),
            None => None,
        })
    }

    pub fn require_usable_size(&self) -> Result<()> {
        match &self.too_large_at {
            Some(name) => Err(failure!(
                "with {name}, the container's variables pass the limit of {} MiB, and no program could be started with them",
                LARGEST_ENVIRONMENT / MIB
            )
            .advise("look for $(NAME) references that multiply")),
            None => Ok(()),
        }
    }

    pub fn file(&self, path: &str) -> FileInContainer<'_> {
        if !path.starts_with('/') || path.contains("..") {
            return FileInContainer::Unknown;
        }
        let holding = self
            .mounts
            .iter()
            .filter_map(|(at, folder)| Some((folder, below(path, at)?)));
        let may_be_there = match holding.min_by_key(|(_, rest)| rest.len()) {
            Some((folder, rest)) => match folder.files.get(rest) {
                Some(bytes) => return FileInContainer::Is(bytes),
                None => match folder.assumed_content {
                    Some(text) => return FileInContainer::Is(text.as_bytes()),
                    None => folder.may_have_more,
                },
            },
            None => {
                !self.has_empty_image || GIVEN_FOLDERS.iter().any(|folder| overlap(path, folder))
            }
        };
        if may_be_there {
            FileInContainer::Unknown
        } else {
            FileInContainer::Absent
        }
    }

    /// Each file that the input shows, with its path.
    pub fn files(&self) -> impl Iterator<Item = (String, &[u8])> {
        self.mounts.iter().flat_map(|(at, folder)| {
            folder.files.iter().map(move |(name, bytes)| {
                let path = format!("{}/{name}", at.trim_end_matches('/'));
                (path.trim_end_matches('/').to_owned(), bytes.as_slice())
            })
        })
    }

    /// Makes the mount at `path` one with no files.
    pub fn empty_mount(&mut self, path: &str) {
        self.mounts.insert(path.into(), Folder::default());
    }
}

impl<'a> PodContext<'a> {
    /// A context in which Secrets give their values.
    pub fn new(catalog: &'a Catalog<'a>, object: Object<'a>, pod: Pod<'a>) -> Self {
        Self {
            catalog,
            object,
            pod,
            secrets: Secrets::Read,
        }
    }

    /// A container's variables, without its files. `given` may supply an entry's value.
    pub fn variables(
        &self,
        container: Container,
        given: impl Fn(EnvVar) -> Option<String>,
    ) -> Inside {
        let mut inside = Inside::default();
        for source in container.env_from() {
            let prefix = text(&source["prefix"]);
            let content = self.content("ConfigMap", name_of(&source["configMapRef"]));
            let Some(content) =
                content.or_else(|| self.content("Secret", name_of(&source["secretRef"])))
            else {
                // An unknown source may also replace what an earlier source has set.
                for (name, value) in inside
                    .variables
                    .iter_mut()
                    .filter(|(name, _)| name.starts_with(prefix))
                {
                    *value = unknown(name);
                }
                inside.open_prefixes.push(prefix.into());
                continue;
            };
            let entries = content.into_iter();
            inside.variables.extend(entries.map(|(key, value)| {
                (
                    format!("{prefix}{key}"),
                    String::from_utf8_lossy(&value).into(),
                )
            }));
        }
        let mut size = 0;
        for entry in container.env() {
            let value = given(entry).or_else(|| entry.value().map(|text| inside.expand(text)));
            let Some(value) = value.or_else(|| self.value_from(entry)) else {
                continue;
            };
            size += value.len();
            if size > LARGEST_ENVIRONMENT {
                inside.too_large_at = Some(entry.name().into());
                break;
            }
            inside.variables.insert(entry.name().into(), value);
        }
        inside
    }

    /// A container's variables and files.
    pub fn inside(&self, container: Container, given: impl Fn(EnvVar) -> Option<String>) -> Inside {
        let mut inside = self.variables(container, given);
        for mount in container.mounts() {
            let volume = match self.pod.volume_of(mount) {
                Some(volume) if mount.sub_path_expression().is_empty() => volume,
                // Nothing is known of its files.
                _ => Volume(&Value::Null),
            };
            let mut folder = self.folder(volume);
            folder.files = std::mem::take(&mut folder.files)
                .into_iter()
                .filter_map(|(path, bytes)| Some((below(&path, mount.sub_path())?.into(), bytes)))
                .collect();
            inside.mounts.insert(mount.path().into(), folder);
        }
        inside
    }

    fn content(&self, kind: &str, name: &str) -> Option<BTreeMap<String, Vec<u8>>> {
        let mut content = self.catalog.content(kind, self.object.namespace(), name)?;
        if kind != "Secret" {
            return Some(content);
        }
        for (key, value) in &mut content {
            match self.secrets {
                Secrets::Read => {}
                Secrets::Hidden => *value = mark("secret", &format!("{name}/{key}")).into(),
                Secrets::Replaced(text) => *value = text.into(),
            }
        }
        Some(content)
    }

    /// Returns `None` for an optional key that is not there.
    fn value_from(&self, entry: EnvVar) -> Option<String> {
        if let Some(path) = entry.pod_field() {
            return Some(self.pod_field(path));
        }
        for (kind, field) in [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")] {
            let source = &entry.0["valueFrom"][field];
            match self
                .content(kind, name_of(source))
                .map(|mut content| content.remove(text(&source["key"])))
            {
                Some(Some(bytes)) => return Some(String::from_utf8_lossy(&bytes).into()),
                Some(None) if source["optional"] == true => return None,
                _ => {}
            }
        }
        match self.secrets {
            Secrets::Replaced(text) if entry.0["valueFrom"]["secretKeyRef"].is_object() => {
                Some(text.into())
            }
            _ => Some(unknown(entry.name())),
        }
    }

    /// The pods of one live workload come out alike, so that one trial serves them all.
    fn pod_field(&self, path: &str) -> String {
        let (metadata, is_template) = (self.pod.metadata(), !self.object.is_immutable());
        let value = match path.trim_end_matches("']").split_once("['") {
            Some(("metadata.labels", key)) if is_template => metadata.label(key),
            Some(("metadata.annotations", key)) if is_template => metadata.annotation(key),
            _ => match path {
                // `helm template` writes `default` where it has not been told.
                "metadata.namespace" => {
                    Some(self.object.namespace()).filter(|&name| name != "default")
                }
                "metadata.name" if is_template && self.object.kind == "Pod" => {
                    Some(metadata.name())
                }
                "spec.nodeName" if is_template => self.pod.node_name(),
                _ => None,
            },
        };
        value
            .filter(|value| !value.is_empty())
            .map_or_else(|| unknown(path), String::from)
    }

    /// The paths of all the files in a volume, if the input shows them all.
    pub fn files_of(&self, volume: Volume) -> Option<Vec<String>> {
        let folder = self.folder(volume);
        if folder.may_have_more {
            return None;
        }
        Some(folder.files.into_keys().collect())
    }

    fn folder(&self, Volume(volume): Volume) -> Folder {
        let sources = match &volume["projected"] {
            Value::Null => std::slice::from_ref(volume),
            projected => items(&projected["sources"]),
        };
        let mut folder = Folder::default();
        for source in sources {
            let (kind, source) = match &source["secret"] {
                Value::Null => ("ConfigMap", &source["configMap"]),
                secret => ("Secret", secret),
            };
            let Some(content) = self.content(
                kind,
                source["secretName"].as_str().unwrap_or(name_of(source)),
            ) else {
                folder.may_have_more = true;
                if let ("Secret", Secrets::Replaced(text)) = (kind, self.secrets) {
                    folder.assumed_content = Some(text);
                }
                continue;
            };
            let listed = |item: &Value| {
                Some((
                    text(&item["path"]).into(),
                    content.get(text(&item["key"]))?.clone(),
                ))
            };
            match items(&source["items"]) {
                [] => folder.files.extend(content),
                all => folder.files.extend(all.iter().filter_map(listed)),
            }
        }
        folder
    }
}
