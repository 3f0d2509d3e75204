//! The Services of the input that select a pod.

use std::collections::BTreeMap;

use crate::tool::k8s::{Manifest, Object, Pod, Service};

/// The input's Services, indexed by their selectors, so that a run over many workloads stays linear.
///
/// The selector `app: a, tier: b` has the keys `[app, tier]` and the values `[a, b]`. Few Services differ in their keys.
pub struct Services<'m> {
    by_keys: BTreeMap<Vec<String>, ByValues<'m>>,
}

type ByValues<'m> = BTreeMap<Vec<String>, ByNamespace<'m>>;
type ByNamespace<'m> = BTreeMap<&'m str, Vec<Object<'m>>>;

impl<'m> Services<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        let mut services = Self {
            by_keys: BTreeMap::new(),
        };
        for object in manifest.objects() {
            if object.kind == "Service" && !object.is_workload() {
                services.add(object);
            }
        }
        services
    }

    fn add(&mut self, object: Object<'m>) {
        let service = Service(object.value());
        let labels = service.selector().into_iter();
        let (keys, values): (Vec<_>, Vec<_>) = labels
            .map(|(key, value)| (key.into(), value.into()))
            .unzip();
        // A Service with no selector selects no pod.
        if keys.is_empty() {
            return;
        }
        let by_values = self.by_keys.entry(keys).or_default();
        let by_namespace = by_values.entry(values).or_default();
        by_namespace
            .entry(object.namespace())
            .or_default()
            .push(object);
    }

    pub fn selecting(&self, pod: Pod, namespace: &str) -> impl Iterator<Item = &Object<'m>> {
        let label = |key: &String| pod.metadata().label(key).map(String::from);
        let mut found = Vec::new();
        for (keys, by_values) in &self.by_keys {
            let values: Option<Vec<String>> = keys.iter().map(label).collect();
            let Some(by_namespace) = values.and_then(|values| by_values.get(&values)) else {
                continue;
            };
            // An object that names no namespace may be put in any.
            if namespace.is_empty() {
                found.extend(by_namespace.values());
            } else {
                for name in [namespace, ""] {
                    found.extend(by_namespace.get(name));
                }
            }
        }
        found.into_iter().flatten()
    }
}
