//! One template, and the files that it may include.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::config::{Format, without_template_suffix};
use super::load::{Saved, read};
use super::shell;
use crate::base::diagnostic::Result;
use crate::base::wording::basename;

/// Files by their paths in a folder, or by their keys in a ConfigMap.
pub type Files = BTreeMap<String, Saved>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Template {
    /// The template's path among its neighbours; empty for standard input and `--set`.
    pub name: String,
    /// How messages name it.
    pub origin: String,
    pub text: Arc<str>,
    pub neighbours: Neighbours,
    /// The output is a file, which may be a script, and not the value of a variable.
    pub is_file: bool,
    /// The output gets a shell script's name, whatever the template's own name is.
    pub is_script: bool,
    /// What kind of config file its output is, if that is no script.
    pub format: Format,
    /// The content of a binary file, which is copied as it is. Its `text` is empty.
    pub binary: Option<Arc<[u8]>>,
}

/// What a template may include.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Neighbours {
    /// The folder of a template that was given alone. A file there is read when it is included.
    Folder(PathBuf),
    /// The files that were read together with it.
    Files(Arc<Files>),
}

impl Template {
    pub fn new(name: &str, origin: String, saved: &Saved, neighbours: Neighbours) -> Self {
        let (text, binary) = match saved {
            Saved::Binary(bytes) => ("".into(), Some(bytes.clone())),
            Saved::Text(text) if text.is_empty() || text.ends_with('\n') => (text.clone(), None),
            Saved::Text(text) => (format!("{text}\n").into(), None),
        };
        Self {
            name: name.into(),
            origin,
            text,
            neighbours,
            is_file: true,
            is_script: shell::is_script(without_template_suffix(name), ""),
            format: Format::from_name(name),
            binary,
        }
    }

    pub fn inline(name: &str, origin: String, text: &str) -> Self {
        let no_neighbours = Neighbours::Files(Arc::default());
        Self::new(name, origin, &Saved::Text(text.into()), no_neighbours)
    }

    /// The template of a `--set`, taken exactly as written.
    pub fn value(variable: &str, text: &str) -> Self {
        Self {
            text: text.into(),
            is_file: false,
            format: Format::Variable,
            ..Self::inline("", format!("--set {variable}"), "")
        }
    }

    /// A template for each of the files that is not only there to be included. Messages put `folder` before its name.
    pub fn from_files(files: Files, folder: &Path) -> Vec<Self> {
        let files = Arc::new(files);
        let template = |(name, saved): (&String, _)| {
            let origin = folder.join(name).display().to_string();
            Self::new(name, origin, saved, Neighbours::Files(files.clone()))
        };
        let written = files.iter().filter(|(name, _)| !is_partial(name));
        written.map(template).collect()
    }

    /// Takes the format from the path at which the program sees the output, if that path tells one.
    pub fn will_be_read_at(&mut self, path: &str) {
        self.is_script |= shell::is_script(path, "");
        if Format::from_name(path) != Format::Unknown {
            self.format = Format::from_name(path);
        }
    }

    /// The text of this template, or of one that it includes.
    pub fn source_of(&self, name: &str) -> Result<Option<Arc<str>>> {
        match &self.neighbours {
            _ if name == self.origin => Ok(Some(self.text.clone())),
            Neighbours::Folder(folder) => {
                let mut parts = Path::new(name).components();
                let inside =
                    parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
                let path = folder.join(name);
                if inside && path.is_file() {
                    read(&path).map(Some)
                } else {
                    Ok(None)
                }
            }
            Neighbours::Files(files) => match files.get(name.trim_start_matches("./")) {
                Some(Saved::Text(text)) => Ok(Some(text.clone())),
                _ => Ok(None),
            },
        }
    }

    pub fn output_name(&self) -> &str {
        self.name
            .strip_suffix(".j2")
            .filter(|name| !basename(name).is_empty())
            .unwrap_or(&self.name)
    }
}

/// Whether a file is only there to be included.
pub fn is_partial(name: &str) -> bool {
    name.split('/').any(|part| part.starts_with('_'))
}
