//! `podinit exec`

use std::ffi::OsString;
use std::path::PathBuf;

use super::args::{self, SelectArgs, ValueArgs, process_env};
use super::output;
use crate::diagnostic::{ExitStatus, Result};
use crate::net::{Nic, Selector};
use crate::render::{Job, Values};
use crate::run::Program;

pub const EXAMPLE: &str = "Examples:
  podinit exec --nic ens33 -- printenv X_NODE_IP
  podinit exec --nic ens33 --var BIND -- echo '--listen=$(BIND):8080'

Exit status: the command's; 127 if it was not found, 126 if it could not be run, 75 if --watch ended it.";

#[derive(clap::Args)]
pub struct Args {
    /// The program and its arguments; $(NAME) of a handed-over variable is replaced in them
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    /// Stay as the command's parent, and end it once the address has changed
    #[arg(long, conflicts_with = "from")]
    watch: bool,
    /// Read saved `ip -j addr` output instead of the kernel
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    values: ValueArgs,
}

/// Returns only if the command could not be started.
pub fn run(args: &Args) -> Result<ExitStatus> {
    let query = args.select.resolve(&process_env)?;
    if args.watch && query.selector.is_none() {
        return Err(Selector::missing().context("--watch has nothing to watch"));
    }
    let values = Values::new(&args.values.vars, &args.values.sets, &query, false)?;
    let job = Job {
        selector: query.selector.clone(),
        values,
        templates: Vec::new(),
        handover: None,
    };
    let rendered = job.run(args::finder(&query, args.from.as_deref())?)?;
    let program = Program::new(&args.command, &rendered.variables)?;
    if let Some(nic) = &rendered.nic {
        output::say(&nic.to_string());
    }
    for note in &rendered.notes {
        output::say(note);
    }
    match (&query.selector, rendered.nic) {
        (Some(selector), Some(nic)) if args.watch => watch(program, selector, nic),
        _ => Err(program.exec()),
    }
}

#[cfg(target_os = "linux")]
fn watch(program: Program, selector: &Selector, nic: Nic) -> Result<ExitStatus> {
    std::process::exit(crate::run::supervise(program, selector, nic, output::say)?)
}

#[cfg(not(target_os = "linux"))]
fn watch(_: Program, _: &Selector, _: Nic) -> Result<ExitStatus> {
    Err(args::watch_needs_linux())
}
