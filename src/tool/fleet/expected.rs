//! The pods that lack the wiring which they should have.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::pod::LivePod;
use super::request::WiredRequest;
use super::row::{Row, State};
use crate::base::diagnostic::{Result, usage};
use crate::base::wording::listing;
use crate::tool::k8s::ObjectPattern;
use crate::tool::wiring::file;

const REMEDY: &str = "apply that again, or under a policy delete this pod";

/// The workloads that a wiring file names.
#[derive(Default)]
pub struct Expected {
    workloads: Vec<ExpectedWorkload>,
    namespace: Option<String>,
}

struct ExpectedWorkload {
    /// With no pattern, the workloads that have podinit are meant.
    pattern: Option<ObjectPattern>,
    /// The `file:line` of its target.
    origin: String,
    request: WiredRequest,
}

impl Expected {
    pub fn read(paths: &[PathBuf], namespace: Option<String>) -> Result<Self> {
        let (mut targets, mut workloads) = (Vec::new(), Vec::new());
        for path in paths {
            targets.extend(file::read(path)?);
        }
        for target in targets {
            let (request, patterns) = target.read(|settings| {
                Ok((
                    WiredRequest::new(&settings.select, &settings.values)?,
                    settings.workloads,
                ))
            })?;
            let expected = |pattern| ExpectedWorkload {
                pattern,
                origin: target.origin.clone(),
                request: request.clone(),
            };
            if patterns.is_empty() {
                workloads.push(expected(None));
            }
            workloads.extend(patterns.into_iter().map(Some).map(expected));
        }
        Ok(Self {
            workloads,
            namespace,
        })
    }

    /// Marks their pods that lack podinit or have other wiring, and gives a row for each workload that has no pod at all.
    pub(super) fn mark(&self, pods: &mut [LivePod]) -> Result<Vec<Row>> {
        let is_in_scope = |pod: &LivePod| {
            !pod.is_survey
                && self
                    .namespace
                    .as_ref()
                    .is_none_or(|own| *own == pod.row.namespace)
        };
        let mut missing = Vec::new();
        for workload in &self.workloads {
            let ExpectedWorkload {
                pattern, origin, ..
            } = workload;
            let mut own: Vec<_> = pods.iter_mut().filter(|pod| is_in_scope(pod)).collect();
            match pattern {
                Some(pattern) => own.retain(|pod| is_made_by(pod, pattern)),
                None => keep_likely_workloads(&mut own).map_err(|error| error.context(origin))?,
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
            for pod in own {
                workload.mark(pod);
            }
        }
        Ok(missing)
    }
}

impl ExpectedWorkload {
    /// Marks one of its pods, if that has no wiring or other wiring.
    fn mark(&self, pod: &mut LivePod) {
        let origin = &self.origin;
        if !pod.has_podinit {
            pod.row.detail = Some(format!("{origin} wires its workload; {REMEDY}"));
            return;
        }
        let has_worse_fault = matches!(pod.row.state, State::Failed | State::Lost);
        if !has_worse_fault
            && let Some(request) = &pod.request
            && let Some(what) = request.difference(&self.request)
        {
            pod.row
                .set(State::Drifted.because(format!("{origin} has {what}; {REMEDY}")));
            pod.row.node_address = None;
        }
    }
}

/// Marks each pod that lacks podinit beside one of the same workload that has it.
pub(super) fn mark_by_siblings(pods: &mut [LivePod]) {
    let family = |pod: &LivePod| {
        if pod.has_ended {
            return None;
        }
        Some((pod.row.namespace.clone(), pod.maker.clone()?))
    };
    let wired: BTreeSet<_> = pods
        .iter()
        .filter(|pod| pod.has_podinit)
        .filter_map(family)
        .collect();
    for pod in pods.iter_mut().filter(|pod| !pod.has_podinit) {
        if let Some((_, (kind, name))) = family(pod).filter(|family| wired.contains(family)) {
            pod.row.detail = Some(format!(
                "other pods of {kind}/{name} have podinit, so a rollout is halfway"
            ));
        }
    }
}

fn is_made_by(pod: &LivePod, pattern: &ObjectPattern) -> bool {
    match &pod.maker {
        Some((kind, name)) => pattern.matches_maker(&pod.row.namespace, kind, name),
        None => pattern.matches_name(&pod.row.namespace, "Pod", &pod.row.pod),
    }
}

/// Keeps the pods of the workloads that have podinit, or else of the only one.
fn keep_likely_workloads(pods: &mut Vec<&mut LivePod>) -> Result<()> {
    let name = |pod: &&mut LivePod| match &pod.maker {
        Some((kind, name)) => format!("{kind}/{name}"),
        None => format!("Pod/{}", pod.row.pod),
    };
    let wired: BTreeSet<_> = pods
        .iter()
        .filter(|pod| pod.has_podinit)
        .map(name)
        .collect();
    if !wired.is_empty() {
        pods.retain(|pod| wired.contains(&name(pod)));
        return Ok(());
    }
    let workloads: BTreeSet<_> = pods.iter().map(name).collect();
    if workloads.len() > 1 {
        let error =
            usage!("this target names no workload, and of the input's several, none is wired");
        return Err(error
            .saw(listing(workloads))
            .advise("add `workload: KIND/NAME` to it"));
    }
    Ok(())
}
