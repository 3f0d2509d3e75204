//! The full build's command line, with a file for each command that runs on a workstation.

mod check;
mod kubectl;
mod live;
mod log_files;
#[cfg(feature = "manuals")]
mod manuals;
mod patch;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod schema;
mod status;

use clap::Subcommand;

use crate::base::diagnostic::{ExitStatus, Result};
use crate::base::output;
use crate::node::cli::{Invocation, parse_and_run, process_env};
use crate::tool::fleet::survey::Survey;
use crate::tool::patch::PatchArgs;
use crate::tool::yaml;

// Deferred, so that a start pays only for the flags of the command that runs.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    Node(Box<Invocation>),
    /// Wire podinit into a workload
    Patch(Box<PatchArgs>),
    /// Say why a pod will not start, and print the fix
    Check(check::CheckArgs),
    /// Print a DaemonSet that tries a selector on every node
    Survey(Survey),
    /// Show the address that each pod got
    Status(status::StatusArgs),
    /// Write the man pages and shell completions to a folder
    #[cfg(feature = "manuals")]
    #[command(hide = true)]
    Manuals { folder: std::path::PathBuf },
}

/// Whether the process's arguments ask for anything but one of the node's commands.
pub fn is_asked_for() -> bool {
    let command = std::env::args_os().nth(1).unwrap_or_default();
    !command.to_str().is_some_and(Invocation::has_subcommand)
}

pub fn dispatch() -> Result<ExitStatus> {
    log_files::open()?;
    parse_and_run(|command| match command {
        Command::Node(invocation) => invocation.run(),
        Command::Patch(request) => patch::run(request),
        Command::Check(args) => check::run(args),
        Command::Survey(survey) => {
            output::print(&yaml::to_document(&survey.daemon_set(&process_env)?))?;
            Ok(ExitStatus::Success)
        }
        Command::Status(args) => status::run(args),
        #[cfg(feature = "manuals")]
        Command::Manuals { folder } => manuals::write(folder).map(|()| ExitStatus::Success),
    })
}

/// The definition of every command, from which the manuals are written.
#[cfg(any(test, feature = "manuals"))]
fn definition() -> clap::Command {
    <crate::node::cli::Cli<Command> as clap::CommandFactory>::command()
}
