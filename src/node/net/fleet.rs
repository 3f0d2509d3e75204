//! One selector tried on the saved output of many nodes.

use std::path::PathBuf;

use walkdir::WalkDir;

use super::{Answer, Finder, Selector, Want};
use crate::base::diagnostic::{Result, bail};
use crate::base::input;

pub struct FleetRow {
    /// The file's name, less `.json`.
    pub node: String,
    pub file: PathBuf,
    /// A file that cannot be read counts as a node with no answer.
    pub answer: Answer,
}

/// Each path is a file, or a directory of files.
pub fn ask_fleet(
    paths: &[PathBuf],
    selector: &Selector,
    want: Want,
    explain: bool,
) -> Result<Vec<FleetRow>> {
    let mut rows = Vec::new();
    for file in node_files(paths)? {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let node = name.strip_suffix(".json").unwrap_or(&name).to_owned();
        let answer = match Finder::saved(&file) {
            Ok(finder) => finder.explaining(explain).find(selector, want)?,
            Err(error) => Answer {
                nics: Err(error),
                explanation: Vec::new(),
                nothing_fits: false,
            },
        };
        rows.push(FleetRow { node, file, answer });
    }
    Ok(rows)
}

fn node_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let inside = input::files_in(WalkDir::new(path).max_depth(1), input::is_hidden);
        let inside: Vec<PathBuf> = inside.collect::<Result<_>>()?;
        if inside.is_empty() {
            bail!(
                "{} holds no files; save each node's `ip -d -j addr` output there",
                path.display()
            );
        }
        files.extend(inside);
    }
    Ok(files)
}
