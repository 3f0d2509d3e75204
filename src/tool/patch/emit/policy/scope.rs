//! Which pods a workload's policy is for.

use std::collections::BTreeMap;

use super::cel;
use crate::base::diagnostic::{Result, failure};
use crate::tool::k8s::{LabelSelector, Manifest, Object, Workload};

pub enum PodScope {
    Labels(LabelSelector),
    /// A CEL expression, for pods that no selector describes.
    Condition(String),
}

/// The pod labels of every workload in the input. Charts often give several workloads the labels that
/// one of them selects, and that one's policy must leave the others' pods alone.
pub struct OtherWorkloads<'m> {
    all: Vec<OtherWorkload<'m>>,
    /// The positions in `all` of those with a label. This index keeps a run over many workloads linear.
    by_label: BTreeMap<(String, String), Vec<usize>>,
}

struct OtherWorkload<'m> {
    object: Object<'m>,
    workload: Workload,
}

impl<'m> OtherWorkloads<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        let (mut all, mut by_label) = (Vec::new(), BTreeMap::<_, Vec<usize>>::new());
        for object in manifest.workloads() {
            if object.is_made_by_its_owner() {
                continue;
            }
            let workload = object.workload();
            for (key, value) in workload.pod().metadata().labels() {
                let label = (key.into(), value.into());
                by_label.entry(label).or_default().push(all.len());
            }
            all.push(OtherWorkload { object, workload });
        }
        Self { all, by_label }
    }

    /// The other workloads in `namespace` whose pods `selector` matches.
    fn matched_by(
        &self,
        selector: &LabelSelector,
        own: Object,
        namespace: &str,
    ) -> Vec<&OtherWorkload<'m>> {
        let rarest = selector
            .required_labels()
            .filter_map(|(key, value)| self.by_label.get(&(key.into(), value.into())))
            .min_by_key(|positions| positions.len());
        let mut found: Vec<&OtherWorkload> = match rarest {
            Some(positions) => positions
                .iter()
                .map(|&position| &self.all[position])
                .collect(),
            None => self.all.iter().collect(),
        };
        found.retain(|other| {
            !std::ptr::eq(other.object.node, own.node)
                && ["", namespace, own.namespace()].contains(&other.object.namespace())
                && selector.matches(other.workload.pod().metadata())
        });
        found
    }

    pub fn scope(&self, object: Object, workload: &Workload, namespace: &str) -> Result<PodScope> {
        match object.kind {
            "Pod" if !object.is_custom => {
                let has_name = !workload.metadata().name().is_empty();
                let field = if has_name { "name" } else { "generateName" };
                let name = cel::string(object.name());
                return Ok(PodScope::Condition(format!(
                    "object.metadata.?{field}.orValue('') == {name}"
                )));
            }
            "Job" | "CronJob" if !object.is_custom => {
                return Ok(self.job_scope(object, workload, namespace));
            }
            _ => {}
        }
        let Some(mut selector) = LabelSelector::from_workload(workload) else {
            return Err(failure!(
                "it has no selector and its pods no labels, so a policy would match every pod"
            )
            .advise("give its pod template a label"));
        };
        for other in self.matched_by(&selector, object, namespace) {
            // A label that the other selects by is the least likely to change.
            let theirs = LabelSelector::from_workload(&other.workload);
            let selected = theirs.iter().flat_map(LabelSelector::required_labels);
            let mut labels = selected.chain(other.workload.pod().metadata().labels());
            let own = workload.pod().metadata();
            let Some((key, value)) = labels.find(|&(key, value)| own.label(key) != Some(value))
            else {
                return Err(failure!(
                    "no label tells the pods of {} from its own, so a policy would match both",
                    other.object
                )
                .advise("give one of them another label, or use --emit manifest or kustomize"));
            };
            selector.exclude(key, value);
        }
        Ok(PodScope::Labels(selector))
    }

    /// A Job has no selector until it is created, but its pods are labelled with its name.
    fn job_scope(&self, object: Object, workload: &Workload, namespace: &str) -> PodScope {
        let name = regex_lite::escape(object.name());
        let pattern = match (object.kind, workload.metadata().name()) {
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
        if let Some(selector) = LabelSelector::of_labels(workload.pod().metadata())
            && self.matched_by(&selector, object, namespace).is_empty()
        {
            condition += " || object.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'Job')";
            for (key, value) in selector.required_labels() {
                condition += &format!(" && {} == {}", label(key), cel::string(value));
            }
        }
        PodScope::Condition(condition)
    }
}

fn label(key: &str) -> String {
    format!("object.metadata.?labels[?{}].orValue('')", cel::string(key))
}
