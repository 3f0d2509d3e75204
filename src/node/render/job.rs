//! One run: the handed-over variables, and then the files.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::engine::{self, Engine};
use super::env::Variables;
use super::expected::ExpectedFile;
use super::facts::Facts;
use super::guard;
use super::handover::Via;
use super::host::Host;
use super::lock::lock;
use super::rendered::{Content, OUTPUT_LIMIT, PLAIN_SCRIPT, Rendered, RenderedFile};
use super::template::Template;
use super::values::Values;
use crate::base::diagnostic::{Result, bail, bail_usage, failure};
use crate::base::wording::{is_shell_name, listing, suggestion};
use crate::node::net::{LookUp, Nic, Selector, Want};

/// Runs one template, to at most so many bytes.
type RunTemplate<'r> = dyn FnMut(Engine, usize) -> Result<String> + 'r;

/// Everything that one run renders.
#[derive(Default, Clone)]
pub struct Job {
    pub selector: Option<Selector>,
    pub values: Values,
    pub templates: Vec<Template>,
    /// The hand-over file to add, unless a template takes its name.
    pub handover: Option<Via>,
    /// Adds [`PLAIN_SCRIPT`].
    pub adds_plain_script: bool,
    /// In a file, `env` has the new values of the handed-over variables.
    pub replaces_env: bool,
    /// The files that a container mounts alone.
    pub expected: Vec<ExpectedFile>,
}

impl Job {
    /// Looks the address up, and renders everything in memory.
    pub fn run(&self, host: Arc<dyn Host>) -> Result<Rendered> {
        self.validate()?;
        let nic = match &self.selector {
            Some(selector) => host.find(selector, Want::One)?.nics?.pop(),
            None => None,
        };
        self.render(host, nic)
    }

    /// Renders everything in memory, with `nic` as the selector's answer.
    pub fn render(&self, host: Arc<dyn Host>, nic: Option<Nic>) -> Result<Rendered> {
        self.render_by(host, nic, &mut |engine, room| engine.render(room))
    }

    /// As [`Self::render`], with another way to run each template.
    pub fn render_by(
        &self,
        host: Arc<dyn Host>,
        nic: Option<Nic>,
        run: &mut RunTemplate,
    ) -> Result<Rendered> {
        let facts = Arc::new(Facts::new(host, self.selector.as_ref(), nic));
        let variables = self.render_variables(&facts, run)?;
        let files = self.render_files(&facts, &variables, run)?;
        let mut look_ups = Vec::new();
        if let (Some(selector), Some(nic)) = (&self.selector, &facts.nic) {
            look_ups.push(LookUp::one(selector, nic.clone()));
        }
        look_ups.append(&mut lock(&facts.look_ups));
        Ok(Rendered {
            look_ups,
            nic: facts.nic.clone(),
            notes: facts.notes(),
            variables: variables.known,
            files,
        })
    }

    /// Each `--set` sees the variables before it.
    fn render_variables(&self, facts: &Arc<Facts>, run: &mut RunTemplate) -> Result<Variables> {
        let mut variables = Variables {
            pending: self.values.names(),
            ..Variables::default()
        };
        for (name, template) in self.values.iter() {
            let value = match (template, &facts.nic) {
                (Some(template), _) => run(template.engine(facts, &variables), OUTPUT_LIMIT)?,
                (None, Some(nic)) => nic.ip().to_string(),
                (None, None) => return Err(Selector::missing()),
            };
            variables.pending.retain(|pending| pending != name);
            variables.known.push((name.to_owned(), value));
        }
        variables.are_in_env = self.replaces_env;
        Ok(variables)
    }

    /// The hand-over files, and then the templates.
    fn render_files(
        &self,
        facts: &Arc<Facts>,
        variables: &Variables,
        run: &mut RunTemplate,
    ) -> Result<Vec<RenderedFile>> {
        let mut files = Vec::new();
        let mut room = OUTPUT_LIMIT;
        let mut built_in = None;
        if let Some(via) = self.built_in_handover() {
            for (name, value) in &variables.known {
                via.check_value(name, value)?;
            }
            built_in = via.template();
            if via == Via::Exec {
                files.push(RenderedFile {
                    name: via.file_name().into(),
                    content: Content::Program,
                });
            }
        }
        let mut plain_script = None;
        if self.adds_plain_script {
            plain_script = Via::Script.template().map(|script| Template {
                name: PLAIN_SCRIPT.into(),
                ..script
            });
        }
        for template in built_in.iter().chain(&plain_script).chain(&self.templates) {
            let content = match &template.binary {
                Some(bytes) => Content::Copy(bytes.clone()),
                None => {
                    let text = run(template.engine(facts, variables), room)?;
                    self.refuse_empty_entrypoint(template, &text)?;
                    room = room.saturating_sub(text.len());
                    Content::Text(text)
                }
            };
            let name = template.output_name().into();
            files.push(RenderedFile { name, content });
        }
        Ok(files)
    }

    pub fn add_templates(&mut self, templates: impl IntoIterator<Item = Template>) {
        for mut template in templates {
            let name = template.output_name().to_owned();
            let expected = self.expected.iter().filter(|file| file.name == name);
            for path in expected.filter_map(|file| file.path.as_deref()) {
                template.will_be_read_at(path);
            }
            self.templates.push(template);
        }
    }

    /// Refuses a run that would not write a file which the container mounts. kubelet would give it a folder, or an empty file.
    pub fn require_expected_files(&self) -> Result<()> {
        let written = self.templates.iter().map(Template::output_name);
        let written: Vec<_> = written.chain(self.handover.map(Via::file_name)).collect();
        for ExpectedFile { name, .. } in &self.expected {
            if !written.contains(&name.as_str()) {
                let hint = suggestion(name, written.iter().copied());
                let error = failure!(
                    "{name} is to be placed, but no file is rendered with that name{hint}"
                );
                return Err(error
                    .saw(listing(written))
                    .advise("give a template that name, or change --place"));
            }
        }
        Ok(())
    }

    fn refuse_empty_entrypoint(&self, template: &Template, text: &str) -> Result<()> {
        let is_entrypoint = template.output_name() == Via::Script.file_name();
        if self.handover == Some(Via::Script) && is_entrypoint && text.trim().is_empty() {
            let origin = &template.origin;
            bail!(
                "{origin} renders to nothing, so the container would exit at once; end it with exec \"$@\""
            );
        }
        Ok(())
    }

    /// The hand-over whose file podinit writes itself, because no template takes that file's name.
    pub fn built_in_handover(&self) -> Option<Via> {
        let mut names = self.templates.iter().map(Template::output_name);
        self.handover
            .filter(|via| !names.any(|name| name == via.file_name()))
    }

    /// The faults that need no look-up, so that they are not reported only after `--wait`.
    pub fn validate(&self) -> Result<()> {
        guard::begin_job();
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
        let mut written = BTreeMap::new();
        for template in &self.templates {
            let (name, origin) = (template.output_name(), &template.origin);
            if self.handover == Some(Via::Exec) && name == Via::Exec.file_name() {
                bail!("{origin} would be written over the copy of podinit; rename it");
            }
            if let Some(other) = written.insert(name, origin) {
                bail!("{other} and {origin} would both be written as {name}; rename one");
            }
        }
        self.values
            .templates()
            .chain(&self.templates)
            .try_for_each(engine::compile)
    }
}
