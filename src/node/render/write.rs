//! Writing files so that a reader sees the old one or the whole new one.
//!
//! Each file is synced before it is renamed. After a reboot kubelet may skip an init container that
//! has completed, and a script that the crash left empty would exit 0.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Content;
use crate::base::diagnostic::{Diagnostic, Result, failure};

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
                "{} is mounted noexec, so a copy of podinit could not start from it",
                folder.display()
            )
            .advise("another volume; or --via script or env-file, with --probes keep"));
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
            // Syncing the folder makes the renames last. The files are in place even where it cannot be done.
            let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }
}

/// Writes over a file and keeps its inode, which a mount of that one file is tied to.
pub fn in_place(target: &Path, content: &Content, mode: Option<u32>) -> Result<()> {
    if target.is_symlink() {
        fs::remove_file(target).map_err(|error| cannot_write(target, &error))?;
    }
    if target.exists() && !target.is_file() {
        return Err(
            failure!("cannot write {}: it is not a plain file", target.display())
                .advise("another name"),
        );
    }
    let wanted = mode.unwrap_or(content.default_mode());
    let set_mode = |mode| fs::set_permissions(target, Permissions::from_mode(mode));
    // The last start may have left it read-only. If it is not ours, opening it will tell.
    let _ = set_mode(0o600);
    let mut options = fs::File::options();
    let file = options
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(target);
    let mut file = file.map_err(|error| cannot_write(target, &error))?;
    // A file that another user reserved is open to all, so it will do for a mode that is.
    let will_do =
        |found: fs::Metadata| wanted & 0o004 != 0 && found.permissions().mode() & wanted == wanted;
    if set_mode(wanted).is_err() && !file.metadata().is_ok_and(will_do) {
        let error = failure!(
            "cannot give {} the mode {wanted:04o}, as another user owns it",
            target.display()
        );
        return Err(error.advise("set the container's runAsUser, and run `podinit patch` again"));
    }
    content
        .write_to(&mut file)
        .map_err(|error| cannot_write(target, &error))
}

/// Makes an empty file that any user can write, unless there is one. `mode` can make it executable too.
pub fn reserve(target: &Path, mode: Option<u32>) -> Result<()> {
    if target.exists() {
        return Ok(());
    }
    let made = fs::File::create(target)
        .and_then(|file| file.set_permissions(Permissions::from_mode(0o666 | mode.unwrap_or(0))));
    made.map_err(|error| cannot_write(target, &error))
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
