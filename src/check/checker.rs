//! Running the rules over workloads and events, so that each fault is reported once.

use std::collections::BTreeSet;

use serde_json::Value;

use super::finding::{Fault, Finding};
use super::rules::{self, RULES};
use super::subject::Subject;
use super::symptom::Symptom;
use crate::k8s::status::{self, PodEvent};
use crate::k8s::value::text;
use crate::k8s::{ConfigMaps, Manifest, Object, Pod};

const IGNORE_ANNOTATION: &str = "podinit/ignore";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct PodName {
    namespace: String,
    name: String,
}

impl PodName {
    fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
        }
    }
}

pub struct Checker<'m> {
    config_maps: ConfigMaps<'m>,
    ignored_rules: &'m [String],
    /// Live pods that run or have ended well. Their events are in the past.
    recovered: BTreeSet<PodName>,
    /// Each pod and rule that needs no finding from an event: it has one, or the pod silences the rule.
    settled: BTreeSet<(PodName, &'static str)>,
}

#[derive(Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// The object with every certain fix made, if there is any.
    pub fixed: Option<Value>,
}

impl<'m> Checker<'m> {
    pub fn new(manifests: &'m [Manifest<'m>], ignored_rules: &'m [String]) -> Self {
        let config_maps = ConfigMaps::of(manifests.iter().flat_map(Manifest::objects));
        Self {
            config_maps,
            ignored_rules,
            recovered: BTreeSet::new(),
            settled: BTreeSet::new(),
        }
    }

    /// An object that is no workload gives nothing.
    pub fn check_workload(&mut self, object: Object<'m>) -> Checked {
        let Some(pointer) = object.pod_pointer else {
            return Checked::default();
        };
        let mut value = object.value();
        let Some(pod) = value.pointer(pointer).map(Pod) else {
            return Checked::default();
        };
        let mut faults = find_faults(&Subject {
            object,
            pod,
            config_maps: &self.config_maps,
        });

        let name = PodName::new(object.namespace(), object.name());
        if object.kind == "Pod" && object.is_live() && status::is_well(pod) {
            self.recovered.insert(name.clone());
        }
        let silenced = self.silenced_rules(&value, pod);
        faults.retain(|(rule, _)| !silenced.contains(rule));
        for &rule in silenced.iter().chain(faults.iter().map(|(rule, _)| rule)) {
            self.settled.insert((name.clone(), rule));
        }

        let mut findings = Vec::new();
        for (rule, mut fault) in faults {
            if object.is_immutable() {
                fault.fix = None;
                fault.remedy +=
                    "; a live pod cannot change, so do that in its workload or manifest";
            }
            if let (Some(fix), Some(pod)) = (&fault.fix, value.pointer_mut(pointer)) {
                fix(pod);
            }
            findings.push(Finding::new(object, rule, fault));
        }
        findings.sort_by_key(|finding| finding.line);
        let was_fixed = findings.iter().any(|finding| finding.fixable);
        Checked {
            findings,
            fixed: was_fixed.then_some(value),
        }
    }

    /// The rules that `--ignore` names, or an annotation on the workload or its pod.
    fn silenced_rules(&self, workload: &Value, pod: Pod) -> Vec<&'static str> {
        let mut names: Vec<&str> = self.ignored_rules.iter().map(String::as_str).collect();
        for owner in [workload, pod.0] {
            names.extend(
                text(&owner["metadata"]["annotations"][IGNORE_ANNOTATION]).split([',', ' ', '\n']),
            );
        }
        RULES
            .iter()
            .map(|rule| rule.name)
            .filter(|rule| names.contains(rule))
            .collect()
    }

    pub fn check_event(&mut self, object: Object) -> Option<Finding> {
        let value = object.value();
        let event = PodEvent::read(&value)?;
        let (rule, fault) = rules::diagnose(&Symptom::of_event(&event))?;
        let pod = PodName::new(event.namespace, event.pod);
        if self.ignored_rules.iter().any(|name| name == rule) || self.recovered.contains(&pod) {
            return None;
        }
        if !self.settled.insert((pod, rule)) {
            return None;
        }
        Some(Finding {
            object: format!("Pod/{}", event.pod),
            ..Finding::new(object, rule, fault)
        })
    }
}

/// The faults in the pod's spec, then those that only its status shows, each with its rule.
fn find_faults(subject: &Subject) -> Vec<(&'static str, Fault)> {
    let mut faults = Vec::new();
    // A container without an image marks a patch or overlay, whose other half is elsewhere.
    if subject
        .pod
        .containers()
        .all(|container| !container.image().is_empty())
    {
        for rule in &RULES {
            faults.extend(
                (rule.check)(subject)
                    .into_iter()
                    .map(|fault| (rule.name, fault)),
            );
        }
    }
    for (rule, shown) in Symptom::of_pod(subject).iter().filter_map(rules::diagnose) {
        match faults
            .iter_mut()
            .find(|(known_rule, known)| *known_rule == rule && known.container == shown.container)
        {
            Some((_, known)) => known.message += "; the live pod shows it",
            None => faults.push((rule, shown)),
        }
    }
    faults
}
