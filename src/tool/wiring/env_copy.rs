//! The init container's copy of a target's variables, so that templates see what the target sees.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::init_container::POD_FIELDS;
use super::layout::{NAME, PROGRAM};
use super::requirement::stale_entries;
use super::spec::Rendering;
use super::{Templates, WiringSpec};
use crate::base::diagnostic::{Result, failure};
use crate::base::wording::listing;
use crate::node::render::Template;
use crate::tool::k8s::{Container, ContainerMut, EnvVar, Part, name_of};

/// A target's own `HOST_IP` is copied under this prefix, so that the entries which refer to it keep their value.
pub const RENAMED: &str = "PODINIT_TARGET_";

/// It is part of the undo record, where `check` finds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct EnvCopy {
    pub container: String,
    /// The handed-over variables that are left out, with the entries built from them. They hold the old value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
}

pub fn own_names() -> [&'static str; 4] {
    POD_FIELDS.map(|(name, _)| name)
}

/// Whether the init container may render something that reads more than podinit's own variables.
pub fn is_wanted(spec: &WiringSpec) -> bool {
    let mut sets = spec.values.templates();
    let reads_env = spec.templates.is_some() || sets.any(|set| set.reads_env_beyond(&own_names()));
    reads_env && spec.rendering != Rendering::InTarget && !spec.settings.image_volume
}

/// The variables that these templates read by name, but for podinit's own.
pub fn names_read<'t>(templates: impl Iterator<Item = &'t Template>) -> BTreeSet<String> {
    let names = templates.flat_map(Template::variables_read);
    names
        .filter(|name| !own_names().contains(&name.as_str()))
        .collect()
}

impl EnvCopy {
    /// Returns `None` if no copy is wanted, or there are several targets and the user chose none.
    pub fn plan(
        spec: &WiringSpec,
        templates: Option<&Templates>,
        targets: &[Container],
    ) -> Result<Option<Self>> {
        let source = match (spec.settings.env_from.as_deref(), targets) {
            (Some("none"), _) => None,
            (Some(name), _) => {
                Some(targets.iter().find(|one| one.name == name).ok_or_else(|| {
                    failure!("--env-from {name} names no container that gets the values")
                        .saw(listing(targets.iter().map(|one| one.name)))
                })?)
            }
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        let Some(&source) = source.filter(|_| is_wanted(spec)) else {
            return Ok(None);
        };
        // A `--set` may build on the value that it replaces.
        let read_by_sets = names_read(spec.values.templates());
        let mut withheld = spec.handed_over();
        withheld.retain(|name| !read_by_sets.contains(name));
        let copy = Self {
            container: source.name.into(),
            withheld,
        };

        let mut old = stale_entries(source, &spec.handed_over());
        let is_handed_over = |name: &&str| spec.handed_over().contains(&name.to_string());
        old.extend(source.env().map(EnvVar::name).filter(is_handed_over));
        let read_by_files = names_read(templates.into_iter().flat_map(Templates::known));
        let mut misread = Vec::from_iter(
            read_by_files
                .iter()
                .filter(|name| old.contains(name.as_str())),
        );
        let left_out = stale_entries(source, &copy.withheld);
        misread.extend(
            read_by_sets
                .iter()
                .filter(|name| left_out.contains(name.as_str())),
        );
        if let Some(name) = misread.first() {
            let error = failure!(
                "a template reads env.{name}, which container {} has from before the hand-over",
                source.name
            );
            return Err(
                error.advise("build it from {{ ip }} or {{ vars.NAME }}, which hold the new value")
            );
        }
        Ok(Some(copy))
    }

    /// The entries for the init container, in the target's order.
    pub fn entries(&self, source: Container) -> Vec<Value> {
        let stale = stale_entries(source, &self.withheld);
        let kept = source.env().filter(|entry| {
            let name = entry.name();
            !self.withheld.contains(&name.into())
                && !stale.contains(name)
                && !entry.reads_file_on(NAME)
        });
        let kept: Vec<EnvVar> = kept.collect();
        let differs = |name: &str| {
            let (_, field) = POD_FIELDS.iter().find(|(own, _)| *own == name)?;
            kept.iter()
                .find(|entry| entry.name() == name && entry.pod_field() != Some(field))
        };
        let rename = |name: &str| differs(name).map(|_| format!("{RENAMED}{name}"));
        kept.iter()
            .map(|entry| entry.moved_from(source.name, rename))
            .collect()
    }

    /// podinit's own entries stay last, so that no reference in the copy finds one that the target lacks.
    pub fn apply(&self, source: Container, init: &mut ContainerMut) {
        let entries = self.entries(source);
        let has = |name: &str| entries.iter().any(|entry| name_of(entry) == name);
        // The runtime finds the image's entrypoint on PATH.
        if has("PATH") || source.has_env_from() {
            init.prepend(Part::Command, &[PROGRAM]);
        }
        init.edit(Part::Env, |own| {
            own.retain(|entry| !has(name_of(entry)));
            own.splice(..0, entries.iter().cloned());
        });
        if source.has_env_from() {
            init.edit(Part::EnvFrom, |list| {
                list.extend_from_slice(source.env_from())
            });
        }
    }
}
