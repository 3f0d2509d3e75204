//! The folders that a run writes to: what must not be written over there, and what an earlier run has left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::write::{Staged, cannot_write};
use super::{Content, Job, Rendered};
use crate::base::diagnostic::{Result, bail, bail_usage};

/// This file of the output folder lists what was rendered from each template folder, so that a later run can remove what has lost its template.
const LIST: &str = ".rendered-by-podinit";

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
    /// Refuses an output that would take the place of one of the run's own inputs. `sources` are the `--template` paths.
    pub fn new<'a>(
        paths: impl Iterator<Item = &'a PathBuf>,
        sources: &[PathBuf],
        job: &Job,
    ) -> Result<Self> {
        let (folders, mut inputs): (Vec<PathBuf>, _) =
            sources.iter().cloned().partition(|source| source.is_dir());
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
                let place = real_path(target.parent().unwrap_or(path));
                if let Some(folder) = folders
                    .iter()
                    .find(|folder| place.starts_with(real_path(folder)))
                {
                    bail_usage!(
                        "{} would be written into the template folder {}; choose an output folder outside it",
                        target.display(),
                        folder.display()
                    );
                }
                if !place.starts_with(real_path(path)) {
                    bail!(
                        "a link on the way to {} leads out of the output folder; remove that link",
                        target.display()
                    );
                }
                // A link in the file's own place is replaced, and what it leads to is left alone.
                if !target.is_symlink() {
                    all.refuse_input(&target)?;
                }
            }
        }
        Ok(all)
    }

    pub fn refuse_input(&self, target: &Path) -> Result<()> {
        match self
            .inputs
            .iter()
            .find(|input| identity(input).is_some() && identity(input) == identity(target))
        {
            Some(input) => bail_usage!(
                "the output would be written over {}; give one of them another name or folder",
                input.display()
            ),
            None => Ok(()),
        }
    }

    /// Removes each file that was rendered from one of this run's template folders, and has no template any more.
    pub fn remove_orphans(&self, rendered: &Rendered) -> Result<()> {
        let Some(list) = self
            .paths
            .first()
            .filter(|_| !self.outputs.is_empty())
            .map(|first| first.join(LIST))
        else {
            return Ok(());
        };
        let stored = fs::read(&list)
            .ok()
            .and_then(|text| serde_json::from_slice(&text).ok());
        let mut listed: BTreeMap<String, BTreeSet<String>> = stored.unwrap_or_default();
        let mut orphans = BTreeSet::new();
        for (source, names) in &self.outputs {
            orphans.extend(
                listed
                    .insert(source.clone(), names.clone())
                    .unwrap_or_default(),
            );
        }
        for file in &rendered.files {
            orphans.remove(&file.name);
        }
        for folder in &self.paths {
            for orphan in orphans.iter().map(|name| folder.join(name)) {
                let is_inside =
                    real_path(orphan.parent().unwrap_or(folder)).starts_with(real_path(folder));
                if is_inside && orphan.is_file() {
                    fs::remove_file(&orphan).map_err(|error| cannot_write(&orphan, &error))?;
                }
            }
        }
        let mut staged = Staged::default();
        staged.add(&list, &Content::Text(serde_json::to_string(&listed)?), None)?;
        staged.commit()
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|found| (found.dev(), found.ino()))
}

/// The path with no links in it, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let real = |start: &Path| {
        Some(
            start
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(start).ok()?),
        )
    };
    path.ancestors().find_map(real).unwrap_or_default()
}
