//! Whether templates still see the variables that their container has.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Fault, PATCH_AGAIN, Subject};
use crate::base::wording::listing;
use crate::node::net::selector::FLAGS_ONLY;
use crate::node::render::{Job, RenderSpec};
use crate::tool::k8s::{Container, name_of, without_defaults};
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
    let are_unknown = !spec.templates.is_empty() && job.templates.is_empty();
    let copy = record.env_copy.as_ref()?;
    let (source, wired) = (
        subject.pod.container(&copy.container)?,
        record.container(&copy.container)?,
    );

    let templates = || job.values.templates().chain(&job.templates);
    let read = names_read(templates());
    let known: Vec<&str> = read.iter().map(String::as_str).chain(own_names()).collect();
    let may_read_any = are_unknown || templates().any(|one| one.reads_env_beyond(&known));
    let matters = |name: &str| {
        let is_referred_to = source
            .env()
            .any(|entry| entry.references().contains(&name.into()));
        let is_ours =
            own_names().contains(&name) || name == FLAGS_ONLY || wired.env.contains_key(name);
        !is_ours && (may_read_any || read.contains(name) || is_referred_to && !read.is_empty())
    };

    let (wanted, copied) = (
        by_name(&copy.entries(source)),
        by_name(init.env().map(|entry| entry.0)),
    );
    let names = wanted.keys().chain(copied.keys()).map(String::as_str);
    let mut drifted: BTreeSet<&str> = names
        .filter(|&name| wanted.get(name) != copied.get(name) && matters(name))
        .collect();
    let sources = |container: Container| without_defaults(&container.env_from().into());
    let may_read_sources = may_read_any || read.iter().any(|name| source.variable(name).is_none());
    if may_read_sources && sources(source) != sources(init) {
        drifted.insert("envFrom");
    }
    (!drifted.is_empty()).then(|| {
        let message = format!(
            "renders templates with other variables than container {} has: {}",
            source.name,
            listing(drifted)
        );
        Fault::in_container(init, "/env", message, PATCH_AGAIN)
    })
}

fn by_name<'v>(entries: impl IntoIterator<Item = &'v Value>) -> BTreeMap<String, Value> {
    let entries = entries.into_iter();
    entries
        .map(|entry| (name_of(entry).into(), without_defaults(entry)))
        .collect()
}
