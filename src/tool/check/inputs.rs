//! Finding, reading and parsing the inputs. One that fails is noted, and does not stop the others.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use file_content::TextData;
use serde::Serialize;
use walkdir::WalkDir;

use crate::base::diagnostic::{Diagnostic, Result, failure};
use crate::base::input::{self, input_name};
use crate::tool::k8s::{CLUSTER_NAME, Manifest, describe};
use crate::tool::wiring::start_log::ReadLogs;

pub struct Input {
    name: String,
    text: TextData,
    origin: InputOrigin,
    /// The objects that the text describes, once it has turned out to be no manifest.
    described: OnceCell<TextData>,
}

#[derive(Clone, Copy, PartialEq)]
enum InputOrigin {
    /// A file that was named, or a pipe.
    Named,
    /// The file was found in a directory, where YAML that is no manifest is to be expected.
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

/// What kubectl has just listed.
pub struct Cluster<'k> {
    pub lists: Vec<Vec<u8>>,
    /// Set if kubectl has left out something that is needed.
    pub refusal: Option<Diagnostic>,
    pub read_logs: Box<ReadLogs<'k>>,
}

impl Cluster<'_> {
    pub(super) fn take_inputs(&mut self, unreadable: &mut Vec<Unreadable>) -> Result<Vec<Input>> {
        unreadable.extend(
            self.refusal
                .as_ref()
                .map(|error| Unreadable::new(CLUSTER_NAME.into(), error)),
        );
        let input = |json: Vec<u8>| {
            Ok(Input {
                name: CLUSTER_NAME.into(),
                text: input::decode(&json)?,
                origin: InputOrigin::Named,
                described: OnceCell::new(),
            })
        };
        self.lists
            .drain(..)
            .filter(|json| !json.is_empty())
            .map(input)
            .collect()
    }
}

pub fn read(paths: &[PathBuf], unreadable: &mut Vec<Unreadable>) -> Vec<Input> {
    let mut files = Vec::new();
    if paths.is_empty() {
        files.push((PathBuf::from("-"), InputOrigin::Named));
    }
    for path in paths {
        if path.is_dir() {
            let below = manifests_below(path, unreadable).into_iter();
            files.extend(below.map(|file| (file, InputOrigin::Directory)));
        } else {
            files.push((path.clone(), InputOrigin::Named));
        }
    }

    let mut inputs = Vec::new();
    for (file, origin) in files {
        match input::read_document(&file) {
            Ok(text) => inputs.push(Input {
                name: input_name(&file),
                text,
                origin,
                described: OnceCell::new(),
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
            Ok(manifest) => {
                unreadable.extend(input.unchecked_part(&manifest));
                manifests.push(manifest);
            }
            Err(error) => unreadable.push(Unreadable::new(input.name.clone(), &error)),
        }
    }
    manifests
}

impl Input {
    fn parse(&self) -> Result<Manifest<'_>> {
        let parsed = Manifest::parse(&self.name, &self.text);
        let error = match parsed {
            Ok(manifest) if manifest.has_objects() || self.may_hold_no_object(&manifest) => {
                return Ok(manifest);
            }
            Err(error) if self.origin == InputOrigin::Directory => return Err(error),
            Err(error) if self.looks_like_manifest() => error,
            _ => failure!(
                "{} holds no Kubernetes object, and no pod, workload or event as kubectl describes them",
                self.name
            )
            .advise("kubectl get all,events -o yaml | podinit check")
            .advise("kubectl describe pod NAME | podinit check"),
        };
        let Some(json) = describe::to_json(&self.text.data) else {
            return Err(error);
        };
        let text = self.described.get_or_init(|| TextData {
            data: json,
            encoding: self.text.encoding,
        });
        let mut manifest = Manifest::parse(&self.name, text)?;
        manifest.is_described = true;
        Ok(manifest)
    }

    /// The first part of the input that is no object. In a folder, such YAML is to be expected.
    fn unchecked_part(&self, manifest: &Manifest) -> Option<Unreadable> {
        if self.origin == InputOrigin::Directory {
            return None;
        }
        let line = manifest.strays.first()?;
        let what = if manifest.is_described {
            "a pod, a workload or an event"
        } else {
            "a Kubernetes object with a valid kind"
        };
        let error = failure!(
            "{}:{line}: this part was not checked, as it is not {what}",
            self.name
        )
        .advise("correct it, leave it out, or give it in a file of its own");
        Some(Unreadable::new(self.name.clone(), &error))
    }

    fn may_hold_no_object(&self, manifest: &Manifest) -> bool {
        match self.origin {
            InputOrigin::Directory => true,
            // A failed `kubectl get` leaves its file or pipe empty, and that must not look like a healthy cluster.
            InputOrigin::Named => !manifest.has_content && !self.text.data.trim().is_empty(),
        }
    }

    /// For a text that looks like a manifest, the YAML error is the one to show.
    fn looks_like_manifest(&self) -> bool {
        has_manifest_extension(Path::new(&self.name))
            || ["kind:", "\"kind\"", "apiVersion", "{{"]
                .iter()
                .any(|sign| self.text.data.contains(sign))
    }
}
