//! Why a pod will not start: rules over manifests and over what a cluster reports.
//!
//! A false alarm is worse than a miss, so a rule speaks only where the input holds the evidence.

pub mod report;

mod checker;
mod finding;
mod fixes;
mod inputs;
mod rules;
mod subject;
mod symptom;

use std::path::PathBuf;
use std::time::SystemTime;

use clap::builder::PossibleValuesParser;

pub use checker::Checker;
use checker::Live;
pub use finding::Finding;
use fixes::{FixForm, FixedObject};
pub use inputs::Cluster;
use inputs::Unreadable;
pub use rules::RULES;

use crate::base::diagnostic::{Diagnostic, ExitStatus, Result, usage};
use crate::tool::k8s::{Manifest, Object, ObjectPattern, list_objects, status};
use crate::tool::trial::{OnFault, Trials};
use crate::tool::wiring::layout::holds_podinit;
use crate::tool::wiring::start_log::StartLogs;

#[derive(clap::Args)]
pub struct CheckSpec {
    /// Manifests, saved kubectl output, or folders to search for .yaml, .yml and .json [default: stdin]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Silence a rule; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = PossibleValuesParser::new(RULES.map(|rule| rule.name)))]
    pub ignore: Vec<String>,
    /// Print the certain fixes; the findings go to stderr
    #[arg(long, conflicts_with = "format")]
    pub fix: bool,
    /// What --fix prints [default: strategic]
    #[arg(long, value_name = "FORM", requires = "fix")]
    pub emit: Option<FixForm>,
    /// Look only at this workload, with its pods and events; a patch can fix just one
    #[arg(long, value_name = "[KIND/]NAME")]
    pub workload: Option<ObjectPattern>,
}

pub struct Outcome {
    pub findings: Vec<Finding>,
    pub unreadable: Vec<Unreadable>,
    /// The text of the fixes. It is empty if none were wanted. An error does not undo the findings.
    pub fixes: Result<String>,
}

impl Outcome {
    pub fn status(&self) -> ExitStatus {
        if !self.unreadable.is_empty() {
            ExitStatus::Usage
        } else if self.findings.is_empty() {
            ExitStatus::Success
        } else {
            ExitStatus::Failure
        }
    }
}

pub fn run(spec: &CheckSpec, mut cluster: Option<Cluster>) -> Result<Outcome> {
    let mut unreadable = Vec::new();
    let is_live = cluster.is_some();
    let inputs = match &mut cluster {
        Some(cluster) => cluster.take_inputs(&mut unreadable)?,
        None => inputs::read(&spec.paths, &mut unreadable),
    };
    let manifests = inputs::parse(&inputs, &mut unreadable);
    let all: Vec<Object> = manifests.iter().flat_map(Manifest::objects).collect();
    let now = SystemTime::now();

    let mut workloads = workloads_to_judge(&manifests, is_live);
    // Each namespace has at least the ConfigMap with the cluster's certificate.
    let is_namespaced = |object: &Object| !object.namespace().is_empty();
    if is_live && !all.iter().any(is_namespaced) && workloads.is_empty() && unreadable.is_empty() {
        return Err(
            usage!("the namespace has no pod or workload, and may not exist")
                .advise("check -n and --context"),
        );
    }
    if let Some(pattern) = &spec.workload {
        workloads.retain(|&(_, object)| pattern.matches(object) || is_pod_of(pattern, object));
    }

    let start_logs = match &cluster {
        Some(cluster) => read_start_logs(cluster, &workloads, now),
        None => StartLogs::new(),
    };

    let (findings, fixed) = Trials::verdicts(OnFault::GoOn, |trials| {
        let mut checker = Checker::new(&all, &spec.ignore, trials);
        if let Some(cluster) = &cluster {
            checker.set_live(Live {
                now,
                lists_everything: cluster.refusal.is_none(),
                start_logs: &start_logs,
            });
        }
        if let Some(pattern) = &spec.workload
            && workloads.is_empty()
            && !checker.has_events_about(pattern)
        {
            return Err(no_such_workload(pattern.as_str(), &manifests, &unreadable));
        }
        let mut findings = Vec::new();
        let mut fixed = Vec::new();
        for &(manifest, object) in &workloads {
            let checked = checker.check_workload(object, manifests[manifest].is_described);
            findings.extend(checked.findings);
            if let Some(after) = checked.fixed
                && spec.fix
            {
                fixed.push(FixedObject {
                    manifest,
                    object,
                    after,
                });
            }
        }
        findings.extend(checker.check_other_events(spec.workload.as_ref()));
        Ok((findings, fixed))
    })?;

    Ok(Outcome {
        findings,
        fixes: text_of_fixes(spec, &manifests, fixed, unreadable.is_empty()),
        unreadable,
    })
}

