//! The commands that run on a node: arguments in, and output out.

mod commands;
mod ip;
pub mod pairs;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
pub use ip::IpSpec;

use crate::base::diagnostic::{ExitStatus, Result, usage};
use crate::base::output;
use crate::node::net::{Finder, Query};
use crate::node::render::{RenderSpec, guard};
use crate::node::run::{EnvSpec, ExecSpec, ProbeSpec, RequireEnvSpec};

/// The commands that only the full build has. Nothing about a pod depends on their arguments.
pub const WORKSTATION_COMMANDS: [&str; 4] = ["patch", "check", "survey", "status"];

/// Hands a Kubernetes pod the address of a named NIC, or says why it cannot
#[derive(Parser)]
#[command(
    name = "podinit",
    version,
    after_help = "Example:\n  podinit render --nic ens33 --output-dir /podinit\n\n\
        Exit status: 0 done; 1 could not be done, or `check` found something; 2 bad usage."
)]
pub struct Cli<C: Subcommand> {
    #[command(subcommand)]
    command: C,
}

// A command line that runs podinit on a node, as one value. `patch` prints it into a pod, and `check` reads it back.
// The enum is deferred, so that a start pays only for the flags of the command that runs.
#[derive(Subcommand, Clone)]
#[command(defer = true)]
pub enum Invocation {
    /// Write the hand-over file and templates with this node's address
    Render(RenderSpec),
    /// Run a command with the address in its environment
    Exec(ExecSpec),
    /// Run a probe, a hook or a shell with the values of a wired container
    Env(EnvSpec),
    /// Print the selected address, or explain the choice
    Ip(IpSpec),
    /// Try a server at the selected address, as kubelet's probes do at the pod's
    Probe(ProbeSpec),
    /// Fail unless kubelet has read these variables from the env file
    RequireEnv(RequireEnvSpec),
}

impl Invocation {
    pub fn run(&self) -> Result<ExitStatus> {
        match self {
            Self::Render(spec) => commands::render(spec),
            Self::Exec(spec) => commands::exec(spec).inspect_err(output::leave_in_status),
            Self::Env(spec) => spec.run(&process_env),
            Self::RequireEnv(spec) => spec.run(&process_env).map(|()| ExitStatus::Success),
            Self::Ip(spec) => ip::run(spec),
            Self::Probe(spec) => commands::probe(spec),
        }
    }
}

/// Sets the process up, runs `dispatch`, and reports its error.
pub fn run_with(dispatch: fn() -> Result<ExitStatus>) -> ExitCode {
    output::end_on_signals();
    guard::enable();
    let status = dispatch().unwrap_or_else(|error| {
        output::report_error(&error);
        error.status()
    });
    ExitCode::from(status as u8)
}

pub fn dispatch() -> Result<ExitStatus> {
    // The parser would only say that it does not know such a command.
    let command = std::env::args_os().nth(1).unwrap_or_default();
    if let Some(name) = WORKSTATION_COMMANDS.iter().find(|&&name| command == name) {
        return Err(usage!("this is the slim build, which has no `{name}`")
            .advise("the default build, or the image whose tag does not end in -slim"));
    }
    parse_and_run(Invocation::run)
}

/// Gives the process's command to `run`, or prints the help or the parser's error.
pub fn parse_and_run<C: Subcommand>(run: fn(&C) -> Result<ExitStatus>) -> Result<ExitStatus> {
    let matches = Cli::<C>::command().try_get_matches();
    matches.iter().try_for_each(pairs::refuse)?;
    match matches.and_then(|matches| Cli::<C>::from_arg_matches(&matches)) {
        Ok(cli) => run(&cli.command),
        Err(error) if error.use_stderr() => {
            output::stderr(error.to_string().trim_end());
            Ok(ExitStatus::Usage)
        }
        Err(help) => {
            output::print(&format!("{}\n", help.to_string().trim_end()))?;
            Ok(ExitStatus::Success)
        }
    }
}

pub fn process_env(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// Reads the saved node at `from`, or else the kernel.
fn finder(query: &Query, from: Option<&Path>) -> Result<Finder> {
    match from {
        Some(path) => Finder::saved(path),
        None => Ok(Finder::live(query.wait.unwrap_or_default(), output::say)),
    }
}
