//! Which containers of a pod get the values, and which of those get the files.

use std::collections::BTreeSet;

use super::WiringSpec;
use crate::base::diagnostic::{Diagnostic, Result, bail, failure};
use crate::base::wording::{listing, suggestion};
use crate::node::render::Values;
use crate::tool::k8s::{Container, Mount, Pod, scheduling};
use crate::tool::text::split_at_reference;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The container gets every variable, and the rendered files.
    Main,
    /// The container is wired only because it uses a handed-over variable. It gets no files, and only the `--set`s that it uses.
    ValuesOnly,
}

#[derive(Clone, Copy)]
pub struct Target<'v> {
    pub container: Container<'v>,
    pub role: Role,
}

impl Target<'_> {
    pub fn values(self, spec: &WiringSpec) -> Values {
        spec.values
            .keeping(|name, _| self.role == Role::Main || uses(self.container, name))
    }
}

pub struct Targets<'v> {
    /// In the pod's order.
    pub all: Vec<Target<'v>>,
    /// The containers that use a handed-over variable, and that `--container` leaves out.
    pub left_out: Vec<Container<'v>>,
    /// Whether any container defines or refers to a handed-over variable.
    pub use_a_variable: bool,
}

impl<'v> Targets<'v> {
    pub fn choose(spec: &WiringSpec, pod: Pod<'v>) -> Result<Self> {
        if !scheduling::may_run_on_linux(pod) {
            return Err(
                failure!("it runs on Windows nodes, and podinit runs only on Linux")
                    .advise("leave this workload out, with --workload"),
            );
        }
        let (variables, given) = (spec.handed_over(), &spec.settings.containers);
        let is_user = |container| variables.iter().any(|name| uses(container, name));
        let users = Vec::from_iter(pod.containers().filter(|&container| is_user(container)));
        let main = match given.as_slice() {
            [] => main_by_default(spec, pod, &users)?,
            patterns => expand_globs(pod, patterns),
        };
        for name in main
            .iter()
            .copied()
            .chain(users.iter().map(|user| user.name))
        {
            require_one(pod, name)?;
        }

        let mut targets = Self {
            all: Vec::new(),
            left_out: Vec::new(),
            use_a_variable: !users.is_empty(),
        };
        for container in pod.containers() {
            let is_implied = given.is_empty()
                || given
                    .iter()
                    .any(|pattern| glob(pattern).matches(container.name));
            if main.contains(container.name) {
                targets.all.push(Target {
                    container,
                    role: Role::Main,
                });
            } else if is_user(container) && is_implied {
                targets.all.push(Target {
                    container,
                    role: Role::ValuesOnly,
                });
            } else if is_user(container) {
                targets.left_out.push(container);
            }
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

/// Whether a container defines the variable, or refers to it for kubelet or a shell to expand.
pub fn uses(container: Container, name: &str) -> bool {
    let commands = container.handlers().flat_map(|(_, words)| words);
    let sub_paths = container.mounts().map(Mount::sub_path_expression);
    let mut texts = container.expanded_texts().chain(commands).chain(sub_paths);
    container.variable(name).is_some() || texts.any(|text| split_at_reference(text, name).is_some())
}

/// The main targets where `--container` is not given. `users` are the containers that use a handed-over variable.
fn main_by_default<'v>(
    spec: &WiringSpec,
    pod: Pod<'v>,
    users: &[Container<'v>],
) -> Result<BTreeSet<&'v str>> {
    let has_files = spec.templates.is_some();
    // A variable that no container defines is new, and a program may read it without a trace in the manifest.
    let is_new = |name: &String| users.iter().all(|user| user.variable(name).is_none());
    let is_needed = |&name: &&str| {
        has_files
            || spec.handed_over().iter().any(is_new)
            || users.iter().any(|user| user.name == name)
    };
    if let Some(name) = default_container(pod).filter(is_needed) {
        return Ok([name].into());
    }
    let has_app = users.iter().any(|user| !user.is_init);
    let main = users.iter().filter(|user| !(has_app && user.is_init));
    let main: BTreeSet<&str> = main.map(|user| user.name).collect();
    if main.is_empty() {
        return Err(several_containers(pod, "and none uses the variable"));
    }
    if has_files && main.len() > 1 {
        return Err(several_containers(pod, "and nothing says which is to get the files")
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
