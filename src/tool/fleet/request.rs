//! What podinit is asked for, by meaning: so that pods can be held against each other, and against a wiring file.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use crate::base::diagnostic::Result;
use crate::node::cli::Invocation;
use crate::node::net::{SelectArgs, Selector};
use crate::node::render::{ValueArgs, Values};
use crate::tool::k8s::Container;
use crate::tool::wiring::existing::{Call, exec_words};

#[derive(Clone)]
pub struct Request {
    /// The same text for each way to spell one selector.
    pub selector: Option<String>,
    /// Each `--var` and `--set`.
    values: BTreeSet<String>,
    pub has_templates: bool,
    pub wait: Duration,
}

impl Request {
    pub fn new(select: &SelectArgs, values: &ValueArgs) -> Result<Self> {
        let query = select.resolve(&|_| None)?;
        let values = Values::new(values, &query)?.to_args();
        Ok(Self {
            selector: query.selector.as_ref().map(meaning),
            values: values.vars.into_iter().chain(values.sets).collect(),
            has_templates: false,
            wait: query.wait.unwrap_or_default(),
        })
    }

    /// Returns `None` unless the container runs podinit, and its arguments alone say what they ask.
    pub fn of_container(container: Container) -> Option<Self> {
        let call = match exec_words(container) {
            Some(words) => Call::new(container, &words[1..]),
            None => Call::from_command(container)?,
        };
        let (select, values, templates) = match Invocation::parse(&call.words)
            .ok()?
            .filter(|_| call.is_certain)?
        {
            Invocation::Render(spec) => (spec.select, spec.values, spec.templates),
            Invocation::Exec(spec) => (spec.select, spec.values, spec.templates),
            _ => return None,
        };
        Some(Self {
            has_templates: !templates.is_empty(),
            ..Self::new(&select, &values).ok()?
        })
    }

    /// A pod's containers each work out a part of its variables.
    pub fn joined(mut self, other: Self) -> Self {
        self.values.extend(other.values);
        self
    }

    /// What differs. It names no value, as a `--set` may hold one.
    pub fn difference(&self, other: &Self) -> Option<String> {
        if self.selector != other.selector {
            return Some("another selector".into());
        }
        let name = self
            .values
            .symmetric_difference(&other.values)
            .next()?
            .split('=')
            .next()?;
        Some(format!("other variables, such as {name}"))
    }
}

/// Only the order of `--nic` counts.
fn meaning(selector: &Selector) -> String {
    fn in_any_order(list: &[impl Debug]) -> BTreeSet<String> {
        list.iter().map(|entry| format!("{entry:?}")).collect()
    }
    let Selector {
        spec,
        family,
        route,
        ..
    } = selector;
    let unordered = [
        in_any_order(&spec.mac),
        in_any_order(&spec.cidr),
        in_any_order(&spec.exclude),
    ];
    format!(
        "{:?} {:?} {unordered:?} {route:?} {} {family}",
        spec.nic, spec.nic_regex, spec.no_slaac
    )
}
