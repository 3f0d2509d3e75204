//! Why a pod will not start: rules over manifests and over what a cluster reports.
//!
//! A false alarm is worse than a miss, so a rule speaks only where the input holds the evidence.

mod multus_cni_bin;
mod no_command;
mod podinit_wiring;
pub mod report;
mod script_unrunnable;
mod subject;
mod symptom;
mod volume_mismatch;
mod wrong_architecture;

use std::collections::BTreeSet;

pub use podinit_wiring::{ParseRender, RenderCall};
use serde_json::Value;
use subject::Subject;
use symptom::Symptom;

use crate::k8s::value::text;
use crate::k8s::{ConfigMaps, Container, Manifest, Object};

const IGNORE: &str = "podinit/ignore";

pub struct Rule {
    pub name: &'static str,
    pub summary: &'static str,
    /// Looks at a workload's pod.
    check: fn(&Subject) -> Vec<Fault>,
    /// Says whether something that a cluster reported is this rule's, and why.
    diagnose: fn(&Symptom) -> Option<Fault>,
}

/// A symptom goes to the first rule that claims it.
pub const RULES: [Rule; 6] = [
    no_command::RULE,
    multus_cni_bin::RULE,
    volume_mismatch::RULE,
    script_unrunnable::RULE,
    wrong_architecture::RULE,
    podinit_wiring::RULE,
];

/// What a rule found.
struct Fault {
    /// A JSON pointer below the pod.
    pointer: String,
    container: Option<String>,
    message: String,
    remedy: String,
    /// Mends the pod, where the way to is certain.
    fix: Option<Fix>,
}

type Fix = Box<dyn Fn(&mut Value)>;

impl Fault {
    fn new(pointer: impl Into<String>, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { pointer: pointer.into(), container: None, message: message.into(), remedy: remedy.into(), fix: None }
    }

    fn in_container(container: &Container, field: &str, message: impl AsRef<str>, remedy: impl Into<String>) -> Self {
        let message = format!("container {} {}", container.name, message.as_ref());
        Self { container: Some(container.name.into()), ..Self::new(container.pointer() + field, message, remedy) }
    }

    fn fixed_by(self, fix: impl Fn(&mut Value) + 'static) -> Self {
        Self { fix: Some(Box::new(fix)), ..self }
    }
}

pub struct Finding {
    pub file: String,
    pub line: usize,
    pub rule: &'static str,
    /// `Kind/name`
    pub object: String,
    pub namespace: String,
    pub container: Option<String>,
    pub message: String,
    pub remedy: String,
    pub fixable: bool,
}

pub struct Checker<'m> {
    config_maps: ConfigMaps<'m>,
    /// Live pods that run or have ended well, by namespace and name. Their events are history.
    recovered: BTreeSet<(&'m str, &'m str)>,
    ignored: &'m [String],
    parse_render: ParseRender,
    /// Each pod and rule that an event has already been reported for.
    reported: BTreeSet<(String, String, &'static str)>,
}

impl<'m> Checker<'m> {
    pub fn new(manifests: &'m [Manifest<'m>], ignored: &'m [String], parse_render: ParseRender) -> Self {
        let objects = || manifests.iter().flat_map(Manifest::objects);
        let recovered = objects().filter(|o| o.kind == "Pod" && o.is_live() && symptom::is_well(&o.value()));
        Self {
            config_maps: ConfigMaps::of(objects()),
            recovered: recovered.map(|pod| (pod.namespace(), pod.name())).collect(),
            ignored,
            parse_render,
            reported: BTreeSet::new(),
        }
    }

    /// The findings on one object, and the object with every certain fix made if there is one.
    pub fn check(&mut self, object: Object<'m>) -> (Vec<Finding>, Option<Value>) {
        match object.pod_pointer {
            Some(pointer) => self.check_workload(object, pointer),
            None if object.kind == "Event" => (self.check_event(object).into_iter().collect(), None),
            None => (Vec::new(), None),
        }
    }

    fn check_workload(&mut self, object: Object<'m>, pointer: &str) -> (Vec<Finding>, Option<Value>) {
        let mut value = object.value();
        let Some(pod) = value.pointer(pointer) else { return (Vec::new(), None) };
        let annotated = [&value, pod].map(|owner| text(&owner["metadata"]["annotations"][IGNORE])).join(",");
        let silenced = |rule: &str| {
            self.ignored.iter().map(String::as_str).chain(annotated.split([',', ' ', '\n'])).any(|name| name == rule)
        };
        let subject = Subject { object, pod, config_maps: &self.config_maps, parse_render: self.parse_render };

        let mut faults: Vec<(&'static str, Fault)> = Vec::new();
        // A container without an image marks a patch or overlay, whose other half is elsewhere.
        if subject.containers().all(|container| !container.image().is_empty()) {
            faults.extend(
                RULES.iter().flat_map(|rule| (rule.check)(&subject).into_iter().map(|fault| (rule.name, fault))),
            );
        }
        for (rule, fault) in symptom::of_pod(&subject).iter().filter_map(diagnose) {
            match faults.iter_mut().find(|(name, known)| *name == rule && known.container == fault.container) {
                Some((_, known)) => known.message += "; the live pod shows it",
                None => faults.push((rule, fault)),
            }
        }
        for rule in RULES
            .iter()
            .map(|rule| rule.name)
            .filter(|&rule| silenced(rule) || faults.iter().any(|(name, _)| *name == rule))
        {
            self.reported.insert((object.namespace().into(), object.name().into(), rule));
        }
        faults.retain(|(rule, _)| !silenced(rule));

        let mut fixed = false;
        let mut findings = Vec::new();
        for (rule, mut fault) in faults {
            let fix = fault.fix.take();
            let fixable = fix.is_some() && !object.is_immutable();
            if let Some((fix, pod)) = fix.zip(value.pointer_mut(pointer)).filter(|_| fixable) {
                fix(pod);
                fixed = true;
            } else if object.is_immutable() {
                fault.remedy += "; a live pod cannot change, so do that in its workload or manifest";
            }
            findings.push(Finding { fixable, ..finding(object, pointer, rule, fault) });
        }
        findings.sort_by_key(|finding| finding.line);
        (findings, fixed.then_some(value))
    }

    fn check_event(&mut self, event: Object) -> Option<Finding> {
        let value = event.value();
        let (namespace, pod, symptom) = symptom::of_event(&value)?;
        let (rule, fault) = diagnose(&symptom)?;
        let is_news = !self.ignored.iter().any(|name| name == rule)
            && !self.recovered.contains(&(namespace, pod))
            && self.reported.insert((namespace.into(), pod.into(), rule));
        is_news.then(|| Finding { object: format!("Pod/{pod}"), ..finding(event, "", rule, fault) })
    }
}

fn diagnose(symptom: &Symptom) -> Option<(&'static str, Fault)> {
    RULES.iter().find_map(|rule| Some((rule.name, (rule.diagnose)(symptom)?)))
}

fn finding(object: Object, pod_pointer: &str, rule: &'static str, fault: Fault) -> Finding {
    Finding {
        file: object.file.into(),
        line: object.line(&format!("{pod_pointer}{}", fault.pointer)),
        rule,
        object: object.to_string(),
        namespace: object.namespace().into(),
        container: fault.container,
        message: fault.message,
        remedy: fault.remedy,
        fixable: false,
    }
}
