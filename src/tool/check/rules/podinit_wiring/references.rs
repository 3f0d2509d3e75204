//! `$(VAR)` that kubelet expands to the old value, before a wrapper can hand the new one over.

use super::{Fault, Subject};
use crate::node::render::Via;
use crate::tool::k8s::Container;
use crate::tool::wiring::existing::{Handover, exec_job, render_job};
use crate::tool::wiring::layout::PLAIN_SCRIPT_PATH;
use crate::tool::wiring::placeholders::is_placeholder;
use crate::tool::wiring::reference;

pub fn check(subject: &Subject, container: Container) -> Option<Fault> {
    let names = left_to_kubelet(subject, container)?;
    let name = reference(container.expanded_texts(), &names)?;
    let message = format!("uses $({name}), which kubelet expands before podinit can set it");
    let remedy = "run `podinit patch` again without --via, or with --via exec";
    Some(Fault::in_container(container, "", message, remedy))
}

/// The variables that a container's wrapper sets, and that have no placeholder.
fn left_to_kubelet(subject: &Subject, container: Container) -> Option<Vec<String>> {
    if let Some((spec, job)) = exec_job(container) {
        let mut names = job.values.names();
        // kubelet leaves a reference to a variable that is not set, and `exec` with no placeholders fills it in.
        names.retain(|name| {
            container
                .variable(name)
                .map_or(spec.placeholders, |entry| !is_placeholder(entry))
        });
        return Some(names);
    }
    let (spec, job) = render_job(subject.pod).filter(|(spec, _)| spec.via == Via::Script)?;
    let script = Handover::new(&spec, &job)?.path;
    let runs_it = container
        .paths_in_command()
        .any(|path| path == script || path == PLAIN_SCRIPT_PATH);
    if !runs_it {
        return None;
    }
    Some(job.values.names())
}
