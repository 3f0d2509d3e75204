//! What podinit is asked for, by meaning: so that pods can be held against each other, and against a wiring file.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use crate::base::diagnostic::Result;
use crate::node::cli::Invocation;
use crate::node::net::{SelectArgs, Selector};
use crate::node::render::{ValueArgs, Values, Via};
use crate::tool::k8s::{Container, Pod};
use crate::tool::wiring::existing::{Call, exec_words, looks_up_itself};

#[derive(Clone)]
pub struct WiredRequest {
    /// The same text for each way to spell one selector.
    selector: Option<String>,
    /// Whether the pod's containers select in different ways.
    has_several_selectors: bool,
    /// Each `--var` and `--set`.
    values: BTreeSet<String>,
    /// Whether the values become variables of the containers, and not only those of templates.
    hands_over: bool,
    pub init_has_templates: bool,
    pub wait: Duration,
}

impl WiredRequest {
    pub fn new(select: &SelectArgs, values: &ValueArgs) -> Result<Self> {
        let query = select.resolve(&|_| None)?;
        let values = Values::new(values, &query)?.to_args();
        Ok(Self {
            selector: query.selector.as_ref().map(meaning),
            values: values.vars.into_iter().chain(values.sets).collect(),
            has_several_selectors: false,
            hands_over: true,
            init_has_templates: false,
            wait: query.wait.unwrap_or_default(),
        })
    }

    /// Returns `None` unless the arguments alone say what each of the pod's podinits is asked. `init` is its init container.
    pub fn of_pod(pod: Pod, init: Option<Container>) -> Option<Self> {
        let mut containers = init
            .into_iter()
            .chain(pod.containers().filter(|&one| looks_up_itself(one)));
        let mut all = Self::of_container(containers.next()?)?;
        for container in containers {
            let other = Self::of_container(container)?;
            // The containers each work out a part of the variables.
            all.values.extend(other.values);
            all.has_several_selectors |= other.selector.is_some() && other.selector != all.selector;
            all.wait = all.wait.max(other.wait);
        }
        Some(all)
    }

    fn of_container(container: Container) -> Option<Self> {
        let call = match exec_words(container) {
            Some(words) => Call::new(container, &words[1..]),
            None => Call::from_command(container)?,
        };
        if !call.is_certain {
            return None;
        }
        match Invocation::parse(&call.words).ok()?? {
            Invocation::Render(spec) => Some(Self {
                hands_over: spec.via != Via::None,
                init_has_templates: !spec.files.templates.is_empty(),
                ..Self::new(&spec.select, &spec.values).ok()?
            }),
            Invocation::Exec(spec) => Self::new(&spec.select, &spec.values).ok(),
            _ => None,
        }
    }

    pub fn common_selector(&self) -> Option<String> {
        if self.has_several_selectors {
            None
        } else {
            self.selector.clone()
        }
    }

    /// The names of the variables that the containers get.
    pub fn handed_over(&self) -> Vec<&str> {
        if !self.hands_over {
            return Vec::new();
        }
        self.values
            .iter()
            .filter_map(|value| value.split('=').next())
            .collect()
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
