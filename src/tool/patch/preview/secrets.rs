//! The places where a template takes a Secret's value today, and could refuse its next one.

use crate::base::diagnostic::Result;
use crate::node::render::Job;
use crate::tool::k8s::Container;
use crate::tool::k8s::inside::{PodContext, Secrets};
use crate::tool::trial::Trials;

/// Passwords that a generator could make: one with what is syntax anywhere, and one that YAML takes for a number.
const AWKWARD_PASSWORDS: [&str; 2] = [r#"a"b'c\d #e$f;g"#, "007"];

pub fn notes(
    pod_context: PodContext,
    container: Container,
    job: &Job,
    trials: &Trials,
) -> Result<Vec<String>> {
    let with_password = |password| PodContext {
        secrets: Secrets::Replaced(password),
        ..pod_context
    };
    let inside = |pod_context: PodContext| pod_context.inside(container, |_| None);
    let has_no_secret = || inside(with_password(AWKWARD_PASSWORDS[0])) == inside(pod_context);
    let mut notes = Vec::new();
    if job.templates.is_empty() || has_no_secret() {
        return Ok(notes);
    }
    for password in AWKWARD_PASSWORDS {
        for location in trials
            .outcome(&with_password(password), container, job)?
            .refusals
        {
            notes.push(format!(
                "another value of a Secret could be refused at {location}; docs/quoting.md has the quotes or the filter that take any"
            ));
        }
    }
    Ok(notes)
}
