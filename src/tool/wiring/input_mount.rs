//! `--mount`: a Secret or ConfigMap for `file()` to read.

use std::str::FromStr;

use serde_json::{Value, json};

use super::layout::{DIRECTORY, PROGRAM, RUN_DIRECTORY, TEMPLATE_DIRECTORY};
use crate::tool::k8s::parse_object_name;
use crate::tool::text::overlap;

#[derive(Clone, PartialEq)]
enum MountSource {
    Secret(String),
    ConfigMap(String),
}

#[derive(Clone, PartialEq)]
pub struct InputMount {
    source: MountSource,
    pub path: String,
}

impl InputMount {
    pub fn volume(&self, name: &str) -> Value {
        match &self.source {
            MountSource::Secret(secret) => {
                json!({ "name": name, "secret": { "secretName": secret } })
            }
            MountSource::ConfigMap(config_map) => {
                json!({ "name": name, "configMap": { "name": config_map } })
            }
        }
    }
}

impl FromStr for InputMount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const WANTED: &str = "wanted secret/NAME=DIR or configmap/NAME=DIR";
        let (object, path) = text.split_once('=').ok_or(WANTED)?;
        let (kind, name) = object.split_once('/').ok_or(WANTED)?;
        let name = parse_object_name(name)?;
        let source = match kind.to_ascii_lowercase().as_str() {
            "secret" => MountSource::Secret(name),
            "configmap" | "cm" => MountSource::ConfigMap(name),
            _ => return Err("only a secret or a configmap can be mounted".into()),
        };
        if !path.starts_with('/') || path.split('/').any(|part| part == "..") {
            return Err("the folder must be an absolute path without ..".into());
        }
        for needed in [
            DIRECTORY,
            RUN_DIRECTORY,
            TEMPLATE_DIRECTORY,
            PROGRAM,
            "/dev",
            "/proc",
        ] {
            if overlap(path, needed) {
                return Err(format!(
                    "the folder clashes with {needed}, which podinit needs; choose another"
                ));
            }
        }
        Ok(Self {
            source,
            path: path.trim_end_matches('/').into(),
        })
    }
}
