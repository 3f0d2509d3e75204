//! What to wire in, checked before any manifest is touched.

use crate::diagnostic::{Result, bail};
use crate::k8s::Object;
use crate::k8s::value::{field_mut, set};
use crate::wiring::layout::DIRECTORY;
use std::collections::BTreeMap;
use std::str::FromStr;

use serde_json::{Map, Value, json};

use super::entrypoint::Entrypoint;
use super::init::{PROGRAM, TEMPLATE_FOLDER};
use crate::input::MIB;
use crate::paths::overlap;
use crate::render::{Job, Via};

pub struct Options {
    pub image: String,
    pub via: Via,
    /// The values, and the templates as far as they are known here.
    pub job: Job,
    /// The selector as flags.
    pub select: Vec<String>,
    /// The flags that only the init container takes.
    pub render: Vec<String>,
    pub containers: Vec<String>,
    pub entrypoint: Option<Entrypoint>,
    pub templates: Option<TemplateMap>,
    pub mounts: Vec<Mount>,
    pub resources: Resources,
    pub pull_policy: Option<String>,
    pub pull_secrets: Vec<String>,
}

/// The ConfigMap that holds the templates.
pub struct TemplateMap {
    pub name: String,
    /// The object itself, if the patch is to create it.
    pub generated: Option<Value>,
}

impl TemplateMap {
    /// Its name ends in a hash of its content, so that a change rolls the pods.
    pub fn generate(workload: Object, files: &BTreeMap<String, String>) -> Result<Self> {
        let is_key = |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        if let Some(name) = files.keys().find(|name| !is_key(name)) {
            bail!(
                "the template {name} cannot be a ConfigMap's key; keep templates in one folder, and to letters, digits, - _ and ."
            );
        }
        if files.iter().map(|(name, text)| name.len() + text.len()).sum::<usize>() > MIB {
            bail!("the templates pass a ConfigMap's limit of 1 MiB; read large parts with file() and --mount");
        }
        // FNV-1a: the name must not change with the compiler, as one from `std::hash` may.
        let bytes = files.iter().flat_map(|(name, text)| name.bytes().chain([0]).chain(text.bytes()).chain([0]));
        let hash =
            bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        let owner: String = workload.name().chars().take(200).collect();
        let name = format!("{}-podinit-{:010x}", owner.trim_end_matches(['-', '.']), hash >> 24);

        let mut metadata = json!({ "name": name });
        if !workload.namespace().is_empty() {
            set(&mut metadata, "namespace", workload.namespace());
        }
        let generated = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": files });
        Ok(Self { name, generated: Some(generated) })
    }
}

/// A Secret or ConfigMap for `file()` to read.
#[derive(Clone)]
pub struct Mount {
    pub source: Value,
    pub path: String,
}

impl FromStr for Mount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').and_then(|(object, path)| Some((object.split_once('/')?, path)));
        let Some(((kind, name), path)) = parts else {
            return Err("wanted secret/NAME=DIR or configmap/NAME=DIR".into());
        };
        let name = crate::k8s::parse_object_name(name)?;
        let source = match kind.to_ascii_lowercase().as_str() {
            "secret" => json!({ "secret": { "secretName": name } }),
            "configmap" | "cm" => json!({ "configMap": { "name": name } }),
            _ => return Err("only a secret or a configmap can be mounted".into()),
        };
        if !path.starts_with('/') || path.split('/').any(|part| part == "..") {
            return Err("the folder must be an absolute path without ..".into());
        }

        match [DIRECTORY, TEMPLATE_FOLDER, PROGRAM, "/dev", "/proc"].into_iter().find(|ours| overlap(path, ours)) {
            Some(ours) => Err(format!("the folder clashes with {ours}, which podinit needs; choose another")),
            None => Ok(Self { source, path: path.trim_end_matches('/').into() }),
        }
    }
}

/// The init container's `resources`.
#[derive(Clone)]
pub struct Resources(pub Value);

impl FromStr for Resources {
    type Err = String;

    /// Requests equal limits unless asked otherwise, so that a Guaranteed pod stays Guaranteed.
    fn from_str(text: &str) -> Result<Self, String> {
        if text == "none" {
            return Ok(Self(Map::new().into()));
        }
        let defaults = json!({ "cpu": "100m", "memory": "32Mi" });
        let mut resources = json!({ "requests": defaults, "limits": defaults });
        for entry in text.split(',').map(str::trim) {
            let (key, amount) = entry.split_once('=').ok_or("wanted a list like cpu=100m,memory=64Mi, or none")?;
            let (side, name) = key.split_once('.').map_or((None, key), |(side, name)| (Some(side), name));
            if !["cpu", "memory", "ephemeral-storage"].contains(&name)
                || !matches!(side, None | Some("requests" | "limits"))
            {
                return Err(format!(
                    "{key} is not cpu, memory or ephemeral-storage, alone or after requests. or limits."
                ));
            }
            let unit = amount.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
            let is_number = amount[..amount.len() - unit.len()].parse::<f64>().is_ok();
            if !is_number || !["", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"].contains(&unit) {
                return Err(format!("{amount} is not a quantity like 100m or 64Mi"));
            }
            for side in ["requests", "limits"].into_iter().filter(|&each| side.is_none_or(|side| side == each)) {
                set(field_mut(&mut resources, side), name, amount);
            }
        }
        Ok(Self(resources))
    }
}
