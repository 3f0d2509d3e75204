//! One workload, wired or unwired.
//!
//! Patching again is undoing and then wiring, so earlier flags leave no trace and the same flags
//! change nothing.

use std::collections::BTreeMap;

use serde_json::Value;

use super::registry::Inspector;
use super::{Action, apply, defaults, undo, user_mounts};
use crate::diagnostic::{Context, Result, bail, failure, usage};
use crate::k8s::value::set;
use crate::k8s::{ConfigMaps, Manifest, Object, Pod, check_shape, container_mut};
use crate::wiring::layout::NAME;
use crate::wiring::{self, ANNOTATION, Plan, Record, Sources, Templates, WiringSpec};

pub struct Patched<'m> {
    pub object: Object<'m>,
    pub after: Value,
    /// It is none after an undo, and after a change of image alone.
    pub wiring: Option<Wiring>,
    /// The name of the ConfigMap that an earlier `--template` made, if that wiring was taken out.
    pub earlier_config_map: Option<String>,
    pub warnings: Vec<String>,
}

/// The wiring of a pod as its owner wrote it, whatever wiring the input had before.
pub struct Wiring {
    pub plan: Plan,
    pub bare_pod: Value,
    pub wired_pod: Value,
}

impl Patched<'_> {
    /// The workload with `pod` in it.
    pub fn with_pod(&self, pod: &Value) -> Value {
        let mut workload = self.after.clone();
        if let Some(place) = workload.pointer_mut(self.object.pod_pointer.unwrap_or_default()) {
            *place = pod.clone();
        }
        workload
    }

    pub fn was_wired(&self) -> bool {
        let annotations = format!(
            "{}/metadata/annotations",
            self.object.pod_pointer.unwrap_or_default()
        );
        self.object
            .node
            .at(&annotations)
            .is_some_and(|annotations| annotations.get(ANNOTATION).is_some())
    }

    /// The ConfigMap of templates that podinit makes for it.
    pub fn config_map(&self) -> Option<&Value> {
        self.wiring.as_ref()?.plan.config_map.as_ref()
    }
}

/// What the workloads of one run share.
pub struct Patcher<'m> {
    config_maps: ConfigMaps<'m>,
    inspector: Inspector,
}

impl<'m> Patcher<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        Self {
            config_maps: ConfigMaps::of(manifest.objects()),
            inspector: Inspector::default(),
        }
    }

    pub fn patch(&mut self, object: Object<'m>, action: &Action) -> Result<Patched<'m>> {
        if object.is_immutable() {
            return Err(failure!(
                "{}: {object} is live, and a running {}'s containers cannot change",
                object.at("/kind"),
                object.kind
            )
            .advise("patch its owner, or the manifest it was made from, and create it again"));
        }
        let mut after = object.value();
        let pointer = object.pod_pointer.unwrap_or_default();
        let Some(pod) = after.pointer_mut(pointer) else {
            bail!("{}: {object} has no pod template", object.at(pointer))
        };
        check_shape(object, Pod(pod))?;

        let mut patched = Patched {
            object,
            after: Value::Null,
            wiring: None,
            earlier_config_map: None,
            warnings: Vec::new(),
        };
        let changed = match action {
            Action::Wire(spec) => self.wire(&mut patched, spec, Pod(pod)),
            Action::SetImage(image) => with_image(Pod(pod), image),
            Action::Undo => undo_and_warn(&mut patched, Pod(pod)),
        };
        *pod = changed
            .with_context(|| format!("{}: {object}", object.at(&format!("{pointer}/spec"))))?;
        Ok(Patched { after, ..patched })
    }

    fn wire(&mut self, patched: &mut Patched, spec: &WiringSpec, before: Pod) -> Result<Value> {
        let templates = Templates::find(spec, patched.object, &self.config_maps)?;
        let mut bare = before.0.clone();
        let mut own_mounts = Vec::new();
        if let Some(record) = Record::read(before)? {
            own_mounts = user_mounts::find(&record, before);
            user_mounts::take_out(&own_mounts, &mut bare);
            bare = undo::undo(&record, Pod(&bare))?;
            patched.earlier_config_map = record.config_map;
        }
        let mut sources = Sources {
            templates,
            image_commands: BTreeMap::new(),
        };
        for image in wiring::images_to_inspect(spec, Pod(&bare))? {
            sources
                .image_commands
                .insert(image.to_owned(), self.inspector.command(image, Pod(&bare))?);
        }
        let mut plan = wiring::plan(spec, &sources, Pod(&bare))?;
        let wired_pod = apply::apply(&plan, Pod(&bare))?;
        let mut after = wired_pod.clone();
        user_mounts::put_back(&own_mounts, &mut after)?;
        defaults::keep(before, &mut after);
        patched.warnings.append(&mut plan.warnings);
        patched.wiring = Some(Wiring {
            plan,
            bare_pod: bare,
            wired_pod,
        });
        Ok(after)
    }
}

fn undo_and_warn(patched: &mut Patched, pod: Pod) -> Result<Value> {
    let Some(record) = Record::read(pod)? else {
        if pod.init_containers().any(|init| init.name == NAME) {
            bail!(
                "its {NAME} init container came without the {ANNOTATION} annotation; take it out by hand"
            );
        }
        patched
            .warnings
            .push("it has no podinit wiring, so there is nothing to undo".into());
        return Ok(pod.0.clone());
    };
    for mount in user_mounts::find(&record, pod) {
        patched.warnings.push(format!(
            "{mount} was added by hand, and goes with the wiring"
        ));
    }
    patched.earlier_config_map = record.config_map.clone();
    undo::undo(&record, pod)
}

fn with_image(before: Pod, image: &str) -> Result<Value> {
    let mut pod = before.0.clone();
    let Some(init) = container_mut(&mut pod, NAME) else {
        return Err(usage!(
            "it is not wired, and --image alone only changes the image of wiring that is there"
        )
        .advise("add a selector, such as --nic NAME or --cidr NET"));
    };
    set(init, "image", image);
    Ok(pod)
}
