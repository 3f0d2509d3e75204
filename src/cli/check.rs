//! `podinit check`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::output;
use crate::check::{self, CheckSpec, FixForm, RULES, report};
use crate::diagnostic::{ExitStatus, Result, bail_usage};
use crate::k8s::ObjectPattern;

pub const EXAMPLE: &str = "Examples:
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
pub struct Args {
    /// Manifests, saved kubectl output, or folders to search for .yaml, .yml and .json [default: stdin]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the findings; a terminal gets colour unless the variable NO_COLOR is set
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    /// Silence a rule; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = PossibleValuesParser::new(RULES.map(|rule| rule.name)))]
    ignore: Vec<String>,
    /// Print the certain fixes; the findings go to stderr
    #[arg(long, conflicts_with = "format")]
    fix: bool,
    /// What --fix prints [default: strategic]
    #[arg(long, value_name = "FORM", value_enum, requires = "fix")]
    emit: Option<FixForm>,
    /// Look at this workload only; a patch can fix just one
    #[arg(long, value_name = "[KIND/]NAME")]
    workload: Option<ObjectPattern>,
}

impl clap::ValueEnum for FixForm {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Strategic, Self::Json, Self::Manifest]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Strategic => "strategic",
            Self::Json => "json",
            Self::Manifest => "manifest",
        }))
    }
}

pub fn run(args: Args) -> Result<ExitStatus> {
    if args.paths.is_empty() && io::stdin().is_terminal() {
        bail_usage!(
            "nothing to check; give files or folders, or pipe in `kubectl get pods,events -o yaml`"
        );
    }
    let outcome = check::run(&CheckSpec {
        paths: args.paths,
        ignored_rules: args.ignore,
        workload: args.workload,
        fix: if args.fix {
            Some(args.emit.unwrap_or_default())
        } else {
            None
        },
    })?;
    for input in &outcome.unreadable {
        output::say(&input.message);
    }
    let status = outcome.status();
    if args.fix {
        for line in report::text(&outcome.findings, wants_colour(&io::stderr())).lines() {
            output::stderr(line);
        }
        output::print(&outcome.fixes?)?;
        return Ok(status);
    }
    match args.format {
        ReportFormat::Text => output::print(&report::text(
            &outcome.findings,
            wants_colour(&io::stdout()),
        ))?,
        ReportFormat::Json => output::print_json(&report::json(&outcome))?,
        ReportFormat::Sarif => output::print_json(&report::sarif(&outcome))?,
    }
    Ok(status)
}

fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
