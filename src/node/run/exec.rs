//! Starting the container's own command with the values.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::{LOOK_UP_FLAGS, PROBE_HOST};
use crate::base::diagnostic::{Context, Diagnostic, ExitStatus, Result, bail_usage, failure};
use crate::base::input::is_stdin;
use crate::node::net::{Environment, Query, SelectArgs};
use crate::node::render::placeholder::{POD_FIELD_PREFIX, REPLACED_PREFIX, Syntax};
use crate::node::render::{FileArgs, Job, ValueArgs, Values, Via};

const EXAMPLE: &str = "Examples:
  podinit exec --nic ens33 -- printenv X_NODE_IP
  podinit exec --nic ens33 --var BIND -- echo '--listen=$(BIND):8080'

Exit status: the command's; 127 if it was not found, 126 if it could not be run, 75 if --watch ended it.

--watch sends PODINIT_STOP_SIGNAL (default SIGTERM), and SIGKILL after PODINIT_GRACE_PERIOD seconds (default 30).";

#[derive(clap::Args, Default, Clone)]
#[command(
    after_help = EXAMPLE,
    mut_arg("templates", |arg| arg.requires("output_dir")),
    mut_arg("output_dir", |arg| arg.requires("templates")),
    mut_arg("mode", |arg| arg.requires("templates"))
)]
pub struct ExecSpec {
    /// The program and its arguments; $(NAME) of a handed-over variable is replaced in them
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
    /// Replace <podinit:NAME>, in the arguments and the environment, and not $(NAME)
    #[arg(long)]
    pub placeholders: bool,
    /// Start the command through this shell script, if there is such a file
    #[arg(long, value_name = "FILE")]
    pub through: Option<PathBuf>,
    /// Stay as the command's parent, and end it once an address that was looked up has changed
    #[arg(long, conflicts_with = "from")]
    pub watch: bool,
    #[command(flatten)]
    pub files: FileArgs,
    /// Keep the addresses in this file, for `podinit env` and `podinit probe`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Refuse another address than this record of an init container has; repeatable
    #[arg(long, value_name = "FILE")]
    pub agree_with: Vec<PathBuf>,
    /// Read saved `ip -d -j addr` output instead of the kernel
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub values: ValueArgs,
}

impl ExecSpec {
    pub fn syntax(&self) -> Syntax {
        if self.placeholders {
            Syntax::Placeholder
        } else {
            Syntax::Reference
        }
    }

    /// The command, after the script of `--through` and its interpreter.
    pub fn whole_command(&self) -> Result<Vec<OsString>> {
        let Some(script) = self.through.as_ref().filter(|script| script.exists()) else {
            return Ok(self.command.clone());
        };
        let text = std::fs::read_to_string(script)
            .with_context(|| format!("cannot read {}", script.display()))?;
        let shebang = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let words = interpreter(shebang)
            .map(OsString::from)
            .chain([script.into()]);
        Ok(words.chain(self.command.clone()).collect())
    }

    pub fn resolve(&self, environment: Environment) -> Result<(Query, Job)> {
        let query = self.select.resolve(environment)?;
        if self.files.templates.iter().any(|path| is_stdin(path)) {
            bail_usage!("standard input belongs to the command; give --template a file");
        }
        let values = Values::new(&self.values, &query)?;
        if self.files.templates.is_empty() && !self.placeholders {
            values.require_any()?;
        }
        let job = Job {
            selector: query.selector.clone(),
            values,
            templates: Vec::new(),
            handover: None,
            adds_plain_script: false,
            replaces_env: true,
            expected: self.files.expect.clone(),
        };
        Ok((query, job))
    }
}

/// The words that run a script with this `#!` line. The kernel too passes all that follows the program as one argument.
pub fn interpreter(shebang: Option<&str>) -> impl Iterator<Item = &str> {
    let line = shebang.map(str::trim).filter(|line| !line.is_empty());
    line.unwrap_or("/bin/sh")
        .splitn(2, [' ', '\t'])
        .map(str::trim)
}

pub struct Program {
    pub(super) command: Command,
    /// The program's name as it was written. Messages use this, because the name that runs may hold a value.
    name: OsString,
}

impl Program {
    /// The command in `words`, with the variables in its environment and wherever it refers to them.
    pub fn new(words: &[OsString], variables: &[(String, String)], syntax: Syntax) -> Result<Self> {
        let Some((name, arguments)) = words.split_first() else {
            bail_usage!("no command follows --")
        };
        let mut command = Command::new(syntax.fill(name, variables));
        command.args(arguments.iter().map(|word| syntax.fill(word, variables)));
        if syntax == Syntax::Placeholder {
            for (name, value) in std::env::vars_os() {
                if is_podinits_own(&name) {
                    command.env_remove(name);
                } else {
                    command.env(name, syntax.fill(&value, variables));
                }
            }
        }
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

    /// Runs the program as a child, and says whether it succeeded.
    pub fn succeeds(mut self) -> bool {
        self.command.status().is_ok_and(|status| status.success())
    }

    /// Becomes the program, and so returns only if that could not be started.
    pub fn exec(mut self) -> Diagnostic {
        cannot_run(&self.name, &self.command.exec())
    }
}

/// Whether `patch` has added this variable for podinit alone.
fn is_podinits_own(name: &OsStr) -> bool {
    let has_prefix = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
    name == LOOK_UP_FLAGS
        || name == PROBE_HOST
        || has_prefix(REPLACED_PREFIX)
        || has_prefix(POD_FIELD_PREFIX)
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
