//! `podinit exec`

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::args::{SelectArgs, ValueArgs, process_env};
use super::output;
use crate::diagnostic::{ExitStatus, Result, bail_usage, failure};
use crate::render::{Job, Via};

pub const EXAMPLE: &str = "Examples:
  podinit exec --nic ens33 -- printenv X_NODE_IP
  podinit exec --nic ens33 --var BIND -- echo '--listen=$(BIND):8080'

Exit status: the command's; 127 if it was not found, 126 if it could not be run.";

#[derive(clap::Args)]
pub struct Args {
    /// The program and its arguments; $(NAME) of a handed-over variable is replaced in them
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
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
    let Some((program, arguments)) = args.command.split_first() else { bail_usage!("no command follows --") };
    let query = args.select.resolve(&process_env)?;
    let values = crate::render::Values::new(&args.values.vars, &args.values.sets, &query, false)?;
    let job = Job { selector: query.selector.clone(), values, templates: Vec::new(), handover: None };
    let rendered = job.run(super::args::finder(&query, args.from.as_deref())?)?;
    let variables = &rendered.variables;
    variables.iter().try_for_each(|(name, value)| Via::Exec.check_value(name, value))?;
    if let Some(nic) = &rendered.nic {
        output::say(&format!("{} on {}", nic.ip(), nic.name));
    }

    let error = Command::new(substitute(program, variables))
        .args(arguments.iter().map(|argument| substitute(argument, variables)))
        .envs(variables.iter().map(|(name, value)| (name, value)))
        .exec();
    let (status, advice) = match error.kind() {
        ErrorKind::NotFound => {
            (ExitStatus::NotFound, "check its path, PATH, and that its interpreter or loader is in the image")
        }
        ErrorKind::ArgumentListTooLong => {
            (ExitStatus::CannotExecute, "a variable can hold 128 KiB; render larger values to a file")
        }
        _ => (ExitStatus::CannotExecute, "check its execute bit, its architecture, and that its volume is not noexec"),
    };
    Err(failure!("cannot run {}: {error}", program.display()).advise(advice).with_status(status))
}

/// One pass, so that a value is never searched for references. kubelet has already dealt with `$$`.
fn substitute(argument: &OsStr, variables: &[(String, String)]) -> OsString {
    let mut result = Vec::new();
    let mut rest = argument.as_bytes();
    while let Some((&byte, after_byte)) = rest.split_first() {
        let reference = rest.strip_prefix(b"$(").and_then(|inner| {
            variables.iter().find_map(|(name, value)| {
                Some((value.as_bytes(), inner.strip_prefix(name.as_bytes())?.strip_prefix(b")")?))
            })
        });
        let own = [byte];
        let (text, after) = reference.unwrap_or((&own, after_byte));
        result.extend_from_slice(text);
        rest = after;
    }
    OsString::from_vec(result)
}
