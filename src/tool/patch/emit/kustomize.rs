//! A patch for kustomize and Flux: a whole object's header, lists merged by name, and no directives.

use serde_json::{Value, json};

use super::flux;
use super::strategic::{Dialect, merge_patch, refuse_custom_kind};
use crate::base::diagnostic::{Result, failure};
use crate::node::render::placeholder::REPLACED_PREFIX;
use crate::tool::k8s::{EnvVar, Object, Part, Pod, Workload, expansion, name_of, named};
use crate::tool::wiring::layout::{ENV_VERIFIER, NAME};
use crate::tool::yaml;

/// The patch document that turns `before` into `after`. Nothing is taken out of any list.
pub fn kustomize_patch(
    object: Object,
    namespace: &str,
    before: &Workload,
    after: &Workload,
    warnings: &mut Vec<String>,
) -> Result<String> {
    refuse_custom_kind(object, "kustomize")?;
    let mut after = after.clone();
    warnings.extend(flux::protect(object, before, &mut after));
    let changes = merge_patch(object, before.value(), after.value(), Dialect::Kustomize)?;
    let mut patch = object.partial(namespace, changes);
    refuse_moved_references(object, patch.pod())?;
    if patch.pod().init_containers().next().is_some() {
        let all: Vec<&str> = after
            .pod()
            .init_containers()
            .map(|init| init.name)
            .collect();
        patch.pod_mut().edit(Part::InitContainers, |patched| {
            warnings.extend(keep_init_order(object, patched, &all));
        });
    }
    // The text may go into a HelmRelease, where Flux would substitute in it.
    Ok(yaml::to_document_hiding_dollars(
        patch.value(),
        flux::would_change,
    ))
}

/// kustomize would move a renamed entry in front of the entries that it refers to.
fn refuse_moved_references(object: Object, patch: Pod) -> Result<()> {
    let entries = patch
        .containers()
        .filter(|one| one.name != NAME)
        .flat_map(|one| one.env());
    let refers =
        |entry: &EnvVar| !expansion::references(entry.value().unwrap_or_default()).is_empty();
    match entries.filter(refers).find_map(|entry| entry.name().strip_prefix(REPLACED_PREFIX)) {
        Some(name) => Err(failure!("{object}: a --set reads {name}, which is built from other variables, and kustomize would change their order")
            .advise("podinit as a kustomize function, or --emit manifest")),
        None => Ok(()),
    }
}

/// kustomize moves the items that a patch names to the front of their list. Init containers run in
/// order, so if the patch changes one of the workload's own, it names those before that one too.
fn keep_init_order(object: Object, patched: &mut Vec<Value>, all: &[&str]) -> Option<String> {
    let last_named = all
        .iter()
        .rposition(|name| named(patched, name).is_some())?;
    if last_named < patched.len() {
        return None;
    }
    if patched
        .iter()
        .all(|init| [NAME, ENV_VERIFIER].contains(&name_of(init)))
    {
        return Some(format!(
            "{object}: under kustomize, podinit's init container runs before the workload's own, so its templates \
             cannot read their files"
        ));
    }
    let item = |name: &&str| {
        named(patched, name)
            .cloned()
            .unwrap_or(json!({ "name": name }))
    };
    *patched = all.iter().take(last_named + 1).map(item).collect();
    Some(format!(
        "{object}: the patch names the init containers before the target, to keep their order; make it again if one is dropped"
    ))
}
