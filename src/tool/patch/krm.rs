//! podinit as a KRM function: kustomize gives it a `ResourceList`, and takes one back.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::emit::EditedManifest;
use crate::base::diagnostic::{Context, Result};
use crate::base::input::decode;
use crate::tool::k8s::{Manifest, Metadata};
use crate::tool::wiring::file::{self, FileTarget};
use crate::tool::yaml::YamlNode;

/// kustomize runs a function in the directory of its kustomization, so paths are relative to that.
pub fn read_targets(manifest: &Manifest, config: &YamlNode) -> Result<Vec<FileTarget>> {
    file::from_node(config, manifest.name, Path::new("")).context("in the functionConfig")
}

/// Adds and removes ConfigMaps among the `items` of the `ResourceList` in `text`.
///
/// `outdated` has the namespace and name of each one to remove.
pub fn exchange_config_maps(
    name: &str,
    text: String,
    new: Vec<Value>,
    outdated: &BTreeSet<(&str, String)>,
) -> Result<String> {
    if new.is_empty() && outdated.is_empty() {
        return Ok(text);
    }
    let input = decode(text.as_bytes())?;
    let manifest = Manifest::parse(name, &input)?;
    let Some(list) = manifest.resource_list() else {
        return Ok(text);
    };
    let is_outdated = |map: Metadata| outdated.contains(&(map.namespace(), map.name().into()));
    let after = list.with_config_maps(is_outdated, new);
    let mut edited = EditedManifest::new(&manifest);
    edited.change(list, after);
    edited.finish()
}
