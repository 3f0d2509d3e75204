//! `podinit ip`

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::args::{SelectArgs, process_env};
use super::output;
use crate::diagnostic::{ExitStatus, Result, bail};
use crate::input;
use crate::net::{Answer, Nic, Selector, Want};

pub const EXAMPLE: &str = "Examples:
  podinit ip --nic ens33
  podinit ip --cidr 10.91.0.0/24 --explain
  podinit ip --nic ens33,enp5s0 --from nodes/";

#[derive(clap::Args)]
pub struct Args {
    /// Print every usable address, best first
    #[arg(long)]
    all: bool,
    /// Print the link's name, MAC and MTU too, as JSON
    #[arg(long)]
    json: bool,
    /// Show on stderr why each candidate won or lost
    #[arg(long)]
    explain: bool,
    /// Read saved `ip -j addr` output; several files or a folder give a row per node
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    #[command(flatten)]
    select: SelectArgs,
}

pub fn run(args: &Args) -> Result<ExitStatus> {
    let query = args.select.resolve(&process_env)?;
    let selector = query.selector.as_ref().ok_or_else(Selector::missing)?;
    let ask = |from: Option<&Path>, heading: &str| {
        let mut finder = super::args::finder(&query, from)?;
        finder.explains = args.explain;
        let Answer { nics, explanation } = finder.find(selector, if args.all { Want::All } else { Want::One })?;
        explanation.iter().for_each(|line| output::stderr(&format!("{heading}{line}")));
        nics
    };
    let nics = match args.from.as_slice() {
        [] => ask(None, "")?,
        [file] if !file.is_dir() => ask(Some(file), "")?,
        paths => return fleet(args, &node_files(paths)?, &ask),
    };
    if args.json {
        output::print_json(&to_json(&nics, args.all))?;
    } else {
        output::print(&nics.iter().map(|nic| format!("{}\n", nic.ip())).collect::<String>())?;
    }
    Ok(ExitStatus::Success)
}

fn to_json(nics: &[Nic], all: bool) -> Value {
    match nics {
        [nic] if !all => nic.to_json(),
        _ => nics.iter().map(Nic::to_json).collect(),
    }
}

fn node_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let inside: Vec<PathBuf> =
            input::files_in(WalkDir::new(path).max_depth(1), input::is_hidden).collect::<Result<_>>()?;
        if inside.is_empty() {
            bail!("{} holds no files; save each node's `ip -j addr` output there", path.display());
        }
        files.extend(inside);
    }
    Ok(files)
}

type Ask<'a> = &'a dyn Fn(Option<&Path>, &str) -> Result<Vec<Nic>>;

fn fleet(args: &Args, files: &[PathBuf], ask: Ask) -> Result<ExitStatus> {
    let mut rows = Vec::new();
    for file in files {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let node = name.strip_suffix(".json").unwrap_or(&name).to_owned();
        let nics = match ask(Some(file), &format!("{node}: ")) {
            Err(error) if error.status() == ExitStatus::Usage => return Err(error),
            other => other.map_err(|error| format!("{error}")),
        };
        rows.push((node, file, nics));
    }
    if args.json {
        let row = |(node, file, nics): &(String, &PathBuf, Result<Vec<Nic>, String>)| {
            let result = nics.as_ref().ok().map(|nics| to_json(nics, args.all));
            json!({ "node": node, "file": file.to_string_lossy(), "result": result, "error": nics.as_ref().err() })
        };
        output::print_json(&rows.iter().map(row).collect())?;
    } else {
        let width = rows.iter().map(|(node, ..)| node.chars().count()).max().unwrap_or_default();
        let line = |(node, _, nics): &(String, _, Result<Vec<Nic>, String>)| {
            let cells: Vec<String> = match nics {
                Ok(nics) => nics.iter().map(|nic| format!("{}  {}", nic.ip(), nic.name)).collect(),
                Err(error) => vec![format!("FAILED  {}", error.lines().next().unwrap_or_default())],
            };
            format!("{node:width$}  {}\n", cells.join(", "))
        };
        output::print(&rows.iter().map(line).collect::<String>())?;
    }
    let failed: Vec<String> =
        rows.iter().filter_map(|(node, _, nics)| Some(format!("{node}: {}", nics.as_ref().err()?))).collect();
    failed.iter().for_each(|failure| output::say(failure));
    if !failed.is_empty() {
        output::say(&format!("{} of {} nodes have no answer", failed.len(), rows.len()));
    }
    Ok(if failed.is_empty() { ExitStatus::Success } else { ExitStatus::Failure })
}
