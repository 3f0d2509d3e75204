//! `--expect NAME` or `--expect NAME=PATH`: a rendered file that a container mounts alone.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use super::config::Format;
use super::shell;

#[derive(Clone)]
pub struct ExpectedFile {
    pub name: String,
    /// Where the program reads it, if that tells another format than its name does.
    pub path: Option<String>,
}

impl ExpectedFile {
    pub fn at(name: &str, path: &str) -> Self {
        let tells_format =
            ![Format::Unknown, Format::from_name(name)].contains(&Format::from_name(path));
        let tells_script = shell::is_script(path, "") && !shell::is_script(name, "");
        Self {
            name: name.into(),
            path: if tells_format || tells_script {
                Some(path.into())
            } else {
                None
            },
        }
    }
}

impl FromStr for ExpectedFile {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.split_once('=') {
            Some((name, path)) if path.starts_with('/') => Self::at(name, path),
            _ => Self::at(text, text),
        })
    }
}

impl fmt::Display for ExpectedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{}={path}", self.name),
            None => f.write_str(&self.name),
        }
    }
}
