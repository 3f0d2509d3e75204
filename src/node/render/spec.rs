//! What one run of `podinit render` is asked to do.

use std::path::{Path, PathBuf};

use super::{ExpectedFile, Job, Template, ValueArgs, Values, Via};
use crate::base::diagnostic::{Result, bail_usage};
use crate::base::input::is_stdin;
use crate::node::net::{Environment, Query, SelectArgs};

const EXAMPLE: &str = "Examples:
  podinit render --nic ens33
  podinit render --nic ens33 --var X_CSI_NODE_IP --wait 60s --output-dir /podinit
  podinit render --cidr 10.91.0.0/24 --template templates/ --output-dir /podinit";

#[derive(clap::Args, Default, Clone)]
#[command(after_help = EXAMPLE)]
pub struct RenderSpec {
    /// A template: a file, - or a folder such as a mounted ConfigMap; repeatable
    #[arg(long = "template", value_name = "PATH")]
    pub templates: Vec<PathBuf>,
    /// How the main container gets the values
    #[arg(long, value_name = "HOW", value_enum, default_value_t)]
    pub via: Via,
    /// Write the one template, or else the hand-over file, here [default: stdout]
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write the hand-over file and every template here
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    pub output_dir: Option<PathBuf>,
    /// Write the templates here too, without the hand-over file
    #[arg(long, value_name = "DIR", requires = "output_dir")]
    pub copy_templates: Option<PathBuf>,
    /// Make this file, empty, for `podinit exec` to write in a container that mounts it alone; repeatable
    #[arg(long, value_name = "NAME", requires = "output_dir")]
    pub reserve: Vec<PathBuf>,
    /// Write the built-in script as _values.sh too, for probes and hooks beside your own entrypoint.sh
    #[arg(long, requires = "output_dir")]
    pub plain_script: bool,
    /// Give templates the new values in `env`, also in place of each <podinit:NAME> there
    #[arg(long)]
    pub placeholders: bool,
    /// Fail unless a file of this name is rendered. PATH is where the program reads it, which may tell its format; repeatable
    #[arg(long, value_name = "NAME[=PATH]", requires = "output_dir")]
    pub expect: Vec<ExpectedFile>,
    /// The files' mode [default: 0755 after #!, else 0644]
    #[arg(long, value_parser = parse_mode)]
    pub mode: Option<u32>,
    /// Repeat the report line in this file, such as /dev/termination-log; repeatable
    #[arg(long, value_name = "FILE")]
    pub report: Vec<PathBuf>,
    /// Keep the addresses in this file, for `podinit probe` and `podinit exec --agree-with`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Copy podinit to this file too, for probes
    #[arg(long, value_name = "FILE")]
    pub copy_podinit: Option<PathBuf>,
    /// Read saved `ip -d -j addr` output instead of the kernel
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub values: ValueArgs,
}

impl RenderSpec {
    /// All that can be settled without reading a file, so the job has no templates yet.
    pub fn resolve(&self, environment: Environment) -> Result<(Query, Job)> {
        let query = self.select.resolve(environment)?;
        let inputs = self.templates.iter().chain(&self.from);
        if inputs.filter(|path| is_stdin(path)).count() > 1 {
            bail_usage!("standard input can be read only once; give a file in place of one -");
        }
        if self.output_dir.is_some() && self.templates.iter().any(|path| is_stdin(path)) {
            bail_usage!("--template - has no name to write under --output-dir; use --output FILE");
        }
        if self.via == Via::None && self.templates.is_empty() {
            bail_usage!("--via none writes only templates; give --template");
        }
        let values = Values::new(&self.values, &query)?;
        // Copying the binary is work of its own, and the main container may bring its own selector.
        if self.templates.is_empty() && self.via != Via::Exec {
            values.require_any()?;
        }
        // A single output takes the template if there is one, and then has no room for the hand-over file.
        let has_room = self.output_dir.is_some() || self.templates.is_empty();
        let job = Job {
            selector: query.selector.clone(),
            values,
            templates: Vec::new(),
            handover: self.via.with_file().filter(|_| has_room),
            adds_plain_script: self.plain_script,
            replaces_env: self.placeholders,
            expected: self.expect.clone(),
        };
        Ok((query, job))
    }

    pub fn load_templates(&self) -> Result<Vec<Template>> {
        let mut templates = super::load::templates(&self.templates)?;
        if self.output_dir.is_some() {
            return Ok(templates);
        }
        match (templates.as_mut_slice(), self.output_file()) {
            ([only], Some(output)) => only.will_be_read_at(&output.to_string_lossy()),
            ([] | [_], _) => {}
            (several, _) => bail_usage!(
                "there are {} templates, and only one can go to stdout or --output; use --output-dir DIR",
                several.len()
            ),
        }
        Ok(templates)
    }

    /// `--output`, unless it means standard output.
    pub fn output_file(&self) -> Option<&Path> {
        self.output
            .as_deref()
            .filter(|path| !is_stdin(path) && *path != Path::new("/dev/stdout"))
    }
}

pub fn parse_mode(text: &str) -> Result<u32, &'static str> {
    match u32::from_str_radix(text.strip_prefix("0o").unwrap_or(text), 8) {
        Ok(mode) if mode <= 0o777 => Ok(mode),
        _ => Err("wanted an octal mode up to 0777, such as 0640"),
    }
}
