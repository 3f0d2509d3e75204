//! Trying a job away from its node, to find the faults that would show on any node.
//!
//! The guard stops a runaway template by ending its process. So the templates run in a child
//! process, and the caller gets an error like any other.

mod certainty;
mod reads;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, PipeWriter, Read};
use std::sync::{Arc, Mutex};

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult};
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Context, Diagnostic, Result, bail};
use crate::node::render::env::Variables;
use crate::node::render::facts::Facts;
use crate::node::render::prepare::literal_stretches;
use crate::node::render::{Host, Job, OUTPUT_LIMIT, Template, ValueArgs, Via, guard};

use crate::node::net::{Answer, Nic, Selector, Want};

/// What a dry run sees in place of any value that only the node knows.
const STAND_IN: &str = "192.0.2.1";

struct StandIns {
    /// The environment variables that are not set.
    lacking: BTreeSet<String>,
}

impl Host for StandIns {
    fn find(&self, _: &Selector, _: Want) -> Result<Answer> {
        let nic = Nic {
            name: "eth0".into(),
            net: format!("{STAND_IN}/24").parse()?,
            mac: "02:00:00:00:00:01".parse().ok(),
            mtu: Some(1500),
            vrf: None,
        };
        Ok(Answer {
            nics: Ok(vec![nic]),
            explanation: Vec::new(),
            nothing_fits: false,
        })
    }

    fn gateway(&self, _: &Selector, _: &Nic) -> Result<Option<std::net::IpAddr>> {
        Ok(STAND_IN.parse().ok())
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        (!self.lacking.contains(name) && !name.starts_with("PODINIT_")).then(|| STAND_IN.into())
    }

    fn variable_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn has_file(&self, _: &str) -> bool {
        true
    }

    fn file(&self, _: &str) -> Result<Vec<u8>> {
        Ok(STAND_IN.into())
    }

    fn hostname(&self) -> Option<String> {
        Some(STAND_IN.into())
    }
}

/// A fault that a dry run met, and that is no reason to refuse the templates themselves.
#[derive(Clone, Serialize, Deserialize)]
pub enum Doubt {
    /// A variable with no default is not set.
    Unsupplied(Diagnostic),
    /// It is in a branch that real values may never take.
    InBranch(Diagnostic),
}

/// All that a dry run's result depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Inputs {
    has_selector: bool,
    values: ValueArgs,
    templates: Vec<Template>,
    handover: Option<Via>,
    lacking: BTreeSet<String>,
}

/// A manifest can hold thousands of pods with the same templates, and one child process serves them all.
static RESULTS: Mutex<BTreeMap<Inputs, Result<Vec<Doubt>>>> = Mutex::new(BTreeMap::new());

impl Job {
    /// Renders with stand-in values, and fails only for what real values could not mend.
    /// `is_set` says whether an environment variable may be there.
    pub fn dry_run(&self, is_set: impl Fn(&str) -> bool) -> Result<Vec<Doubt>> {
        let mut all = self.values.templates().chain(&self.templates).peekable();
        if all.peek().is_none() {
            return self.validate().map(|()| Vec::new());
        }
        let read = all.flat_map(Template::variables_read);
        let lacking: BTreeSet<String> = read.filter(|name| !is_set(name)).collect();
        let inputs = Inputs {
            has_selector: self.selector.is_some(),
            values: self.values.to_args(),
            templates: self.templates.clone(),
            handover: self.handover,
            lacking: lacking.clone(),
        };
        let mut results = crate::node::render::lock(&RESULTS);
        results
            .entry(inputs)
            .or_insert_with(|| in_child_process(|| self.render_with_stand_ins(lacking)))
            .clone()
    }

