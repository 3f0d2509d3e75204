//! What earlier releases wired runs on today's image.

use serde_json::{Value, json};

use crate::harness::Space;
use crate::support::pods::named_pod;
use crate::support::{IMAGE, repository};

/// A recorded pod, with images and probes that let it run here.
fn runnable(name: &str, patched: &Value) -> Value {
    let mut spec = patched
        .pointer("/spec/template/spec")
        .unwrap_or(&patched["spec"])
        .clone();
    (spec["nodeName"], spec["hostNetwork"]) = (json!("node-a"), json!(true));
    for list in ["initContainers", "containers", "volumes"] {
        for item in spec
            .get_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if item["name"] == "podinit-image" {
                item["image"]["reference"] = IMAGE.into();
            } else if list != "volumes" && item["name"] == "podinit" {
                item["image"] = IMAGE.into();
            } else if list != "volumes" {
                let program = if list == "containers" {
                    "/csi-isilon"
                } else {
                    "true"
                };
                item["image"] = "registry.example/csi-isilon:1.0".into();
                *item["command"].as_array_mut().unwrap().last_mut().unwrap() = program.into();
                item.as_object_mut()
                    .unwrap()
                    .retain(|key, _| !key.ends_with("Probe") && key != "lifecycle");
            }
        }
    }
    named_pod(name, spec)
}

#[test]
fn workloads_of_each_release_get_their_address() {
    let space = Space::new();
    let mut names = Vec::new();
    for version in ["0.1.0", "0.2.0", "0.3.0", "0.4.0"] {
        let record =
            std::fs::read(repository().join(format!("tests/data/released/{version}.json")));
        let record: Value = serde_json::from_slice(&record.unwrap()).unwrap();
        for case in record["patches"].as_array().unwrap() {
            let flags = case["flags"].as_str().unwrap();
            // The others need a ConfigMap, or another version of Kubernetes.
            let can_run = flags.contains("--via")
                && !flags.contains("env-file")
                && !flags.contains("--template");
            if can_run && (case["file"] == "pod.json" || case["file"] == "server.json") {
                let name = format!("pod-{}", names.len());
                let patched = serde_json::from_str(case["patched"].as_str().unwrap()).unwrap();
                space
                    .write_pod(&runnable(&name, &patched))
                    .run("kubectl create -f pod.json")
                    .ok();
                names.push((name, case["file"] == "server.json"));
            }
        }
    }
    assert_eq!(names.len(), 14);
    for (name, has_reference) in names {
        let app = space.process_on(&name, "node-a", "app");
        assert_eq!(app.env["NODE_IP"], "10.91.0.11", "{name}");
        assert_eq!(
            app.args.contains(&"--listen=10.91.0.11:80".into()),
            has_reference,
            "{name}"
        );
    }
}
