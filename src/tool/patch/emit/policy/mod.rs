//! Admission policies that wire a workload's pods as they are created.
//!
//! The mutating policy leaves alone a pod that it cannot wire, because an error in it would be shown
//! with its whole expression. It only annotates that pod, and the validating policy beside it then denies
//! it, with the reason. A pod with no annotation passes, so a cluster that lacks the mutating kind denies none.
//! By then a controller has deleted the old pod, so a second one denies the workload's update itself.

mod cel;
mod copied_env;
mod env;
mod judgement;
mod mutation;
mod obstacles;
mod operations;
mod owned;
mod probe;
mod scope;
mod target;

use serde_json::{Value, json};

use judgement::Judgement;
use scope::{OtherWorkloads, PodScope};

use super::flux;
use crate::base::diagnostic::{Result, failure, usage};
use crate::tool::k8s::{Manifest, Object, Workload, merged, without_absent};
use crate::tool::wiring::layout::NAME;
use crate::tool::wiring::{ANNOTATION, Plan};

const GROUP: &str = "admissionregistration.k8s.io";
const LONGEST_EXPRESSION: usize = 100_000;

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
            others: OtherWorkloads::new(manifest),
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
        if workload.is_nested() {
            return Err(failure!(
                "a policy cannot tell which pods its controller makes from a nested template"
            )
            .advise(
                "--emit manifest or --emit json; or make the policy from one of its running pods",
            ));
        }
        let (name, scope) = self.name_and_scope(workload, namespace, plan, wired)?;
        let judgement = Judgement::new(plan, "object.spec");
        let validating = judgement.for_pod();
        let mutating = mutating_fields(judgement, plan, wired)?;

        let mut objects = Vec::new();
        if let Some(mut config_map) = plan.config_map.clone() {
            // The ConfigMap is applied with the policy, and so is no Helm hook even if its workload is.
            config_map.annotations = flux::annotations_for(&config_map.to_value(namespace));
            objects.push(config_map.to_value(namespace));
        }
        let api = match self.api {
            Some(PolicyApi::V1beta1) => "v1beta1",
            Some(PolicyApi::V1) | None => "v1",
        };
        let bound = json!({ "policyName": name });
        let mutating = matching(namespace, &scope, None, mutating);
        let is_annotated = format!("object.metadata.?annotations[?'{ANNOTATION}'].hasValue()");
        let validating = matching(namespace, &scope, Some(is_annotated), validating);
        objects.extend([
            object(api, "MutatingAdmissionPolicy", &name, mutating),
            object(api, "MutatingAdmissionPolicyBinding", &name, bound),
        ]);
        objects.extend(denying(&name, validating));
        // The template of a Pod or Job cannot change.
        if workload.is_custom || !matches!(workload.kind, "Pod" | "Job") {
            let name = policy_name(
                &format!("{NAME}-updates"),
                namespace,
                workload.kind,
                workload.name(),
            );
            objects.extend(denying(&name, for_updates(workload, namespace, plan)));
        }
        Ok(objects)
    }

    /// A policy that is made from a pod with an owner is for that owner's next pods.
    fn name_and_scope(
        &self,
        workload: Object,
        namespace: &str,
        plan: &Plan,
        wired: &Workload,
    ) -> Result<(String, PodScope)> {
        let successors = match workload.kind {
            "Pod" => owned::successors(wired.metadata(), plan)?,
            _ => None,
        };
        Ok(match successors {
            Some(pods) => (
                policy_name(NAME, namespace, &pods.kind, &pods.name),
                PodScope::Condition(pods.condition),
            ),
            None => (
                policy_name(NAME, namespace, workload.kind, workload.name()),
                self.others.scope(workload, wired, namespace)?,
            ),
        })
    }
}

