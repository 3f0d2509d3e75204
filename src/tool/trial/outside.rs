//! How sure a trial is of each thing that a template can take from outside.

use std::collections::BTreeMap;

use super::code::Read;
use super::model::Model;
use super::uncertainty::{self, Distance, Uncertainty, uncertain};
use crate::node::render::env::SPELLINGS;
use crate::node::render::placeholder::Syntax;
use crate::tool::k8s::inside::FileInContainer;

pub struct Outside<'a> {
    pub model: &'a Model,
    /// How far each handed-over variable is uncertain, once it has its value.
    pub handed_over: &'a BTreeMap<String, Option<Uncertainty>>,
    /// Whether `env` has those in place of the container's own.
    pub are_in_env: bool,
}

impl Outside<'_> {
    pub fn uncertainty(&self, read: Read) -> Option<Uncertainty> {
        match read {
            Read::Var(name) => self.handed_over.get(name)?.clone(),
            Read::Env(name) => self.of_variable(name),
            Read::File(path) => match self.model.inside.file(path) {
                FileInContainer::Is(bytes) => uncertainty::of_text(str::from_utf8(bytes).ok()?),
                FileInContainer::Unknown => uncertain(Distance::Marked, path),
                FileInContainer::Absent => None,
            },
            Read::Computed => uncertain(Distance::Assumed, "computed-name"),
            Read::Name(name) => self.of_global(name),
        }
    }

    fn of_variable(&self, name: &str) -> Option<Uncertainty> {
        if self.are_in_env
            && let Some(uncertainty) = self.handed_over.get(name)
        {
            return uncertainty.clone();
        }
        let inside = &self.model.inside;
        let value_of = |prefix| inside.variables.get(&[prefix, name].concat());
        match SPELLINGS.into_iter().find_map(value_of) {
            Some(text) => {
                let placeholders = self
                    .handed_over
                    .iter()
                    .filter(|(name, _)| text.contains(&Syntax::Placeholder.write(name)));
                let of_placeholders = placeholders.filter_map(|(_, one)| one.clone()).max();
                of_placeholders.max(uncertainty::of_text(text))
            }
            None if inside.may_have(name) => uncertain(Distance::Assumed, name),
            None => None,
        }
    }

    fn of_global(&self, name: &str) -> Option<Uncertainty> {
        let has_saved_node = self.model.node.is_some();
        match name {
            "hostname" | "gateway" => uncertain(Distance::Marked, name),
            // A saved node has addresses, but no routes.
            "default_route" | "route_to" if has_saved_node => uncertain(Distance::Marked, "route"),
            _ if has_saved_node => None,
            "ip" => uncertain(Distance::Address, name),
            "nic" | "find_ip" | "find_ips" | "find_nic" => uncertain(Distance::Node, name),
            _ => None,
        }
    }
}
