//! The pods that have no podinit, and should.

use std::collections::BTreeSet;
use std::path::Path;

use super::pod::LivePod;
use super::row::{Row, State};
use crate::base::diagnostic::{Result, usage};
use crate::base::wording::listing;
use crate::tool::k8s::ObjectPattern;
use crate::tool::wiring::file;

/// The workloads that a wiring file names.
#[derive(Default)]
pub struct Expected {
    /// Each with its `file:line`. With no pattern, it means the only workload that there is.
    workloads: Vec<(Option<ObjectPattern>, String)>,
    namespace: Option<String>,
}

impl Expected {
    pub fn read(path: &Path, namespace: Option<String>) -> Result<Self> {
        let mut workloads = Vec::new();
        for target in file::read(path)? {
            let patterns = target.read(|settings| Ok(settings.workloads))?;
            if patterns.is_empty() {
                workloads.push((None, target.origin.clone()));
            }
            workloads.extend(
                patterns
                    .into_iter()
                    .map(|one| (Some(one), target.origin.clone())),
            );
        }
        Ok(Self {
            workloads,
            namespace,
        })
    }

    /// Marks their pods that lack podinit, and gives a row for each workload that has no pod at all.
    pub(super) fn mark(&self, pods: &mut [LivePod]) -> Result<Vec<Row>> {
        let is_in_scope = |pod: &LivePod| {
            !pod.is_survey
                && self
                    .namespace
                    .as_ref()
                    .is_none_or(|own| *own == pod.row.namespace)
        };
        let mut missing = Vec::new();
        for (pattern, origin) in &self.workloads {
            let mut own = Vec::from_iter(pods.iter_mut().filter(|pod| is_in_scope(pod)));
            match pattern {
                Some(pattern) => own.retain(|pod| is_made_by(pod, pattern)),
                None => require_one_workload(&own).map_err(|error| error.context(origin))?,
            }
            own.retain(|pod| !pod.has_ended);
            if own.is_empty() && !pattern.as_ref().is_some_and(ObjectPattern::is_for_jobs) {
                missing.push(Row {
                    namespace: self.namespace.clone().unwrap_or_default(),
                    pod: pattern.as_ref().map_or("-", ObjectPattern::as_str).into(),
                    state: State::Unwired,
                    detail: Some(format!("{origin} wires it, and it has no pod; `kubectl get events | podinit check` may say why")),
                    ..Row::default()
                });
            }
            for pod in own.into_iter().filter(|pod| !pod.has_podinit) {
                pod.row.detail = Some(format!(
                    "{origin} wires its workload; apply that again, or under a policy delete this pod"
                ));
            }
        }
        Ok(missing)
    }
}

/// Marks each pod that lacks podinit beside one of the same workload that has it.
pub(super) fn mark_by_siblings(pods: &mut [LivePod]) {
    let family = |pod: &LivePod| {
        Some((pod.row.namespace.clone(), pod.maker.clone()?)).filter(|_| !pod.has_ended)
    };
    let wired = BTreeSet::from_iter(pods.iter().filter(|pod| pod.has_podinit).filter_map(family));
    for pod in pods.iter_mut().filter(|pod| !pod.has_podinit) {
        if let Some((_, (kind, name))) = family(pod).filter(|family| wired.contains(family)) {
            pod.row.detail = Some(format!(
                "other pods of {kind}/{name} have podinit, so a rollout is halfway"
            ));
        }
    }
}

fn is_made_by(pod: &LivePod, pattern: &ObjectPattern) -> bool {
    let matches = |kind: &str, name: &str| pattern.matches_name(&pod.row.namespace, kind, name);
    let Some((kind, name)) = &pod.maker else {
        return matches("Pod", &pod.row.pod);
    };
    // A CronJob names its Jobs after itself and the minute.
    let cron_job = name
        .rsplit_once('-')
        .filter(|(_, minute)| kind == "Job" && minute.parse::<u64>().is_ok());
    matches(kind, name) || cron_job.is_some_and(|(name, _)| matches("CronJob", name))
}

fn require_one_workload(pods: &[&mut LivePod]) -> Result<()> {
    let name = |pod: &&mut LivePod| match &pod.maker {
        Some((kind, name)) => format!("{kind}/{name}"),
        None => format!("Pod/{}", pod.row.pod),
    };
    let workloads = BTreeSet::from_iter(pods.iter().map(name));
    if workloads.len() > 1 {
        let error = usage!("this target names no workload, and the input has the pods of several");
        return Err(error
            .saw(listing(workloads))
            .advise("add `workload: KIND/NAME` to it"));
    }
    Ok(())
}
