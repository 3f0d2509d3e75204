//! `podinit status`

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::SystemTime;

use super::live::{LiveArgs, Scope};
use crate::base::diagnostic::{Context, ExitStatus, Result, bail_usage, failure};
use crate::base::input;
use crate::base::output;
use crate::base::wording::{self, listing};
use crate::tool::fleet::row::{self, Row};
use crate::tool::fleet::{Expected, Fleet, Verdict, parse_key, survey};
use crate::tool::k8s::CLUSTER_NAME;

const EXAMPLE: &str = "Examples:
  podinit status --live --config wiring.yaml
  kubectl get pods -A -o json | podinit status

Exit status: 0 if every pod has its address; 1 if one has none, an old one or other wiring than --config, or no pod has
podinit in it; 2 if the input could not be read.";

const HOW_TO_RUN: &str = "podinit status --live";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct StatusArgs {
    /// The output of `kubectl get pods -o json`, or of -o yaml, which is slower [default: stdin]
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    live: LiveArgs,
    /// A wiring file, whose workloads must all have pods, each with that wiring
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The namespace to list with --live; that of the wiring file's workloads [default: kubectl's; any]
    #[arg(long, short, value_name = "NAME")]
    namespace: Option<String>,
    /// Instead, print each Node of the input with its survey's answer under this key, for `kubectl apply --server-side`
    #[arg(long, value_name = "KEY", value_parser = parse_key, conflicts_with_all = ["json", "config"])]
    annotate: Option<String>,
    /// Print the rows as JSON
    #[arg(long)]
    json: bool,
}

fn read_files(paths: &[PathBuf]) -> Result<Fleet> {
    let mut fleet = Fleet::default();
    for path in paths {
        let name = input::input_name(path);
        if input::is_stdin(path) {
            fleet.read(&name, &mut io::stdin())?;
        } else {
            fleet.read(
                &name,
                &mut File::open(path).with_context(|| format!("cannot read {name}"))?,
            )?;
        }
    }
    Ok(fleet)
}

fn read_cluster(args: &StatusArgs) -> Result<Fleet> {
    let kinds = if args.annotate.is_some() {
        "pods,nodes"
    } else {
        "pods"
    };
    let listing = args
        .live
        .get(Scope::Chosen(args.namespace.as_deref()), &[kinds])?;
    listing.error.map_or(Ok(()), Err)?;
    let (mut fleet, mut surveys) = (Fleet::default(), Fleet::default());
    fleet.read(CLUSTER_NAME, &mut listing.json.as_slice())?;
    fleet.now = Some(SystemTime::now());
    let what = [
        "pods",
        &format!("--selector={}={}", survey::LABEL.0, survey::LABEL.1),
    ];
    let json = args.live.get_if_allowed(
        Scope::Everywhere,
        &what,
        "surveys in other namespaces are not seen",
    )?;
    if !json.is_empty() {
        surveys.read(CLUSTER_NAME, &mut json.as_slice())?;
    }
    fleet.add_witnesses(surveys);
    Ok(fleet)
}

pub fn run(args: &StatusArgs) -> Result<ExitStatus> {
    if args.namespace.is_some() && args.config.is_none() && !args.live.live {
        bail_usage!("--namespace is only for --live and --config");
    }
    let paths = if args.paths.is_empty() {
        &vec!["-".into()]
    } else {
        &args.paths
    };
    let (fleet, source) = if args.live.live {
        (read_cluster(args), "the namespace".into())
    } else if args.paths.is_empty() && io::stdin().is_terminal() {
        bail_usage!("no pods to show; run `{HOW_TO_RUN}`");
    } else {
        (
            read_files(paths).map_err(|error| error.advise(HOW_TO_RUN)),
            listing(paths.iter().map(|path| input::input_name(path))),
        )
    };
    let fleet = fleet.map_err(|error| error.with_status(ExitStatus::Usage))?;
    if let Some(key) = &args.annotate {
        let annotated = fleet.annotate(key)?;
        annotated.warnings.iter().for_each(output::warn);
        let documents = Vec::from_iter(annotated.nodes.iter().map(crate::tool::yaml::to_document));
        return output::print(&documents.join("---\n")).map(|()| ExitStatus::Success);
    }
    let expected = args
        .config
        .as_ref()
        .map(|path| Expected::read(path, args.namespace.clone()));
    let expected = expected
        .transpose()
        .map_err(|error| error.with_status(ExitStatus::Usage))?;
    let Verdict { rows, uncompared } = fleet.judge(&expected.unwrap_or_default())?;
    if args.json {
        output::print_json(&rows)?;
    } else if !rows.is_empty() {
        output::print(&table(&rows))?;
    }
    if rows.is_empty() {
        return Err(failure!("no live pod in {source} has podinit in it")
            .advise("check kubectl's namespace and labels, and that the rollout has begun"));
    }
    row::warnings(&rows).iter().for_each(output::warn);
    if uncompared > 0 {
        output::say(&format!(
            "{uncompared} of {} pods had no survey to be compared with, so a changed address would not show; see `podinit survey --watch`",
            rows.len()
        ));
    }
    let without_address = rows.iter().filter(|row| row.lacks_address()).count();
    if without_address == 0 {
        return Ok(ExitStatus::Success);
    }
    output::say(&format!(
        "no current address in {without_address} of {} pods",
        rows.len()
    ));
    Ok(ExitStatus::Failure)
}

fn table(rows: &[Row]) -> String {
    let headings = ["NAMESPACE", "POD", "NODE", "ADDRESS", "NIC", "STATE"].map(String::from);
    let lines = [headings].into_iter().chain(rows.iter().map(cells));
    // As in kubectl's tables, the namespace is shown only where there are several.
    let mut namespaces = rows
        .iter()
        .map(|row| &row.namespace)
        .filter(|name| !name.is_empty());
    let has_one_namespace = namespaces
        .next()
        .is_none_or(|first| namespaces.all(|other| other == first));
    let first = usize::from(has_one_namespace);
    wording::table(&Vec::from_iter(lines.map(|line| line[first..].to_vec())))
}

fn cells(row: &Row) -> [String; 6] {
    let address = match row.address {
        Some(address) if row.is_in_doubt() => format!("{address}?"),
        Some(address) => address.to_string(),
        None => "-".into(),
    };
    let mut state = row.state.to_string();
    if let Some(detail) = &row.detail {
        state += &format!(": {detail}");
    }
    let [node, nic] = [&row.node, &row.nic].map(|cell| cell.as_deref().unwrap_or("-"));
    [&row.namespace, &row.pod, node, &address, nic, &state].map(String::from)
}
