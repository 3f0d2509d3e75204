//! Finding templates, and making a template as someone saved it equal to a clean one.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use crate::diagnostic::{Context, Result, bail};
use crate::input::{self, MIB};
use crate::paths::basename;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Template {
    /// Its path among its neighbours; empty for standard input and `--set`.
    pub name: String,
    /// How messages name it.
    pub origin: String,
    pub text: String,
    neighbours: Neighbours,
    /// Its output is a file, which may be a script, and not the value of a variable.
    pub is_file: bool,
    /// Its output gets a shell script's name, whatever its own name is.
    pub is_script: bool,
    /// The content of a binary file, which is copied as it is. Its `text` is empty.
    pub binary: Option<Arc<[u8]>>,
}

/// What a template may include.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Neighbours {
    None,
    Folder(PathBuf),
    Memory(Arc<BTreeMap<String, String>>),
}

impl Template {
    pub fn inline(name: &str, origin: String, text: &str) -> Self {
        Self::whole_file(name, origin, text.into(), Neighbours::None)
    }

    /// The template of a `--set`, taken exactly as written.
    pub fn value(variable: &str, text: &str) -> Self {
        Self {
            text: text.into(),
            is_file: false,
            ..Self::inline("", format!("--set {variable}"), "")
        }
    }

    fn whole_file(name: &str, origin: String, mut text: String, neighbours: Neighbours) -> Self {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Self {
            name: name.into(),
            origin,
            text,
            neighbours,
            is_file: true,
            is_script: false,
            binary: None,
        }
    }

    pub fn binary(name: &str, bytes: &[u8]) -> Self {
        Self {
            binary: Some(bytes.into()),
            ..Self::inline(name, name.into(), "")
        }
    }

    pub fn load_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let each: Result<Vec<_>> = paths.iter().map(|path| Self::load(path)).collect();
        Ok(each?.concat())
    }

    /// The templates at `path`: a file, `-`, or a folder such as a mounted ConfigMap.
    fn load(path: &Path) -> Result<Vec<Self>> {
        if input::is_stdin(path) {
            return Ok(vec![Self::inline(
                "",
                input::input_name(path),
                &read(path)?,
            )]);
        }
        let (folder, mut names) = locate(path)?;
        if path.is_dir() {
            names.retain(|name| !is_partial(name));
            if names.is_empty() {
                bail!(
                    "{} holds no template to write (names that begin with _ are only included)",
                    path.display()
                );
            }
        }
        let mut templates = Vec::new();
        for name in &names {
            let file = folder.join(name);
            let neighbours = Neighbours::Folder(folder.clone());
            templates.push(match read_in(path, &file)? {
                Saved::Text(text) => {
                    Self::whole_file(name, file.display().to_string(), text, neighbours)
                }
                Saved::Binary(bytes) => Self::binary(name, &bytes),
            });
        }
        Ok(templates)
    }

    /// The templates among a ConfigMap's keys.
    pub fn from_files(files: &BTreeMap<String, String>) -> Result<Vec<Self>> {
        let neighbours = Neighbours::Memory(Arc::new(files.clone()));
        let mut templates = Vec::new();
        for (name, text) in files.iter().filter(|(name, _)| !is_partial(name)) {
            let text = clean(text.as_bytes())
                .with_context(|| format!("cannot use the template {name}"))?;
            let template = Self::whole_file(name, name.clone(), text, neighbours.clone());
            templates.push(template);
        }
        Ok(templates)
    }

    /// The text of this template, or of one that it includes.
    pub fn source_of(&self, name: &str) -> Result<Option<String>> {
        match &self.neighbours {
            _ if name == self.origin => Ok(Some(self.text.clone())),
            Neighbours::Folder(folder) => {
                let mut parts = Path::new(name).components();
                let inside =
                    parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
                let path = folder.join(name);
                (inside && path.is_file()).then(|| read(&path)).transpose()
            }
            Neighbours::Memory(files) => files
                .get(name)
                .map(|text| clean(text.as_bytes()))
                .transpose(),
            Neighbours::None => Ok(None),
        }
    }

    /// Its own text, and that of the partials beside it in a ConfigMap.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let mut texts = vec![self.text.as_str()];
        if let Neighbours::Memory(files) = &self.neighbours {
            let partials = files.iter().filter(|(name, _)| is_partial(name));
            texts.extend(partials.map(|(_, text)| text.as_str()));
        }
        texts.into_iter()
    }

    pub fn output_name(&self) -> &str {
        self.name
            .strip_suffix(".j2")
            .filter(|name| !basename(name).is_empty())
            .unwrap_or(&self.name)
    }

    /// The `#!` line that its output will begin with, if that is plain to see.
    pub fn shebang(&self) -> Option<&str> {
        let mut rest = self.text.trim_start();
        while let Some(comment) = rest.strip_prefix("{#") {
            rest = comment.split_once("#}")?.1.trim_start();
        }
        rest.strip_prefix("#!")?
            .lines()
            .next()
            .filter(|line| !line.contains('{'))
    }
}

