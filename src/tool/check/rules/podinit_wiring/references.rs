//! `$(VAR)` that kubelet expands before a wrapper can hand the new value over.

use super::{Fault, Subject};
use crate::node::render::Via;
use crate::tool::k8s::Container;
use crate::tool::wiring::Requirement;
use crate::tool::wiring::existing::{Handover, exec_job, render_job};

pub fn check(subject: &Subject, container: Container) -> Vec<Fault> {
    let Some((via, variables)) = wrapper_of(subject, container) else {
        return Vec::new();
    };
    let mut expanded = variables.clone();
    // kubelet leaves a reference to a variable that is not set, and `exec` then fills it in.
    expanded.retain(|name| via == Via::Script || container.variable(name).is_some());
    let in_env = Requirement::NoNewStaleEntry {
        variables,
        known: Vec::new(),
    };
    let in_args = match via {
        Via::Exec => {
            "write it as $$(NAME), as `podinit patch` does; Flux's postBuild substitution turns that back"
        }
        _ => "run `podinit patch` with --via exec or env-file",
    };
    let fault = |(requirement, field, remedy): (Requirement, &str, &str)| {
        let error = requirement.check(subject.pod, container).err()?;
        let message = format!(
            "does not get podinit's value everywhere: {}",
            error.message()
        );
        Some(Fault::in_container(container, field, message, remedy))
    };
    let requirements = [
        (Requirement::NoReference(expanded), "/args", in_args),
        (
            in_env,
            "/env",
            "run `podinit patch` with --via env-file, or give that variable with --set",
        ),
    ];
    requirements.into_iter().filter_map(fault).collect()
}

/// How a container's command is wrapped, and the variables that the wrapper sets.
fn wrapper_of(subject: &Subject, container: Container) -> Option<(Via, Vec<String>)> {
    if let Some((_, job)) = exec_job(container) {
        return Some((Via::Exec, job.values.names()));
    }
    let (spec, job) = render_job(subject.pod).filter(|(spec, _)| spec.via == Via::Script)?;
    let script = Handover::new(&spec, &job)?.path;
    let runs_it = container.paths_in_command().any(|path| path == script);
    runs_it.then(|| (Via::Script, job.values.names()))
}
