//! `podinit env`: the container's values for a probe, a hook or a shell beside its program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;

use super::{LOOK_UP_FLAGS, Program, held};
use crate::base::diagnostic::{ExitStatus, Result, failure};
use crate::node::net::{Environment, Finder, SelectArgs, Want};
use crate::node::render::placeholder::Syntax;
use crate::node::render::{Host, Job, Process, ValueArgs, Values};

const EXAMPLE: &str = "Examples:
  PODINIT_VALUES='[\"--nic\", \"ens33\"]' podinit env printenv X_NODE_IP

In a pod that `patch` has wired, that variable is set, and names the record of the addresses that the program has: `kubectl exec -it POD -- /podinit/podinit env sh`.

Exit status: the command's. If the values cannot be had, podinit says so and exits 1.";

#[derive(clap::Args, Default, Clone)]
#[command(after_help = EXAMPLE)]
pub struct EnvSpec {
    /// With no record, where several addresses tie, try the command with each until it succeeds
    #[arg(long)]
    pub probe: bool,
    /// The program and its arguments
    #[arg(trailing_var_arg = true, required = true)]
    pub command: Vec<OsString>,
}

/// What [`LOOK_UP_FLAGS`] holds.
#[derive(Parser)]
#[command(no_binary_name = true)]
struct LookUpFlags {
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    values: ValueArgs,
    #[arg(long)]
    record: Option<PathBuf>,
}

type HeldVariables = Vec<(String, String)>;

impl EnvSpec {
    /// Returns only after a probe that succeeded as a child, or if the command could not be started.
    pub fn run(&self, environment: Environment) -> Result<ExitStatus> {
        let mut choices = self.look_up(environment)?;
        let program =
            |variables: HeldVariables| Program::new(&self.command, &variables, Syntax::Placeholder);
        let last = choices.pop().unwrap_or_default();
        for variables in choices {
            if program(variables)?.succeeds() {
                return Ok(ExitStatus::Success);
            }
        }
        Err(program(last)?.exec())
    }

    /// The variables, for each address that the running program may have been given.
    fn look_up(&self, environment: Environment) -> Result<Vec<HeldVariables>> {
        let words = environment(LOOK_UP_FLAGS).and_then(|text| serde_json::from_str(&text).ok());
        let flags = words.and_then(|words: Vec<String>| LookUpFlags::try_parse_from(words).ok());
        let flags = flags.ok_or_else(|| {
            failure!("{LOOK_UP_FLAGS} is missing or damaged; run `podinit patch` again")
        })?;
        let query = flags.select.resolve(environment)?;
        let job = Job {
            values: Values::new(&flags.values, &query)?,
            selector: query.selector,
            ..Job::default()
        };
        if let Some(path) = &flags.record {
            let answers = held::current_answers(path, Duration::MAX)?;
            return Ok(vec![job.run(Process::repeating(answers))?.variables]);
        }
        let host = Process::new(Finder::live(Duration::ZERO, |_| ()));
        let in_use = match &job.selector {
            Some(selector) => host.find(selector, Want::InUse)?.nics?,
            None => Vec::new(),
        };
        if in_use.is_empty() || in_use.len() > 1 && !self.probe {
            return Ok(vec![job.run(host)?.variables]);
        }
        let with = |nic| Ok(job.render(host.clone(), Some(nic))?.variables);
        in_use.into_iter().map(with).collect()
    }
}