/// Files by name, as a ConfigMap holds them.
#[derive(Default, Clone)]
pub struct Gathered {
    pub text: BTreeMap<String, String>,
    pub binary: BTreeMap<String, Vec<u8>>,
}

impl Gathered {
    /// Each file's name and content.
    pub fn all(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let text = self.text.iter().map(|(k, v)| (k.as_str(), v.as_bytes()));
        let binary = self.binary.iter().map(|(k, v)| (k.as_str(), v.as_slice()));
        text.chain(binary)
    }

    fn add(&mut self, name: String, saved: Saved) -> Result<()> {
        let content = match &saved {
            Saved::Text(text) => text.as_bytes(),
            Saved::Binary(bytes) => bytes,
        };
        if self
            .all()
            .any(|(known, other)| known == name && other != content)
        {
            bail!("two different templates are named {name}; rename one");
        }
        match saved {
            Saved::Text(text) => drop(self.text.insert(name, text)),
            Saved::Binary(bytes) => drop(self.binary.insert(name, bytes)),
        }
        Ok(())
    }
}

/// The files at `paths`, with the `_*` neighbours that they mention.
pub fn gather(paths: &[PathBuf]) -> Result<Gathered> {
    let mut files = Gathered::default();
    for path in paths {
        let (folder, mut names) = locate(path)?;
        let walk = WalkDir::new(folder.join(".")).max_depth(1);
        let beside = input::files_in(walk, input::is_hidden).flatten();
        let name_of = |file: PathBuf| Some(file.file_name()?.to_str()?.to_owned());
        let mut partials: Vec<String> = beside.filter_map(name_of).collect();
        partials.retain(|name| is_partial(name) && !names.contains(name));
        while let Some(name) = names.pop() {
            let saved = read_in(path, &folder.join(&name))?;
            if let Saved::Text(text) = &saved {
                names.extend(partials.extract_if(.., |partial| text.contains(partial.as_str())));
            }
            files.add(name, saved)?;
        }
    }
    Ok(files)
}

fn is_partial(name: &str) -> bool {
    name.split('/').any(|part| part.starts_with('_'))
}

/// A folder, and the names in it that `path` stands for.
fn locate(path: &Path) -> Result<(PathBuf, Vec<String>)> {
    if path.is_dir() {
        let names = names_in(path)
            .with_context(|| format!("cannot read the template folder {}", path.display()))?;
        return Ok((path.into(), names));
    }
    let name = path.file_name().and_then(|name| name.to_str());
    let Some((folder, name)) = path.parent().zip(name) else {
        bail!(
            "cannot read the template {}: it names no file",
            path.display()
        )
    };
    Ok((folder.into(), vec![name.into()]))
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

enum Saved {
    Text(String),
    Binary(Vec<u8>),
}

/// Reads one of the files that `--template given` stands for. Only a directory may hold binary files.
fn read_in(given: &Path, file: &Path) -> Result<Saved> {
    let error = match read(file) {
        Ok(text) => return Ok(Saved::Text(text)),
        Err(error) => error,
    };
    let may_be_binary =
        given.is_dir() && file.extension().is_none_or(|extension| extension != "j2");
    match input::read_bytes(file, MIB) {
        Ok(bytes) if may_be_binary && !is_text_with_tags(&bytes) => Ok(Saved::Binary(bytes)),
        _ => Err(error),
    }
}

/// Text in another encoding, such as Latin-1, has no NUL. Copying it would leave its tags unfilled.
fn is_text_with_tags(bytes: &[u8]) -> bool {
    !bytes.contains(&0) && bytes.windows(2).any(|pair| matches!(pair, b"{{" | b"{%"))
}

fn read(path: &Path) -> Result<String> {
    input::read_bytes(path, MIB)
        .and_then(|bytes| clean(&bytes))
        .with_context(|| format!("cannot read the template {}", input::input_name(path)))
}

fn clean(saved: &[u8]) -> Result<String> {
    let text = input::decode(saved)?.data;
    // The engine marks values with NUL, so a template must have none.
    if text.contains('\0') {
        return Err(input::holds_nul());
    }
    let line_end = if text.contains('\n') { "\r\n" } else { "\r" };
    Ok(text.replace(line_end, "\n"))
}
