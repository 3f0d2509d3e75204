//! The Services of the input that select a pod.

use std::collections::BTreeMap;

use crate::tool::k8s::{Manifest, Object, Pod, Service};

type ByNamespace<'m> = BTreeMap<String, Vec<Object<'m>>>;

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
                    .push(object);
            }
        }
        services
    }

    pub fn selecting(&self, pod: Pod, namespace: &str) -> impl Iterator<Item = &Object<'m>> {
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
        found.into_iter()
    }
}
