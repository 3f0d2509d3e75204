//! Running the rules over workloads and events, so that each fault is reported once.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use super::finding::{Fault, Finding};
use super::rules::{self, LAST_RESORT, NODE_RULES, RULES};
use super::subject::Subject;
use super::symptom::Symptom;
use crate::tool::k8s::clock::{latest_time, time_of_descriptions};
use crate::tool::k8s::event::{self, Event, Involved};
use crate::tool::k8s::scheduling::ClusterNode;
use crate::tool::k8s::status::{self, Stage};
use crate::tool::k8s::{Catalog, Object, ObjectPattern, Workload, kubectl, workload_kinds};
use crate::tool::trial::Trials;
use crate::tool::wiring::start_log::StartLogs;

const CLAIM: &str = "PersistentVolumeClaim";
const IGNORE_ANNOTATION: &str = "podinit/ignore";

pub struct Checker<'m> {
    objects: &'m [Object<'m>],
    /// The input's time, which is worked out only if a rule asks.
    now: OnceCell<Option<SystemTime>>,
    /// The workloads that have made the input's pods, which are also worked out only if a rule asks.
    makers: OnceCell<BTreeSet<Involved>>,
    catalog: Catalog<'m>,
    trials: &'m Trials,
    nodes: Vec<ClusterNode>,
    histories: BTreeMap<Involved, Vec<Event<'m>>>,
    ignored_rules: &'m [String],
    /// The keys of the histories whose pod or workload is in the input.
    claimed: BTreeSet<Involved>,
    /// The workloads that have a finding for pods that they cannot create.
    without_pods: BTreeSet<Involved>,
    /// When each workload last created one of the input's pods.
    last_creations: BTreeMap<Involved, SystemTime>,
    /// The namespaces that the input lists live pods of.
    listed_namespaces: BTreeSet<&'m str>,
    deleted_pods: BTreeSet<String>,
    /// The PersistentVolumeClaims that the input's pods mount, by namespace and name.
    used_claims: BTreeSet<(String, String)>,
    live: Option<Live<'m>>,
}

/// What is known of an input that kubectl has only just given.
#[derive(Clone, Copy)]
pub struct Live<'m> {
    pub now: SystemTime,
    /// Whether it has every pod, workload and event, so that one that it lacks is gone.
    pub lists_everything: bool,
    pub start_logs: &'m StartLogs,
}

#[derive(Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// The object with every certain fix made, if there is any.
    pub fixed: Option<Workload>,
}

/// A fault with its rule.
struct Found<'a> {
    rule: &'static str,
    fault: Fault,
    /// The event that it was found in, if it was not found in the workload.
    event: Option<&'a Event<'a>>,
}

