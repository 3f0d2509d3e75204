//! `podinit ip`

use std::path::PathBuf;

use serde::Serialize;

use super::{finder, process_env};
use crate::base::diagnostic::{Diagnostic, ExitStatus, Result};
use crate::base::output;
use crate::base::wording::table;
use crate::node::net::{self, FleetRow, LookUp, Nic, NicFields, SelectArgs, Want};

const EXAMPLE: &str = "Examples:
  podinit ip --nic ens33
  podinit ip --cidr 10.91.0.0/24 --explain
  podinit ip --nic ens33,enp5s0 --from nodes/";

#[derive(clap::Args, Default, Clone)]
#[command(after_help = EXAMPLE)]
pub struct IpSpec {
    /// Print every usable address, best first
    #[arg(long)]
    pub all: bool,
    /// Print the link's name, MAC and MTU too, as JSON
    #[arg(long)]
    pub json: bool,
    /// Show on stderr why each candidate won or lost
    #[arg(long)]
    pub explain: bool,
    /// Keep running, and print a line again whenever the address changes
    #[arg(long, conflicts_with_all = ["all", "from"])]
    pub watch: bool,
    /// With --watch: start from the address in render's report, keep that file current, and exit 75 on a change; repeatable
    #[arg(long, value_name = "FILE", requires = "watch", conflicts_with_all = ["json", "explain"])]
    pub report: Vec<PathBuf>,
    /// Read saved `ip -d -j addr` output; several files or a folder give a row per node
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub from: Vec<PathBuf>,
    #[command(flatten)]
    pub select: SelectArgs,
}

pub fn run(args: &IpSpec) -> Result<ExitStatus> {
    let query = args.select.resolve(&process_env)?;
    let selector = query.required_selector()?;
    #[cfg(target_os = "linux")]
    if !args.report.is_empty() {
        return crate::node::run::keep_report(selector, &args.report, output::say);
    }
    let want = if args.all { Want::All } else { Want::One };
    let saved = match args.from.as_slice() {
        [] => None,
        [file] if !file.is_dir() => Some(file.as_path()),
        paths => return print_fleet(args, &net::ask_fleet(paths, selector, want, args.explain)?),
    };
    let answer = finder(&query, saved)?
        .explaining(args.explain)
        .find(selector, want)?;
    for line in &answer.explanation {
        output::stderr(line);
    }
    let nics = answer.nics?;
    if args.watch
        && let Some(nic) = nics.first()
    {
        return watch(args, LookUp::one(selector, nic.clone()));
    }
    if args.json {
        output::print_json(&JsonAnswer::new(&nics, args))?;
    } else {
        let lines = nics.iter().map(|nic| format!("{}\n", nic.ip()));
        output::print(&lines.collect::<String>())?;
    }
    Ok(ExitStatus::Success)
}

/// Ends when nobody reads the output any more.
#[cfg(target_os = "linux")]
fn watch(args: &IpSpec, look_up: LookUp) -> Result<ExitStatus> {
    let (mut nics, look_ups) = (look_up.nics.clone(), [look_up]);
    let mut watcher = net::Watcher::new(&look_ups, std::time::Duration::ZERO, output::say)?;
    loop {
        for nic in &nics {
            let line = if args.json {
                serde_json::to_string(&nic.fields())?
            } else {
                nic.ip().to_string()
            };
            if !output::print_line(&line)? {
                return Ok(ExitStatus::Success);
            }
        }
        nics = watcher
            .next_change(None)?
            .map(|change| change.new)
            .unwrap_or_default();
    }
}

#[cfg(not(target_os = "linux"))]
fn watch(_: &IpSpec, _: LookUp) -> Result<ExitStatus> {
    crate::base::diagnostic::bail!("--watch needs Linux; leave it out here")
}

#[derive(Serialize)]
#[serde(untagged)]
enum JsonAnswer {
    One(NicFields),
    All(Vec<NicFields>),
}

impl JsonAnswer {
    fn new(nics: &[Nic], args: &IpSpec) -> Self {
        match nics {
            [nic] if !args.all => Self::One(nic.fields()),
            _ => Self::All(nics.iter().map(Nic::fields).collect()),
        }
    }
}

#[derive(Serialize)]
struct JsonRow<'a> {
    node: &'a str,
    file: String,
    result: Option<JsonAnswer>,
    error: Option<String>,
}

impl<'a> JsonRow<'a> {
    fn new(row: &'a FleetRow, args: &IpSpec) -> Self {
        let nics = row.answer.nics.as_ref();
        Self {
            node: &row.node,
            file: row.file.display().to_string(),
            result: nics.ok().map(|nics| JsonAnswer::new(nics, args)),
            error: nics.err().map(Diagnostic::to_string),
        }
    }
}

fn print_fleet(args: &IpSpec, rows: &[FleetRow]) -> Result<ExitStatus> {
    for row in rows {
        for line in &row.answer.explanation {
            output::stderr(&format!("{}: {line}", row.node));
        }
    }
    if args.json {
        let rows = rows.iter().map(|row| JsonRow::new(row, args));
        output::print_json(&rows.collect::<Vec<_>>())?;
    } else {
        output::print(&table(&rows.iter().map(cells).collect::<Vec<_>>()))?;
    }

    let mut failed = 0;
    for row in rows {
        if let Err(error) = &row.answer.nics {
            output::say(&format!("{}: {error}", row.node));
            failed += 1;
        }
    }
    if failed == 0 {
        return Ok(ExitStatus::Success);
    }
    output::say(&format!("{failed} of {} nodes have no answer", rows.len()));
    Ok(ExitStatus::Failure)
}

fn cells(row: &FleetRow) -> Vec<String> {
    let answers = match &row.answer.nics {
        Ok(nics) => nics
            .iter()
            .map(|nic| format!("{}  {}", nic.ip(), nic.name))
            .collect::<Vec<_>>(),
        Err(error) => vec![format!("FAILED  {}", error.message())],
    };
    vec![row.node.clone(), answers.join(", ")]
}
