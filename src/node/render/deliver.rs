//! Putting the rendered files where they were asked for, and reporting that.

use std::fs::{File, Metadata};
use std::path::Path;

use super::report::ReportFiles;
use super::write::{Staged, cannot_write, create_folder, in_place, reserve};
use super::{Content, Folders, PLAIN_SCRIPT, RenderSpec, Rendered, Via};
use crate::base::diagnostic::Result;

/// Writes a file's content to standard output.
pub type Print = fn(&Content) -> Result<()>;

/// Writes the files and the `--report`, and returns the report's line.
pub fn deliver(
    spec: &RenderSpec,
    folders: &Folders,
    rendered: &Rendered,
    print: Print,
) -> Result<String> {
    // The report is opened first, so that a bad path fails the run while the old files still stand.
    let report = ReportFiles::open(&spec.report)?;
    spec.output_file()
        .map_or(Ok(()), |path| folders.refuse_input(path))?;
    let written = write_files(spec, rendered, print)?;
    // Under `--via none` the folder may be mounted whole for a program, which must find only its own files there.
    if spec.via != Via::None {
        folders.remove_orphans(rendered)?;
    }
    if let Some(directory) = &spec.files.output_dir {
        spec.reserve
            .iter()
            .try_for_each(|name| reserve(&directory.join(name), spec.files.mode))?;
    }
    let line = super::report::line(rendered, written);
    report.write(&line)?;
    Ok(line)
}

/// Writes the files for a program that has yet to start, and so cannot see half of one.
pub fn overwrite(folders: &Folders, rendered: &Rendered, mode: Option<u32>) -> Result<()> {
    for directory in &folders.paths {
        for file in &rendered.files {
            let path = directory.join(&file.name);
            create_folder(path.parent().unwrap_or(directory))?;
            in_place(&path, &file.content, mode)?;
        }
    }
    folders.remove_orphans(rendered)
}

/// Returns the names of what it wrote.
fn write_files(spec: &RenderSpec, rendered: &Rendered, print: Print) -> Result<Vec<String>> {
    let mut staged = Staged::default();
    let mut written = Vec::new();
    for file in &rendered.files {
        if let Some(directory) = &spec.files.output_dir {
            let mut directories = vec![directory];
            if ![spec.via.file_name(), PLAIN_SCRIPT].contains(&file.name.as_str()) {
                directories.extend(&spec.files.copy_templates);
            }
            for directory in directories {
                let path = directory.join(&file.name);
                create_folder(path.parent().unwrap_or(directory))?;
                staged.add(&path, &file.content, spec.files.mode)?;
                written.push(path.display().to_string());
            }
        } else if let Some(path) = spec.output_file() {
            write_single_file(path, &file.content, spec.files.mode, &mut staged)?;
            written.push(path.display().to_string());
        } else {
            print(&file.content)?;
            written.push("stdout".to_owned());
        }
    }
    if let Some(path) = &spec.copy_podinit {
        staged.add(path, &Content::Program, None)?;
    }
    staged.commit()?;
    Ok(written)
}

/// A device or pipe is written to, and a link is followed. Neither is replaced.
fn write_single_file(
    path: &Path,
    content: &Content,
    mode: Option<u32>,
    staged: &mut Staged,
) -> Result<()> {
    let is_device = |found: Metadata| !found.is_file() && !found.is_dir();
    if path.metadata().is_ok_and(is_device) {
        let device = File::options().write(true).open(path);
        let sent = device.and_then(|mut device| content.write_to(&mut device));
        return sent.map_err(|error| cannot_write(path, &error));
    }
    if path.is_symlink()
        && let Ok(target) = path.canonicalize()
    {
        return staged.add(&target, content, mode);
    }
    staged.add(path, content, mode)
}
