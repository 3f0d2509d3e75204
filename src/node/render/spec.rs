//! What one run of `podinit render` is asked to do.

use std::path::{Path, PathBuf};

use super::{FileArgs, Job, Template, ValueArgs, Values, Via};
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
    #[command(flatten)]
    pub files: FileArgs,
    /// How the main container gets the values
    #[arg(long, value_name = "HOW", value_enum, default_value_t)]
    pub via: Via,
    /// Write the one template, or else the hand-over file, here [default: stdout]
    #[arg(long, value_name = "FILE", conflicts_with = "output_dir")]
    pub output: Option<PathBuf>,
    /// Make this file, empty, for `podinit exec` to write in a container that mounts it alone; repeatable
    #[arg(long, value_name = "NAME", requires = "output_dir")]
    pub reserve: Vec<PathBuf>,
    /// Write the built-in script as _values.sh too, for probes and hooks beside your own entrypoint.sh
    #[arg(long, requires = "output_dir")]
    pub plain_script: bool,
    /// Give templates the new values in `env`, also in place of each <podinit:NAME> there
    #[arg(long)]
    pub placeholders: bool,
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
        let inputs = self.files.templates.iter().chain(&self.from);
        if inputs.filter(|path| is_stdin(path)).count() > 1 {
            bail_usage!("standard input can be read only once; give a file in place of one -");
        }
        if self.files.output_dir.is_some() && self.files.templates.iter().any(|path| is_stdin(path))
        {
            bail_usage!("--template - has no name to write under --output-dir; use --output FILE");
        }
        if self.via == Via::None && self.files.templates.is_empty() {
            bail_usage!("--via none writes only templates; give --template");
        }
        let values = Values::new(&self.values, &query)?;
        // Copying the binary is work of its own, and the main container may bring its own selector.
        if self.files.templates.is_empty() && self.via != Via::Exec {
            values.require_any()?;
        }
        // A single output takes the template if there is one, and then has no room for the hand-over file.
        let has_room = self.files.output_dir.is_some() || self.files.templates.is_empty();
        let job = Job {
            selector: query.selector.clone(),
            values,
            templates: Vec::new(),
            handover: if has_room { self.via.with_file() } else { None },
            adds_plain_script: self.plain_script,
            replaces_env: self.placeholders,
            expected: self.files.expect.clone(),
        };
        Ok((query, job))
    }

    pub fn load_templates(&self) -> Result<Vec<Template>> {
        let mut templates = super::load::templates(&self.files.templates)?;
        if self.files.output_dir.is_some() {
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
