//! What one run of `podinit render` is asked to do.

use std::path::{Path, PathBuf};

use super::{Job, Template, Values, Via, shell};
use crate::diagnostic::{Result, bail_usage};
use crate::input::is_stdin;
use crate::net::{Environment, Query, SelectorSpec};

/// Each field is named after its flag.
#[derive(Default)]
pub struct RenderSpec {
    pub selectors: SelectorSpec,
    pub wait: Option<String>,
    pub var: Vec<String>,
    pub set: Vec<String>,
    pub template: Vec<PathBuf>,
    pub via: Via,
    pub output: Option<PathBuf>,
    pub output_dir: Option<PathBuf>,
    pub copy_templates: Option<PathBuf>,
    pub mode: Option<u32>,
    pub report: Option<PathBuf>,
    pub from: Option<PathBuf>,
}

impl RenderSpec {
    /// All that can be settled without reading a file, so the job has no templates yet.
    pub fn resolve(&self, environment: Environment) -> Result<(Query, Job)> {
        let query = Query::new(self.selectors.clone(), self.wait.clone(), environment)?;
        if self
            .template
            .iter()
            .chain(&self.from)
            .filter(|path| is_stdin(path))
            .count()
            > 1
        {
            bail_usage!("standard input can be read only once; give a file in place of one -");
        }
        if self.output_dir.is_some() && self.template.iter().any(|path| is_stdin(path)) {
            bail_usage!("--template - has no name to write under --output-dir; use --output FILE");
        }
        if self.via == Via::None && self.template.is_empty() {
            bail_usage!("--via none writes only templates; give --template");
        }
        // Copying the binary is work of its own, and the main container may bring its own selector.
        let has_other_work = !self.template.is_empty() || self.via == Via::Exec;
        let job = Job {
            selector: query.selector.clone(),
            values: Values::new(&self.var, &self.set, &query, has_other_work)?,
            templates: Vec::new(),
            // A single output takes the template if there is one, and then has no room for the hand-over file.
            handover: if self.output_dir.is_some() || self.template.is_empty() {
                self.via.with_file()
            } else {
                None
            },
        };
        Ok((query, job))
    }

    pub fn load_templates(&self) -> Result<Vec<Template>> {
        let mut templates = Vec::new();
        for path in &self.template {
            templates.extend(Template::load(path)?);
        }
        if self.output_dir.is_some() {
            return Ok(templates);
        }
        match (templates.as_mut_slice(), self.output_file()) {
            ([only], Some(output)) => {
                only.is_script = shell::is_script(&output.to_string_lossy(), "")
            }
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
