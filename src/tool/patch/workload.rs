//! One workload, wired or unwired.
//!
//! Patching again is undoing and then wiring, so earlier flags leave no trace and the same flags
//! change nothing.

use std::collections::BTreeMap;

use super::emit::Emit;
use super::registry::Inspector;
use super::user_mounts::UserMount;
use super::{Action, apply, hand_edits, undo, user_mounts};
use crate::base::diagnostic::{Context, Result, bail, failure, usage};
use crate::node::render::Template;
use crate::tool::k8s::inside::PodContext;
use crate::tool::k8s::{Catalog, Manifest, Object, ObjectPattern, Volume, Workload};
use crate::tool::trial::Trials;
use crate::tool::wiring::layout::{IMAGE_VOLUME, NAME, PROGRAM, holds_podinit};
use crate::tool::wiring::{
    self, ANNOTATION, GeneratedConfigMap, Plan, Record, Sources, TargetPlan, Targets, Templates,
    Usage, WiringSpec, existing,
};

pub struct Patched<'m> {
    pub object: Object<'m>,
    pub after: Workload,
    /// `None` after an undo, and after a change of image alone.
    pub wiring: Option<Wiring>,
    /// The record of the wiring that was taken out.
    pub earlier: Option<Record>,
    pub warnings: Vec<String>,
}

/// The wiring of a workload as its owner wrote it, whatever wiring the input had before.
pub struct Wiring {
    pub plan: Plan,
    pub bare: Workload,
    pub wired: Workload,
    /// The templates that the input shows.
    pub templates: Vec<Template>,
}

impl Patched<'_> {
    /// The ConfigMap of templates that podinit makes for it.
    pub fn config_map(&self) -> Option<&GeneratedConfigMap> {
        self.wiring.as_ref()?.plan.config_map.as_ref()
    }

    fn undo(&mut self) -> Result<()> {
        let pod = self.after.pod();
        let Some(record) = Record::read(pod)? else {
            if holds_podinit(pod) {
                bail!(
                    "its {NAME} init container or image volume came without the {ANNOTATION} annotation; take it out by hand"
                );
            }
            let warning = "it has no podinit wiring, so there is nothing to undo";
            self.warnings.push(warning.into());
            return Ok(());
        };
        let mounts = user_mounts::find(&record, pod);
        let mut bare = without_wiring(&self.after, Some(&record), &mounts)?;
        for mount in mounts {
            if record.own_mounts.contains(&mount.key()) {
                mount.restore(&mut bare.pod_mut());
            } else {
                self.warnings.push(format!(
                    "{mount} was added by hand, and goes with the wiring"
                ));
            }
        }
        self.warnings
            .extend(undo::raw_templates(&record, pod, bare.pod()));
        self.earlier = Some(record);
        self.replace_wiring(bare)
    }

    /// `new` has other wiring, or none. What the old wiring takes with it is named.
    fn replace_wiring(&mut self, new: Workload) -> Result<()> {
        if let Some(record) = &self.earlier {
            undo::refuse_orphans(new.pod())?;
            for part in hand_edits::lost(record, self.after.pod(), new.pod()) {
                let warning = format!("{part} was edited after wiring, and that edit is lost");
                self.warnings.push(warning);
            }
        }
        self.after = new;
        Ok(())
    }

    fn set_image(&mut self, image: &str) -> Result<()> {
        let mut pod = self.after.pod_mut();
        let mounted_image = pod.view().volume(IMAGE_VOLUME).and_then(Volume::image);
        if mounted_image.is_some() {
            pod.set_volume_image(IMAGE_VOLUME, image);
            return Ok(());
        }
        let init = pod.view().container(NAME).ok_or_else(|| {
            usage!(
                "it is not wired, and --image alone only changes the image of wiring that is there"
            )
            .advise("add a selector, such as --nic NAME or --cidr NET")
        })?;
        // A survey has a second container of the same image, and so has wiring by env file.
        let own = pod.view().containers().filter(|one| {
            one.image() == init.image()
                && (one.name == NAME || one.command().iter().all(|word| word == PROGRAM))
        });
        for name in own.map(|one| one.name.to_owned()).collect::<Vec<_>>() {
            if let Some(mut container) = pod.container(&name) {
                container.set_image(image);
            }
        }
        Ok(())
    }
}

/// The workload as its owner wrote it, less the user's own mounts of podinit's volumes.
fn without_wiring(
    workload: &Workload,
    record: Option<&Record>,
    mounts: &[UserMount],
) -> Result<Workload> {
    let mut bare = workload.clone();
    for mount in mounts {
        mount.take_out(&mut bare.pod_mut());
    }
    match record {
        Some(record) => undo::undo(record, &bare),
        None => Ok(bare),
    }
}

/// A live Pod or Job cannot change. A policy changes neither, so it can be made from a pod that its owner will replace.
pub fn refuse_immutable(object: Object, emit: Emit) -> Result<()> {
    let has_successors = object.kind == "Pod" && object.is_made_by_its_owner();
    if !object.is_immutable() || emit == Emit::Policy && has_successors {
        return Ok(());
    }
    let (place, kind) = (object.at("/kind"), object.kind);
    Err(
        failure!("{place}: {object} is live, and a running {kind}'s containers cannot change")
            .advise("patch its owner, or the manifest it was made from, and create it again")
            .advise("--emit policy, for the next pods of a pod's owner"),
    )
}

