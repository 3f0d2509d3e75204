//! Whether templates still see the variables that their container has.

use std::collections::{BTreeMap, BTreeSet};

use super::{Fault, PATCH_AGAIN, Subject};
use crate::base::wording::listing;
use crate::node::render::placeholder::Syntax;
use crate::node::render::{Job, RenderSpec};
use crate::tool::k8s::{Container, EnvVar, without_defaults};
use crate::tool::wiring::Record;
use crate::tool::wiring::env_copy::{names_read, own_names};

pub fn check(
    subject: &Subject,
    init: Container,
    spec: &RenderSpec,
    job: &Job,
    record: &Record,
) -> Option<Fault> {
    // A webhook may have added variables to a live pod, and no patch could copy those.
    if subject.object.kind == "Pod" && subject.object.has_status() {
        return None;
    }
    let source = subject
        .pod
        .container(&record.env_copy.as_ref()?.container)?;
    let are_unknown = !spec.files.templates.is_empty() && job.templates.is_empty();
    let templates = || job.values.templates().chain(&job.templates);
    let read = names_read(templates());
    let known: Vec<&str> = read.iter().map(String::as_str).chain(own_names()).collect();
    let may_read_any = are_unknown || templates().any(|one| one.reads_env_beyond(&known));

    let mut handed_over = job.values.names();
    handed_over.extend(record.container(source.name)?.placeholders.clone());
    let [wanted, copied] = [source, init].map(|one| variables(one, source.name, &handed_over));
    // An earlier release left out the entries that are built from a handed-over variable.
    let is_left_out = |name: &str| {
        let is_built = |value: &String| {
            handed_over
                .iter()
                .any(|own| value.contains(&Syntax::Placeholder.write(own)))
        };
        !spec.placeholders && wanted.get(name).is_some_and(is_built)
    };
    let matters = |name: &str| {
        // An earlier release left podinit's own names out of the copy, too.
        let is_ours =
            name.starts_with("PODINIT_") || !spec.placeholders && own_names().contains(&name);
        !is_ours && !is_left_out(name) && (may_read_any || read.contains(name))
    };
    let names = wanted.keys().chain(copied.keys()).map(String::as_str);
    let mut drifted: BTreeSet<&str> = names
        .filter(|&name| wanted.get(name) != copied.get(name) && matters(name))
        .collect();
    let sources = |container: Container| without_defaults(&container.env_from().into());
    let may_read_sources = may_read_any || read.iter().any(|name| source.variable(name).is_none());
    if may_read_sources && sources(source) != sources(init) {
        drifted.insert("envFrom");
    }
    if drifted.is_empty() {
        return None;
    }
    let message = format!(
        "renders templates with other variables than container {} has: {}",
        source.name,
        listing(drifted)
    );
    Some(Fault::in_container(init, "/env", message, PATCH_AGAIN))
}

/// A container's variables, with a description in place of each value that comes from elsewhere.
fn variables(
    container: Container,
    owner: &str,
    handed_over: &[String],
) -> BTreeMap<String, String> {
    let marks: BTreeMap<_, _> = handed_over
        .iter()
        .map(|name| (name.clone(), Syntax::Placeholder.write(name)))
        .collect();
    container.variables(marks.clone(), |entry| {
        if let Some(mark) = marks.get(entry.name()) {
            return Some(mark.clone());
        }
        if entry.value().is_some() {
            return None;
        }
        let mut source = without_defaults(&EnvVar(&entry.moved_from(owner)).renamed(""));
        source.sort_all_objects();
        Some(source.to_string())
    })
}
