//! `podinit render`

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::args::{self, SelectArgs, ValueArgs, process_env};
use super::output;
use crate::check::RenderCall;
use crate::diagnostic::{Result, bail_usage};
use crate::input::is_stdin;
use crate::render::write::{Staged, cannot_write, create_folder};
use crate::render::{Job, Rendered, Template, Via, shell};
use crate::wording::listing;

pub const EXAMPLE: &str = "Examples:
  podinit render --nic ens33
  podinit render --nic ens33 --var X_CSI_NODE_IP --wait 60s --output-dir /podinit
  podinit render --cidr 10.91.0.0/24 --template templates/ --output-dir /podinit";

#[derive(clap::Args)]
pub struct Args {
    /// A template: a file, - or a folder such as a mounted ConfigMap; repeatable
    #[arg(long = "template", value_name = "PATH")]
    templates: Vec<PathBuf>,
    /// How the main container gets the values
    #[arg(long, value_name = "HOW", value_enum, default_value_t)]
    via: Via,
    /// Write the one template, or else the hand-over file, here [default: stdout]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the hand-over file and every template here
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    output_dir: Option<PathBuf>,
    /// The files' mode [default: 0755 after #!, else 0644]
    #[arg(long, value_parser = args::mode)]
    mode: Option<u32>,
    /// Repeat the report line in this file, such as /dev/termination-log
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Read saved `ip -j addr` output instead of the kernel
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    values: ValueArgs,
}

impl Args {
    /// All that can be settled without reading a file.
    fn plan(&self, env: crate::net::Environment) -> Result<(crate::net::Query, Job)> {
        let query = self.select.resolve(env)?;
        if self.templates.iter().chain(&self.from).filter(|path| is_stdin(path)).count() > 1 {
            bail_usage!("standard input can be read only once; give a file in place of one -");
        }
        if self.output_dir.is_some() && self.templates.iter().any(|path| is_stdin(path)) {
            bail_usage!("--template - has no name to write under --output-dir; use --output FILE");
        }
        // Copying the binary is work of its own, and the main container may bring its own selector.
        let values = crate::render::Values::new(
            &self.values.vars,
            &self.values.sets,
            &query,
            !self.templates.is_empty() || self.via == Via::Exec,
        )?;
        let handover = (self.output_dir.is_some() || self.templates.is_empty()).then_some(self.via);
        let job = Job { selector: query.selector.clone(), values, templates: Vec::new(), handover };
        Ok((query, job))
    }

    fn output_file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| !is_stdin(path) && *path != Path::new("/dev/stdout"))
    }

    /// For `check`, which reads these arguments in a manifest.
    pub fn describe(&self, selector_in_env: bool) -> Result<RenderCall> {
        let (_, job) = self.plan(&|name| (selector_in_env && name == "PODINIT_NIC").then(|| "eth0".into()))?;
        let handover = self.output_dir.as_ref().map(|folder| folder.join(self.via.file_name())).or(self.output.clone());
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let templates = self.templates.iter().map(text).collect();
        Ok(RenderCall { job, templates, handover: handover.as_ref().map(text).unwrap_or_default(), via: self.via })
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (query, mut job) = args.plan(&process_env)?;
    for path in &args.templates {
        job.templates.extend(Template::load(path)?);
    }
    if args.output_dir.is_none() {
        match job.templates.as_mut_slice() {
            [] if args.via == Via::Exec && args.output.is_none() && std::io::stdout().is_terminal() => {
                bail_usage!("--via exec writes a copy of the binary; give --output-dir DIR")
            }
            [] => {}
            [only] => {
                only.is_script = args.output_file().is_some_and(|path| shell::is_script(&path.to_string_lossy(), ""))
            }
            several => bail_usage!(
                "there are {} templates, and only one can go to stdout or --output; use --output-dir DIR",
                several.len()
            ),
        }
    }
    let rendered = job.run(super::args::finder(&query, args.from.as_deref())?)?;

    // Not renamed into place, because the termination log is a mount point. Opened first, so
    // that a bad path fails the run while the old files still stand.
    let open =
        |path| File::options().write(true).create(true).truncate(false).open(path).map_err(|e| cannot_write(path, &e));
    let report = args.report.as_deref().map(open).transpose()?;
    let written = write(args, &rendered)?;

    let address =
        rendered.nic.as_ref().map_or("no address selected".into(), |nic| format!("{} on {}", nic.ip(), nic.name));
    let line = format!("{address}; wrote {}", listing(written));
    output::say(&line);
    match report.zip(args.report.as_ref()) {
        Some((mut file, path)) => {
            // A pipe or terminal has no length to set.
            let _ = file.set_len(0);
            file.write_all(format!("podinit: {line}\n").as_bytes()).map_err(|e| cannot_write(path, &e))
        }
        None => Ok(()),
    }
}

/// Returns the names of what it wrote.
fn write(args: &Args, rendered: &Rendered) -> Result<Vec<String>> {
    let mut staged = Staged::default();
    let mut written = Vec::new();
    for file in &rendered.files {
        let path = match (&args.output_dir, args.output_file()) {
            (Some(folder), _) => {
                let path = folder.join(&file.name);
                create_folder(path.parent().unwrap_or(folder))?;
                staged.add(&path, &file.content, args.mode)?;
                path
            }
            // A device or pipe is written to, never replaced.
            (None, Some(path)) if path.metadata().is_ok_and(|m| !m.is_file() && !m.is_dir()) => {
                let sent =
                    File::options().write(true).open(path).and_then(|mut device| file.content.write_to(&mut device));
                sent.map_err(|error| cannot_write(path, &error))?;
                path.into()
            }
            (None, Some(path)) => {
                let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
                staged.add(target.as_deref().unwrap_or(path), &file.content, args.mode)?;
                path.into()
            }
            (None, None) => {
                output::print_with(|out| file.content.write_to(out))?;
                "stdout".into()
            }
        };
        written.push(path.display().to_string());
    }
    staged.commit()?;
    Ok(written)
}
