//! From a selector, values and templates to finished files.

mod binary;
mod deliver;
mod diagnose;
#[cfg(feature = "manifests")]
mod dry_run;
mod engine;
mod facts;
mod filters;
pub mod guard;
mod handover;
mod json;
mod marks;
mod prepare;
pub mod report;
pub mod shell;
mod source;
mod spec;
mod undefined;
mod values;
mod write;

use std::sync::Arc;

pub use deliver::deliver;
use engine::Engine;
use facts::Facts;
pub use handover::Via;
#[cfg(any(test, fuzzing))]
pub use prepare::prepare;
pub use source::{Gathered, Template, gather};
pub use spec::{RenderSpec, parse_mode};
pub use values::{ValueArgs, Values, is_shell_name};

use crate::diagnostic::{Result, bail, bail_usage};
use crate::input::MIB;
use crate::net::{Finder, Nic, Selector};

const OUTPUT_LIMIT: usize = 8 * MIB;

/// Everything that one run renders.
pub struct Job {
    pub selector: Option<Selector>,
    pub values: Values,
    pub templates: Vec<Template>,
    /// The hand-over file to add, unless a template takes its name.
    pub handover: Option<Via>,
}

pub struct File {
    /// Its path below the output folder.
    pub name: String,
    pub content: Content,
}

pub enum Content {
    Text(String),
    /// A binary file from a directory of templates.
    Copy(Arc<[u8]>),
    /// A copy of the running program.
    Program,
}

pub struct Rendered {
    pub nic: Option<Nic>,
    pub variables: Vec<(String, String)>,
    pub files: Vec<File>,
    /// What to report about the look-ups in templates.
    pub notes: Vec<String>,
}

impl Job {
    /// Renders everything in memory.
    pub fn run(&self, finder: Finder) -> Result<Rendered> {
        guard::begin_job();
        self.validate()?;
        let facts = Arc::new(Facts::new(Some(finder), self.selector.as_ref())?);
        let mut variables = Vec::new();
        for (name, template) in self.values.iter() {
            let value = match (template, &facts.nic) {
                (Some(template), _) => {
                    Engine::new(template, &facts, &variables).render(OUTPUT_LIMIT)?
                }
                (None, Some(nic)) => nic.ip().to_string(),
                (None, None) => return Err(Selector::missing()),
            };
            variables.push((name.to_owned(), value));
        }

        let mut files = Vec::new();
        let mut room = OUTPUT_LIMIT;
        let mut built_in = None;
        if let Some(via) = self.built_in_handover() {
            for (name, value) in &variables {
                via.check_value(name, value)?;
            }
            built_in = via.template();
            if via == Via::Exec {
                files.push(File {
                    name: via.file_name().into(),
                    content: Content::Program,
                });
            }
        }
        for template in built_in.iter().chain(&self.templates) {
            if let Some(bytes) = &template.binary {
                files.push(File {
                    name: template.output_name().into(),
                    content: Content::Copy(bytes.clone()),
                });
                continue;
            }
            let text = Engine::new(template, &facts, &variables).render(room)?;
            if self.handover == Some(Via::Script)
                && template.output_name() == Via::Script.file_name()
                && text.trim().is_empty()
            {
                bail!(
                    "{} renders to nothing, so the container would exit at once; end it with exec \"$@\"",
                    template.origin
                );
            }
            room = room.saturating_sub(text.len());
            files.push(File {
                name: template.output_name().into(),
                content: Content::Text(text),
            });
        }
        Ok(Rendered {
            nic: facts.nic.clone(),
            notes: facts.notes(),
            variables,
            files,
        })
    }

    /// The hand-over whose file podinit writes itself, because no template takes that file's name.
    pub fn built_in_handover(&self) -> Option<Via> {
        let via = self.handover?;
        let is_replaced = self
            .templates
            .iter()
            .any(|template| template.output_name() == via.file_name());
        if is_replaced { None } else { Some(via) }
    }

    /// The faults that need no look-up, so that they are not reported only after `--wait`.
    fn validate(&self) -> Result<()> {
        if self.selector.is_none() && self.values.iter().any(|(_, template)| template.is_none()) {
            return Err(Selector::missing());
        }
        if self.handover == Some(Via::Script)
            && let Some((name, _)) = self.values.iter().find(|(name, _)| !is_shell_name(name))
        {
            bail_usage!(
                "a shell cannot export {name}; use letters, digits and _ only, or --via exec"
            );
        }
        for (n, template) in self.templates.iter().enumerate() {
            if let Some(other) = self
                .templates
                .iter()
                .take(n)
                .find(|t| t.output_name() == template.output_name())
            {
                bail!(
                    "{} and {} would both be written as {}; rename one",
                    other.origin,
                    template.origin,
                    other.output_name()
                );
            }
        }
        self.values
            .templates()
            .chain(&self.templates)
            .try_for_each(engine::compile)
    }
}
