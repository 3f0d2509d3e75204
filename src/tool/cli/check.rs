//! `podinit check`

use std::io::{self, IsTerminal};

use crate::base::diagnostic::{ExitStatus, Result, bail_usage};
use crate::base::output;
use crate::tool::check::report::{self, Colour};
use crate::tool::check::{self, CheckSpec};

const EXAMPLE: &str = "Examples:
  podinit check deploy/
  kubectl get pods,events -o yaml | podinit check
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
}

pub fn run(args: &CheckArgs) -> Result<ExitStatus> {
    if args.spec.paths.is_empty() && io::stdin().is_terminal() {
        bail_usage!(
            "nothing to check; give files or folders, or pipe in `kubectl get pods,events -o yaml`"
        );
    }
    let outcome = check::run(&args.spec)?;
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
