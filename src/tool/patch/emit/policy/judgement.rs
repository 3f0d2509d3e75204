//! Whether a plan can be carried out on a pod, or on the template in a workload's update.

use serde_json::{Value, json};

use super::cel::{self, CelVariables};
use super::obstacles::{self, Obstacle};
use super::target::CelTarget;
use crate::tool::k8s::merged;
use crate::tool::wiring::Plan;
use crate::tool::wiring::layout::{IMAGE_VOLUME, NAME};

pub struct Judgement<'p> {
    pub variables: CelVariables,
    pub targets: Vec<CelTarget<'p>>,
    /// The expression for whether it has podinit's init container or image volume.
    pub is_wired: String,
    pub obstacles: Vec<Obstacle>,
}

impl<'p> Judgement<'p> {
    /// `spec` is the expression for the pod's spec.
    pub fn new(plan: &'p Plan, spec: &'p str) -> Self {
        let mut variables = CelVariables::default();
        let [init_containers, volumes] =
            ["initContainers", "volumes"].map(|list| cel::items(spec, list));
        let is_wired = variables.define(
            "wired",
            format!("{init_containers}.exists(c, c.name == '{NAME}') || {volumes}.exists(v, v.name == '{IMAGE_VOLUME}')"),
        );
        let targets = plan
            .targets
            .iter()
            .map(|plan| CelTarget::new(plan, spec, &mut variables));
        let targets: Vec<CelTarget> = targets.collect();
        let mut obstacles: Vec<Obstacle> = targets.iter().map(obstacles::missing).collect();
        let mut unless_wired: Vec<_> = obstacles::wrong_network(plan, spec).into_iter().collect();
        for target in &targets {
            unless_wired.extend(obstacles::in_container(target, &mut variables));
        }
        for mut obstacle in unless_wired {
            obstacle.condition = format!("!{is_wired} && {}", obstacle.condition);
            obstacles.push(obstacle);
        }
        Self {
            variables,
            targets,
            is_wired,
            obstacles,
        }
    }

    /// The fields of a policy that denies a pod which was not wired.
    pub fn for_pod(&self) -> Value {
        self.validations("podinit cannot wire this pod", "true")
    }

    /// The fields of a policy that denies an update whose pods would be denied. A template is not meant to be wired.
    pub fn for_update(plan: &'p Plan, spec: &'p str) -> Value {
        let mut judgement = Self::new(plan, spec);
        // A pod is not held to this, as a webhook may add a sidecar that has a variable of the same name.
        if let Some(mut obstacle) = obstacles::unknown_user(plan, spec) {
            obstacle.condition = format!("!{} && {}", judgement.is_wired, obstacle.condition);
            judgement.obstacles.push(obstacle);
        }
        judgement.validations(
            "podinit could not wire the pods of this update",
            &judgement.is_wired,
        )
    }

    fn validations(&self, opening: &str, must_be_wired: &str) -> Value {
        let validation = |condition: &str, reason: &str| {
            // The API server takes a message of one line only.
            let reason = reason.replace(['\n', '\r'], " ");
            json!({ "expression": format!("!({condition})"), "message": format!("{opening}: {reason}") })
        };
        let mut all: Vec<_> = self
            .obstacles
            .iter()
            .map(|one| validation(&one.condition, &one.reason))
            .collect();
        for target in &self.targets {
            let leftover = obstacles::not_wired(target, &self.is_wired);
            all.push(validation(
                &format!("{must_be_wired} && {}", leftover.condition),
                &leftover.reason,
            ));
        }
        merged(
            self.variables.to_spec(),
            Value::from_iter([("validations", all)]),
        )
    }
}
