//! The parts of a workload that `patch` and `check` read, over plain JSON values.

use serde_json::{Map, Value};

use super::Object;
use crate::diagnostic::{Result, bail};

/// Each kind, kubectl's short name for it, and where its pod's `metadata` and `spec` are.
pub const KINDS: [(&str, &str, &str); 7] = [
    ("Pod", "po", ""),
    ("DaemonSet", "ds", "/spec/template"),
    ("Deployment", "deploy", "/spec/template"),
    ("StatefulSet", "sts", "/spec/template"),
    ("ReplicaSet", "rs", "/spec/template"),
    ("Job", "job", "/spec/template"),
    ("CronJob", "cj", "/spec/jobTemplate/spec/template"),
];

pub const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// The field that identifies the items of a list, for the lists that Kubernetes merges by one.
pub fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers" | "initContainers" | "volumes" | "env" | "imagePullSecrets" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        _ => None,
    }
}

pub fn template_pointer(kind: &str) -> Option<&'static str> {
    KINDS.iter().find(|(name, ..)| *name == kind).map(|(.., pointer)| *pointer)
}

/// `ds`, `daemonsets` and `daemonset.apps` all spell DaemonSet.
pub fn is_spelling_of(spelling: &str, kind: &str) -> bool {
    let word = spelling.split('.').next().unwrap_or_default();
    let is = |name: &str| word.eq_ignore_ascii_case(name);
    is(kind) || is(&format!("{kind}s")) || KINDS.iter().any(|&(name, short, _)| name == kind && is(short))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The string in `value`; empty if there is none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn named<'v>(list: &'v Value, name: &str) -> Option<&'v Value> {
    items(list).iter().find(|item| item["name"] == name)
}

/// The field `key` of a map, made if it is missing.
pub fn field_mut<'v>(map: &'v mut Value, key: &str) -> &'v mut Value {
    if !map.is_object() {
        *map = Map::new().into();
    }
    &mut map[key]
}

/// Changes the list `key` of a map, making it if need be.
pub fn edit_list(map: &mut Value, key: &str, change: impl FnOnce(&mut Vec<Value>)) {
    let field = field_mut(map, key);
    let mut list = match field.take() {
        Value::Array(list) => list,
        _ => Vec::new(),
    };
    change(&mut list);
    *field = list.into();
}

pub fn push(map: &mut Value, key: &str, item: Value) {
    edit_list(map, key, |list| list.push(item));
}

/// Sets a map's field, or takes it out.
pub fn set(map: &mut Value, key: &str, value: Option<Value>) {
    match (value, map.as_object_mut()) {
        (Some(value), _) => *field_mut(map, key) = value,
        (None, Some(fields)) => drop(fields.shift_remove(key)),
        (None, None) => {}
    }
}

#[derive(Clone)]
pub struct Container<'v> {
    pub value: &'v Value,
    pub name: &'v str,
    pub is_init: bool,
    /// Its JSON pointer below the pod.
    pub pointer: String,
}

impl<'v> Container<'v> {
    pub fn list(&self, key: &str) -> &'v [Value] {
        items(&self.value[key])
    }

    pub fn image(&self) -> &'v str {
        text(&self.value["image"])
    }

    /// Its command, then its args.
    pub fn words(&self) -> impl Iterator<Item = &'v str> + use<'v> {
        self.list("command").iter().chain(self.list("args")).map(text)
    }

    /// The commands of its probes and hooks, each with its field's pointer.
    pub fn side_commands(&self) -> impl Iterator<Item = (&'static str, &'v [Value])> + use<'v> {
        let fields =
            ["/livenessProbe", "/readinessProbe", "/startupProbe", "/lifecycle/postStart", "/lifecycle/preStop"];
        let value = self.value;
        fields
            .into_iter()
            .filter_map(move |field| Some((field, value.pointer(field)?["exec"]["command"].as_array()?.as_slice())))
    }

    /// The mount that `path` lies on, and the rest of the path below it.
    pub fn mount_of<'p>(&self, path: &'p str) -> Option<(&'v Value, &'p str)> {
        let mounts = self.list("volumeMounts").iter().filter(|mount| text(&mount["mountPath"]).starts_with('/'));
        let holding = mounts.filter_map(|mount| Some((mount, crate::paths::below(path, text(&mount["mountPath"]))?)));
        holding.min_by_key(|(_, rest)| rest.len())
    }
}

/// The init containers of a pod, then its others.
pub fn containers(pod: &Value) -> impl Iterator<Item = Container<'_>> {
    CONTAINER_LISTS.into_iter().flat_map(move |list| {
        items(&pod["spec"][list]).iter().enumerate().map(move |(index, value)| Container {
            value,
            name: text(&value["name"]),
            is_init: list == "initContainers",
            pointer: format!("/spec/{list}/{index}"),
        })
    })
}

pub fn container_mut<'v>(pod: &'v mut Value, name: &str) -> Option<&'v mut Value> {
    let pointer = containers(pod).find(|container| container.name == name)?.pointer;
    pod.pointer_mut(&pointer)
}

/// Refuses a pod whose fields are not of the types that Kubernetes wants, so that no edit replaces one.
pub fn check_shape(workload: Object, pointer: &str, pod: &Value) -> Result<()> {
    let wrong = |field: &str, wanted: &str| {
        let name = field.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default();
        bail!("{}: {workload}: {name} must be {wanted}", workload.at(&format!("{pointer}{field}")))
    };
    let holds = |field: &str, test: &dyn Fn(&Value) -> bool| {
        pod.pointer(field).is_none_or(|value| value.is_null() || test(value))
    };
    let list_of = |field: &str, test: fn(&Value) -> bool| {
        holds(field, &|list| list.as_array().is_some_and(|l| l.iter().all(test)))
    };
    let is_named = |item: &Value| item["name"].is_string();

    if items(&pod["spec"]["containers"]).is_empty() {
        return wrong("/spec/containers", "a list of at least one container");
    }
    if let Some(field) =
        ["/metadata", "/metadata/annotations"].into_iter().find(|field| !holds(field, &Value::is_object))
    {
        return wrong(field, "a map");
    }
    let inner = containers(pod).flat_map(|c| ["env", "volumeMounts"].map(|list| format!("{}/{list}", c.pointer)));
    let mut lists =
        ["containers", "initContainers", "volumes"].map(|list| format!("/spec/{list}")).into_iter().chain(inner);
    if let Some(field) = lists.find(|field| !list_of(field, is_named)) {
        return wrong(&field, "a list of entries that each have a name");
    }
    if !list_of("/spec/imagePullSecrets", Value::is_object) {
        return wrong("/spec/imagePullSecrets", "a list of entries that each have a name");
    }
    for container in containers(pod) {
        if container.name.contains("{{") || container.image().contains("{{") {
            bail!("{}: {}", workload.at(&format!("{pointer}{}/image", container.pointer)), super::HELM);
        }
        let mut words = ["command", "args"].map(|list| format!("{}/{list}", container.pointer)).into_iter();
        if let Some(field) = words.find(|field| !list_of(field, Value::is_string)) {
            return wrong(&field, "a list of strings; quote numbers and booleans");
        }
    }
    Ok(())
}
