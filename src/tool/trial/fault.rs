//! Whether a template's failure in a trial would happen in a pod too.

use minijinja::{Error, ErrorKind};

use super::code::Read;
use super::model::Model;
use super::tags::{Tags, TracedTag};
use super::uncertainty::{Distance, is_beyond};
use crate::node::render::errors::{cause, chain, failed_name, undefined};
use crate::node::render::lock;
use crate::tool::k8s::inside::unknown;

pub enum TrialFailure {
    /// Every pod meets it.
    Certain,
    /// The trial cannot tell which tag has failed.
    Untraced,
    /// A pod may get past it, so the trial goes on with `mark` in place of the tag at `index`.
    Possible {
        index: usize,
        mark: String,
        /// The tag is wrong whatever the values, but stands in a branch that a pod may never take.
        deserves_warning: bool,
    },
}

impl TrialFailure {
    pub fn judge(error: &Error, tags: &Tags, model: &Model) -> Self {
        // From the outermost `include` to the tag that failed.
        let located = chain(error).filter(|error| error.name().is_some());
        let stack: Vec<Option<usize>> = located.map(|error| tags.find(error)).collect();
        let is_runaway = stack.is_empty() || cause(error).0.kind() == ErrorKind::OutOfFuel;
        let knows_every_value = tags.all.iter().all(|tag| tag.value.is_none());
        if is_runaway || knows_every_value {
            return Self::Certain;
        }
        let Some(&index) = stack.iter().flatten().last() else {
            return Self::Untraced;
        };
        let tag = &tags.all[index];
        let includes = stack.iter().flatten().filter(|&&outer| outer != index);
        let path = includes
            .filter_map(|&outer| tags.all[outer].either())
            .max()
            .max(tag.path.clone());

        let name = failed_name(cause(error).0);
        let is_wrong = !stack.contains(&None) && fails_with_any_values(error, tag, tags, model);
        let may_be_skipped = path.is_some() || tag.value.is_some() && tag.code.may_skip(name);
        if is_wrong && !may_be_skipped {
            return Self::Certain;
        }
        Self::Possible {
            index,
            mark: tag
                .value
                .clone()
                .max(path)
                .map_or_else(|| unknown("value"), |one| one.mark),
            // `fail()` in a branch is there on purpose.
            deserves_warning: is_wrong && name != "fail",
        }
    }
}

/// Whether the tag would fail in the same way with the pod's own values.
fn fails_with_any_values(error: &Error, tag: &TracedTag, tags: &Tags, model: &Model) -> bool {
    if tag.value.is_none() {
        return true;
    }
    if let Some(path) = &*lock(&model.missing_file) {
        return tag.reads().contains(&Read::File(path));
    }
    let (error, own_error) = cause(error);
    if let Some(expression) = undefined(error) {
        return is_always_undefined(expression, tags, model);
    }
    match error.kind() {
        ErrorKind::UnknownFilter | ErrorKind::UnknownTest | ErrorKind::UnknownFunction => true,
        ErrorKind::SyntaxError | ErrorKind::TooManyArguments | ErrorKind::MissingArgument => {
            !is_beyond(&tag.value, Distance::Node)
        }
        // `hostport` takes any address, so the fault is in the port.
        _ => {
            own_error.is_some()
                && failed_name(error) == "hostport"
                && !is_beyond(&tag.value, Distance::Address)
        }
    }
}

/// Whether an expression such as `prot`, `nic.nme` or `env.PROT` is undefined in a pod too.
fn is_always_undefined(expression: &str, tags: &Tags, model: &Model) -> bool {
    let is_one_name = |text: &str| !text.contains(['.', '[']);
    match expression.split_once('.') {
        Some(("env", name)) => is_one_name(name) && !model.inside.may_have(name),
        Some(("nic" | "vars", name)) => is_one_name(name),
        _ => is_one_name(expression) && !tags.is_uncertain_name(expression),
    }
}
