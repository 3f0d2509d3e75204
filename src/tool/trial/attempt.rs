//! One job on a model of a container.
//!
//! Each template runs until it passes: a tag that fails for want of a real value gets a mark in its place, and any
//! other failure is the job's.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::Error;

use super::code::Read;
use super::fault::TrialFailure;
use super::model::Model;
use super::outcome::{Purpose, TrialOutcome};
use super::outside::Outside;
use super::tags::{Tags, TracedTag};
use super::uncertainty::{Distance, Uncertainty, is_beyond, uncertain};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::wording::listing;
use crate::node::net::Want;
use crate::node::render::diagnose::with_line_of;
use crate::node::render::errors::{cause, undefined};
use crate::node::render::placeholder::POD_FIELD_PREFIX;
use crate::node::render::{Content, Engine, Host, Job, Rendered, Template, guard, lock};

/// Each tag that fails for want of a real value costs one more run of its template.
const MOST_RUNS: usize = 200;

struct Attempt<'j> {
    job: &'j Job,
    model: Arc<Model>,
    purpose: Purpose,
    /// How far each of the job's own variables is uncertain.
    handed_over: BTreeMap<String, Option<Uncertainty>>,
    outcome: TrialOutcome,
}

pub fn run(job: &Job, model: Arc<Model>, purpose: Purpose) -> Result<TrialOutcome> {
    let mut attempt = Attempt {
        job,
        model,
        purpose,
        handed_over: BTreeMap::new(),
        outcome: TrialOutcome::default(),
    };
    let rendered = attempt.render_job();
    match purpose {
        Purpose::Verdict => drop(rendered?),
        Purpose::Preview => attempt.describe(rendered?),
        Purpose::FindRefusals => {}
    }
    Ok(attempt.outcome)
}

