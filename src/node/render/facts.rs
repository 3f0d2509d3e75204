//! What templates can see: addresses, the environment, files.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::binary::Binary;
use super::env::{Env, Unset, Variables};
use super::errors::{bad_template, bad_value};
use super::{Host, guard, lock, nic, report};
use crate::base::diagnostic::{Context, Result, failure, usage};
use crate::base::input;
use crate::base::wording::{listing, parse_switch, suggestion};
use crate::node::net::{Arity, KEYS, LookUp, Nic, Selector, Want, WrittenSelector};

/// Reading the kernel costs about as much time as this many instructions.
const LOOKUP_FUEL: u64 = 50_000;

/// So that the report fits a pod's status.
const MOST_NOTES: usize = 8;

const OPTIONAL: &str = "optional";

pub struct Facts {
    host: Arc<dyn Host>,
    pub nic: Option<Nic>,
    nic_value: Option<Value>,
    /// Answers are kept, so that every file of one run tells the same story.
    answers: Mutex<BTreeMap<String, Value>>,
    /// What the report says of the look-ups in templates.
    notes: Mutex<Vec<String>>,
    /// The look-ups that templates have made.
    pub look_ups: Mutex<Vec<LookUp>>,
}

impl Facts {
    /// `nic` is what the run's own `selector` gave.
    pub fn new(host: Arc<dyn Host>, selector: Option<&Selector>, nic: Option<Nic>) -> Self {
        Self {
            nic_value: selector
                .zip(nic.as_ref())
                .map(|(selector, one)| nic::value(&host, selector, one)),
            host,
            notes: Mutex::new(nic.as_ref().and_then(Nic::vrf_note).into_iter().collect()),
            nic,
            answers: Mutex::default(),
            look_ups: Mutex::default(),
        }
    }

    /// An optional look-up gives an empty list on a node that has no such link or address.
    fn find(&self, selector: &Selector, want: Want, need: Need) -> Result<Vec<Nic>> {
        let answer = guard::paused(|| self.host.find(selector, want))?;
        if need == Need::Optional && answer.nothing_fits {
            return Ok(Vec::new());
        }
        answer.nics
    }

    fn note(&self, selector: &Selector, found: &[Nic]) {
        self.add_notes(match found.first() {
            None => Some(report::fallback_note(selector)),
            Some(nic) if self.nic.as_ref() == Some(nic) => None,
            Some(nic) => Some(report::found_note(nic)),
        });
        self.add_notes(found.iter().filter_map(Nic::vrf_note));
    }

    fn add_notes(&self, new: impl IntoIterator<Item = String>) {
        let mut notes = lock(&self.notes);
        for note in new {
            if !notes.contains(&note) && notes.len() < MOST_NOTES {
                notes.push(note);
            }
        }
    }

    pub fn notes(&self) -> Vec<String> {
        lock(&self.notes).clone()
    }

    fn remembered(
        &self,
        key: String,
        ask: impl FnOnce() -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        if let Some(answer) = lock(&self.answers).get(&key) {
            return Ok(answer.clone());
        }
        let answer = ask()?;
        lock(&self.answers).insert(key, answer.clone());
        Ok(answer)
    }

    /// The list of NICs that a call's keyword arguments select.
    fn lookup(&self, state: &State, kwargs: &Kwargs, want: Want) -> Result<Value, Error> {
        let arguments = selector_arguments(kwargs)?;
        // An argument that the template does not spell out may come from the environment or a file.
        let spelled_out = arguments
            .0
            .iter()
            .all(|(_, text)| is_spelled_out(state, text));
        let keywords = listing(kwargs.args());
        let mut selector = match Selector::new(arguments) {
            Ok(selector) => selector,
            Err(error) if spelled_out => return Err(bad_template(error)),
            Err(_) => {
                return Err(bad_value(failure!(
                    "the computed value of {keywords} is not a valid selector; try it with `podinit ip`"
                )));
            }
        };
        let need = Need::from_arguments(kwargs)?;
        let key = format!("{want:?} {need:?} {selector}");
        if !spelled_out {
            selector.alias = Some(format!("the computed {keywords}"));
        }
        self.remembered(key, || {
            state.consume_fuel(LOOKUP_FUEL)?;
            let found = self.find(&selector, want, need).map_err(bad_value)?;
            self.note(&selector, &found);
            let value = found
                .iter()
                .map(|one| nic::value(&self.host, &selector, one))
                .collect();
            lock(&self.look_ups).push(LookUp {
                selector,
                want,
                nics: found,
            });
            Ok(value)
        })
    }

    fn file(&self, state: &State, path: &str, kwargs: &Kwargs) -> Result<Value, Error> {
        if kwargs.args().any(|keyword| keyword != OPTIONAL) {
            return Err(bad_template(usage!(
                "file() takes only a path and {OPTIONAL}=true"
            )));
        }
        if Need::from_arguments(kwargs)? == Need::Optional && !self.host.has_file(path) {
            return Ok(Value::from(()));
        }
        self.remembered(format!("file {path}"), || {
            let name = if is_spelled_out(state, path) {
                path
            } else {
                "the file at the computed path"
            };
            let cannot_read = format!("cannot read {name}");
            let bytes = self
                .host
                .file(path)
                .context(&cannot_read)
                .map_err(bad_value)?;
            // The content is a value, such as a password, so every byte of it is kept.
            Ok(match String::from_utf8(bytes) {
                Ok(text) => text.into(),
                Err(error) => Value::from_object(Binary {
                    refusal: input::not_utf8(&error)
                        .context(cannot_read)
                        .advise("for a binary file, `| b64encode`"),
                    bytes: error.into_bytes(),
                    was_used_as_text: AtomicBool::new(false),
                }),
            })
        })
    }

