//! Reading templates, and making a template as someone saved it equal to a clean one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use super::OUTPUT_LIMIT;
use super::source::Source;
use super::template::{Files, Neighbours, Template};
use crate::base::diagnostic::{Context, Result, bail};
use crate::base::input::{self, MIB};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Saved {
    Text(Arc<str>),
    Binary(Arc<[u8]>),
}

impl Saved {
    /// Takes one of a folder's files, which may be binary unless it is plainly meant as a template.
    pub fn new(name: &str, bytes: &[u8]) -> Result<Self> {
        match clean(bytes) {
            Ok(text) => Ok(Self::Text(text)),
            Err(error) if name.ends_with(".j2") || is_text_with_tags(bytes) => Err(error),
            Err(_) => Ok(Self::Binary(bytes.into())),
        }
    }
}

/// The templates at each path: a file, `-`, or a folder such as a mounted ConfigMap.
pub fn templates(paths: &[PathBuf]) -> Result<Vec<Template>> {
    let mut all = Vec::new();
    for path in paths {
        if input::is_stdin(path) {
            all.push(Template::inline("", input::input_name(path), &read(path)?));
        } else if path.is_dir() {
            let templates = Template::from_files(read_folder(path)?, path);
            if templates.is_empty() {
                bail!(
                    "{} holds no template to write (names that begin with _ are only included)",
                    path.display()
                );
            }
            all.extend(templates);
        } else {
            let (folder, name) = split(path)?;
            let (origin, saved) = (path.display().to_string(), Saved::Text(read(path)?));
            all.push(Template::new(
                name,
                origin,
                &saved,
                Neighbours::Folder(folder.into()),
            ));
        }
    }
    Ok(all)
}

/// The folder and the name of a file.
pub fn split(path: &Path) -> Result<(&Path, &str)> {
    let name = path.file_name().and_then(|name| name.to_str());
    match path.parent().zip(name) {
        Some(parts) => Ok(parts),
        None => bail!(
            "cannot read the template {}: it names no file",
            path.display()
        ),
    }
}

/// Reads all of a folder. A mounted ConfigMap is read at one version, whenever kubelet swaps it.
pub fn read_folder(folder: &Path) -> Result<Files> {
    loop {
        let version = current_version(folder);
        let files = read_files(version.as_deref().unwrap_or(folder), folder);
        if current_version(folder) == version {
            return files;
        }
    }
}

/// The folder that has the current files of a mounted ConfigMap or Secret. kubelet never changes that, but makes
/// another, moves the link `..data`, and deletes the old one.
pub fn current_version(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(std::fs::read_link(folder.join("..data")).ok()?))
}

/// Messages name `shown` in place of `folder`.
fn read_files(folder: &Path, shown: &Path) -> Result<Files> {
    let cannot_use = || format!("cannot read the template folder {}", shown.display());
    let (mut files, mut size) = (Files::new(), 0);
    for file in input::files_in(WalkDir::new(folder).follow_links(true), is_bookkeeping) {
        let file = file.with_context(cannot_use)?;
        let Some(name) = file.strip_prefix(folder)?.to_str() else {
            bail!(
                "{}: the name of {} is not UTF-8",
                cannot_use(),
                file.display()
            )
        };
        // To open a pipe would wait for a writer.
        if !file.is_file() {
            bail!(
                "{}: {name} is a pipe, a socket or a device; take it out",
                cannot_use()
            );
        }
        let cannot_read = || cannot_read(&shown.join(name));
        let bytes = input::read_bytes(&file, MIB).with_context(cannot_read)?;
        size += bytes.len() + name.len();
        if size > OUTPUT_LIMIT {
            bail!(
                "{}: it passes the limit of {} MiB; keep other files elsewhere",
                cannot_use(),
                OUTPUT_LIMIT / MIB
            );
        }
        files.insert(
            name.into(),
            Saved::new(name, &bytes).with_context(cannot_read)?,
        );
    }
    Ok(files)
}

/// kubelet keeps a ConfigMap's real files in `..data` and a dated twin, behind links. A hidden
/// file such as `.env` is a template like any other.
fn is_bookkeeping(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_encoded_bytes();
    name.starts_with(b"..")
        || name == b".DS_Store"
        || input::is_hidden(entry) && entry.file_type().is_dir()
}

/// Text in another encoding, such as Latin-1, has no NUL. Copying it would leave its tags unfilled.
fn is_text_with_tags(bytes: &[u8]) -> bool {
    !bytes.contains(&0) && Source::new(&String::from_utf8_lossy(bytes)).has_tags()
}

pub fn read(path: &Path) -> Result<Arc<str>> {
    input::read_bytes(path, MIB)
        .and_then(|bytes| clean(&bytes))
        .with_context(|| cannot_read(path))
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read the template {}", input::input_name(path))
}

fn clean(saved: &[u8]) -> Result<Arc<str>> {
    let text = input::decode(saved)?.data;
    // The engine marks values with NUL, so a template must have none.
    if text.contains('\0') {
        return Err(input::holds_nul());
    }
    let line_end = if text.contains('\n') { "\r\n" } else { "\r" };
    Ok(text.replace(line_end, "\n").into())
}