impl<'m> Checker<'m> {
    pub fn new(objects: &'m [Object<'m>], ignored_rules: &'m [String], trials: &'m Trials) -> Self {
        let nodes = objects.iter().filter(|object| object.kind == "Node");
        let live_pods = objects
            .iter()
            .filter(|object| object.kind == "Pod" && object.is_live());
        let histories = event::histories(objects.iter().copied());
        Self {
            objects,
            now: OnceCell::new(),
            makers: OnceCell::new(),
            deleted_pods: histories
                .values()
                .flatten()
                .filter_map(Event::deleted_pod)
                .map(String::from)
                .collect(),
            catalog: Catalog::new(objects.iter().copied()),
            nodes: nodes.map(|node| ClusterNode(node.value())).collect(),
            used_claims: BTreeSet::new(),
            live: None,
            trials,
            histories,
            ignored_rules,
            claimed: BTreeSet::new(),
            without_pods: BTreeSet::new(),
            last_creations: BTreeMap::new(),
            listed_namespaces: live_pods.map(Object::namespace).collect(),
        }
    }

    pub fn set_live(&mut self, live: Live<'m>) {
        self.now = Some(live.now).into();
        self.live = Some(live);
    }

    fn lists_everything(&self) -> bool {
        self.live.is_some_and(|live| live.lists_everything)
    }

    /// Of a described pod, only the status is judged.
    pub fn check_workload(&mut self, object: Object<'m>, is_described: bool) -> Checked {
        let workload = object.workload();
        let history = self.claim_history(object);
        self.note_creation(object, &workload);
        self.note_claims(object, &workload);
        let mut events: Vec<&Event> = history
            .iter()
            .flat_map(|key| &self.histories[key])
            .collect();
        // A StatefulSet's pod has the name of the one before it.
        let uid = workload.metadata().uid();
        events.retain(|event| {
            uid.is_empty()
                || event.uid.is_empty()
                || event.uid == uid
                || event.about.kind != object.kind
        });
        let now = || {
            if is_described {
                return Some(time_of_descriptions());
            }
            *self.now.get_or_init(|| latest_time(self.objects))
        };
        let lists_everything = self.lists_everything();
        let makers = || self.makers.get_or_init(|| makers_of_pods(self.objects));
        let has_only_counts =
            || !lists_everything && !makers().contains(&Involved::from_object(object));
        let subject = Subject {
            object,
            workload: &workload,
            pod: workload.pod(),
            catalog: &self.catalog,
            trials: self.trials,
            nodes: &self.nodes,
            events: &events,
            now: &now,
            has_only_counts: &has_only_counts,
            start_logs: self.live.map(|live| live.start_logs),
        };

        let mut found = if is_described {
            Vec::new()
        } else {
            faults_in_spec(&subject)
        };
        let mut symptoms = Symptom::all_in(&subject);
        // A Deployment and its ReplicaSet have one fault between them.
        symptoms.retain(|symptom| {
            symptom.stage != Stage::Creation || self.without_pods.insert(subject.name().story())
        });
        add_symptoms(&mut found, &symptoms);
        let silenced = self.silenced_rules(&workload);
        found.retain(|found| !silenced.contains(&found.rule));

        let mut checked = Checked::default();
        for found in found {
            if let Some(fix) = &found.fault.fix {
                fix(&mut checked
                    .fixed
                    .get_or_insert_with(|| workload.clone())
                    .pod_mut());
            }
            checked.findings.push(match found.event {
                Some(event) => Finding::of_event(event, found.rule, found.fault),
                None => Finding::new(object, found.rule, found.fault),
            });
        }
        checked.findings.sort_by_key(|finding| finding.line);
        checked
    }

    /// The key of a pod's or a workload's history. Events in a table may lack their namespace.
    fn claim_history(&mut self, object: Object) -> Option<Involved> {
        let exact = Involved::from_object(object).story();
        let keys = [
            exact.clone(),
            Involved {
                namespace: String::new(),
                ..exact
            },
        ];
        // A manifest says nothing of what has become of its workload.
        if object.kind != "Pod" && !object.is_live() {
            return None;
        }
        self.claimed.extend(keys.clone());
        keys.into_iter()
            .find(|key| self.histories.contains_key(key))
    }

    fn note_creation(&mut self, object: Object, workload: &Workload) {
        if let Some(maker) = maker_of(object, workload)
            && let Some(created) = workload.metadata().created_at()
        {
            let last = self.last_creations.entry(maker).or_insert(created);
            *last = created.max(*last);
        }
    }

    fn note_claims(&mut self, object: Object, workload: &Workload) {
        if object.kind != "Pod" {
            return;
        }
        for name in workload
            .pod()
            .volumes()
            .filter_map(|volume| volume.claim(object.name()))
        {
            self.used_claims.insert((object.namespace().into(), name));
        }
    }

    /// Whether an object that the input lacks is a pod, a workload or a volume of theirs, and may still be there.
    fn may_matter(&self, absent: &Involved, history: &[Event]) -> bool {
        let lists_everything = self.lists_everything();
        match absent.kind.as_str() {
            // kubectl's tables have a kind in lower case.
            kind if kind.eq_ignore_ascii_case(CLAIM) => {
                let lists_pods =
                    lists_everything || self.listed_namespaces.contains(absent.namespace.as_str());
                !lists_pods
                    || self
                        .used_claims
                        .contains(&(absent.namespace.clone(), absent.name.clone()))
            }
            // kubectl is not asked for these.
            "ReplicationController" => true,
            kind if workload_kinds().any(|known| known == kind) => !lists_everything,
            // What cannot create its pods is a workload of a custom kind.
            _ => history
                .iter()
                .any(|event| event.failed_stage() == Some(Stage::Creation)),
        }
    }

    /// The rules that `--ignore` names, or an annotation on the workload or its pod.
    fn silenced_rules<'w>(&'w self, workload: &'w Workload) -> Vec<&'w str> {
        let owners = [workload.metadata(), workload.pod().metadata()].into_iter();
        let lists = owners.filter_map(|owner| owner.annotation(IGNORE_ANNOTATION));
        let annotated = lists.flat_map(|list| list.split([',', ' ', '\n']));
        annotated
            .chain(self.ignored_rules.iter().map(String::as_str))
            .collect()
    }

    /// Events outlive their pod by an hour. It is gone if its neighbours are listed and it is not,
    /// or if its controller has said so.
    fn is_gone(&self, absent: &Involved) -> bool {
        absent.kind == "Pod"
            && (self.listed_namespaces.contains(absent.namespace.as_str())
                || self.deleted_pods.contains(&absent.name))
    }

    pub fn has_events_about(&self, pattern: &ObjectPattern) -> bool {
        self.histories
            .keys()
            .any(|key| is_wanted(key, Some(pattern)))
    }

    /// The findings in events whose pod or workload is not in the input. Call it after the workloads.
    pub fn check_other_events(&self, wanted: Option<&ObjectPattern>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (key, history) in &self.histories {
            if self.claimed.contains(key)
                || !is_wanted(key, wanted)
                || !self.may_matter(key, history)
            {
                continue;
            }
            // A controller that has failed often may get no event through when it succeeds.
            let last_creation = self.last_creations.get(key);
            let is_over = |event: &Event| {
                event
                    .last_seen
                    .zip(last_creation)
                    .is_some_and(|(seen, &created)| seen < created)
            };
            let now = || *self.now.get_or_init(|| latest_time(self.objects));
            let history: Vec<&Event> = history
                .iter()
                .filter(|event| !is_over(event) && !event.has_faded(now))
                .collect();
            let mut found = Vec::new();
            add_symptoms(&mut found, &Symptom::of_events(&history));
            if self.is_gone(key) {
                found.retain(|found| NODE_RULES.contains(&found.rule));
            }
            for Found { rule, fault, event } in found {
                if let Some(event) = event
                    && !self.ignored_rules.iter().any(|name| name == rule)
                {
                    findings.push(Finding::of_event(event, rule, fault));
                }
            }
        }
        findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        findings
    }
}