/// Each workload, with the index of its manifest.
fn workloads_to_judge<'m>(
    manifests: &'m [Manifest<'m>],
    is_live: bool,
) -> Vec<(usize, Object<'m>)> {
    let mut workloads = Vec::new();
    for (index, manifest) in manifests.iter().enumerate() {
        // An operator may complete a nested template, so only one that podinit is in can be judged.
        let can_be_judged =
            |object: &Object| !object.is_nested() || holds_podinit(object.workload().pod());
        let judged = manifest
            .workloads()
            .filter(can_be_judged)
            .filter(|&one| !is_live || !is_history(one));
        workloads.extend(judged.map(|object| (index, object)));
    }
    workloads
}

fn is_pod_of(pattern: &ObjectPattern, object: Object) -> bool {
    object.kind == "Pod"
        && status::maker(object.workload().pod())
            .is_some_and(|(kind, name)| pattern.matches_maker(object.namespace(), kind, name))
}

fn text_of_fixes<'m>(
    spec: &CheckSpec,
    manifests: &'m [Manifest<'m>],
    fixed: Vec<FixedObject<'m>>,
    has_read_all: bool,
) -> Result<String> {
    if !spec.fix {
        return Ok(String::new());
    }
    if manifests.iter().any(|one| one.is_described) {
        let error =
            usage!("--fix cannot fix the text of `kubectl describe` or `kubectl get events`");
        return Err(error.advise("kubectl get deployment NAME -o yaml | podinit check --fix, or the same for the pod's own kind of workload"));
    }
    match spec.emit.unwrap_or_default() {
        // A manifest with a file missing would look whole, and `kubectl apply --prune` would act on that.
        FixForm::Manifest if !has_read_all => Ok(String::new()),
        form => fixes::emit(manifests, fixed, form),
    }
}

/// All the logs are asked for together, as an outage may leave a pod waiting on every node.
fn read_start_logs(cluster: &Cluster, workloads: &[(usize, Object)], now: SystemTime) -> StartLogs {
    let pods = workloads.iter().filter(|(_, object)| object.kind == "Pod");
    let requests: Vec<_> = pods
        .flat_map(|&(_, pod)| symptom::log_requests(pod, now))
        .collect();
    let texts = (cluster.read_logs)(&requests);
    let mut logs = StartLogs::new();
    for (request, text) in requests.into_iter().zip(texts) {
        let log = request.parse(&text);
        logs.insert(request, log);
    }
    logs
}

/// A Deployment speaks for its current ReplicaSet, and one with no replicas is an earlier revision.
fn is_history(object: Object) -> bool {
    if object.kind != "ReplicaSet" {
        return false;
    }
    let workload = object.workload();
    let owner = workload.metadata().owner();
    owner.is_some_and(|(kind, _)| kind == "Deployment") || workload.wants_no_replicas()
}

fn no_such_workload(name: &str, manifests: &[Manifest], unreadable: &[Unreadable]) -> Diagnostic {
    let workloads: Vec<Object> = manifests.iter().flat_map(Manifest::workloads).collect();
    let error = usage!("the input has no workload {name}").saw(list_objects(&workloads));
    unreadable
        .iter()
        .fold(error, |error, input| error.saw(&input.message))
}
