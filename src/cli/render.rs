//! `podinit render`

use std::io::IsTerminal;
use std::path::PathBuf;

use super::args::{self, SelectArgs, ValueArgs, process_env};
use super::output;
use crate::diagnostic::{ExitStatus, Result, bail_usage};
use crate::render::{self, RenderSpec, Via};

pub const EXAMPLE: &str = "Examples:
  podinit render --nic ens33
  podinit render --nic ens33 --var X_CSI_NODE_IP --wait 60s --output-dir /podinit
  podinit render --cidr 10.91.0.0/24 --template templates/ --output-dir /podinit";

#[derive(clap::Args)]
pub struct Args {
    /// A template: a file, - or a folder such as a mounted ConfigMap; repeatable
    #[arg(long = "template", value_name = "PATH")]
    templates: Vec<PathBuf>,
    /// How the main container gets the values
    #[arg(long, value_name = "HOW", value_enum, default_value_t)]
    via: Via,
    /// Write the one template, or else the hand-over file, here [default: stdout]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write the hand-over file and every template here
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    output_dir: Option<PathBuf>,
    /// Write the templates here too, without the hand-over file
    #[arg(long, value_name = "DIR", requires = "output_dir")]
    copy_templates: Option<PathBuf>,
    /// The files' mode [default: 0755 after #!, else 0644]
    #[arg(long, value_parser = render::parse_mode)]
    mode: Option<u32>,
    /// Repeat the report line in this file, such as /dev/termination-log
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Read saved `ip -j addr` output instead of the kernel
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    values: ValueArgs,
}

impl Args {
    fn into_spec(self) -> Result<RenderSpec> {
        Ok(RenderSpec {
            selectors: self.select.spec()?,
            wait: self.select.wait,
            var: self.values.vars,
            set: self.values.sets,
            template: self.templates,
            via: self.via,
            output: self.output,
            output_dir: self.output_dir,
            copy_templates: self.copy_templates,
            mode: self.mode,
            report: self.report,
            from: self.from,
        })
    }
}

pub fn run(args: Args) -> Result<ExitStatus> {
    let spec = args.into_spec()?;
    let (query, mut job) = spec.resolve(&process_env)?;
    job.templates = spec.load_templates()?;
    let prints_binary =
        job.handover == Some(Via::Exec) && spec.output.is_none() && spec.output_dir.is_none();
    if prints_binary && std::io::stdout().is_terminal() {
        bail_usage!("--via exec writes a copy of the binary; give --output-dir DIR");
    }
    let rendered = job.run(args::finder(&query, spec.from.as_deref())?)?;
    let report = render::deliver(&spec, &rendered, |content| {
        output::print_with(|out| content.write_to(out))
    })?;
    output::say(&report);
    Ok(ExitStatus::Success)
}
