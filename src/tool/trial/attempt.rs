//! One job on a model: a fault is certain unless it rests on something that the model does not know.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::{Error, ErrorKind};

use super::model::Model;
use super::tags::{Distance, Read, Tag, Tags, Uncertainty};
use super::{Outcome, Purpose};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::wording::{clip, listing};
use crate::node::net::Want;
use crate::node::render::diagnose::{cause, chain, spot, undefined};
use crate::node::render::env::SPELLINGS;
use crate::node::render::marks::Marks;
use crate::node::render::placeholder::{POD_FIELD_PREFIX, Syntax};
use crate::node::render::{Content, Engine, Host, Job, guard, lock};
use crate::tool::k8s::inside::{File, first_mark, unknown};

/// Each tag that fails for want of a real value costs one more run of its template.
const MOST_RUNS: usize = 200;

struct Attempt {
    model: Arc<Model>,
    purpose: Purpose,
    /// Of the job's own variables.
    values: BTreeMap<String, Option<Uncertainty>>,
    outcome: Outcome,
    /// The job renders template files, and not only variables.
    has_files: bool,
}

pub fn run(job: &Job, model: Arc<Model>, purpose: Purpose) -> Result<Outcome> {
    let mut attempt = Attempt {
        model,
        purpose,
        values: BTreeMap::new(),
        outcome: Outcome::default(),
        has_files: !job.templates.is_empty(),
    };
    attempt.job(job)?;
    Ok(attempt.outcome)
}

fn uncertain(distance: Distance, name: &str) -> Option<Uncertainty> {
    Some(Uncertainty {
        distance,
        mark: unknown(name),
    })
}

fn marked(text: &str) -> Option<Uncertainty> {
    first_mark(text).map(|mark| Uncertainty {
        distance: Distance::Marked,
        mark: mark.into(),
    })
}

fn is_beyond(uncertainty: &Option<Uncertainty>, distance: Distance) -> bool {
    uncertainty
        .as_ref()
        .is_some_and(|one| one.distance > distance)
}

impl Attempt {
    fn job(&mut self, job: &Job) -> Result<()> {
        job.validate()?;
        let nic = match (&job.selector, &self.model.node) {
            (Some(selector), Some(node)) => node.find(selector, Want::One)?.nics?.pop(),
            (Some(selector), None) => self.model.find(selector, Want::One)?.nics?.pop(),
            (None, _) => None,
        };
        for (name, _) in job.values.iter().filter(|(_, template)| template.is_none()) {
            self.values
                .insert(name.into(), self.of_node(Distance::Address, "ip"));
        }
        let rendered = job.render_by(self.model.clone(), nic, &mut |engine, room| {
            self.template(engine, room)
        })?;
        if self.purpose == Purpose::Preview {
            self.outcome.variables = rendered.variables;
            self.outcome.addresses = rendered
                .look_ups
                .iter()
                .filter(|look_up| self.model.node.is_none() || look_up.selector.route.is_none())
                .flat_map(|look_up| &look_up.nics)
                .map(ToString::to_string)
                .collect();
            for file in rendered.files {
                let text = if let Content::Text(text) = file.content {
                    Some(text)
                } else {
                    None
                };
                self.outcome.files.push((file.name, text));
            }
            let mut unset = lock(&self.model.assumed_unset);
            // A field of the pod stands in for such a name.
            let variables = &self.model.inside.variables;
            unset.retain(|name| !variables.contains_key(&format!("{POD_FIELD_PREFIX}{name}")));
            self.outcome.notes.extend((!unset.is_empty()).then(|| {
                format!(
                    "taken as not set, as the input does not show them: {}",
                    listing(&*unset)
                )
            }));
        }
        Ok(())
    }

    fn of_node(&self, distance: Distance, name: &str) -> Option<Uncertainty> {
        uncertain(distance, name).filter(|_| self.model.node.is_none())
    }

