//! `podinit probe`

use super::args::{self, SelectArgs, process_env};
use crate::diagnostic::{ExitStatus, Result};
use crate::net::{self, Selector, Want};
use crate::run::Probe;

pub const EXAMPLE: &str = "Examples:
  podinit probe --nic ens33 --port 9100
  podinit probe --nic ens33 --port 9100 --path /healthz

Exit status: 0 if the server answered, and for HTTP with a status from 200 to 399; else 1.";

#[derive(clap::Args)]
pub struct Args {
    /// The server's port
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// Send an HTTP GET for this path [default: only open a TCP connection]
    #[arg(long)]
    path: Option<String>,
    /// A header for that request; repeatable
    #[arg(long = "header", value_name = "NAME: VALUE", requires = "path")]
    headers: Vec<String>,
    /// How long the server may take
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    timeout: String,
    #[command(flatten)]
    select: SelectArgs,
}

pub fn run(args: Args) -> Result<ExitStatus> {
    let query = args.select.resolve(&process_env)?;
    let selector = query.selector.as_ref().ok_or_else(Selector::missing)?;
    let probe = Probe {
        port: args.port,
        path: args.path,
        // They are read here, because the parser's own error would repeat the value.
        headers: args
            .headers
            .iter()
            .map(|header| header.parse())
            .collect::<Result<_>>()?,
        timeout: net::parse_duration("timeout", &args.timeout)?,
    };
    probe.run(
        &args::finder(&query, None)?
            .find(selector, Want::InUse)?
            .nics?,
    )?;
    Ok(ExitStatus::Success)
}
