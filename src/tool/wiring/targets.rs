//! Which containers of a pod get the values, and which of those get the files.

use std::collections::BTreeSet;

use super::WiringSpec;
use super::usage::{Usage, refuse_typing_slips};
use crate::base::diagnostic::{Diagnostic, Result, bail, failure};
use crate::base::wording::{listing, suggestion};
use crate::node::render::Values;
use crate::tool::k8s::{Container, Pod, scheduling};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The container gets every variable, the rendered files, and each `--arg`.
    Main,
    /// The container is wired only because it uses a handed-over variable. It gets no files, and only the `--set`s that it uses.
    ValuesOnly,
}

#[derive(Clone, Copy)]
pub struct Target<'v> {
    pub container: Container<'v>,
    pub usage: &'v Usage<'v>,
    pub role: Role,
}

impl Target<'_> {
    pub fn values(self, spec: &WiringSpec) -> Values {
        spec.values
            .keeping(|name, _| self.role == Role::Main || self.usage.uses(name))
    }
}

pub struct Targets<'v> {
    /// In the pod's order.
    pub all: Vec<Target<'v>>,
    /// The containers that use a handed-over variable, and that `--container` or a loopback address leaves out.
    pub left_out: Vec<&'v Usage<'v>>,
    /// Whether any container defines or refers to a handed-over variable.
    pub use_a_variable: bool,
}

impl<'v> Targets<'v> {
    /// `containers` are those of `pod`.
    pub fn choose(spec: &WiringSpec, pod: Pod<'v>, containers: &'v [Usage<'v>]) -> Result<Self> {
        if !scheduling::may_run_on_linux(pod) {
            return Err(
                failure!("it runs on Windows nodes, and podinit runs only on Linux")
                    .advise("leave this workload out, with --workload"),
            );
        }
        refuse_typing_slips(spec, containers)?;
        let given = &spec.settings.containers;
        let users: Vec<_> = containers.iter().filter(|one| one.uses_any(spec)).collect();
        let main = match given.as_slice() {
            [] => main_by_default(spec, pod, &users)?,
            patterns => expand_globs(pod, patterns),
        };
        let user_names = users.iter().map(|user| user.container.name);
        for name in main.iter().copied().chain(user_names) {
            require_one(pod, name)?;
        }

        let mut targets = Self {
            all: Vec::new(),
            left_out: Vec::new(),
            use_a_variable: !users.is_empty(),
        };
        for usage in containers {
            let container = usage.container;
            let is_implied = given.is_empty()
                || given
                    .iter()
                    .any(|pattern| glob(pattern).matches(container.name));
            let role = match (main.contains(container.name), usage.uses_any(spec)) {
                (true, _) => Role::Main,
                (false, true) if is_implied => Role::ValuesOnly,
                (false, true) => {
                    targets.left_out.push(usage);
                    continue;
                }
                (false, false) => continue,
            };
            let target = Target {
                container,
                usage,
                role,
            };
            match usage.loopback_variable(spec) {
                None => targets.all.push(target),
                Some(name) if needs_more_than_loopback(spec, target) => {
                    return Err(on_loopback(
                        container,
                        &name,
                        "and it needs other wiring too",
                    ));
                }
                Some(_) => targets.left_out.push(usage),
            }
        }
        if targets.main().is_empty() {
            refuse_loopback_alone(spec, &targets.left_out)?;
        }
        Ok(targets)
    }

    pub fn containers(&self) -> Vec<Container<'v>> {
        self.all.iter().map(|target| target.container).collect()
    }

    pub fn main(&self) -> Vec<Container<'v>> {
        let main = self.all.iter().filter(|target| target.role == Role::Main);
        main.map(|target| target.container).collect()
    }
}

/// What a main target gets beside the variables, in words.
fn beside_variables(spec: &WiringSpec) -> Option<&'static str> {
    if spec.templates.is_some() {
        Some("the files")
    } else if !spec.settings.args.is_empty() {
        Some("the --arg")
    } else {
        None
    }
}

