//! Which pods a workload's policy is for.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::cel;
use crate::diagnostic::{Result, failure};
use crate::k8s::value::{push, text};
use crate::k8s::{LabelSelector, Manifest, Object, Pod, label_pairs};

pub enum Scope {
    Labels(LabelSelector),
    /// A CEL expression, for pods that no selector describes.
    Condition(String),
}

/// The pod labels of every workload in the input. Charts often give several workloads the labels that
/// one of them selects, and that one's policy must leave the others' pods alone.
pub struct Neighbours<'m> {
    all: Vec<Neighbour<'m>>,
    /// The positions in `all` of those with a label. It keeps a run over many workloads linear.
    by_label: BTreeMap<(String, String), Vec<usize>>,
}

struct Neighbour<'m> {
    object: Object<'m>,
    labels: Value,
    selector: Option<LabelSelector>,
}

impl<'m> Neighbours<'m> {
    pub fn of(manifest: &'m Manifest<'m>) -> Self {
        let mut neighbours = Self {
            all: Vec::new(),
            by_label: BTreeMap::new(),
        };
        // A live object with an owner, such as a Deployment's ReplicaSet, is part of that owner.
        for object in manifest
            .workloads()
            .filter(|object| !is_part_of_workload(*object))
        {
            let value = object.value();
            let Some(pod) = value
                .pointer(object.pod_pointer.unwrap_or_default())
                .map(Pod)
            else {
                continue;
            };
            for (key, value) in label_pairs(pod.labels()) {
                neighbours
                    .by_label
                    .entry((key.into(), value.into()))
                    .or_default()
                    .push(neighbours.all.len());
            }
            neighbours.all.push(Neighbour {
                object,
                labels: pod.labels().clone(),
                selector: LabelSelector::of(&value, pod),
            });
        }
        neighbours
    }

    /// The other workloads in `namespace` whose pods `selector` matches.
    fn matched_by(
        &self,
        selector: &LabelSelector,
        own: Object,
        namespace: &str,
    ) -> Vec<&Neighbour<'m>> {
        let rarest = selector
            .required_labels()
            .filter_map(|(key, value)| self.by_label.get(&(key.into(), value.into())))
            .min_by_key(|positions| positions.len());
        let mut found: Vec<&Neighbour> = match rarest {
            Some(positions) => positions
                .iter()
                .map(|&position| &self.all[position])
                .collect(),
            None => self.all.iter().collect(),
        };
        found.retain(|other| {
            !std::ptr::eq(other.object.node, own.node)
                && ["", namespace].contains(&other.object.namespace())
                && selector.matches(&other.labels)
        });
        found
    }

    pub fn scope(&self, object: Object, value: &Value, pod: Pod, namespace: &str) -> Result<Scope> {
        let name = object.name();
        match object.kind {
            "Pod" if !object.is_custom => {
                let field = if value["metadata"]["name"].is_null() {
                    "generateName"
                } else {
                    "name"
                };
                return Ok(Scope::Condition(format!(
                    "object.metadata.?{field}.orValue('') == {}",
                    cel::string(name)
                )));
            }
            "Job" | "CronJob" if !object.is_custom => {
                return Ok(self.job_scope(object, value, pod, namespace));
            }
            _ => {}
        }
        let Some(mut selector) = LabelSelector::of(value, pod) else {
            return Err(failure!(
                "it has no selector and its pods no labels, so a policy would match every pod"
            )
            .advise("give its pod template a label"));
        };
        for other in self.matched_by(&selector, object, namespace) {
            // A label that the other selects by is the least likely to change.
            let selected = other
                .selector
                .iter()
                .flat_map(LabelSelector::required_labels);
            let Some((key, value)) = selected
                .chain(label_pairs(&other.labels))
                .find(|(key, value)| pod.labels()[key] != *value)
            else {
                return Err(failure!(
                    "no label tells the pods of {} from its own, so a policy would match both",
                    other.object
                )
                .advise("give one of them another label, or use --emit manifest or kustomize"));
            };
            push(
                &mut selector.0,
                "matchExpressions",
                json!({ "key": key, "operator": "NotIn", "values": [value] }),
            );
        }
        Ok(Scope::Labels(selector))
    }

    /// A Job has no selector until it is created, but its pods are labelled with its name.
    fn job_scope(&self, object: Object, value: &Value, pod: Pod, namespace: &str) -> Scope {
        let name = regex_lite::escape(object.name());
        let pattern = match (object.kind, text(&value["metadata"]["name"])) {
            ("CronJob", _) => format!("^{name}-[0-9]+$"),
            (_, "") => format!("^{name}[a-z0-9]{{5}}$"),
            _ => format!("^{name}$"),
        };
        let mut condition = format!(
            "{}.matches({})",
            label("batch.kubernetes.io/job-name"),
            cel::string(&pattern)
        );
        // `kubectl create job --from` gives a Job any name, so the template's labels count too.
        if let Some(selector) = LabelSelector::of_labels(pod.labels())
            && self.matched_by(&selector, object, namespace).is_empty()
        {
            condition += " || object.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'Job')";
            for (key, value) in selector.required_labels() {
                condition += &format!(" && {} == {}", label(key), cel::string(value));
            }
        }
        Scope::Condition(condition)
    }
}

fn is_part_of_workload(object: Object) -> bool {
    matches!(
        object.kind,
        "Pod" | "ReplicaSet" | "ReplicationController" | "Job"
    ) && object.node.at("/metadata/ownerReferences/0").is_some()
}

fn label(key: &str) -> String {
    format!("object.metadata.?labels[?{}].orValue('')", cel::string(key))
}
