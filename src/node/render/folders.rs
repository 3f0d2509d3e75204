//! The folders that a run writes to: what must not be written over there, and what an earlier run has left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::write::{Staged, cannot_write};
use super::{Content, FileArgs, Job, Rendered};
use crate::base::diagnostic::{Result, bail, bail_usage};

/// This file of the output folder lists what was rendered from each template folder, so that a later run can remove what has lost its template.
const LIST: &str = ".rendered-by-podinit";

/// By template folder, and then by the output's name.
type List = BTreeMap<String, BTreeMap<String, Vec<Stamp>>>;

/// What tells a file that podinit has written from one that has been edited, or has taken its place. A hash of the
/// content would let anyone who can read the list try passwords against it.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            inode: file.ino(),
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
        })
    }
}

pub struct Folders {
    /// `--output-dir`, and then `--copy-templates`.
    pub paths: Vec<PathBuf>,
    /// The templates that were given alone, and podinit's own binary.
    inputs: Vec<PathBuf>,
    /// The names of the outputs of each template folder. Another container may have another folder at the
    /// same path, so a folder is known by its inode.
    outputs: BTreeMap<String, BTreeSet<String>>,
}

impl Folders {
    /// Refuses an output that would take the place of one of the run's own inputs.
    pub fn new(args: &FileArgs, job: &Job) -> Result<Self> {
        let paths = args.output_dir.iter().chain(&args.copy_templates);
        let (folders, mut inputs): (Vec<PathBuf>, _) = args
            .templates
            .iter()
            .cloned()
            .partition(|source| source.is_dir());
        inputs.extend(std::env::current_exe());
        let mut all = Self {
            paths: paths.cloned().collect(),
            inputs,
            outputs: BTreeMap::new(),
        };
        for folder in &folders {
            let own = job
                .templates
                .iter()
                .filter(|template| Path::new(&template.origin).starts_with(folder));
            let names = own.map(|template| template.output_name().to_owned());
            all.outputs
                .insert(format!("{:?}", identity(folder)), names.collect());
        }
        for path in &all.paths {
            for template in &job.templates {
                let target = path.join(template.output_name());
                refuse_wrong_folder(&target, path, &folders)?;
                // A link in the file's own place is replaced, and what it leads to is left alone.
                if !target.is_symlink() {
                    all.refuse_input(&target)?;
                }
            }
        }
        Ok(all)
    }

    pub fn refuse_input(&self, target: &Path) -> Result<()> {
        let Some(of_target) = identity(target) else {
            return Ok(());
        };
        for input in &self.inputs {
            if identity(input) == Some(of_target) {
                bail_usage!(
                    "the output would be written over {}; give one of them another name or folder",
                    input.display()
                );
            }
        }
        Ok(())
    }

    /// Removes each file that was rendered from one of this run's template folders, has no template any more, and
    /// has not been written since.
    pub fn remove_orphans(&self, rendered: &Rendered) -> Result<()> {
        let Some(output_folder) = self.paths.first() else {
            return Ok(());
        };
        if self.outputs.is_empty() {
            return Ok(());
        }
        let list_path = output_folder.join(LIST);
        let stored = fs::read(&list_path).ok();
        let mut list: List = stored
            .and_then(|text| serde_json::from_slice(&text).ok())
            .unwrap_or_default();
        for (source, names) in &self.outputs {
            let written = names
                .iter()
                .map(|name| (name.clone(), self.stamps_of(name)));
            let earlier = list.insert(source.clone(), written.collect());
            for (name, stamps) in earlier.unwrap_or_default() {
                if rendered.files.iter().all(|file| file.name != name) {
                    self.remove(&name, &stamps)?;
                }
            }
        }
        let mut staged = Staged::default();
        staged.add(
            &list_path,
            &Content::Text(serde_json::to_string(&list)?),
            None,
        )?;
        staged.commit()
    }

    fn stamps_of(&self, name: &str) -> Vec<Stamp> {
        let paths = self.paths.iter().map(|folder| folder.join(name));
        paths.filter_map(|path| Stamp::of(&path)).collect()
    }

    /// Removes the files of this name that still have one of these stamps.
    fn remove(&self, name: &str, stamps: &[Stamp]) -> Result<()> {
        for folder in &self.paths {
            let path = folder.join(name);
            let is_inside =
                real_path(path.parent().unwrap_or(folder)).starts_with(real_path(folder));
            if is_inside && Stamp::of(&path).is_some_and(|stamp| stamps.contains(&stamp)) {
                fs::remove_file(&path).map_err(|error| cannot_write(&path, &error))?;
            }
        }
        Ok(())
    }
}

/// Refuses a file that would really lie in a template folder, or outside its output folder.
fn refuse_wrong_folder(
    target: &Path,
    output_folder: &Path,
    template_folders: &[PathBuf],
) -> Result<()> {
    let real_folder = real_path(target.parent().unwrap_or(output_folder));
    for folder in template_folders {
        if real_folder.starts_with(real_path(folder)) {
            bail_usage!(
                "{} would be written into the template folder {}; choose an output folder outside it",
                target.display(),
                folder.display()
            );
        }
    }
    if !real_folder.starts_with(real_path(output_folder)) {
        bail!(
            "a link on the way to {} leads out of the output folder; remove that link",
            target.display()
        );
    }
    Ok(())
}

/// A file's device and inode.
fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|found| (found.dev(), found.ino()))
}

/// The path with no links in it, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let real = |start: &Path| {
        let rest = path.strip_prefix(start).ok()?;
        Some(start.canonicalize().ok()?.join(rest))
    };
    path.ancestors().find_map(real).unwrap_or_default()
}