/// What the workloads of one run share.
pub struct Patcher<'m> {
    catalog: Catalog<'m>,
    inspector: Inspector,
    /// The first image to get each `--image-config` file, or each target's `--entrypoint`.
    described: BTreeMap<String, String>,
}

impl<'m> Patcher<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        Self {
            catalog: Catalog::new(manifest.objects()),
            inspector: Inspector::default(),
            described: BTreeMap::new(),
        }
    }

    pub fn patch(
        &mut self,
        object: Object<'m>,
        action: &Action,
        trials: &Trials,
    ) -> Result<Patched<'m>> {
        let mut patched = Patched {
            object,
            after: object.checked_workload()?,
            wiring: None,
            earlier: None,
            warnings: Vec::new(),
        };
        let result = match action {
            Action::Wire(spec) => self.wire(&mut patched, spec, trials),
            Action::SetImage(image) => patched.set_image(image),
            Action::Undo => patched.undo(),
        };
        result.with_context(|| format!("{}: {object}", object.at(&object.in_pod("/spec"))))?;
        Ok(patched)
    }

    /// `--entrypoint` and `--image-config` describe one image.
    fn refuse_one_command_for_two_images(&mut self, spec: &WiringSpec, plan: &Plan) -> Result<()> {
        let source = match &spec.settings.image_config {
            Some(file) => file.display().to_string(),
            None => spec
                .settings
                .workloads
                .iter()
                .map(ObjectPattern::as_str)
                .collect(),
        };
        for image in plan
            .targets
            .iter()
            .filter_map(TargetPlan::image_of_given_command)
        {
            let first = self.described.entry(source.clone()).or_insert(image.into());
            if first != image {
                let error = failure!(
                    "containers with no command run different images, but only one entrypoint is given"
                );
                return Err(error
                    .saw(format!("{first} and {image}"))
                    .advise("--inspect-image in its place, or --via env-file"));
            }
        }
        Ok(())
    }

    fn wire(&mut self, patched: &mut Patched, spec: &WiringSpec, trials: &Trials) -> Result<()> {
        let templates = Templates::find(spec, patched.object, &self.catalog)?;
        let before = patched.after.pod();
        patched.earlier = Record::read(before)?;
        let own_mounts = match &patched.earlier {
            Some(record) => user_mounts::find(record, before),
            None => user_mounts::awaiting_volume(before),
        };
        let bare = without_wiring(&patched.after, patched.earlier.as_ref(), &own_mounts)?;

        let templates = templates.as_ref();
        let pod_context = PodContext::new(&self.catalog, patched.object, bare.pod());
        let containers = Usage::of_each(pod_context);
        let targets = &Targets::choose(spec, bare.pod(), &containers)?;
        let is_volume_shared = own_mounts.iter().any(UserMount::reads_output);
        let spec = &spec.for_pod(bare.pod(), targets, templates, is_volume_shared)?;
        if let Some(templates) = templates {
            templates.check(spec)?;
            for main in targets.main() {
                templates.refuse_raw_use(spec, bare.pod(), main)?;
            }
        }
        let mut image_commands = BTreeMap::new();
        for container in wiring::images_to_inspect(spec, targets) {
            let command = self.inspector.command(container, bare.pod())?;
            image_commands.insert(container.name.into(), command);
        }
        let sources = Sources {
            is_evictable: patched.object.kind != "DaemonSet",
            templates: templates.cloned(),
            image_commands,
        };
        let mut plan = wiring::plan(spec, &sources, pod_context, targets)?;
        self.refuse_one_command_for_two_images(spec, &plan)?;
        let mut original_mounts: Vec<_> = own_mounts.iter().map(UserMount::key).collect();
        if let Some(record) = &patched.earlier {
            original_mounts.retain(|key| record.own_mounts.contains(key));
        }
        let wired = apply::apply(&plan, &bare, original_mounts)?;

        let mut after = wired.clone();
        for mount in &own_mounts {
            mount.put_back(&mut after.pod_mut())?;
        }
        after.pod_mut().keep_defaults(patched.after.pod());

        let templates: Vec<_> = templates
            .into_iter()
            .flat_map(Templates::known)
            .cloned()
            .collect();
        plan.warnings
            .extend(spec.job(templates.clone()).envsubst_warnings());
        let pod_context = PodContext::new(&self.catalog, patched.object, after.pod());
        try_jobs(pod_context, &templates, trials, &mut plan.warnings)?;
        patched.warnings.append(&mut plan.warnings);
        patched.wiring = Some(Wiring {
            plan,
            bare,
            wired,
            templates,
        });
        patched.replace_wiring(after)
    }
}

/// Runs each job of a wired pod on a model of its container. Refuses one that is certain to fail.
fn try_jobs(
    pod_context: PodContext,
    templates: &[Template],
    trials: &Trials,
    warnings: &mut Vec<String>,
) -> Result<()> {
    for (container, job) in existing::jobs(pod_context.pod, templates) {
        for warning in trials.outcome(&pod_context, container, &job)?.warnings {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
    Ok(())
}
