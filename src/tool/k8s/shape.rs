//! Whether a pod's fields have the types that Kubernetes wants, so that no edit replaces a wrong one.

use serde_json::Value;

use super::manifest::UNRENDERED_HELM;
use super::{Object, Workload};
use crate::base::diagnostic::{Result, bail, failure};
use crate::tool::text::basename;

#[derive(Clone, Copy)]
enum Shape {
    Map,
    NamedItems,
    /// Charts often leave an `imagePullSecrets` item without its name, and Kubernetes allows that.
    Maps,
    Strings,
}

impl Shape {
    fn fits(self, value: &Value) -> bool {
        match (self, value) {
            (_, Value::Null) | (Self::Map, Value::Object(_)) => true,
            (Self::NamedItems, Value::Array(items)) => {
                items.iter().all(|item| item["name"].is_string())
            }
            (Self::Maps, Value::Array(items)) => items.iter().all(Value::is_object),
            (Self::Strings, Value::Array(items)) => items.iter().all(Value::is_string),
            _ => false,
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Map => "a map",
            Self::NamedItems | Self::Maps => "a list of entries that each have a name",
            Self::Strings => "a list of strings; quote numbers and booleans",
        }
    }
}

const POD_FIELDS: [(&str, Shape); 6] = [
    ("/metadata", Shape::Map),
    ("/metadata/annotations", Shape::Map),
    ("/spec/containers", Shape::NamedItems),
    ("/spec/initContainers", Shape::NamedItems),
    ("/spec/volumes", Shape::NamedItems),
    ("/spec/imagePullSecrets", Shape::Maps),
];

const CONTAINER_FIELDS: [(&str, Shape); 4] = [
    ("env", Shape::NamedItems),
    ("volumeMounts", Shape::NamedItems),
    ("command", Shape::Strings),
    ("args", Shape::Strings),
];

impl Object<'_> {
    /// The object's content, if that is a workload which can be edited.
    pub fn checked_workload(&self) -> Result<Workload> {
        let workload = self.workload();
        let pod = workload.pod();
        let place = |field: &str| self.at(&self.in_pod(field));
        let wrong_type = |field: &str, wanted: &str| {
            Err(failure!(
                "{}: {self}: {} must be {wanted}",
                place(field),
                basename(field)
            ))
        };
        if pod.0.is_null() {
            bail!("{}: {self} has no pod template", place(""));
        }
        if pod.app_containers().next().is_none() {
            return wrong_type("/spec/containers", "a list of at least one container");
        }
        for (field, shape) in POD_FIELDS {
            if pod.0.pointer(field).is_some_and(|value| !shape.fits(value)) {
                return wrong_type(field, shape.description());
            }
        }
        for container in pod.containers() {
            let inside = |field: &str| format!("{}/{field}", container.pointer());
            if container.name.contains("{{") || container.image().contains("{{") {
                bail!("{}: {UNRENDERED_HELM}", place(&inside("image")));
            }
            for (field, shape) in CONTAINER_FIELDS {
                if !shape.fits(&container.value[field]) {
                    return wrong_type(&inside(field), shape.description());
                }
            }
        }
        Ok(workload)
    }
}