    /// Whether a `file()` has given this text.
    pub fn has_read(&self, text: &str) -> bool {
        lock(&self.answers)
            .values()
            .any(|answer| answer.as_str() == Some(text))
    }

    /// Fails if a template has taken a binary file for text.
    pub fn check_binary_files(&self) -> Result<()> {
        let answers = lock(&self.answers);
        let mut files = answers
            .values()
            .filter_map(Value::downcast_object_ref::<Binary>);
        match files.find(|file| file.was_used_as_text.load(Ordering::Relaxed)) {
            Some(file) => Err(file.refusal.clone()),
            None => Ok(()),
        }
    }

    /// `unset` is what an environment variable that is not set gives, if not the usual undefined value.
    pub fn install(
        self: &Arc<Self>,
        env: &mut Environment,
        variables: &Variables,
        unset: Option<Arc<Unset>>,
    ) {
        if let Some((nic, value)) = self.nic.as_ref().zip(self.nic_value.clone()) {
            env.add_global("ip", nic.ip().to_string());
            env.add_global("nic", value);
        }
        let vars = variables.known.iter().map(|(k, v)| (k.into(), v.into()));
        let vars: BTreeMap<Value, Value> = vars.collect();
        env.add_global("vars", Value::from_object(vars));
        let process_env = Env {
            host: self.host.clone(),
            variables: variables.clone(),
            unset,
        };
        env.add_global("env", Value::from_object(process_env));
        if let Some(hostname) = self.host.hostname() {
            env.add_global("hostname", hostname);
        }

        type Pick = fn(Value) -> Result<Value, Error>;
        let lookups: [(_, _, Pick); 3] = [
            ("find_nic", Want::One, |nics| {
                Ok(nics.try_iter()?.next().into())
            }),
            ("find_ip", Want::One, |nics| match nics.try_iter()?.next() {
                Some(nic) => nic.get_attr("ip"),
                None => Ok(Value::from(())),
            }),
            ("find_ips", Want::All, |nics| {
                nics.try_iter()?.map(|nic| nic.get_attr("ip")).collect()
            }),
        ];
        for (name, want, shape) in lookups {
            let facts = self.clone();
            let find = move |state: &State, unnamed: Option<Value>, kwargs: Kwargs| {
                if unnamed.is_some() {
                    let error = usage!("{name}() takes keyword arguments: {name}(nic=\"ens33\")");
                    return Err(bad_template(error));
                }
                shape(facts.lookup(state, &kwargs, want)?)
            };
            env.add_function(name, find);
        }
        let facts = self.clone();
        env.add_function("file", move |state: &State, path: &str, kwargs: Kwargs| {
            facts.file(state, path, &kwargs)
        });
        env.add_function("fail", fail);
    }
}

/// A computed message may hold a value, so then the template's line stands in for it.
fn fail(state: &State, message: &str) -> Result<Value, Error> {
    Err(bad_value(if is_spelled_out(state, message) {
        failure!("{message}")
    } else {
        failure!("the template called fail(); its message is computed, and so is not shown")
    }))
}

/// Settings come as text, so the words for yes and no count too. Empty text is no.
fn is_on(keyword: &str, value: &Value) -> Result<bool, Error> {
    match (value.as_str(), value.kind()) {
        (Some(text), _) if !text.trim().is_empty() => parse_switch(text),
        (Some(_), _) => Some(false),
        (None, ValueKind::Bool | ValueKind::Number) => Some(value.is_true()),
        (None, _) => None,
    }
    .ok_or_else(|| bad_value(usage!("{keyword}= wants true or false")))
}

/// What a call's `optional=` says.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Need {
    Required,
    Optional,
}

impl Need {
    fn from_arguments(kwargs: &Kwargs) -> Result<Self, Error> {
        let is_optional = kwargs.has(OPTIONAL) && is_on(OPTIONAL, &kwargs.peek(OPTIONAL)?)?;
        Ok(if is_optional {
            Self::Optional
        } else {
            Self::Required
        })
    }
}

/// Whether an error may repeat `text`: only if the template's own source holds it.
fn is_spelled_out(state: &State, text: &str) -> bool {
    state
        .get_template(state.name())
        .is_ok_and(|template| template.source().contains(text))
}

/// A look-up's keyword arguments, with a list as one argument for each of its items.
fn selector_arguments(kwargs: &Kwargs) -> Result<WrittenSelector, Error> {
    let mut arguments = WrittenSelector::default();
    for keyword in kwargs.args().filter(|&keyword| keyword != OPTIONAL) {
        let Some(key) = KEYS.iter().find(|key| key.keyword == keyword) else {
            let known = KEYS.iter().map(|key| key.keyword).chain([OPTIONAL]);
            let hint = suggestion(keyword, known.clone());
            return Err(bad_template(usage!(
                "a look-up takes only {}{hint}",
                listing(known)
            )));
        };
        let value: Value = kwargs.peek(keyword)?;
        let values = match value.kind() {
            ValueKind::Seq => value.try_iter()?.collect(),
            _ => vec![value],
        };
        let is_missing = |value: &Value| value.is_undefined() || value.is_none();
        if values.iter().any(is_missing) || values.is_empty() && keyword != "exclude" {
            return Err(bad_template(failure!(
                "{keyword}= is undefined or empty, which never means \"any\"; give it a value"
            )));
        }
        for value in values {
            if key.arity != Arity::Switch || is_on(keyword, &value)? {
                arguments.0.push((key, value.to_string()));
            }
        }
    }
    if !arguments.selects() {
        return Err(bad_template(usage!(
            "a look-up inherits no selector; give it one, such as nic=\"ens33\" or cidr=\"10.9.0.0/24\""
        )));
    }
    Ok(arguments)
}
