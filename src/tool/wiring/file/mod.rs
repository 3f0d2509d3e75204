//! The wiring file: `patch`'s flags for several workloads, as YAML.
//!
//! A wiring file is a stored format, and `apiVersion` is its version. It is read from the YAML tree into
//! flags, so that every error has its line and every value stays the text that was written.

mod field;
mod keys;

use std::path::Path;

use field::{Field, SourceFile};
use file_content::TextData;
#[cfg(test)]
pub use keys::key_of;

use super::Settings;
use crate::base::diagnostic::{Result, bail};
use crate::base::input::{input_name, read_document};
use crate::tool::yaml::{Stream, YamlNode};

const KIND: &str = "Wiring";
const API_VERSION: &str = "podinit/v1";

/// A target, with the file's defaults filled in.
pub struct FileTarget {
    words: Vec<keys::Word>,
    /// `file:line` of its `workload`, or else of itself.
    pub origin: String,
}

impl FileTarget {
    fn new(target: Field, own: &[Field], defaults: &[Field]) -> Result<Self> {
        let mut fields = defaults.to_vec();
        fields.retain(|default| !own.iter().any(|own| keys::replaces(own, default)));
        fields.extend(own);
        // Nothing can be judged without the image.
        fields.sort_by_key(|field| field.key != "image");
        let words: Result<Vec<_>> = fields.into_iter().map(keys::words).collect();
        let workload = own.iter().find(|field| field.key == "workload");
        Ok(Self {
            words: words?.concat(),
            origin: workload.unwrap_or(&target).origin(),
        })
    }

    /// Gives its settings to `accept`. An error gets the line of the first value that it takes to cause it.
    pub fn read<T>(&self, accept: impl Fn(Settings) -> Result<T>) -> Result<T> {
        let attempt = |count| keys::parse(&self.words[..count]).and_then(&accept);
        attempt(self.words.len()).map_err(|error| {
            let is_harmless =
                |&count: &usize| !attempt(count).is_err_and(|e| e.message() == error.message());
            let needed = (0..self.words.len())
                .collect::<Vec<_>>()
                .partition_point(is_harmless);
            let culprit = self.words[..needed].last();
            error.context(culprit.map_or(&self.origin, |word| &word.origin))
        })
    }
}

pub fn read(path: &Path) -> Result<Vec<FileTarget>> {
    parse(
        &input_name(path),
        &read_document(path)?,
        path.parent().unwrap_or(Path::new("")),
    )
}

pub fn parse(name: &str, text: &TextData, directory: &Path) -> Result<Vec<FileTarget>> {
    const UNQUOTED: &str = "this is not valid YAML; quote each value that holds {{";
    let stream = Stream::parse(text, |root| !root.is_absent());
    let stream = stream.map_err(|error| error.located(name, UNQUOTED))?;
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
    let source = SourceFile { file, directory };
    let spec = spec_of(Field::root(&source, root))?;
    let mut defaults = spec.fields()?;
    let targets = defaults
        .extract_if(.., |field| field.key == "targets")
        .next();
    let whole = FileTarget::new(spec, &defaults, &[])?;
    // A default that every target replaces must be valid all the same.
    whole.read(Ok)?;
    let Some(targets) = targets else {
        return Ok(vec![whole]);
    };
    if targets.items().is_empty() {
        return Err(targets.error("targets is empty; list the workloads to wire"));
    }
    let target = |field: Field| FileTarget::new(field, &field.fields()?, &defaults);
    targets.items().into_iter().map(target).collect()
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
