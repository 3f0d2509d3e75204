//! A patch for kustomize and Flux: a whole object's header, lists merged by name, and no directives.

use serde_json::{Value, json};

use super::flux;
use super::strategic::{Dialect, merge_patch, refuse_custom_kind};
use crate::base::diagnostic::Result;
use crate::tool::k8s::{Object, Part, Workload, named};
use crate::tool::wiring::layout::NAME;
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

/// kustomize moves the items that a patch names to the front of their list. Init containers run in
/// order, so if the patch changes one of the workload's own, it names those before that one too.
fn keep_init_order(object: Object, patched: &mut Vec<Value>, all: &[&str]) -> Option<String> {
    let last_named = all
        .iter()
        .rposition(|name| named(patched, name).is_some())?;
    if last_named < patched.len() {
        return None;
    }
    if patched.len() == 1 && named(patched, NAME).is_some() {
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
