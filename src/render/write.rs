//! Writing files so that a reader sees the old one or the whole new one.
//!
//! Each file is synced before it is renamed. After a reboot kubelet may skip an init container that
//! has completed, and a script that the crash left empty would exit 0.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Content;
use crate::diagnostic::{Diagnostic, Result, failure};

impl Content {
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Text(text) => out.write_all(text.as_bytes()),
            Self::Copy(bytes) => out.write_all(bytes),
            Self::Program => {
                // /proc/self/exe opens even after the file it came from was replaced.
                let program = fs::File::open("/proc/self/exe")
                    .or_else(|_| fs::File::open(std::env::current_exe()?));
                io::copy(&mut program?, out).map(drop)
            }
        }
    }

    fn default_mode(&self) -> u32 {
        match self {
            Self::Text(text) if !text.starts_with("#!") => 0o644,
            Self::Copy(_) => 0o644,
            _ => 0o755,
        }
    }
}

/// Files written beside their targets. Dropping this removes them; `commit` puts them in place.
#[derive(Default)]
pub struct Staged(Vec<(TempPath, PathBuf)>);

impl Staged {
    pub fn add(&mut self, target: &Path, content: &Content, mode: Option<u32>) -> Result<()> {
        if target.is_dir() {
            return Err(
                failure!("cannot write {}: it is a folder", target.display())
                    .advise("--output-dir, or another name"),
            );
        }
        let folder = folder_of(target);
        let mode = match (content, mode) {
            (Content::Text(_) | Content::Copy(_), Some(mode)) => mode,
            _ => content.default_mode(),
        };
        let stage = || {
            // Nobody else can open it until it has its mode.
            let mut file = tempfile::NamedTempFile::with_prefix_in(".podinit-", folder)?;
            content.write_to(file.as_file_mut())?;
            file.as_file()
                .set_permissions(Permissions::from_mode(mode))?;
            file.as_file().sync_all()?;
            Ok(file.into_temp_path())
        };
        let staged = stage().map_err(|error| cannot_write(target, &error))?;
        self.0.push((staged, target.into()));
        if matches!(content, Content::Program) && is_noexec(folder) {
            return Err(failure!(
                "{} is mounted noexec, so --via exec could not start from it",
                folder.display()
            )
            .advise("another volume, or --via script or env-file"));
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        let mut folders = BTreeSet::new();
        for (staged, target) in self.0 {
            staged
                .persist(&target)
                .map_err(|failed| cannot_write(&target, &failed.error))?;
            folders.insert(folder_of(&target).to_owned());
        }
        for folder in folders {
            // This makes the renames last. The files are in place even where it cannot be done.
            let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Makes a folder and its parents, open to other users whatever the umask.
pub fn create_folder(folder: &Path) -> Result<()> {
    let missing: Vec<&Path> = folder
        .ancestors()
        .take_while(|f| !f.as_os_str().is_empty() && !f.exists())
        .collect();
    let open_up = |made: &&Path| fs::set_permissions(made, Permissions::from_mode(0o755));
    let made = fs::create_dir_all(folder).and_then(|()| missing.iter().try_for_each(open_up));
    made.map_err(|error| cannot_write(folder, &error))
}

#[cfg(target_os = "linux")]
fn is_noexec(folder: &Path) -> bool {
    use nix::sys::statvfs::{FsFlags, statvfs};
    statvfs(folder).is_ok_and(|stats| stats.flags().contains(FsFlags::ST_NOEXEC))
}

#[cfg(not(target_os = "linux"))]
fn is_noexec(_: &Path) -> bool {
    false
}

pub fn cannot_write(target: &Path, error: &io::Error) -> Diagnostic {
    use io::ErrorKind::*;
    let advice = match error.kind() {
        ReadOnlyFilesystem => "mount an emptyDir there, without readOnly".into(),
        StorageFull | QuotaExceeded => "free some space, or raise the emptyDir's sizeLimit".into(),
        PermissionDenied => {
            format!(
                "an emptyDir, which any user can write, or the pod's fsGroup; podinit runs as user {}",
                nix::unistd::geteuid()
            )
        }
        AlreadyExists | NotADirectory => {
            "another path: part of this one is a file, not a folder".into()
        }
        NotFound => "create its folder, or use --output-dir, which does".into(),
        ResourceBusy => {
            "mount its folder instead of the file: a mount point cannot be replaced".into()
        }
        _ => "another path".into(),
    };
    failure!("cannot write {}: {error}", target.display()).advise(advice)
}
