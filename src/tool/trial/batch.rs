//! All the trials of a run, in one child process.
//!
//! A `fork` takes time in proportion to the input in memory, so one for each workload would make a run quadratic.
//! Instead the caller's work runs as if every trial had passed, and runs again if one has not.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::model::Model;
use super::outcome::{Purpose, TrialOutcome};
use super::{attempt, child};
use crate::base::diagnostic::Result;
use crate::node::net::Finder;
use crate::node::render::{Job, Template, ValueArgs, Via};
use crate::tool::k8s::Container;
use crate::tool::k8s::inside::{Inside, PodContext, Secrets};

/// All that a trial depends on. An input can hold thousands of pods that are alike, and one trial serves them all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Inputs {
    selector: Option<String>,
    values: ValueArgs,
    templates: Vec<Template>,
    handover: Option<Via>,
    replaces_env: bool,
    inside: Inside,
    purpose: Purpose,
}

struct PendingTrial {
    /// How many came before it.
    turn: usize,
    job: Job,
    model: Arc<Model>,
}

/// Whether the caller has a use for more trials once one has failed.
#[derive(Clone, Copy, PartialEq)]
pub enum OnFault {
    Stop,
    GoOn,
}

pub struct Trials {
    purpose: Purpose,
    on_fault: OnFault,
    node: Option<Arc<Finder>>,
    done: BTreeMap<Inputs, Result<TrialOutcome>>,
    requested: RefCell<BTreeMap<Inputs, PendingTrial>>,
}

impl Trials {
    /// The result of `work`, whose trials fail for what is certain to fail in a pod, and else give only warnings.
    /// `work` may run more than once.
    pub fn verdicts<T>(on_fault: OnFault, work: impl FnMut(&Self) -> T) -> T {
        Self::new(Purpose::Verdict, on_fault, None).repeat(work)
    }

    /// The same with trials that say what a pod gets, on a saved node or else a made-up one.
    pub fn previews<T>(node: Option<Arc<Finder>>, work: impl FnMut(&Self) -> T) -> T {
        Self::new(Purpose::Preview, OnFault::Stop, node).repeat(work)
    }

    /// The outcome of `job` in `container`. It is empty until the trial has run.
    pub fn outcome(
        &self,
        pod_context: &PodContext,
        container: Container,
        job: &Job,
    ) -> Result<TrialOutcome> {
        let has_templates = !job.templates.is_empty() || job.values.templates().next().is_some();
        if self.purpose == Purpose::Verdict && !has_templates {
            return job.validate().map(|()| TrialOutcome::default());
        }
        let model = Model::new(pod_context, container, job, self.node.clone());
        model.inside.require_usable_size()?;
        let inputs = Inputs {
            selector: job.selector.as_ref().map(ToString::to_string),
            values: job.values.to_args(),
            templates: job.templates.clone(),
            handover: job.handover,
            replaces_env: job.replaces_env,
            inside: model.inside.clone(),
            purpose: match pod_context.secrets {
                Secrets::Replaced(_) => Purpose::FindRefusals,
                _ => self.purpose,
            },
        };
        if let Some(result) = self.done.get(&inputs) {
            return result.clone();
        }
        let mut requested = self.requested.borrow_mut();
        let turn = requested.len();
        requested.entry(inputs).or_insert_with(|| PendingTrial {
            turn,
            job: job.clone(),
            model: model.into(),
        });
        Ok(TrialOutcome::default())
    }

    fn new(purpose: Purpose, on_fault: OnFault, node: Option<Arc<Finder>>) -> Self {
        Self {
            purpose,
            on_fault,
            node,
            done: BTreeMap::new(),
            requested: RefCell::default(),
        }
    }

    fn repeat<T>(mut self, mut work: impl FnMut(&Self) -> T) -> T {
        loop {
            let result = work(&self);
            if self.run_requested() {
                return result;
            }
        }
    }

    /// Returns whether every outcome is as empty as it was taken to be.
    fn run_requested(&mut self) -> bool {
        let mut requested: Vec<_> = self.requested.take().into_iter().collect();
        requested.sort_by_key(|(_, request)| request.turn);
        let results = child::run_each(&requested, |(inputs, request)| {
            attempt::run(&request.job, request.model.clone(), inputs.purpose)
        });
        let mut all_are_empty = true;
        for ((inputs, _), result) in requested.iter().zip(results) {
            let result = result.unwrap_or_else(Err);
            all_are_empty &= result
                .as_ref()
                .is_ok_and(|one| *one == TrialOutcome::default());
            let has_failed = result.is_err();
            self.done.insert(inputs.clone(), result);
            if has_failed && self.on_fault == OnFault::Stop {
                break;
            }
        }
        all_are_empty
    }
}
