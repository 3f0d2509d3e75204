//! The patched workloads of one run, in the form that was asked for.

use std::collections::BTreeSet;

use serde_json::Value;

use super::emit::{self, EditedManifest, Emit, Policies};
use super::workload::Patched;
use super::{PatchArgs, krm, namespace, preview};
use crate::base::diagnostic::{Context, Result, bail_usage, usage};
use crate::tool::k8s::{Catalog, Manifest, Metadata, Object, list_objects, whole_objects};
use crate::tool::wiring::TargetPlan;
use crate::tool::yaml;

pub fn write<'m>(
    manifest: &'m Manifest<'m>,
    all: Vec<Patched<'m>>,
    emit: Emit,
    request: &PatchArgs,
    warnings: &mut Vec<String>,
) -> Result<String> {
    match emit {
        Emit::Strategic => {
            let (object, after) = single_object(all)?;
            emit::strategic_patch(object, &after)
        }
        Emit::Json => {
            let (object, after) = single_object(all)?;
            Ok(emit::json_patch(object, &after))
        }
        Emit::Manifest => edited_manifest(manifest, all, warnings),
        Emit::Kustomize => kustomize_patches(&all, request, warnings),
        Emit::Preview => preview::write(manifest, &all, request),
        Emit::Policy => policies(manifest, &all, request, warnings),
    }
}

fn policies<'m>(
    manifest: &'m Manifest<'m>,
    all: &[Patched],
    request: &PatchArgs,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let policies = Policies::new(manifest, request.policy_api);
    let (mut documents, mut named) = (Vec::new(), BTreeSet::new());
    for patched in all {
        let workload = patched.object;
        let Some(wiring) = &patched.wiring else {
            bail_usage!(
                "a policy holds the whole wiring, so --image alone is not enough; give the other flags too"
            );
        };
        if patched.earlier.is_some() {
            warnings.push(format!(
                "{workload} is wired already, and the policy acts only once that is undone"
            ));
        }
        if wiring.plan.targets.iter().any(TargetPlan::pins_image) {
            warnings.push(format!(
                "the policy for {workload} knows one image's entrypoint, so the next upgrade of that image will be denied; --via env-file follows any image"
            ));
        }
        let namespace = namespace::choose(workload, request.namespace.as_deref(), warnings);
        let objects = policies
            .objects(workload, namespace, &wiring.plan, &wiring.wired)
            .with_context(|| format!("{}: {workload}", workload.at("/kind")))?;
        // The pods of one owner have one policy between them.
        let name = objects
            .last()
            .map(|last| Metadata::from_object(last).name().to_owned());
        if named.insert(name) {
            documents.extend(objects.iter().map(yaml::to_document));
        }
    }
    Ok(documents.join("---\n"))
}

/// The patch is applied to the owner's source, so it is made from that, even if the input is wired.
fn kustomize_patches(
    all: &[Patched],
    request: &PatchArgs,
    warnings: &mut Vec<String>,
) -> Result<String> {
    refuse_generated_config_maps(all)?;
    let mut documents = Vec::new();
    for patched in all {
        let (before, after) = match &patched.wiring {
            Some(wiring) => (&wiring.bare, &wiring.wired),
            None => (&patched.object.workload(), &patched.after),
        };
        if patched.earlier.is_some() {
            warnings.push(format!(
                "{} is wired already, and this patch is for its source without that",
                patched.object
            ));
        }
        if let Some(copy) = patched
            .wiring
            .as_ref()
            .and_then(|wiring| wiring.plan.env_copy.as_ref())
        {
            warnings.push(format!(
                "the patch for {} holds a copy of the variables of container {}; make it again when they change, which `podinit check` reports",
                patched.object, copy.container
            ));
        }
        let namespace = namespace::choose(patched.object, request.namespace.as_deref(), warnings);
        documents.push(emit::kustomize_patch(
            patched.object,
            namespace,
            before,
            after,
            warnings,
        )?);
    }
    Ok(documents.join("---\n"))
}

fn changed_objects(all: Vec<Patched<'_>>) -> Vec<(Object<'_>, Value)> {
    whole_objects(
        all.into_iter()
            .map(|patched| (patched.object, patched.after)),
    )
}

fn single_object(all: Vec<Patched<'_>>) -> Result<(Object<'_>, Value)> {
    refuse_generated_config_maps(&all)?;
    let mut changed = changed_objects(all);
    if changed.len() == 1 {
        return Ok(changed.remove(0));
    }
    let workloads: Vec<Object> = changed.iter().map(|(object, _)| *object).collect();
    Err(
        usage!("several workloads would change, and this form of patch is for one")
            .saw(list_objects(&workloads))
            .advise("--emit manifest, --emit kustomize or --emit policy"),
    )
}

fn refuse_generated_config_maps(all: &[Patched]) -> Result<()> {
    if all.iter().any(|patched| patched.config_map().is_some()) {
        bail_usage!(
            "--template makes a new ConfigMap, which a patch cannot carry; add --emit manifest or --emit policy, or use --configmap NAME"
        );
    }
    Ok(())
}

/// The input with its workloads changed, and with their generated ConfigMaps in place of earlier ones.
fn edited_manifest<'m>(
    manifest: &'m Manifest<'m>,
    all: Vec<Patched<'m>>,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let existing = Catalog::new(manifest.objects());
    let changes = ConfigMapChanges::new(&all, &existing);
    let mut edited = EditedManifest::new(manifest);
    for (object, after) in changed_objects(all) {
        edited.change(object, after);
    }
    if manifest.resource_list().is_some() {
        let new = changes.new.into_iter().map(|(_, made)| made).collect();
        return krm::exchange_config_maps(manifest.name, edited.finish()?, new, &changes.outdated);
    }
    for (workload, config_map) in changes.new {
        edited.add_after(workload, config_map);
    }
    for (namespace, name) in changes.outdated {
        match existing.get(namespace, &name) {
            Some(outdated) if manifest.is_whole_document(outdated) => edited.remove(outdated),
            _ => warnings.push(format!(
                "ConfigMap {name} is no longer used, and can be deleted"
            )),
        }
    }
    edited.finish()
}

/// What becomes of the ConfigMaps that `--template` makes.
#[derive(Default)]
struct ConfigMapChanges<'m> {
    /// Each one that the input lacks, with its workload.
    new: Vec<(Object<'m>, Value)>,
    /// The namespace and name of each that is no longer used.
    outdated: BTreeSet<(&'m str, String)>,
}

impl<'m> ConfigMapChanges<'m> {
    fn new(all: &[Patched<'m>], existing: &Catalog) -> Self {
        let mut changes = Self::default();
        // Two workloads of different kinds may share a name, and then a ConfigMap too.
        let mut in_use = BTreeSet::new();
        for patched in all {
            let namespace = patched.object.namespace();
            let earlier = patched
                .earlier
                .iter()
                .flat_map(|one| one.config_map.clone());
            changes
                .outdated
                .extend(earlier.map(|name| (namespace, name)));
            let Some(config_map) = patched.config_map() else {
                continue;
            };
            let name = &config_map.name;
            if in_use.insert((namespace, name.to_owned()))
                && existing.get(namespace, name).is_none()
            {
                changes
                    .new
                    .push((patched.object, config_map.to_value(namespace)));
            }
        }
        changes
            .outdated
            .retain(|config_map| !in_use.contains(config_map));
        changes
    }
}