/// Whether a target would lose something if it were left alone for its loopback address.
fn needs_more_than_loopback(spec: &WiringSpec, target: Target) -> bool {
    let is_kept = |name: &String| {
        spec.selected_variables().contains(name) && target.usage.has_loopback_in(name)
    };
    let gets_more = target.role == Role::Main && beside_variables(spec).is_some();
    let mut variables = spec.handed_over().into_iter();
    gets_more || variables.any(|name| target.usage.uses(&name) && !is_kept(&name))
}

fn refuse_loopback_alone(spec: &WiringSpec, containers: &[&Usage]) -> Result<()> {
    for usage in containers {
        if let Some(name) = usage.loopback_variable(spec) {
            return Err(on_loopback(
                usage.container,
                &name,
                "and no other container is left to wire",
            ));
        }
    }
    Ok(())
}

fn on_loopback(container: Container, variable: &str, consequence: &str) -> Diagnostic {
    failure!(
        "container {} has a loopback address in {variable}, which --var never replaces, {consequence}",
        container.name
    )
    .advise(format!("--set '{variable}={{{{ ip }}}}' in place of --var {variable}, if its port may open on that network"))
}

/// The main targets where `--container` is not given. `users` are the containers that use a handed-over variable.
fn main_by_default<'v>(
    spec: &WiringSpec,
    pod: Pod<'v>,
    users: &[&Usage<'v>],
) -> Result<BTreeSet<&'v str>> {
    // A variable that no container defines is new, and a program may read it without a trace in the manifest.
    let is_new = |name: &String| users.iter().all(|user| !user.defines(name));
    let without_loopback = users
        .iter()
        .filter(|user| user.loopback_variable(spec).is_none());
    let candidates: Vec<_> = without_loopback.map(|user| user.container).collect();
    let gives_something_new =
        beside_variables(spec).is_some() || spec.handed_over().iter().any(is_new);
    if let Some(name) = default_container(pod)
        && (gives_something_new || candidates.iter().any(|one| one.name == name))
    {
        return Ok([name].into());
    }
    // An init container is a main target only where no other container uses a variable.
    let are_all_init = candidates.iter().all(|one| one.is_init);
    let main = candidates.iter().filter(|one| are_all_init || !one.is_init);
    let main: BTreeSet<&str> = main.map(|user| user.name).collect();
    if main.is_empty() {
        refuse_loopback_alone(spec, users)?;
        return Err(several_containers(pod, "and none uses the variable"));
    }
    if let Some(what) = beside_variables(spec)
        && main.len() > 1
    {
        return Err(several_containers(pod, &format!("and nothing says which is to get {what}"))
            .advise("the annotation kubectl.kubernetes.io/default-container, with which the others still get the values"));
    }
    Ok(main)
}

fn several_containers(pod: Pod, doubt: &str) -> Diagnostic {
    failure!("it has several containers, {doubt}")
        .saw(listing(pod.containers().map(|container| container.name)))
        .advise("--container NAME, or --container '*' for all")
}

fn require_one(pod: Pod, name: &str) -> Result<()> {
    let names = pod.containers().map(|container| container.name);
    let names: Vec<&str> = names.collect();
    match names.iter().filter(|&&known| known == name).count() {
        0 => {
            let hint = suggestion(name, names.iter().copied());
            Err(failure!("it has no container {name}{hint}").saw(listing(&names)))
        }
        1 => Ok(()),
        _ => bail!("it has two containers named {name}; rename one"),
    }
}

fn glob(pattern: &str) -> glob::Pattern {
    glob::Pattern::new(pattern).unwrap_or_default()
}

/// A glob stands for the containers that it matches, but never for an init container. One that
/// matches nothing is kept, to be reported as an unknown name.
fn expand_globs<'a>(pod: Pod<'a>, wanted: &'a [String]) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for entry in wanted {
        let pattern = glob(entry);
        let all = pod.app_containers().map(|container| container.name);
        let mut matched = all.filter(|name| pattern.matches(name)).peekable();
        if matched.peek().is_none() {
            names.insert(entry.as_str());
        }
        names.extend(matched);
    }
    names
}

fn default_container<'v>(pod: Pod<'v>) -> Option<&'v str> {
    let mut containers = pod.app_containers();
    match (containers.next(), containers.next()) {
        (Some(only), None) => Some(only.name),
        _ => pod
            .metadata()
            .annotation("kubectl.kubernetes.io/default-container"),
    }
}
