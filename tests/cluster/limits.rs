//! Templates under a real limit of 32Mi.

use serde_json::{Value, json};

use crate::api;
use crate::harness::{Space, eventually};
use crate::support::pods::named_pod;
use crate::support::repository;

/// Starts a pod that renders `template`. The ConfigMap comes later, so that `patch` cannot try it first.
fn start(space: &Space, name: &str, template: &str, flags: &str) {
    let pod = named_pod(
        name,
        json!({ "restartPolicy": "Never", "containers": [{ "name": "app", "image": "busybox:1.37", "command": ["cat", "/podinit/t"] }] }),
    );
    let patch = format!(
        "podinit patch pod.json --image $IMAGE --nic lo --configmap {name} --render once {flags} --emit manifest"
    );
    space
        .write_pod(&pod)
        .write("t.j2", template)
        .run(&format!(
            "kubectl create configmap {name} --from-file t.j2; {patch} | kubectl create -f -"
        ))
        .ok();
}

/// How the pod's init container ended.
fn end_of(space: &Space, name: &str) -> Value {
    eventually(&format!("the init container of {name} to end"), || {
        let pod = api::get(&space.api_path(&format!("/pods/{name}")));
        assert_eq!(
            pod["spec"]["initContainers"][0]["resources"]["limits"]["memory"],
            "32Mi"
        );
        pod["status"]["initContainerStatuses"][0]["state"]
            .get("terminated")
            .cloned()
    })
}

#[test]
fn a_mebibyte_of_json_passes() {
    let space = Space::new();
    let items = [
        ("objects", r#"{"n":"a","ip":"10.1.0.1"}"#),
        ("numbers", "0"),
        ("lists", "[[]]"),
    ];
    for (name, item) in items {
        let count = ((1 << 20) - 8) / (item.len() + 1);
        space
            .write("big", format!("[{}]", vec![item; count].join(",")))
            .run(&format!(
                "kubectl create secret generic {name} --from-file big"
            ))
            .ok();
        let template = format!(
            "{{{{ fail('miscounted') if file('/in/big') | fromjson | length != {count} }}}}{{{{ file('/in/big') | b64encode }}}}"
        );
        start(
            &space,
            name,
            &template,
            &format!("--mount secret/{name}=/in --resources memory=32Mi"),
        );
    }
    for (name, _) in items {
        let ended = end_of(&space, name);
        assert_eq!(ended["exitCode"], 0, "{ended}");
    }
}

#[test]
fn each_runaway_is_refused_rather_than_killed_for_memory() {
    let space = Space::new();
    let cases = std::fs::read_to_string(repository().join("tests/data/templates.toml")).unwrap();
    let mut cases: serde_json::Map<String, Value> = toml::from_str(&cases).unwrap();
    // The regular expression takes no memory, and `cargo test` has waited for its 30 seconds.
    cases.retain(|name, _| name.starts_with("runaway-") && name != "runaway-regex");
    for (name, case) in &cases {
        // With the default of 100m, a loop would take ten times as long to run out of fuel.
        start(
            &space,
            name,
            case["template"].as_str().unwrap(),
            "--resources requests.cpu=100m,limits.cpu=1",
        );
    }
    assert!(cases.len() > 5);
    for name in cases.keys() {
        let ended = end_of(&space, name);
        let message = ended["message"].as_str().unwrap_or_default();
        assert!(
            ended["exitCode"] == 1 && message.starts_with("podinit: ") && message.contains("limit"),
            "{name}: {ended}"
        );
    }
}
