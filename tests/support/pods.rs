//! The one builder of pods and workloads for tests.

use serde_json::{Value, json};

/// A container that runs `/app`, with these fields added or replaced.
pub fn container(name: &str, fields: Value) -> Value {
    let mut container = json!({ "name": name, "image": "app", "command": ["/app"] });
    for (key, value) in fields.as_object().unwrap() {
        container[key] = value.clone();
    }
    container
}

/// An env entry that takes the node's usual address.
pub fn host_ip(name: &str) -> Value {
    json!({ "name": name, "valueFrom": { "fieldRef": { "fieldPath": "status.hostIP" } } })
}

/// A pod on the node's network, unless `spec` says otherwise.
pub fn pod(mut spec: Value) -> Value {
    if spec["hostNetwork"].is_null() {
        spec["hostNetwork"] = true.into();
    }
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "test" }, "spec": spec })
}

/// The same pod on its own network, as the stored records have it.
pub fn without_host_network(mut pod: Value) -> Value {
    pod["spec"].as_object_mut().unwrap().remove("hostNetwork");
    pod
}

/// A pod whose label `app` is its name.
pub fn named_pod(name: &str, spec: Value) -> Value {
    let mut pod = pod(spec);
    pod["metadata"] = json!({ "name": name, "labels": { "app": name } });
    pod
}

/// A workload of the `apps` group, whose pods have the label `app` with its name.
pub fn workload(kind: &str, name: &str, spec: Value) -> Value {
    let labels = json!({ "app": name });
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": { "name": name },
        "spec": { "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": spec } },
    })
}

/// A pod named `sample`, as this workload would make it.
pub fn pod_of(workload: &Value) -> Value {
    let template = &workload["spec"]["template"];
    let mut pod = named_pod("sample", template["spec"].clone());
    pod["metadata"]["labels"] = template["metadata"]["labels"].clone();
    pod
}
