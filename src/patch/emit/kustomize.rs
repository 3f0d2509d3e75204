//! A patch for kustomize and Flux: a whole object's header, lists merged by name, and no directives.

use serde_json::{Map, Value, json};

use super::strategic::{Dialect, merge_patch, refuse_custom_kind};
use crate::diagnostic::Result;
use crate::k8s::Object;
use crate::k8s::value::{items, name_of, named, set};
use crate::yaml;

/// The patch document that turns `before` into `after`. Nothing is taken out of any list.
pub fn kustomize_patch(
    object: Object,
    before: &Value,
    after: &Value,
    warnings: &mut Vec<String>,
) -> Result<String> {
    refuse_custom_kind(object, "kustomize")?;
    let mut changes: Value = merge_patch(object, before, after, Dialect::Kustomize)?.into();
    let init_pointer = format!(
        "{}/spec/initContainers",
        object.pod_pointer.unwrap_or_default()
    );
    if let (Some(patched), Some(all)) = (
        changes.pointer_mut(&init_pointer),
        after.pointer(&init_pointer),
    ) {
        warnings.extend(keep_init_order(object, patched, items(all)));
    }

    let mut metadata = json!({ "name": object.name() });
    if !object.namespace().is_empty() {
        set(&mut metadata, "namespace", object.namespace());
    }
    let mut document = Map::new();
    document.insert("apiVersion".into(), after["apiVersion"].clone());
    document.insert("kind".into(), object.kind.into());
    // A bare Pod's annotation is in this same metadata.
    if let Some(annotations) = changes["metadata"].get("annotations") {
        set(&mut metadata, "annotations", annotations.clone());
    }
    document.insert("metadata".into(), metadata);
    if let Some(spec) = changes.get("spec") {
        document.insert("spec".into(), spec.clone());
    }
    Ok(yaml::to_document(&document.into()))
}

/// kustomize moves the items that a patch names to the front of their list. Init containers run in
/// order, so if the patch changes one of the workload's own, it names those before that one too.
fn keep_init_order(object: Object, patched: &mut Value, all: &[Value]) -> Option<String> {
    let named_items = items(patched).to_vec();
    let last_named = all
        .iter()
        .rposition(|init| named(&named_items, name_of(init)).is_some())?;
    if last_named < named_items.len() {
        return None;
    }
    if named_items.len() == 1 {
        return Some(format!(
            "{object}: under kustomize, podinit's init container runs before the workload's own, so its templates \
             cannot read their files"
        ));
    }
    let in_order =
        all.iter()
            .take(last_named + 1)
            .map(|init| match named(&named_items, name_of(init)) {
                Some(item) => item.clone(),
                None => json!({ "name": name_of(init) }),
            });
    *patched = in_order.collect();
    Some(format!(
        "{object}: the patch names the init containers before the target, to keep their order; make it again if one is dropped"
    ))
}
