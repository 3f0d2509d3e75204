//! One workload, wired or unwired.
//!
//! Patching again is undoing and then wiring, so earlier flags leave no trace and the same flags
//! change nothing.

use serde_json::Value;

use super::{Action, apply, defaults, owner, undo};
use crate::diagnostic::{Context, Result, bail, failure};
use crate::k8s::{ConfigMaps, Object, Pod, check_shape};
use crate::wiring::layout::NAME;
use crate::wiring::{self, ANNOTATION, Plan, Record, Templates};

pub struct Patched<'m> {
    pub object: Object<'m>,
    pub after: Value,
    /// The plan that was carried out, unless the wiring was only taken out.
    pub plan: Option<Plan>,
    /// The name of the ConfigMap that an earlier `--template` made.
    pub earlier_config_map: Option<String>,
    pub warnings: Vec<String>,
}

pub fn patch<'m>(
    object: Object<'m>,
    action: &Action,
    config_maps: &ConfigMaps,
) -> Result<Patched<'m>> {
    if object.is_immutable() {
        return Err(failure!(
            "{}: {object} is live, and a running {}'s containers cannot change",
            object.at("/kind"),
            object.kind
        )
        .advise("patch its owner, or the manifest it was made from, and create it again"));
    }
    let templates = match action {
        Action::Wire(spec) => Templates::find(spec, object, config_maps)?,
        Action::Undo => None,
    };
    let mut after = object.value();
    let warnings = owner::warnings(object, &after);
    let pointer = object.pod_pointer.unwrap_or_default();
    let Some(pod) = after.pointer_mut(pointer) else {
        bail!("{}: {object} has no pod template", object.at(pointer))
    };
    check_shape(object, Pod(pod))?;

    let mut patched = Patched {
        object,
        after: Value::Null,
        plan: None,
        earlier_config_map: None,
        warnings,
    };
    *pod = patched
        .change_pod(Pod(pod), action, templates.as_ref())
        .with_context(|| format!("{}: {object}", object.at(&format!("{pointer}/spec"))))?;
    Ok(Patched { after, ..patched })
}

impl Patched<'_> {
    fn change_pod(
        &mut self,
        before: Pod,
        action: &Action,
        templates: Option<&Templates>,
    ) -> Result<Value> {
        let record = Record::read(before)?;
        let bare = match &record {
            Some(record) => undo::undo(record, before)?,
            None => before.0.clone(),
        };
        if record.is_none() && matches!(action, Action::Undo) {
            if before.init_containers().any(|init| init.name == NAME) {
                bail!(
                    "its {NAME} init container came without the {ANNOTATION} annotation; take it out by hand"
                );
            }
            self.warnings.push(format!(
                "{} has no podinit wiring, so there is nothing to undo",
                self.object
            ));
        }
        self.earlier_config_map = record.and_then(|record| record.config_map);
        let Action::Wire(spec) = action else {
            return Ok(bare);
        };

        let mut plan = wiring::plan(spec, templates, Pod(&bare))?;
        let mut wired = apply::apply(&plan, Pod(&bare))?;
        defaults::keep(before, &mut wired);
        self.warnings.append(&mut plan.warnings);
        self.plan = Some(plan);
        Ok(wired)
    }
}
