//! Finding, reading and parsing the inputs. One that fails is noted, and does not stop the others.

use std::path::{Path, PathBuf};

use file_content::TextData;
use serde::Serialize;
use walkdir::WalkDir;

use crate::diagnostic::{Diagnostic, Result, failure};
use crate::input::{self, input_name, is_stdin};
use crate::k8s::Manifest;

pub struct Input {
    name: String,
    text: TextData,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Stdin,
    NamedFile,
    /// It was found in a directory, where YAML that is no manifest is to be expected.
    Directory,
}

#[derive(Serialize)]
pub struct Unreadable {
    pub file: String,
    pub message: String,
}

impl Unreadable {
    fn new(file: String, error: &Diagnostic) -> Self {
        Self {
            file,
            message: error.to_string(),
        }
    }
}

pub fn read(paths: &[PathBuf], unreadable: &mut Vec<Unreadable>) -> Vec<Input> {
    let mut files = Vec::new();
    if paths.is_empty() {
        files.push((PathBuf::from("-"), Origin::Stdin));
    }
    for path in paths {
        if path.is_dir() {
            files.extend(
                manifests_below(path, unreadable)
                    .into_iter()
                    .map(|file| (file, Origin::Directory)),
            );
        } else {
            files.push((
                path.clone(),
                if is_stdin(path) {
                    Origin::Stdin
                } else {
                    Origin::NamedFile
                },
            ));
        }
    }

    let mut inputs = Vec::new();
    for (file, origin) in files {
        match input::read_document(&file) {
            Ok(text) => inputs.push(Input {
                name: input_name(&file),
                text,
                origin,
            }),
            Err(error) => unreadable.push(Unreadable::new(input_name(&file), &error)),
        }
    }
    inputs
}

fn manifests_below(directory: &Path, unreadable: &mut Vec<Unreadable>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for found in input::files_in(WalkDir::new(directory), input::is_hidden) {
        match found {
            Ok(file) if has_manifest_extension(&file) => files.push(file),
            Ok(_) => {}
            Err(error) => unreadable.push(Unreadable::new(input_name(directory), &error)),
        }
    }
    if files.is_empty() {
        let error = failure!("{} holds no .yaml, .yml or .json file", directory.display());
        unreadable.push(Unreadable::new(input_name(directory), &error));
    }
    files
}

fn has_manifest_extension(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

pub fn parse<'t>(inputs: &'t [Input], unreadable: &mut Vec<Unreadable>) -> Vec<Manifest<'t>> {
    let mut manifests = Vec::new();
    for input in inputs {
        match input.parse() {
            Ok(manifest) => manifests.push(manifest),
            Err(error) => unreadable.push(Unreadable::new(input.name.clone(), &error)),
        }
    }
    manifests
}

impl Input {
    fn parse(&self) -> Result<Manifest<'_>> {
        let manifest = Manifest::parse(&self.name, &self.text)?;
        let must_hold_objects = match self.origin {
            Origin::Directory => false,
            Origin::NamedFile => manifest.has_content,
            // A failed `kubectl get` leaves standard input empty, and that must not look like a healthy cluster.
            Origin::Stdin => manifest.has_content || self.text.data.trim().is_empty(),
        };
        if must_hold_objects {
            manifest.require_objects()?;
        }
        Ok(manifest)
    }
}
