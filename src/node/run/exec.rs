//! Starting the container's own command with the values.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::base::diagnostic::{Diagnostic, ExitStatus, Result, bail_usage, failure};
use crate::base::input::is_stdin;
use crate::node::net::{Environment, Query, SelectArgs};
use crate::node::render::{Job, ValueArgs, Values, Via, parse_mode};

const EXAMPLE: &str = "Examples:
  podinit exec --nic ens33 -- printenv X_NODE_IP
  podinit exec --nic ens33 --var BIND -- echo '--listen=$(BIND):8080'

Exit status: the command's; 127 if it was not found, 126 if it could not be run, 75 if --watch ended it.

--watch sends PODINIT_STOP_SIGNAL (default SIGTERM), and SIGKILL after PODINIT_GRACE_PERIOD seconds (default 30).";

#[derive(clap::Args, Default, Clone)]
#[command(after_help = EXAMPLE)]
pub struct ExecSpec {
    /// The program and its arguments; $(NAME) of a handed-over variable is replaced in them
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
    /// Stay as the command's parent, and end it once an address that was looked up has changed
    #[arg(long, conflicts_with = "from")]
    pub watch: bool,
    /// A template to render first: a file or a folder; repeatable
    #[arg(long = "template", value_name = "PATH", requires = "output_dir")]
    pub templates: Vec<PathBuf>,
    /// Write every template here, over any file of its name
    #[arg(long, value_name = "DIR", requires = "templates")]
    pub output_dir: Option<PathBuf>,
    /// Write them here too
    #[arg(long, value_name = "DIR", requires = "templates")]
    pub copy_templates: Option<PathBuf>,
    /// The files' mode [default: 0755 after #!, else 0644]
    #[arg(long, value_parser = parse_mode, requires = "templates")]
    pub mode: Option<u32>,
    /// Read saved `ip -d -j addr` output instead of the kernel
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub values: ValueArgs,
}

impl ExecSpec {
    pub fn resolve(&self, environment: Environment) -> Result<(Query, Job)> {
        let query = self.select.resolve(environment)?;
        if self.templates.iter().any(|path| is_stdin(path)) {
            bail_usage!("standard input belongs to the command; give --template a file");
        }
        let job = Job {
            selector: query.selector.clone(),
            values: Values::new(&self.values, &query, !self.templates.is_empty())?,
            templates: Vec::new(),
            handover: None,
            is_in_target: true,
        };
        Ok((query, job))
    }
}

pub struct Program {
    pub(super) command: Command,
    /// Its name as it was written. Messages use this, because the name that runs may hold a value.
    name: OsString,
}

impl Program {
    /// The command in `words`, with the variables in its environment and in place of each `$(NAME)`.
    pub fn new(words: &[OsString], variables: &[(String, String)]) -> Result<Self> {
        let Some((name, arguments)) = words.split_first() else {
            bail_usage!("no command follows --")
        };
        let mut command = Command::new(substitute(name, variables));
        command.args(
            arguments
                .iter()
                .map(|argument| substitute(argument, variables)),
        );
        for (name, value) in variables {
            Via::Exec.check_value(name, value)?;
            command.env(name, value);
        }
        Ok(Self {
            command,
            name: name.clone(),
        })
    }

    /// Starts the program as a child, and returns its process ID.
    #[cfg(target_os = "linux")]
    pub(super) fn spawn(mut self) -> Result<u32> {
        match self.command.spawn() {
            Ok(child) => Ok(child.id()),
            Err(error) => Err(cannot_run(&self.name, &error)),
        }
    }

    /// Becomes the program, and so returns only if that could not be started.
    pub fn exec(mut self) -> Diagnostic {
        cannot_run(&self.name, &self.command.exec())
    }
}

fn cannot_run(program: &OsStr, error: &io::Error) -> Diagnostic {
    let (status, advice) = match error.kind() {
        ErrorKind::NotFound => (
            ExitStatus::NotFound,
            "check its path, PATH, and that its interpreter or loader is in the image",
        ),
        ErrorKind::ArgumentListTooLong => (
            ExitStatus::CannotExecute,
            "a variable can hold 128 KiB; render larger values to a file",
        ),
        _ => (
            ExitStatus::CannotExecute,
            "check its execute bit, its architecture, and that its volume is not noexec",
        ),
    };
    failure!("cannot run {}: {error}", program.display())
        .advise(advice)
        .with_status(status)
}

/// It makes one pass, so a value is never searched for references. kubelet has already dealt with `$$`.
fn substitute(argument: &OsStr, variables: &[(String, String)]) -> OsString {
    let mut result = Vec::new();
    let mut rest = argument.as_bytes();
    while let Some((&byte, after_byte)) = rest.split_first() {
        if let Some((value, after_reference)) = leading_reference(rest, variables) {
            result.extend_from_slice(value.as_bytes());
            rest = after_reference;
        } else {
            result.push(byte);
            rest = after_byte;
        }
    }
    OsString::from_vec(result)
}

/// If `text` begins with `$(NAME)` of one of the variables: its value, and the text after that.
fn leading_reference<'a>(
    text: &'a [u8],
    variables: &'a [(String, String)],
) -> Option<(&'a str, &'a [u8])> {
    let inner = text.strip_prefix(b"$(")?;
    variables.iter().find_map(|(name, value)| {
        let after = inner.strip_prefix(name.as_bytes())?.strip_prefix(b")")?;
        Some((value.as_str(), after))
    })
}
