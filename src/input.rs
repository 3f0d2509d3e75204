//! Reading files and standard input, within a limit on their size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::diagnostic::{Context, Result, bail, failure};

pub const MIB: usize = 1 << 20;
pub const BOM: char = '\u{feff}';

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// How messages name an input.
pub fn input_name(path: &Path) -> String {
    if is_stdin(path) { "<stdin>".into() } else { path.display().to_string() }
}

/// Reads a file, or standard input for `-`. Errors do not name the path: the caller decides that.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let too_large = || failure!("it is larger than the limit of {} MiB", limit / MIB);
    let mut bytes = Vec::new();
    let reader: &mut dyn Read = if is_stdin(path) {
        &mut io::stdin()
    } else {
        let file = File::open(path)?;
        let size = usize::try_from(file.metadata()?.len()).ok().filter(|&size| size <= limit);
        bytes.reserve_exact(size.ok_or_else(too_large)?);
        &mut { file }
    };
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Reads saved command output or a manifest. PowerShell's `>` writes those as UTF-16.
pub fn read_document(path: &Path) -> Result<String> {
    read_bytes(path, 256 * MIB)
        .and_then(|bytes| match utf16_reader(&bytes) {
            Some(unit) => {
                let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
                let text = String::from_utf16(&units).context("it is damaged UTF-16; save it as UTF-8")?;
                Ok(text.trim_start_matches(BOM).to_owned())
            }
            None => utf8(bytes),
        })
        .with_context(|| format!("cannot read {}", input_name(path)))
}

/// Recognises UTF-16 by its byte order mark, or by ASCII at its start.
fn utf16_reader(bytes: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    match bytes {
        [0xff, 0xfe, ..] | [1..=127, 0, 1..=127, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=127, 0, 1..=127, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

pub fn utf8(bytes: Vec<u8>) -> Result<String> {
    if utf16_reader(&bytes).is_some() {
        bail!("it is UTF-16; save it as UTF-8");
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
        let line = valid.filter(|&&byte| byte == b'\n').count() + 1;
        failure!("line {line} is not UTF-8 text; save it as UTF-8")
    })
}
