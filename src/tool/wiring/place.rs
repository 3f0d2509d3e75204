//! `--place`: rendered files, mounted where the program already reads them.

use std::str::FromStr;

use serde_json::{Value, json};

use super::layout::{DIRECTORY, NAME, PLACED, RUN_DIRECTORY};
use crate::node::render::Via;
use crate::tool::k8s::without_absent;
use crate::tool::text::{basename, overlap};

#[derive(Clone, PartialEq)]
pub struct Place {
    /// The name of one rendered file. With none, all rendered templates are placed.
    pub file: Option<String>,
    pub path: String,
}

impl Place {
    /// Whether the templates need a directory of their own, so that the hand-over file is not among them.
    pub fn needs_copies(&self, via: Via) -> bool {
        self.file.is_none() && via != Via::None
    }

    pub fn mount(&self, via: Via, is_writable: bool) -> Value {
        let read_only = if is_writable { None } else { Some(true) };
        let sub_path = if self.needs_copies(via) {
            Some(PLACED)
        } else {
            self.file.as_deref()
        };
        without_absent(
            json!({ "name": NAME, "mountPath": self.path, "readOnly": read_only, "subPath": sub_path }),
        )
    }
}

impl FromStr for Place {
    type Err = String;

    /// Reads `app.conf=/etc/app.conf` or `/etc/app`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (file, path) = match text.split_once('=') {
            Some((file, path)) if !text.starts_with('/') => (Some(file), path),
            _ => (None, text),
        };
        let parts: Vec<&str> = path
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        if !path.starts_with('/') || parts.contains(&"..") {
            return Err("wanted NAME=PATH or DIR, with an absolute path that has no ..".into());
        }
        if let Some(file) = file {
            if matches!(file, "" | "." | "..") || basename(file) != file {
                return Err("NAME is the name of a rendered file, such as app.conf".into());
            }
            if path.ends_with('/') {
                return Err("PATH is the file's own path, so end it with the file's name".into());
            }
        }
        if let Some(needed) = [DIRECTORY, RUN_DIRECTORY]
            .into_iter()
            .find(|needed| overlap(path, needed))
        {
            return Err(format!(
                "the path clashes with {needed}, which podinit needs; choose another"
            ));
        }
        Ok(Self {
            file: file.map(String::from),
            path: format!("/{}", parts.join("/")),
        })
    }
}
