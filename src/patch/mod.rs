//! Wiring podinit into a manifest's workload, and taking it out again.

pub mod emit;

mod apply;
mod blanks;
mod defaults;
mod owner;
mod select;
mod undo;
mod workload;

pub use apply::prepend_to_command;
use emit::{EditedManifest, Emit};
use workload::Patched;

use crate::diagnostic::{Result, bail_usage};
use crate::k8s::value::name_of;
use crate::k8s::{ConfigMaps, Manifest};
use crate::wiring::WiringSpec;

pub enum Action {
    Wire(Box<WiringSpec>),
    Undo,
}

pub struct Output {
    pub text: String,
    pub warnings: Vec<String>,
}

/// Does `action` to the workload that `wanted` names, or to the only one.
pub fn run(
    manifest: &Manifest,
    wanted: Option<&str>,
    action: &Action,
    emit: Emit,
) -> Result<Output> {
    let config_maps = ConfigMaps::of(manifest.objects());
    let mut patched = workload::patch(select::workload(manifest, wanted)?, action, &config_maps)?;
    let mut warnings = std::mem::take(&mut patched.warnings);
    let generates_config_map = patched
        .plan
        .as_ref()
        .is_some_and(|plan| plan.config_map.is_some());
    if generates_config_map && emit != Emit::Manifest {
        bail_usage!(
            "--template makes a new ConfigMap, which a patch cannot carry; add --emit manifest, or use --configmap NAME"
        );
    }
    let text = match emit {
        Emit::Strategic => emit::strategic_patch(patched.object, &patched.after)?,
        Emit::Json => emit::json_patch(patched.object, &patched.after)?,
        Emit::Manifest => edited_manifest(manifest, &config_maps, patched, &mut warnings)?,
    };
    Ok(Output { text, warnings })
}

/// The input with the workload changed, and with its generated ConfigMap in place of an earlier one.
fn edited_manifest<'m>(
    manifest: &'m Manifest<'m>,
    config_maps: &ConfigMaps,
    patched: Patched<'m>,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let Patched {
        object,
        after,
        plan,
        earlier_config_map,
        ..
    } = patched;
    let mut edited = EditedManifest::new(manifest);
    edited.change(object, after);

    let generated = plan.and_then(|plan| plan.config_map);
    let generated_name = generated
        .as_ref()
        .map(|config_map| name_of(&config_map["metadata"]));
    if let Some(name) = earlier_config_map
        && generated_name != Some(&name)
    {
        match config_maps.get(object.namespace(), &name) {
            Some(outdated) if manifest.is_whole_document(outdated) => edited.remove(outdated),
            _ => warnings.push(format!(
                "ConfigMap {name} is no longer used, and can be deleted"
            )),
        }
    }
    if let Some(config_map) = generated
        && config_maps
            .get(object.namespace(), name_of(&config_map["metadata"]))
            .is_none()
    {
        edited.add_after(object, config_map);
    }
    edited.finish()
}
