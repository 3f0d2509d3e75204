//! Reading files and standard input, within a limit on their size.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use file_content::{TextData, TextDataError};
use walkdir::{DirEntry, WalkDir};

use crate::base::diagnostic::{Context, Diagnostic, Result, failure};

pub const MIB: usize = 1 << 20;
pub const LARGEST_DOCUMENT: usize = 256 * MIB;

pub const STDIN_NAME: &str = "<stdin>";

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// How messages name an input.
pub fn input_name(path: &Path) -> String {
    if is_stdin(path) {
        STDIN_NAME.into()
    } else {
        path.display().to_string()
    }
}

/// Reads a file, or standard input for `-`. Errors do not name the path: the caller decides that.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let reader: &mut dyn Read = if is_stdin(path) {
        &mut io::stdin()
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > limit as u64 {
            return Err(too_large(limit));
        }
        bytes.reserve_exact(size as usize);
        &mut { file }
    };
    read_within(reader, bytes, limit)
}

/// A pipe or a device has no size to ask for.
fn read_within(reader: impl Read, mut bytes: Vec<u8>, limit: usize) -> Result<Vec<u8>> {
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

fn too_large(limit: usize) -> Diagnostic {
    failure!("it is larger than the limit of {} MiB", limit / MIB)
}

/// Reads a manifest, or the saved output of a command.
pub fn read_document(path: &Path) -> Result<TextData> {
    read_bytes(path, LARGEST_DOCUMENT)
        .and_then(|bytes| decode(&bytes))
        .with_context(|| format!("cannot read {}", input_name(path)))
}

#[cfg(feature = "manifests")]
pub fn read_document_from(reader: impl Read) -> Result<TextData> {
    decode(&read_within(reader, Vec::new(), LARGEST_DOCUMENT)?)
}

/// Text without its byte order mark. It is UTF-8 unless the mark says UTF-16, as PowerShell's does.
pub fn decode(bytes: &[u8]) -> Result<TextData> {
    TextData::try_from(bytes).map_err(|error| match error {
        TextDataError::FromUtf8(error) => not_utf8(&error),
        TextDataError::Binary => holds_nul(),
        _ => failure!("it is damaged UTF-16; save it as UTF-8"),
    })
}

pub fn holds_nul() -> Diagnostic {
    failure!(
        "it holds NUL bytes, as binary files and UTF-16 with no byte order mark do; save it as UTF-8 text"
    )
}

pub fn not_utf8(error: &std::string::FromUtf8Error) -> Diagnostic {
    let valid = error
        .as_bytes()
        .iter()
        .take(error.utf8_error().valid_up_to());
    let line = valid.filter(|&&byte| byte == b'\n').count() + 1;
    failure!("line {line} is not UTF-8 text; save it as UTF-8")
}

pub fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// The files that `walk` finds, by name. `skip` leaves out a file, or a directory with all in it.
pub fn files_in(
    walk: WalkDir,
    skip: fn(&DirEntry) -> bool,
) -> impl Iterator<Item = Result<PathBuf>> {
    let entries = walk
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| !skip(entry));
    entries.filter_map(|entry| match entry {
        Ok(entry) if entry.path().is_dir() => None,
        Ok(entry) => Some(Ok(entry.into_path())),
        Err(error) => Some(Err(error.into())),
    })
}
