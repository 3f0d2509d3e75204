//! Reading templates, and making a template as someone saved it equal to a clean one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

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

pub fn read_folder(folder: &Path) -> Result<Files> {
    let names = names_in(folder)
        .with_context(|| format!("cannot read the template folder {}", folder.display()))?;
    let mut files = Files::new();
    for name in names {
        let path = folder.join(&name);
        let saved = input::read_bytes(&path, MIB).and_then(|bytes| Saved::new(&name, &bytes));
        files.insert(name, saved.with_context(|| cannot_read(&path))?);
    }
    Ok(files)
}

/// The files below a directory, by their paths from it.
fn names_in(directory: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for file in input::files_in(WalkDir::new(directory).follow_links(true), is_bookkeeping) {
        let file = file?;
        let Some(name) = file.strip_prefix(directory)?.to_str() else {
            bail!("the name of {} is not UTF-8", file.display())
        };
        names.push(name.to_owned());
    }
    Ok(names)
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
    !bytes.contains(&0) && bytes.windows(2).any(|pair| matches!(pair, b"{{" | b"{%"))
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
