//! `podinit check`

use std::io::{self, IsTerminal};

use super::kubectl::{End, Kubectl, cannot_list};
use super::live::LiveArgs;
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
    /// The namespace [default: kubectl's]
    #[arg(long, short, value_name = "NAME", conflicts_with = "paths")]
    namespace: Option<String>,
}

const NEEDED: &str = "pods,daemonsets,deployments,statefulsets,jobs,cronjobs,configmaps,events";
const HELPFUL: &str = "nodes,namespaces,services,replicasets";

fn read_cluster(kubectl: &Kubectl) -> Result<Cluster<'_>> {
    let needed = kubectl.get(NEEDED, &[])?;
    let helpful = kubectl.get_if_allowed(HELPFUL, &[], "some rules are not tried")?;
    Ok(Cluster {
        lists: vec![needed.stdout, helpful],
        refusal: if needed.end == End::Forbidden {
            Some(cannot_list(NEEDED))
        } else {
            None
        },
        read_logs: Box::new(|requests| kubectl.start_logs(requests)),
    })
}

pub fn run(args: &CheckArgs) -> Result<ExitStatus> {
    let has_no_file = args.spec.paths.is_empty();
    let is_live = has_no_file && (args.live.is_asked_for() || args.namespace.is_some());
    if !is_live && has_no_file && io::stdin().is_terminal() {
        bail_usage!("nothing to check; give files or folders, or --live");
    }
    let kubectl = args.live.kubectl(args.namespace.as_deref());
    let cluster = if is_live {
        Some(read_cluster(&kubectl)?)
    } else {
        None
    };
    let outcome = check::run(&args.spec, cluster)?;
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