impl Attempt<'_> {
    fn render_job(&mut self) -> Result<Rendered> {
        let job = self.job;
        job.validate()?;
        let nic = match (&job.selector, &self.model.node) {
            (Some(selector), Some(node)) => node.find(selector, Want::One)?.nics?.pop(),
            (Some(selector), None) => self.model.find(selector, Want::One)?.nics?.pop(),
            (None, _) => None,
        };
        let of_address = match self.model.node {
            Some(_) => None,
            None => uncertain(Distance::Address, "ip"),
        };
        for (name, _) in job.values.iter().filter(|(_, template)| template.is_none()) {
            self.handed_over.insert(name.into(), of_address.clone());
        }
        job.render_by(self.model.clone(), nic, &mut |engine, room| {
            self.render_template(engine, room)
        })
    }

    /// Fills in what a preview shows.
    fn describe(&mut self, rendered: Rendered) {
        let (model, outcome) = (&self.model, &mut self.outcome);
        outcome.variables = rendered.variables;
        for look_up in &rendered.look_ups {
            // A saved node has no routes, so the answer to such a look-up is shown as a mark.
            if model.node.is_none() || look_up.selector.route.is_none() {
                outcome
                    .addresses
                    .extend(look_up.nics.iter().map(ToString::to_string));
            }
        }
        for file in rendered.files {
            let text = match file.content {
                Content::Text(text) => Some(text),
                _ => None,
            };
            outcome.files.push((file.name, text));
        }
        let mut unset = lock(&model.assumed_unset);
        // A field of the pod stands in for such a name.
        unset.retain(|name| {
            !model
                .inside
                .variables
                .contains_key(&format!("{POD_FIELD_PREFIX}{name}"))
        });
        if !unset.is_empty() {
            let names = listing(&*unset);
            outcome.notes.push(format!(
                "taken as not set, as the input does not show them: {names}"
            ));
        }
    }

    /// The template's text, with marks for what is not known.
    fn render_template(&mut self, engine: Engine, room: usize) -> Result<String> {
        let original = engine.template;
        let mut tags = Tags::new(original);
        let has_reached_end = self.replace_failing_tags(engine, &mut tags, room)?;

        let uncertainty = tags.all.iter().filter_map(|tag| tag.value.clone()).max();
        let is_its_set = |(_, template): &(&str, Option<&Template>)| *template == Some(original);
        if let Some((name, _)) = self.job.values.iter().find(is_its_set) {
            self.handed_over.insert(name.into(), uncertainty.clone());
        }
        let mark_for_all = uncertainty.map(|one| one.mark).unwrap_or_default();
        if self.purpose == Purpose::Preview {
            self.note_choices(&tags);
        }

        // A verdict must not rest on a guess. A preview shows its best one, and has said so.
        let shown = match self.purpose {
            Purpose::Verdict => Distance::Address,
            Purpose::Preview | Purpose::FindRefusals => Distance::Assumed,
        };
        for tag in tags.all.iter_mut().filter(|tag| tag.code.prints) {
            if let Some(value) = tag.value.clone().filter(|value| value.distance > shown) {
                tag.replace_by(&value.mark);
            }
        }
        let is_certain = has_reached_end && !tags.all.iter().any(|tag| is_guessed(tag, shown));
        let is_pointless = match self.purpose {
            Purpose::Verdict => !is_certain,
            Purpose::FindRefusals => !has_reached_end,
            Purpose::Preview => false,
        };
        if is_pointless {
            return Ok(mark_for_all);
        }
        match engine.with_template(&tags.template()).render(room) {
            Ok(text) => Ok(text),
            Err(error) if self.purpose == Purpose::FindRefusals => {
                let location = error
                    .location()
                    .map(|(file, line)| format!("{file}:{line}"));
                self.outcome.refusals.extend(location);
                Ok(mark_for_all)
            }
            Err(error) if is_certain => Err(with_authors_line(error, original)),
            Err(error) => {
                let cause = error.message();
                self.outcome.notes.push(format!(
                    "not shown, as it fails without real values: {cause}"
                ));
                Ok(mark_for_all)
            }
        }
    }

    /// Notes each tag where the preview has had to choose, and no mark shows that.
    fn note_choices(&mut self, tags: &Tags) {
        for tag in &tags.all {
            let note = match &tag.value {
                Some(value) if value.distance == Distance::Marked && tag.code.is_branch() => {
                    format!("what this gives depends on {}", value.mark)
                }
                _ if tag.reads().contains(&Read::Computed) => {
                    "a name is computed, so a marked or missing value may be behind what this gives"
                        .into()
                }
                _ => continue,
            };
            self.outcome
                .notes
                .push(format!("{}: {note}", tags.location(tag)));
        }
    }

    /// Runs the template until it passes, and puts a mark in place of each tag that may work in a pod.
    /// Returns false if it could not get to the end.
    fn replace_failing_tags(
        &mut self,
        engine: Engine,
        tags: &mut Tags,
        room: usize,
    ) -> Result<bool> {
        let outside = Outside {
            model: &self.model,
            handed_over: &self.handed_over,
            are_in_env: engine.variables.are_in_env,
        };
        for _ in 0..MOST_RUNS {
            tags.trace(|read| outside.uncertainty(read));
            *lock(&self.model.missing_file) = None;
            let template = tags.template();
            let result = {
                let _guard = guard::arm(&template.origin);
                engine.with_template(&template).unquoted(room)
            };
            let Err(error) = result else {
                return Ok(true);
            };
            match TrialFailure::judge(&error, tags, &self.model) {
                TrialFailure::Certain => return Err(self.refusal(engine, &error)),
                TrialFailure::Untraced => break,
                TrialFailure::Possible {
                    index,
                    mark,
                    deserves_warning,
                } => {
                    if deserves_warning {
                        self.outcome.warnings.push(format!(
                            "a template fails where one of its branches is taken: {}",
                            engine.explain(&error).message()
                        ));
                    }
                    if !tags.all[index].replace_by(&mark) {
                        break;
                    }
                }
            }
        }
        Ok(false)
    }

    /// The error, with the way on if the template has run in podinit's own empty image.
    fn refusal(&self, engine: Engine, error: &Error) -> Diagnostic {
        let lacks_variable = undefined(cause(error).0)
            .and_then(|expression| expression.split_once(['.', '[']))
            .is_some_and(|(map, _)| map == "env");
        let lacks_file = lock(&self.model.missing_file).is_some();
        let diagnostic = engine.explain(error);
        if !self.model.inside.has_empty_image || !(lacks_variable || lacks_file) {
            return diagnostic;
        }
        let flags = if self.job.templates.is_empty() {
            "--via exec"
        } else {
            "--via exec --render each-start"
        };
        diagnostic.advise(format!(
            "{flags}, if the container's image or own mounts have it; a container with no command also needs --inspect-image"
        ))
    }
}

/// Whether a tag's effect on the output is a guess. Values beyond `shown` are printed as marks, which are none.
fn is_guessed(tag: &TracedTag, shown: Distance) -> bool {
    if tag.code.prints {
        is_beyond(&tag.value, Distance::Address) && !is_beyond(&tag.value, shown)
    } else {
        tag.code.is_branch() && tag.value.is_some()
    }
}

/// Shows the line as its author wrote it, without the marks.
fn with_authors_line(error: Diagnostic, template: &Template) -> Diagnostic {
    let Some((name, number)) = error.location() else {
        return error;
    };
    let name = name.to_owned();
    with_line_of(template, error, &name, number)
}