/// The workload that has made this pod.
fn maker_of(object: Object, workload: &Workload) -> Option<Involved> {
    let (kind, name) = status::maker(workload.pod())?;
    Some(Involved {
        kind: kind.into(),
        name: name.into(),
        namespace: object.namespace().into(),
    })
}

fn makers_of_pods(objects: &[Object]) -> BTreeSet<Involved> {
    let pods = objects.iter().filter(|object| object.kind == "Pod");
    pods.filter_map(|&pod| maker_of(pod, &pod.workload()))
        .collect()
}

fn is_wanted(key: &Involved, pattern: Option<&ObjectPattern>) -> bool {
    pattern.is_none_or(|pattern| {
        pattern.matches_maker(&key.namespace, &key.kind, &key.name)
            || key.kind == "Pod" && pattern.fits_pod_name(&key.namespace, &key.name)
    })
}

fn faults_in_spec(subject: &Subject) -> Vec<Found<'static>> {
    // A container without an image marks a patch or overlay, whose other half is elsewhere.
    let is_patch = subject.pod.containers().any(|one| one.image().is_empty());
    if is_patch {
        return Vec::new();
    }
    let mut found = Vec::new();
    for rule in &RULES {
        for mut fault in (rule.check)(subject) {
            if subject.object.is_immutable() {
                fault.fix = None;
                fault.remedy += &where_to_change(subject);
            }
            found.push(Found {
                rule: rule.name,
                fault,
                event: None,
            });
        }
    }
    found
}

fn where_to_change(subject: &Subject) -> String {
    const OPENING: &str = "; a live pod cannot change, so do that in its workload";
    let Some((kind, name)) = status::maker(subject.pod) else {
        return format!("{OPENING} or manifest");
    };
    let words = format!("get {}/{name}", kind.to_lowercase());
    let get = kubectl(&words, subject.object.namespace());
    format!("{OPENING}: `{get} -o yaml | podinit check`")
}

/// Adds a fault for each symptom that those found so far do not explain.
fn add_symptoms<'a>(found: &mut Vec<Found<'a>>, symptoms: &[Symptom<'a>]) {
    let mut live_rules = Vec::new();
    for symptom in symptoms {
        let Some((rule, fault)) = rules::diagnose(symptom) else {
            continue;
        };
        // Events repeat each other and the status.
        let is_repeat = live_rules.contains(&rule) || rule == LAST_RESORT && !live_rules.is_empty();
        if symptom.event.is_some() && is_repeat {
            continue;
        }
        live_rules.push(rule);
        let cause = found.iter_mut().find(|known| {
            known.rule == rule
                && known.fault.container == fault.container
                && known.fault.stops_at.contains(&symptom.stage)
        });
        match cause {
            Some(known) => {
                known.fault.message += &format!("; the live pod shows it ({})", symptom.said())
            }
            None => found.push(Found {
                rule,
                fault,
                event: symptom.event,
            }),
        }
    }
}
