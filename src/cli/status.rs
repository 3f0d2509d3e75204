//! `podinit status`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::output;
use crate::diagnostic::{ExitStatus, Result, bail_usage, failure};
use crate::fleet::{status, table};
use crate::input;
use crate::k8s::Manifest;
use crate::wording::without_controls;

const EXAMPLE: &str = "Examples:
  kubectl get pods -A -o yaml | podinit status

Exit status: 0 if every pod has its address; 1 if one has none, or no pod has podinit in it; 2 if the
input could not be read.";

const HOW_TO_RUN: &str = "kubectl get pods -o yaml | podinit status";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct StatusArgs {
    /// The output of `kubectl get pods -o yaml`, or of -o json [default: stdin]
    file: Option<PathBuf>,
    /// Print the rows as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &StatusArgs) -> Result<ExitStatus> {
    if args.file.is_none() && io::stdin().is_terminal() {
        bail_usage!("no pods to show; run `{HOW_TO_RUN}`");
    }
    let path = args.file.as_deref().unwrap_or(Path::new("-"));
    let rows =
        read_rows(path).map_err(|error| error.advise(HOW_TO_RUN).with_status(ExitStatus::Usage))?;
    if args.json {
        output::print_json(&rows)?;
    } else if !rows.is_empty() {
        output::print(&table::table(&rows))?;
    }
    if rows.is_empty() {
        return Err(failure!(
            "no live pod in {} has podinit in it",
            input::input_name(path)
        )
        .advise("check kubectl's namespace and labels, and that the rollout has begun"));
    }
    for warning in status::warnings(&rows) {
        output::say(&format!("warning: {}", without_controls(&warning)));
    }
    let without_address = rows.iter().filter(|row| row.lacks_address()).count();
    if without_address == 0 {
        return Ok(ExitStatus::Success);
    }
    output::say(&format!(
        "no address in {without_address} of {} pods",
        rows.len()
    ));
    Ok(ExitStatus::Failure)
}

fn read_rows(path: &Path) -> Result<Vec<status::Row>> {
    let (name, text) = (input::input_name(path), input::read_document(path)?);
    let manifest = Manifest::parse(&name, &text)?;
    manifest.require_objects()?;
    Ok(status::rows(&manifest))
}
