//! Where the messages of `patch` go beside stderr, which Helm 4 discards.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::base::diagnostic::{Context, Result};
use crate::base::output::LOG_FILES;

/// More than Helm writes when a post-renderer has failed.
const HELMS_OWN_ERROR: usize = 512;

/// Opens the files ahead of the parser, so that the parser's own errors are copied too.
pub fn open() -> Result<()> {
    if std::env::args_os()
        .nth(1)
        .is_none_or(|command| command != "patch")
    {
        return Ok(());
    }
    let mut files: Vec<_> = helms_stderr().into_iter().collect();
    if let Some(path) = given_path() {
        let file = File::options().append(true).create(true).open(&path);
        files.push(file.with_context(|| format!("cannot open the --log-file {}", path.display()))?);
    }
    let _ = LOG_FILES.set(files);
    Ok(())
}

fn given_path() -> Option<PathBuf> {
    let mut args = std::env::args_os();
    while let Some(arg) = args.next() {
        match arg.to_str().unwrap_or_default() {
            // The values of these flags may look like a flag.
            "--entrypoint" | "--arg" => drop(args.next()),
            "--log-file" => return args.next().map(PathBuf::from),
            other => {
                if let Some(path) = other.strip_prefix("--log-file=") {
                    return Some(path.into());
                }
            }
        }
    }
    None
}

/// Where Helm's own errors go, if Helm has started this process as its plugin.
fn helms_stderr() -> Option<File> {
    if std::env::var_os("HELM_PLUGIN_NAME")? != "podinit" {
        return None;
    }
    let path = if cfg!(target_os = "linux") {
        format!("/proc/{}/fd/2", std::os::unix::process::parent_id())
    } else {
        "/dev/tty".into()
    };
    let mut file = File::options().append(true).open(path).ok()?;
    // In a plain file Helm writes from its own position, and so over the first bytes that are added here.
    if file.metadata().ok()?.is_file() {
        writeln!(file, "{:HELMS_OWN_ERROR$}", "").ok()?;
    }
    Some(file)
}
