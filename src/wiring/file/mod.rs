//! The wiring file: `patch`'s flags for several workloads, as YAML.
//!
//! This is a stored format, and `apiVersion` is its version. It is read from the YAML tree rather than
//! through serde, so that every error has its line and every value stays the text that was written.

mod field;
pub mod keys;

use std::path::Path;

use field::{Field, Source};
use file_content::TextData;

use super::Settings;
use crate::diagnostic::{Result, bail, failure};
use crate::input::{input_name, read_document};
use crate::k8s::ObjectPattern;
use crate::yaml::{Cause, Stream, SyntaxError, YamlNode};

pub const KIND: &str = "Wiring";
const API_VERSION: &str = "podinit/v1";

/// A target, with the file's defaults filled in.
pub struct FileTarget {
    pub workloads: Vec<ObjectPattern>,
    pub settings: Settings,
    /// `file:line`
    pub origin: String,
}

pub fn read(path: &Path) -> Result<Vec<FileTarget>> {
    parse(
        &input_name(path),
        &read_document(path)?,
        path.parent().unwrap_or(Path::new("")),
    )
}

pub fn parse(name: &str, text: &TextData, directory: &Path) -> Result<Vec<FileTarget>> {
    let stream =
        Stream::parse(text, |root| !root.is_absent()).map_err(|SyntaxError { line, cause }| {
            match cause {
                Cause::GoTemplate => failure!(
                    "{name}:{line}: this is not valid YAML; quote each value that holds {{{{"
                ),
                Cause::Other(message) => failure!("{name}:{line}: {message}"),
            }
        })?;
    match stream.documents.as_slice() {
        [] => bail!(
            "{name} is empty; a wiring file begins with `apiVersion: {API_VERSION}` and `kind: {KIND}`"
        ),
        [only] => from_node(&only.root, name, directory),
        [_, second, ..] => {
            bail!(
                "{name}:{}: a wiring file holds one document; list every workload under targets",
                second.root.line
            )
        }
    }
}

/// `file` is how messages name the input, and the paths in it are relative to `directory`.
pub fn from_node(root: &YamlNode, file: &str, directory: &Path) -> Result<Vec<FileTarget>> {
    let source = Source { file, directory };
    let mut defaults = spec_of(Field::root(&source, root))?.fields()?;
    let Some(position) = defaults.iter().position(|field| field.key == "targets") else {
        return Ok(vec![keys::read(
            &defaults,
            Field::root(&source, root).origin(),
        )?]);
    };
    let targets = defaults.remove(position);
    // A default that every target replaces must be valid all the same.
    keys::read(&defaults, String::new())?;
    if targets.items().is_empty() {
        return Err(targets.error("targets is empty; list the workloads to wire"));
    }
    let mut all = Vec::new();
    for target in targets.items() {
        all.push(keys::read(
            &keys::with_defaults(target.fields()?, &defaults),
            target.origin(),
        )?);
    }
    Ok(all)
}

fn spec_of(root: Field<'_>) -> Result<Field<'_>> {
    let (api_version, kind) = (root.text_at("apiVersion"), root.text_at("kind"));
    if kind != Some(KIND) || !api_version.is_some_and(|version| version.starts_with("podinit/")) {
        return Err(root.error(&format!(
            "this is not a wiring file, which begins with `apiVersion: {API_VERSION}` and `kind: {KIND}`"
        )));
    }
    let mut spec = None;
    for field in root.fields()? {
        match field.key {
            "apiVersion" if api_version != Some(API_VERSION) => {
                let error =
                    field.error(&format!("this podinit reads only apiVersion {API_VERSION}"));
                return Err(error.advise("a later podinit"));
            }
            "apiVersion" | "kind" | "metadata" => {}
            "spec" => spec = Some(field),
            _ => {
                return Err(field
                    .unknown(&["apiVersion", "kind", "metadata", "spec"])
                    .advise("indent settings under spec"));
            }
        }
    }
    spec.ok_or_else(|| root.error("the wiring file has no spec"))
}
