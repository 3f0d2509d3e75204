//! What a container does with a variable, as far as the input shows.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::WiringSpec;
use crate::base::diagnostic::{Result, failure};
use crate::tool::k8s::inside::PodContext;
use crate::tool::k8s::{Container, EnvVar, Mount};
use crate::tool::text::split_at_reference;

/// A loopback address, with or without a port. A policy tests the same pattern.
pub const LOOPBACK: &str = r"^(localhost|127(\.[0-9]+){3}|::1|\[::1\])(:[0-9]+)?$";

pub struct Usage<'v> {
    pub container: Container<'v>,
    /// The variables of the container's `env`, and those that `envFrom` takes from a ConfigMap or Secret in the input.
    variables: BTreeMap<String, String>,
}

impl<'v> Usage<'v> {
    pub fn of_each(pod_context: PodContext<'v>) -> Vec<Self> {
        let of = |container| Self {
            container,
            variables: pod_context.variables(container, |_| None).variables,
        };
        pod_context.pod.containers().map(of).collect()
    }

    pub fn defined_names(&self) -> impl Iterator<Item = &str> {
        let own = self.container.env().map(EnvVar::name);
        self.variables.keys().map(String::as_str).chain(own)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.variables.contains_key(name) || self.container.variable(name).is_some()
    }

    /// Whether it defines the variable, or refers to it for kubelet or a shell to expand.
    pub fn uses(&self, name: &str) -> bool {
        let commands = self.container.handlers().flat_map(|(_, words)| words);
        let sub_paths = self.container.mounts().map(Mount::sub_path_expression);
        let mut texts = self
            .container
            .expanded_texts()
            .chain(commands)
            .chain(sub_paths);
        self.defines(name) || texts.any(|text| split_at_reference(text, name).is_some())
    }

    pub fn uses_any(&self, spec: &WiringSpec) -> bool {
        spec.handed_over().iter().any(|name| self.uses(name))
    }

    pub fn has_loopback_in(&self, name: &str) -> bool {
        static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(LOOPBACK).ok());
        let both = PATTERN.as_ref().zip(self.variables.get(name));
        both.is_some_and(|(pattern, value)| pattern.is_match(value))
    }

    /// A `--var` in which it has a loopback address. That hides a port on purpose, and is never replaced.
    pub fn loopback_variable(&self, spec: &WiringSpec) -> Option<String> {
        let mut names = spec.selected_variables().into_iter();
        names.find(|name| self.has_loopback_in(name))
    }
}

/// Refuses a `--var` that nothing uses, where a variable of nearly that name is there.
pub fn refuse_typing_slips(spec: &WiringSpec, containers: &[Usage]) -> Result<()> {
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    for given in &spec.settings.values.vars {
        let is_in_an_arg = |word: &String| split_at_reference(word, given).is_some();
        if containers.iter().any(|one| one.uses(given))
            || spec.settings.args.iter().any(is_in_an_arg)
        {
            continue;
        }
        let mut defined = containers.iter().flat_map(Usage::defined_names);
        if let Some(near) = defined.find(|name| plain(name) == plain(given)) {
            return Err(
                failure!("nothing uses the variable {given}; did you mean --var {near}?").advise(
                    format!("--set '{given}={{{{ ip }}}}', to add it all the same"),
                ),
            );
        }
    }
    Ok(())
}
