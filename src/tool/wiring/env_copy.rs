//! The init container's copy of a target's variables, so that templates see what the target sees.

use std::collections::BTreeSet;

use super::layout::{POD_FIELDS, PROGRAM};
use super::placeholders::NewEntries;
use super::spec::Rendering;
use super::{Targets, WiringSpec};
use crate::base::diagnostic::{Result, failure};
use crate::base::wording::listing;
use crate::node::render::{Template, Via};
use crate::tool::k8s::{Container, ContainerMut, EnvVar, Part};

pub struct EnvCopy {
    pub container: String,
    /// In the copy, handed-over variables are placeholders, whatever the way of handing over.
    pub placeholders: NewEntries,
}

pub fn own_names() -> [&'static str; 4] {
    POD_FIELDS.map(|(name, _)| name)
}

/// Whether a template may need what only its own container has.
pub fn depends_on_container(template: &Template) -> bool {
    template.reads_env_beyond(&own_names()) || template.uses_global("file")
}

/// The variables that these templates read by name.
pub fn names_read<'t>(templates: impl Iterator<Item = &'t Template>) -> BTreeSet<String> {
    templates.flat_map(Template::variables_read).collect()
}

/// Whether an entry gives one of podinit's own names the field that podinit would give it.
pub fn is_same_as_own(entry: EnvVar) -> bool {
    POD_FIELDS.contains(&(entry.name(), entry.pod_field().unwrap_or_default()))
}

/// The containers for which the init container renders something that may read their variables.
pub fn readers<'v>(spec: &WiringSpec, targets: &Targets<'v>) -> Vec<Container<'v>> {
    // Under `exec`, each target renders a `--set` itself.
    let reads_env = |set: &Template| spec.via != Via::Exec && set.uses_global("env");
    let has_files = spec.rendering == Rendering::InInitContainer;
    let all = targets
        .all
        .iter()
        .filter(|target| target.values(spec).templates().any(reads_env));
    let mut readers: Vec<_> = all.map(|target| target.container).collect();
    if !has_files {
        return readers;
    }
    for main in targets.main() {
        if readers.iter().all(|reader| reader.name != main.name) {
            readers.push(main);
        }
    }
    readers
}

impl EnvCopy {
    /// Returns `None` if no copy is wanted, or there are several containers to copy from and the user chose none.
    pub fn plan(spec: &WiringSpec, targets: &Targets) -> Result<Option<Self>> {
        let (readers, all) = (readers(spec, targets), targets.containers());
        let source = match (spec.settings.env_from.as_deref(), readers.as_slice()) {
            (Some("none"), _) | (None, [] | [_, _, ..]) => return Ok(None),
            (None, [only]) => only,
            (Some(name), _) => all.iter().find(|one| one.name == name).ok_or_else(|| {
                failure!("--env-from {name} names no container that gets the values")
                    .saw(listing(all.iter().map(|one| one.name)))
            })?,
        };
        if readers.is_empty() {
            return Ok(None);
        }
        let placeholders = match spec.via {
            Via::None => NewEntries::default(),
            _ => NewEntries::placeholders(&spec.values),
        };
        Ok(Some(Self {
            container: source.name.into(),
            placeholders,
        }))
    }

    /// podinit's own entries stay last, so that no reference in the copy finds one that the target lacks.
    pub fn apply(&self, source: Container, init: &mut ContainerMut) {
        let mut entries: Vec<_> = source
            .env()
            .map(|entry| entry.moved_from(source.name))
            .collect();
        self.placeholders.apply(&mut entries);
        init.edit(Part::Env, |own| drop(own.splice(..0, entries)));
        // The runtime finds the image's entrypoint on PATH.
        if init.view().variable("PATH").is_some() || source.has_env_from() {
            init.prepend(Part::Command, &[PROGRAM]);
        }
        if source.has_env_from() {
            init.edit(Part::EnvFrom, |list| {
                list.extend_from_slice(source.env_from())
            });
        }
    }
}