    fn of_read(&self, read: Read, engine: Engine) -> Option<Uncertainty> {
        let inside = &self.model.inside;
        match read {
            Read::Var(name) => self.values.get(name)?.clone(),
            Read::Env(name) if engine.variables.are_in_env && self.values.contains_key(name) => {
                self.values[name].clone()
            }
            Read::Env(name) => match SPELLINGS
                .map(|prefix| format!("{prefix}{name}"))
                .iter()
                .find_map(|spelling| inside.variables.get(spelling))
            {
                Some(text) => {
                    let filled = self
                        .values
                        .iter()
                        .filter(|(name, _)| text.contains(&Syntax::Placeholder.write(name)));
                    filled
                        .filter_map(|(_, one)| one.clone())
                        .max()
                        .max(marked(text))
                }
                None => uncertain(Distance::Assumed, name).filter(|_| inside.may_have(name)),
            },
            Read::File(path) => match inside.file(path) {
                File::Is(bytes) => marked(str::from_utf8(bytes).ok()?),
                File::Unknown => uncertain(Distance::Marked, path),
                File::Absent => None,
            },
            Read::Computed => uncertain(Distance::Assumed, "computed-name"),
            Read::Name(name @ ("hostname" | "gateway")) => uncertain(Distance::Marked, name),
            Read::Name("default_route" | "route_to") if self.model.node.is_some() => {
                uncertain(Distance::Marked, "route")
            }
            Read::Name("ip") => self.of_node(Distance::Address, "ip"),
            Read::Name(name @ ("nic" | "find_ip" | "find_ips" | "find_nic")) => {
                self.of_node(Distance::Node, name)
            }
            Read::Name(_) => None,
        }
    }

    /// The template's text, with marks for what is not known.
    fn template(&mut self, engine: Engine, room: usize) -> Result<String> {
        let original = engine.template;
        let mut tags = Tags::new(original);
        let is_whole = self.pass_faults(engine, &mut tags, room)?;
        let most = tags.all.iter().filter_map(|tag| tag.value.clone()).max();
        if let Some(name) = original
            .origin
            .strip_prefix("--set ")
            .filter(|_| !original.is_file)
        {
            self.values.insert(name.into(), most.clone());
        }
        self.note_choices(&tags);

        // A verdict must not rest on a guess. A preview shows its best one, and has said so.
        let shown = if self.purpose == Purpose::Verdict {
            Distance::Address
        } else {
            Distance::Assumed
        };
        for tag in tags
            .all
            .iter_mut()
            .filter(|tag| tag.prints() && is_beyond(&tag.value, shown))
        {
            let mark = tag
                .value
                .iter()
                .map(|one| one.mark.clone())
                .collect::<String>();
            tag.replace_by(&mark);
        }
        let rests_on_guess = |tag: &Tag| match tag.prints() {
            true => is_beyond(&tag.value, Distance::Address) && !is_beyond(&tag.value, shown),
            false => tag.is_branch() && tag.value.is_some(),
        };
        let is_certain = is_whole && !tags.all.iter().any(rests_on_guess);
        let whole_mark = most.map(|one| one.mark).unwrap_or_default();
        if !is_certain && self.purpose == Purpose::Verdict {
            return Ok(whole_mark);
        }
        match (Engine {
            template: &tags.template(),
            ..engine
        })
        .render(room)
        {
            Ok(text) => Ok(text),
            Err(error) if is_certain => Err(with_own_line(error, &original.origin, &original.text)),
            Err(error) => {
                self.outcome.notes.push(format!(
                    "not shown, as it fails without real values: {}",
                    error.message()
                ));
                Ok(whole_mark)
            }
        }
    }

    fn note_choices(&mut self, tags: &Tags) {
        for tag in tags.all.iter().filter(|_| self.purpose == Purpose::Preview) {
            let what = match &tag.value {
                Some(one) if one.distance == Distance::Marked && tag.is_branch() => {
                    format!("what this gives depends on {}", one.mark)
                }
                _ if tag.reads().contains(&Read::Computed) => {
                    "a name is computed, so a marked or missing value may be behind what this gives"
                        .into()
                }
                _ => continue,
            };
            // The built-in hand-over files only repeat the variables.
            if !tags.place(tag).starts_with("the built-in") {
                self.outcome
                    .notes
                    .push(format!("{}: {what}", tags.place(tag)));
            }
        }
    }