    fn render_with_stand_ins(&self, lacking: BTreeSet<String>) -> Result<Vec<Doubt>> {
        guard::begin_job();
        self.validate()?;
        let host = Arc::new(StandIns {
            lacking: lacking.clone(),
        });
        let nic = match &self.selector {
            Some(selector) => host.find(selector, Want::One)?.nics?.pop(),
            None => None,
        };
        let facts = Arc::new(Facts::new(host, self.selector.as_ref(), nic));
        let (mut variables, mut doubts) = (Variables::default(), Vec::new());
        for (name, template) in self.values.iter() {
            if let Some(template) = template {
                let rendered = template.dry_run(&facts, &variables, &lacking, &mut doubts)?;
                if let Some(via) = self.built_in_handover()
                    && let Some(certain) = template.certain_text(rendered)
                {
                    via.check_value(name, &certain)?;
                }
            }
            variables.known.push((name.to_owned(), STAND_IN.to_owned()));
        }
        for template in &self.templates {
            template.dry_run(&facts, &variables, &lacking, &mut doubts)?;
        }
        Ok(doubts)
    }
}

impl Template {
    /// It gives no text if it met an error that real values might mend.
    fn dry_run(
        &self,
        facts: &Arc<Facts>,
        variables: &Variables,
        lacking: &BTreeSet<String>,
        doubts: &mut Vec<Doubt>,
    ) -> Result<Option<String>> {
        const OF_THE_NODE: [&str; 9] = [
            "ip", "nic", "vars", "env", "hostname", "file", "find_ip", "find_ips", "find_nic",
        ];
        let engine = self.engine(facts, variables);
        let armed = guard::arm(&self.origin);
        let error = match engine.plain(
            &crate::node::render::marks::Marks::none(self.format),
            OUTPUT_LIMIT,
        ) {
            Ok(text) => return Ok(Some(text)),
            Err(error) => error,
        };
        drop(armed);
        let may_be_avoided = certainty::is_in_branch(&error)
            && OF_THE_NODE.iter().any(|name| self.uses_global(name));
        let is_lacking =
            certainty::unset_variable(&error).is_some_and(|name| lacking.contains(name));
        match (certainty::is_certain(&error), may_be_avoided) {
            (true, false) => return Err(engine.explain(&error)),
            (true, true) => doubts.push(Doubt::InBranch(engine.explain(&error))),
            (false, false) if is_lacking => doubts.push(Doubt::Unsupplied(engine.explain(&error))),
            (false, _) => {}
        }
        Ok(None)
    }

    /// The text that it gives on every node, with a stand-in for each part that depends on the node.
    /// Returns `None` if a statement or white space control could leave some of the text out.
    fn certain_text(&self, rendered: Option<String>) -> Option<String> {
        if self.outside_names().is_empty() {
            return rendered;
        }
        let tags = ["{%", "{#", "{{-", "-}}"];
        let stretches = literal_stretches(&self.text).into_iter();
        let text = Vec::from_iter(stretches.map(|(_, text)| text)).join(STAND_IN);
        (!tags.iter().any(|tag| self.text.contains(tag))).then_some(text)
    }
}

#[allow(unsafe_code)]
fn in_child_process(work: impl FnOnce() -> Result<Vec<Doubt>>) -> Result<Vec<Doubt>> {
    const CANNOT_START: &str = "cannot start a process to try the templates";
    let (mut reader, writer) = io::pipe().context(CANNOT_START)?;
    // SAFETY: podinit starts no threads, so no lock can be held in the child by a thread that is not there.
    let child = match unsafe { unistd::fork() }.context(CANNOT_START)? {
        ForkResult::Parent { child } => child,
        ForkResult::Child => {
            report(work, &writer);
            // SAFETY: `_exit` only ends the process. Unlike `exit`, it does not flush the parent's buffers again.
            unsafe { nix::libc::_exit(0) }
        }
    };
    drop(writer);
    let mut said = String::new();
    reader.read_to_string(&mut said)?;
    match waitpid(child, None)? {
        WaitStatus::Exited(_, 0) => serde_json::from_str(&said)?,
        WaitStatus::Signaled(_, signal, _) => {
            bail!("the process that tried the templates was ended by {signal}")
        }
        _ => bail!("{}", said.trim_start_matches("podinit: ").trim_end()),
    }
}

/// Writes the result as JSON. If the guard ends the process first, its message goes the same way.
fn report(work: impl FnOnce() -> Result<Vec<Doubt>>, pipe: &PipeWriter) {
    let result = unistd::dup2_stderr(pipe)
        .map_err(Diagnostic::from)
        .and_then(|()| work());
    // If this fails, the parent finds no JSON and says so.
    let _ = serde_json::to_writer(pipe, &result);
}
