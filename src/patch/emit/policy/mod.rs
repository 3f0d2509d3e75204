//! Admission policies that wire a workload's pods as they are created.
//!
//! The mutating policy leaves alone a pod that it cannot wire, because an error in it would be shown
//! with its whole expression. The validating policy beside it then denies that pod, with the reason.

mod cel;
mod env_copy;
mod mutation;
mod obstacles;
mod probe;
mod scope;
mod target;

use serde_json::{Value, json};

use cel::Variables;
use obstacles::Obstacle;
use scope::{OtherWorkloads, PodScope};
use target::CelTarget;

use crate::diagnostic::{Result, usage};
use crate::k8s::{Manifest, Object, Workload, without_absent};
use crate::wiring::layout::NAME;
use crate::wiring::{ANNOTATION, Plan};

const GROUP: &str = "admissionregistration.k8s.io";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum PolicyApi {
    V1,
    V1beta1,
}

pub struct Policies<'m> {
    api: Option<PolicyApi>,
    others: OtherWorkloads<'m>,
}

impl<'m> Policies<'m> {
    pub fn new(manifest: &'m Manifest<'m>, api: Option<PolicyApi>) -> Self {
        Self {
            api,
            others: OtherWorkloads::of(manifest),
        }
    }

    /// The objects for one workload, in the order in which to apply them. `wired` is the workload with the plan applied.
    pub fn objects(
        &self,
        workload: Object,
        namespace: &str,
        plan: &Plan,
        wired: &Workload,
    ) -> Result<Vec<Value>> {
        if namespace.is_empty() {
            return Err(
                usage!("it names no namespace, and a policy is for one").advise("--namespace NAME")
            );
        }
        let name = policy_name(namespace, workload);
        let scope = self.others.scope(workload, wired, namespace)?;

        let mut variables = Variables::default();
        let is_wired = variables.define(
            "wired",
            format!(
                "{}.exists(c, c.name == '{NAME}')",
                cel::items("object.spec", "initContainers")
            ),
        );
        let targets: Vec<CelTarget> = plan
            .targets
            .iter()
            .map(|plan| CelTarget::new(plan, &mut variables))
            .collect();
        let mut obstacles: Vec<Obstacle> = targets.iter().map(obstacles::missing).collect();
        for target in &targets {
            for mut obstacle in obstacles::in_container(target, &mut variables) {
                obstacle.condition = format!("!{is_wired} && {}", obstacle.condition);
                obstacles.push(obstacle);
            }
        }

        let leftovers: Vec<Obstacle> = targets
            .iter()
            .map(|target| obstacles::not_wired(target, &is_wired))
            .collect();
        let validations: Value = obstacles.iter().chain(&leftovers).map(validation).collect();
        let validating = json!({ "variables": variables.to_value(), "validations": validations });

        let conditions = obstacles.into_iter().map(|obstacle| obstacle.condition);
        let is_blocked = variables.define("blocked", format!("true in {}", cel::list(conditions)));
        let record = wired
            .pod()
            .metadata()
            .annotation(ANNOTATION)
            .unwrap_or_default();
        let operations = mutation::expression(plan, &targets, record, &mut variables);
        let expression = format!("{is_wired} || {is_blocked} ? [] :\n{operations}\n");
        let mutating = json!({
            "reinvocationPolicy": "Never",
            "variables": variables.to_value(),
            "mutations": [{ "patchType": "JSONPatch", "jsonPatch": { "expression": expression } }],
        });

        let mut objects = Vec::new();
        if let Some(mut config_map) = plan.config_map.clone() {
            // It is applied with the policy, and so is no Helm hook even if its workload is.
            config_map.hook_annotations = None;
            objects.push(config_map.to_value(namespace));
        }
        let api = match self.api {
            Some(PolicyApi::V1beta1) => "v1beta1",
            Some(PolicyApi::V1) | None => "v1",
        };
        let bound = json!({ "policyName": name });
        let denying = json!({ "policyName": name, "validationActions": ["Deny"] });
        let [mutating, validating] =
            [mutating, validating].map(|own| matching(namespace, &scope, own));
        objects.extend([
            object(api, "MutatingAdmissionPolicy", &name, mutating),
            object(api, "MutatingAdmissionPolicyBinding", &name, bound),
            object("v1", "ValidatingAdmissionPolicy", &name, validating),
            object("v1", "ValidatingAdmissionPolicyBinding", &name, denying),
        ]);
        Ok(objects)
    }
}

/// Policies have no namespace, so the name holds the workload's. Neither that nor a kind can hold a dot.
fn policy_name(namespace: &str, workload: Object) -> String {
    let whole = format!(
        "{NAME}.{namespace}.{}.{}",
        workload.kind.to_lowercase(),
        workload.name()
    );
    let name: String = whole.chars().take(253).collect();
    name.trim_end_matches(['-', '.']).into()
}

/// A policy's spec: the fields that say which requests it is for, and then its own.
fn matching(namespace: &str, scope: &PodScope, own: Value) -> Value {
    let (selector, conditions) = match scope {
        PodScope::Labels(selector) => (Some(&selector.0), None),
        PodScope::Condition(test) => (
            None,
            Some(json!([{ "name": "workload", "expression": test }])),
        ),
    };
    let mut spec = without_absent(json!({
        "failurePolicy": "Fail",
        "matchConstraints": {
            "resourceRules": [{ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"] }],
            "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": namespace } },
            "objectSelector": selector,
        },
        "matchConditions": conditions,
    }));
    if let (Value::Object(spec), Value::Object(own)) = (&mut spec, own) {
        spec.extend(own);
    }
    spec
}

fn validation(obstacle: &Obstacle) -> Value {
    // The API server takes a message of one line only.
    let reason = obstacle.reason.replace(['\n', '\r'], " ");
    json!({ "expression": format!("!({})", obstacle.condition), "message": format!("podinit cannot wire this pod: {reason}") })
}

fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({ "name": name, "labels": { "app.kubernetes.io/name": NAME } });
    json!({ "apiVersion": format!("{GROUP}/{version}"), "kind": kind, "metadata": metadata, "spec": spec })
}