    /// Runs the template until it passes, and puts a mark in place of each tag that may work in a pod.
    /// Returns false if it could not get to the end.
    fn pass_faults(&mut self, engine: Engine, tags: &mut Tags, room: usize) -> Result<bool> {
        for _ in 0..MOST_RUNS {
            tags.follow(|read| self.of_read(read, engine));
            let (template, armed) = (tags.template(), guard::arm(&engine.template.origin));
            *lock(&self.model.missing_file) = None;
            let Err(error) = (Engine {
                template: &template,
                ..engine
            })
            .plain(&Marks::none(template.format), room) else {
                return Ok(true);
            };
            drop(armed);
            // From the outermost `include` to the tag that failed.
            let places = Vec::from_iter(
                chain(&error)
                    .filter(|error| error.name().is_some())
                    .map(|error| tags.find(error)),
            );
            let is_runaway = places.is_empty() || cause(&error).0.kind() == ErrorKind::OutOfFuel;
            if is_runaway || tags.all.iter().all(|tag| tag.value.is_none()) {
                return Err(self.refuse(engine, &error));
            }
            let Some(&index) = places.iter().flatten().last() else {
                return Ok(false);
            };
            let tag = &tags.all[index];
            let includes = places
                .iter()
                .flatten()
                .filter(|&&outer| outer != index)
                .map(|&outer| &tags.all[outer]);
            let path = includes
                .flat_map(|outer| [&outer.value, &outer.path])
                .chain([&tag.path])
                .max()
                .cloned()
                .flatten();
            let fails_whatever_the_values =
                !places.contains(&None) && self.needs_no_value(&error, tag);
            if fails_whatever_the_values {
                if path.is_none() && !(tag.value.is_some() && tag.may_skip(spot(cause(&error).0))) {
                    return Err(self.refuse(engine, &error));
                }
                // `fail()` in a branch is there on purpose.
                if !spot(cause(&error).0).starts_with("fail") {
                    let message = engine.explain(&error).message().to_owned();
                    self.outcome.warnings.push(format!(
                        "a template fails where one of its branches is taken: {message}"
                    ));
                }
            }
            let mark = tag
                .value
                .clone()
                .max(path)
                .map_or_else(|| unknown("value"), |one| one.mark);
            if !tags.all[index].replace_by(&mark) {
                break;
            }
        }
        Ok(false)
    }

    /// Whether the tag would fail in the same way with the pod's own values.
    fn needs_no_value(&self, error: &Error, tag: &Tag) -> bool {
        let (error, own) = cause(error);
        let has_own_values = !is_beyond(&tag.value, Distance::Node);
        if let Some(path) = &*lock(&self.model.missing_file) {
            return tag.value.is_none() || tag.reads().contains(&Read::File(path));
        }
        match (undefined(error), error.kind()) {
            _ if tag.value.is_none() => true,
            (Some(name), _) => match name.split_once('.') {
                Some(("env", name)) => {
                    !name.contains(['.', '[']) && !self.model.inside.may_have(name)
                }
                Some(("nic" | "vars", name)) => !name.contains(['.', '[']),
                _ => {
                    !name.contains(['.', '['])
                        && !tag.uncertain_names.iter().any(|known| known == name)
                }
            },
            (_, ErrorKind::UnknownFilter | ErrorKind::UnknownTest | ErrorKind::UnknownFunction) => {
                true
            }
            (
                _,
                ErrorKind::SyntaxError | ErrorKind::TooManyArguments | ErrorKind::MissingArgument,
            ) => has_own_values,
            // `hostport` takes any address, so the fault is in the port.
            _ => {
                own.is_some()
                    && spot(error).starts_with("hostport")
                    && !is_beyond(&tag.value, Distance::Address)
            }
        }
    }

    fn refuse(&self, engine: Engine, error: &Error) -> Diagnostic {
        let lacks_variable = undefined(cause(error).0)
            .and_then(|name| name.split_once(['.', '[']))
            .is_some_and(|(root, _)| root == "env");
        let lacks_file = lock(&self.model.missing_file).is_some();
        let diagnostic = engine.explain(error);
        if !self.model.inside.has_empty_image || !(lacks_variable || lacks_file) {
            return diagnostic;
        }
        let flags = if self.has_files {
            "--via exec --render each-start"
        } else {
            "--via exec"
        };
        diagnostic.advise(format!(
            "{flags}, if the container's image or own mounts have it; a container with no command also needs --inspect-image"
        ))
    }
}

/// Shows the line as its author wrote it, without the marks.
fn with_own_line(error: Diagnostic, origin: &str, text: &str) -> Diagnostic {
    match error
        .line_number()
        .filter(|_| error.message().starts_with(origin))
    {
        Some(number) => error.with_source_line(
            number,
            clip(text.lines().nth(number - 1).unwrap_or_default(), 200),
        ),
        None => error,
    }
}
