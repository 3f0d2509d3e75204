//! Template files for a ConfigMap: those of `--template`, and those that the input holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::diagnostic::{Context, Result, bail};
use crate::base::input;
use crate::node::render::Template;
use crate::node::render::load::{self, Saved};
use crate::node::render::source::Source;
use crate::node::render::template::{Files, is_partial};

impl Saved {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }
}

/// The files at `paths`. A single file brings the `_*` neighbours that it mentions.
pub fn gather(paths: &[PathBuf]) -> Result<Files> {
    let mut all = Files::new();
    for path in paths {
        let files = if path.is_dir() {
            load::read_folder(path)?
        } else {
            with_partials(path)?
        };
        for (name, saved) in files {
            if all.get(&name).is_some_and(|other| *other != saved) {
                bail!("two different templates are named {name}; rename one");
            }
            all.insert(name, saved);
        }
    }
    Ok(all)
}

fn with_partials(path: &Path) -> Result<Files> {
    let (folder, name) = load::split(path)?;
    let walk = WalkDir::new(folder.join(".")).max_depth(1);
    let beside = input::files_in(walk, input::is_hidden).flatten();
    let name_of = |file: PathBuf| Some(file.file_name()?.to_str()?.to_owned());
    let mut partials: Vec<String> = beside.filter_map(name_of).collect();
    partials.retain(|partial| is_partial(partial) && partial != name);

    let (mut files, mut unread) = (Files::new(), vec![name.to_owned()]);
    while let Some(name) = unread.pop() {
        let text = load::read(&folder.join(&name))?;
        for string in Source::new(&text).strings() {
            unread.extend(partials.extract_if(.., |partial| string.contains(partial.as_str())));
        }
        files.insert(name, Saved::Text(text));
    }
    Ok(files)
}

/// The files that a pod reads from a ConfigMap's `data`.
pub fn from_data(data: &BTreeMap<String, String>) -> Result<Files> {
    let file = |(name, text): (&String, &String)| {
        let saved = Saved::new(name, text.as_bytes());
        Ok((
            name.clone(),
            saved.with_context(|| format!("cannot use the template {name}"))?,
        ))
    };
    data.iter().map(file).collect()
}

pub fn templates_among(files: Files) -> Vec<Template> {
    Template::from_files(files, Path::new(""))
}
