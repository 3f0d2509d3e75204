//! The command line: a file per command, arguments in and output out.

mod args;
#[cfg(feature = "manifests")]
mod check;
mod exec;
mod ip;
#[cfg(feature = "manuals")]
mod manuals;
mod output;
#[cfg(feature = "manifests")]
mod patch;
mod probe;
#[cfg(all(test, feature = "manifests"))]
mod reference;
mod render;
#[cfg(feature = "manifests")]
mod status;
#[cfg(feature = "manifests")]
mod survey;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::diagnostic::{ExitStatus, Result};

/// Hands a Kubernetes pod the address of a named NIC, or says why it cannot
#[derive(Parser)]
#[command(
    name = "podinit",
    version,
    after_help = "Example:\n  podinit render --nic ens33 --output-dir /podinit\n\n\
        Exit status: 0 done; 1 could not be done, or `check` found something; 2 bad usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a start pays only for the flags of the command that runs.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write the hand-over file and templates with this node's address
    #[command(after_help = render::EXAMPLE)]
    Render(render::Args),
    /// Run a command with the address in its environment
    #[command(after_help = exec::EXAMPLE)]
    Exec(exec::Args),
    /// Print the selected address, or explain the choice
    #[command(after_help = ip::EXAMPLE)]
    Ip(ip::Args),
    /// Try a server at the selected address, as kubelet's probes do at the pod's
    #[command(after_help = probe::EXAMPLE)]
    Probe(probe::Args),
    /// Wire podinit into a workload
    #[cfg(feature = "manifests")]
    #[command(after_help = patch::EXAMPLE)]
    Patch(Box<patch::Args>),
    /// Say why a pod will not start, and print the fix
    #[cfg(feature = "manifests")]
    #[command(after_help = check::EXAMPLE)]
    Check(check::Args),
    /// Print a DaemonSet that tries a selector on every node
    #[cfg(feature = "manifests")]
    #[command(after_help = survey::EXAMPLE)]
    Survey(survey::Args),
    /// Show the address that each pod got
    #[cfg(feature = "manifests")]
    #[command(after_help = status::EXAMPLE)]
    Status(status::Args),
    /// Write the man pages and shell completions to a folder
    #[cfg(feature = "manuals")]
    #[command(hide = true)]
    Manuals { folder: std::path::PathBuf },
}

/// Runs podinit with the process's arguments, and returns its exit status.
pub fn run() -> ExitCode {
    output::end_on_signals();
    crate::render::guard::enable();
    let status = dispatch().unwrap_or_else(|error| {
        output::report_error(&error);
        error.status()
    });
    ExitCode::from(status as u8)
}

fn dispatch() -> Result<ExitStatus> {
    #[cfg(not(feature = "manifests"))]
    refuse_manifest_commands()?;
    output::open_log_file()?;
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) if error.use_stderr() => {
            output::stderr(error.to_string().trim_end());
            return Ok(ExitStatus::Usage);
        }
        Err(help) => {
            return output::print(&format!("{}\n", help.to_string().trim_end()))
                .map(|()| ExitStatus::Success);
        }
    };
    match command {
        Command::Render(args) => render::run(args),
        Command::Exec(args) => exec::run(&args),
        Command::Ip(args) => ip::run(&args),
        Command::Probe(args) => probe::run(args),
        #[cfg(feature = "manifests")]
        Command::Patch(args) => patch::run(&args).map(|()| ExitStatus::Success),
        #[cfg(feature = "manifests")]
        Command::Check(args) => check::run(args),
        #[cfg(feature = "manifests")]
        Command::Survey(args) => survey::run(args).map(|()| ExitStatus::Success),
        #[cfg(feature = "manifests")]
        Command::Status(args) => status::run(&args),
        #[cfg(feature = "manuals")]
        Command::Manuals { folder } => manuals::write(&folder).map(|()| ExitStatus::Success),
    }
}

/// The parser would only say that it does not know them.
#[cfg(not(feature = "manifests"))]
fn refuse_manifest_commands() -> Result<()> {
    let command = std::env::args_os().nth(1).unwrap_or_default();
    if !["patch", "check", "survey", "status"]
        .iter()
        .any(|name| command == *name)
    {
        return Ok(());
    }
    Err(crate::diagnostic::usage!(
        "this is the slim build, which has no `{}`",
        command.display()
    )
    .advise("the default build, or the image whose tag does not end in -slim"))
}

#[cfg(all(test, feature = "manifests"))]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use clap::{ArgAction, CommandFactory};

    use crate::net::{Arity, KEYS};
    use crate::wiring::file::keys::{RUN_FLAGS, SETTING_KEYS, camel_case};
    use crate::wiring::invocation::{NODE_COMMANDS, OTHER_COMMANDS};

    #[test]
    fn the_definition_is_consistent() {
        super::Cli::command().debug_assert();
    }

    #[test]
    fn a_wiring_file_has_a_key_for_each_wiring_flag() {
        let mut cli = super::Cli::command();
        cli.build();
        let flags = cli
            .find_subcommand("patch")
            .unwrap()
            .get_arguments()
            .filter_map(|arg| arg.get_long());
        let mut flags: BTreeSet<String> = flags.map(camel_case).collect();
        for key in KEYS {
            assert!(flags.remove(&camel_case(key.flag)));
        }
        flags.retain(|flag| flag != "help" && !RUN_FLAGS.contains(&flag.as_str()));
        assert_eq!(
            flags,
            SETTING_KEYS.iter().map(|key| key.to_string()).collect()
        );
    }

    /// `check` reads podinit's arguments in a manifest without this parser.
    #[test]
    fn check_knows_the_same_commands_and_flags() {
        let mut cli = super::Cli::command();
        cli.build();
        for command in cli
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
        {
            let Some((_, own)) = NODE_COMMANDS
                .iter()
                .find(|(name, _)| *name == command.get_name())
            else {
                assert!(OTHER_COMMANDS.contains(&command.get_name()), "{command}");
                continue;
            };
            let known: BTreeMap<_, _> = own
                .iter()
                .copied()
                .chain(KEYS.iter().map(|key| (key.flag, key.arity)))
                .collect();
            let mut defined = BTreeMap::new();
            for arg in command.get_arguments().filter(|arg| !arg.is_positional()) {
                let arity = match arg.get_action() {
                    ArgAction::SetTrue => Arity::Switch,
                    ArgAction::Set => Arity::One,
                    ArgAction::Append => Arity::Many,
                    _ => continue,
                };
                defined.insert(arg.get_long().unwrap(), arity);
            }
            assert_eq!(known, defined, "{command}");
        }
    }
}
