//! The namespace that a policy or a kustomize patch is for.

use crate::tool::k8s::Object;

/// Returns an empty text if neither the object nor `--namespace` names one.
pub fn choose<'a>(
    object: Object<'a>,
    given: Option<&'a str>,
    warnings: &mut Vec<String>,
) -> &'a str {
    let own = object.namespace();
    let Some(given) = given else {
        return own;
    };
    // `helm template` writes `default` where it is told no other.
    if own.is_empty() || own == "default" && !object.is_live() {
        return given;
    }
    if own != given {
        warnings.push(format!(
            "{object} is in the namespace {own}, so that is used, and not {given}"
        ));
    }
    own
}
