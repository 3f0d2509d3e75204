//! podinit as a KRM function: kustomize gives it a `ResourceList`, and takes one back.

use std::path::Path;

use serde_json::Value;

use super::emit::EditedManifest;
use crate::diagnostic::{Context, Result};
use crate::input::decode;
use crate::k8s::Manifest;
use crate::k8s::value::{edit_list, name_of};
use crate::wiring::file::{self, FileTarget};
use crate::yaml::YamlNode;

/// The function's own object, which is its wiring file.
pub fn function_config<'m>(manifest: &'m Manifest<'m>) -> Option<&'m YamlNode<'m>> {
    manifest
        .resource_list()?
        .node
        .get("functionConfig")
        .filter(|config| config.is_map())
}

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
    outdated: &[(&str, &str)],
) -> Result<String> {
    if new.is_empty() && outdated.is_empty() {
        return Ok(text);
    }
    let input = decode(text.as_bytes())?;
    let manifest = Manifest::parse(name, &input)?;
    let Some(list) = manifest.resource_list() else {
        return Ok(text);
    };
    let mut after = list.value();
    edit_list(&mut after, "items", |items| {
        items.retain(|item| {
            let identity = (
                item["metadata"]["namespace"].as_str().unwrap_or_default(),
                name_of(&item["metadata"]),
            );
            item["kind"] != "ConfigMap" || !outdated.contains(&identity)
        });
        items.extend(new);
    });
    let mut edited = EditedManifest::new(&manifest);
    edited.change(list, after);
    edited.finish()
}