/// The fields of a policy that annotates each pod that has no wiring, and wires it unless it has an obstacle.
fn mutating_fields(judgement: Judgement, plan: &Plan, wired: &Workload) -> Result<Value> {
    let Judgement {
        mut variables,
        targets,
        is_wired,
        obstacles,
    } = judgement;
    let conditions = obstacles
        .into_iter()
        .map(|obstacle| variables.define("obstacle", obstacle.condition));
    let is_blocked = format!("true in {}", cel::list(conditions));
    let record = wired
        .pod()
        .metadata()
        .annotation(ANNOTATION)
        .unwrap_or_default();
    let annotate = variables.define("operations", mutation::annotate(record));
    let operations = mutation::expression(plan, &targets, &mut variables);
    let expression = operations::as_json_patch(&format!(
        "{is_wired} ? [] : {annotate} + ({is_blocked} ? [] : {operations})"
    ));
    if variables.longest() > LONGEST_EXPRESSION {
        return Err(failure!("its policy would pass the API server's limit of {LONGEST_EXPRESSION} characters for one expression")
                .advise("move long --set templates into files, or use --emit manifest"));
    }
    let mutations = json!({
        "mutations": [{ "patchType": "JSONPatch", "jsonPatch": { "expression": expression } }],
        "reinvocationPolicy": "Never",
    });
    Ok(merged(variables.to_spec(), mutations))
}

/// Policies have no namespace, so the name holds the workload's. Neither that nor a kind can hold a dot.
fn policy_name(prefix: &str, namespace: &str, kind: &str, name: &str) -> String {
    let whole = format!("{prefix}.{namespace}.{}.{name}", kind.to_lowercase());
    let name: String = whole.chars().take(253).collect();
    name.trim_end_matches(['-', '.']).into()
}

/// A policy's spec: the fields that say which pods it is for, and then its own. `also` narrows the scope.
fn matching(namespace: &str, scope: &PodScope, also: Option<String>, own: Value) -> Value {
    let condition = |name, test: &String| json!({ "name": name, "expression": test });
    let (selector, mut conditions) = match scope {
        PodScope::Labels(selector) => (Some(&selector.0), Vec::new()),
        PodScope::Condition(test) => (None, vec![condition("workload", test)]),
    };
    conditions.extend(also.map(|test| condition("mutated", &test)));
    let rule = json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"] });
    policy_spec(namespace, rule, selector, conditions.into(), own)
}

/// An update that leaves the pod template alone is not looked at, so that scaling and deleting always work.
fn for_updates(workload: Object, namespace: &str, plan: &Plan) -> Value {
    let template = workload.in_pod("").replace('/', ".");
    // The kind's resource is known only to the server.
    let rule = json!({
        "apiGroups": [workload.group()], "apiVersions": ["*"], "operations": ["UPDATE"],
        "resources": ["*"], "resourceNames": [workload.name()],
    });
    let kind = cel::string(workload.kind);
    let is_changed =
        format!("request.kind.kind == {kind} && object{template} != oldObject{template}");
    let conditions = json!([{ "name": "template", "expression": is_changed }]);
    let spec = format!("object{template}.spec");
    policy_spec(
        namespace,
        rule,
        None,
        conditions,
        Judgement::for_update(plan, &spec),
    )
}

fn policy_spec(
    namespace: &str,
    rule: Value,
    selector: Option<&Value>,
    conditions: Value,
    own: Value,
) -> Value {
    let spec = without_absent(json!({
        "failurePolicy": "Fail",
        "matchConstraints": {
            "resourceRules": [rule],
            "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": namespace } },
            "objectSelector": selector,
        },
        "matchConditions": conditions,
    }));
    merged(spec, own)
}

fn denying(name: &str, spec: Value) -> [Value; 2] {
    let binding = json!({ "policyName": name, "validationActions": ["Deny"] });
    [
        object("v1", "ValidatingAdmissionPolicy", name, spec),
        object("v1", "ValidatingAdmissionPolicyBinding", name, binding),
    ]
}

fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let labels = json!({ "app.kubernetes.io/name": NAME });
    let metadata = without_absent(
        json!({ "name": name, "labels": labels, "annotations": flux::annotations_for(&spec) }),
    );
    let head =
        json!({ "apiVersion": format!("{GROUP}/{version}"), "kind": kind, "metadata": metadata });
    // `json!` would copy the spec, which is large.
    merged(head, Value::from_iter([("spec", spec)]))
}
