//! The warning for a Service that leads to a port which wiring moves to another address.

use std::collections::BTreeMap;

use crate::tool::k8s::{Manifest, Object, Pod, Service};
use crate::tool::wiring::{Plan, WiringSpec, listens_on};

type ByNamespace<'m> = BTreeMap<String, Vec<(Object<'m>, Service)>>;

/// The input's Services, by their selectors' keys and then those keys' values. A run over many workloads stays linear.
pub struct Services<'m>(BTreeMap<Vec<String>, BTreeMap<Vec<String>, ByNamespace<'m>>>);

impl<'m> Services<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        let mut services = Self(BTreeMap::new());
        for object in manifest
            .objects()
            .filter(|object| object.kind == "Service" && !object.is_workload())
        {
            let service = Service(object.value());
            let labels = service.selector().into_iter();
            let (keys, values): (Vec<_>, Vec<_>) = labels
                .map(|(key, value)| (key.into(), value.into()))
                .unzip();
            if !keys.is_empty() {
                let by_namespace = services
                    .0
                    .entry(keys)
                    .or_default()
                    .entry(values)
                    .or_default();
                by_namespace
                    .entry(object.namespace().into())
                    .or_default()
                    .push((object, service));
            }
        }
        services
    }

    fn selecting(&self, pod: Pod, namespace: &str) -> Vec<&(Object<'m>, Service)> {
        let mut found = Vec::new();
        for (keys, by_values) in &self.0 {
            let values: Option<Vec<String>> = keys
                .iter()
                .map(|key| pod.metadata().label(key).map(String::from))
                .collect();
            let Some(by_namespace) = values.and_then(|values| by_values.get(&values)) else {
                continue;
            };
            // An object that names no namespace may be put in any.
            if namespace.is_empty() {
                found.extend(by_namespace.values().flatten());
            } else {
                found.extend(
                    [namespace, ""]
                        .iter()
                        .filter_map(|name| by_namespace.get(*name))
                        .flatten(),
                );
            }
        }
        found
    }

    /// `pod` is that of `workload`, before it is wired.
    pub fn left_behind(
        &self,
        workload: Object,
        pod: Pod,
        spec: &WiringSpec,
        plan: &Plan,
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        for (object, service) in self.selecting(pod, workload.namespace()) {
            for container in plan
                .targets
                .iter()
                .filter_map(|target| pod.container(&target.name))
            {
                let variables = spec.address_variables();
                let moves = |&port: &u16| {
                    variables
                        .iter()
                        .any(|variable| listens_on(container, variable, Some(port)))
                };
                if let Some(port) = service.ports_of(pod, container).into_iter().find(moves) {
                    warnings.push(format!(
                        "{object} leads to port {port} at the pod's IP, but container {} seems to listen on the new address; its clients must connect there",
                        container.name
                    ));
                }
            }
        }
        warnings
    }
}
