//! `podinit check`

use std::io::{self, IsTerminal};

use super::live::{LiveArgs, Scope};
use crate::base::diagnostic::{ExitStatus, Result, bail_usage};
use crate::base::output;
use crate::tool::check::report::{self, Colour};
use crate::tool::check::{self, CheckSpec, Cluster};

const EXAMPLE: &str = "Examples:
  podinit check deploy/
  podinit check --live
  podinit check multus.yaml --fix --emit manifest

Exit status: 0 nothing found; 1 something found, also with --fix; 2 an input could not be read.";

#[derive(Default, Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    #[default]
    Text,
    Json,
    Sarif,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct CheckArgs {
    /// How to print the findings; a terminal gets colour unless the variable NO_COLOR is set
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    #[command(flatten)]
    spec: CheckSpec,
    #[command(flatten)]
    live: LiveArgs,
    /// With --live: the namespace [default: kubectl's]
    #[arg(long, short, value_name = "NAME", requires = "live")]
    namespace: Option<String>,
}

/// ReplicaSets are left out: a Deployment speaks for its current one, and the others are history.
const NEEDED: &str = "pods,daemonsets,deployments,statefulsets,jobs,cronjobs,configmaps,events";

fn read_cluster(args: &CheckArgs) -> Result<Cluster> {
    let scope = || Scope::Chosen(args.namespace.as_deref());
    let listing = args.live.get(scope(), &[NEEDED])?;
    if let Some(error) = listing
        .error
        .clone()
        .filter(|error| !error.to_string().contains("(Forbidden)"))
    {
        return Err(error);
    }
    let more = args.live.get_if_allowed(
        scope(),
        &["nodes,namespaces,services"],
        "some rules are not tried",
    )?;
    Ok(Cluster {
        lists: vec![listing.json, more],
        refusal: listing.error,
    })
}

pub fn run(args: &CheckArgs) -> Result<ExitStatus> {
    if !args.live.live && args.spec.paths.is_empty() && io::stdin().is_terminal() {
        bail_usage!("nothing to check; give files or folders, or --live");
    }
    let outcome = check::run(
        &args.spec,
        args.live.live.then(|| read_cluster(args)).transpose()?,
    )?;
    for input in &outcome.unreadable {
        output::say(&input.message);
    }
    let status = outcome.status();
    if args.spec.fix {
        for line in report::text(&outcome.findings, colour_for(&io::stderr())).lines() {
            output::stderr(line);
        }
        output::print(&outcome.fixes?)?;
        return Ok(status);
    }
    match args.format {
        ReportFormat::Text => {
            output::print(&report::text(&outcome.findings, colour_for(&io::stdout())))?
        }
        ReportFormat::Json => output::print_json(&report::json(&outcome))?,
        ReportFormat::Sarif => output::print_json(&report::sarif(&outcome))?,
    }
    Ok(status)
}

fn colour_for(stream: &impl IsTerminal) -> Colour {
    let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if stream.is_terminal() && !is_declined {
        Colour::On
    } else {
        Colour::Off
    }
}
