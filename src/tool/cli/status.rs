//! `podinit status`

use std::fs::File;
use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;
use std::time::SystemTime;

use super::kubectl::{End, cannot_list};
use super::live::{LiveArgs, is_plugin};
use crate::base::diagnostic::{Context, ExitStatus, Result, bail_usage, failure};
use crate::base::input;
use crate::base::output;
use crate::base::wording::{self, listing};
use crate::tool::fleet::row::{self, Row};
use crate::tool::fleet::{Expected, Fleet, Judged, parse_key, survey};
use crate::tool::k8s::CLUSTER_NAME;
use crate::tool::yaml;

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
    /// A wiring file, whose workloads must all have pods, each with that wiring; repeatable
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// The namespace to ask kubectl for; with an input, that of the wiring file's workloads [default: kubectl's; any]
    #[arg(long, short, value_name = "NAME")]
    namespace: Option<String>,
    /// Instead, print each Node of the input with its survey's answer under this key, for `kubectl apply --server-side`
    #[arg(long, value_name = "KEY", value_parser = parse_key, conflicts_with_all = ["json", "config"])]
    annotate: Option<String>,
    /// Print the rows as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    live: LiveArgs,
}

impl StatusArgs {
    fn is_live(&self) -> bool {
        if !self.paths.is_empty() {
            return false;
        }
        // Beside --config, -n may only say where the workloads of piped pods are.
        let is_for_piped_pods = || !self.config.is_empty() && !is_plugin() && has_piped_input();
        self.live.is_asked_for() || self.namespace.is_some() && !is_for_piped_pods()
    }
}

fn has_piped_input() -> bool {
    let mut stdin = io::stdin().lock();
    !stdin.is_terminal() && stdin.fill_buf().is_ok_and(|start| !start.is_empty())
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
    let kubectl = args.live.kubectl(args.namespace.as_deref());
    let listed = kubectl.get(kinds, &[])?;
    if listed.end == End::Forbidden {
        return Err(cannot_list(kinds));
    }
    let (mut fleet, mut surveys) = (Fleet::default(), Fleet::default());
    fleet.read(CLUSTER_NAME, &mut listed.stdout.as_slice())?;
    fleet.now = Some(SystemTime::now());
    let selector = format!("--selector={}={}", survey::LABEL.0, survey::LABEL.1);
    let json = kubectl.get_if_allowed(
        "pods",
        &[&selector, "--all-namespaces"],
        "surveys in other namespaces are not seen",
    )?;
    if !json.is_empty() {
        surveys.read(CLUSTER_NAME, &mut json.as_slice())?;
    }
    fleet.add_witnesses(surveys);
    fleet.recover_reports(&|requests| kubectl.start_logs(requests));
    if args.annotate.is_none() {
        fleet.read_logs(&|requests| kubectl.start_logs(requests));
    }
    Ok(fleet)
}

pub fn run(args: &StatusArgs) -> Result<ExitStatus> {
    let is_live = args.is_live();
    if args.namespace.is_some() && args.config.is_empty() && !is_live {
        bail_usage!("beside a file, --namespace is only for --config");
    }
    let paths = if args.paths.is_empty() {
        &vec!["-".into()]
    } else {
        &args.paths
    };
    let (fleet, source) = if is_live {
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
        return print_annotated_nodes(fleet, key);
    }
    let expected = Expected::read(&args.config, args.namespace.clone())
        .map_err(|error| error.with_status(ExitStatus::Usage))?;
    let Judged { rows, uncompared } = fleet.judge(&expected)?;
    if args.json {
        output::print_json(&rows)?;
    } else if !rows.is_empty() {
        output::print(&table(&rows))?;
    }
    if rows.is_empty() {
        return Err(failure!("no live pod in {source} has podinit in it")
            .advise("check kubectl's namespace and labels, and that the rollout has begun"));
    }
    Ok(sum_up(&rows, uncompared))
}

fn print_annotated_nodes(fleet: Fleet, key: &str) -> Result<ExitStatus> {
    let annotated = fleet.annotate(key)?;
    annotated.warnings.iter().for_each(output::warn);
    let documents: Vec<_> = annotated.nodes.iter().map(yaml::to_document).collect();
    output::print(&documents.join("---\n"))?;
    Ok(ExitStatus::Success)
}

/// Says on stderr what the rows amount to. `uncompared` is the number of pods with no survey.
fn sum_up(rows: &[Row], uncompared: usize) -> ExitStatus {
    row::warnings(rows).iter().for_each(output::warn);
    if uncompared > 0 {
        output::say(&format!(
            "{uncompared} of {} pods had no survey to be compared with, so a changed address would not show; see `podinit survey --watch`",
            rows.len()
        ));
    }
    let without_address = rows.iter().filter(|row| row.lacks_address()).count();
    if without_address == 0 {
        return ExitStatus::Success;
    }
    output::say(&format!(
        "no current address in {without_address} of {} pods",
        rows.len()
    ));
    ExitStatus::Failure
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
    wording::table(&lines.map(|line| line[first..].to_vec()).collect::<Vec<_>>())
}

fn cells(row: &Row) -> [String; 6] {
    let address = row
        .address
        .map_or("-".into(), |address| address.to_string());
    let mut state = row.state.to_string();
    if let Some(detail) = &row.detail {
        state += &format!(": {detail}");
    }
    let [node, nic] = [&row.node, &row.nic].map(|cell| cell.as_deref().unwrap_or("-"));
    [&row.namespace, &row.pod, node, &address, nic, &state].map(String::from)
}
