//! `--image-volume` under a kubelet. Only node-a's runtime has image volumes.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Space, eventually};
use crate::policy::{POLICY, admitted};
use crate::support::pods::{host_ip, workload};

const PATCH: &str = "podinit patch --image $IMAGE --var NODE_IP --via exec --image-volume";

/// Its one pod is BestEffort, and has `status.hostIP` in `NODE_IP`.
fn stateful_set(name: &str, node: &str) -> Value {
    let app = json!({
        "name": "app", "image": "busybox:1.37", "command": ["httpd", "-f", "-p", "$(NODE_IP):0"],
        "env": [host_ip("NODE_IP")],
        "securityContext": { "runAsUser": 1000, "readOnlyRootFilesystem": true },
    });
    let spec = json!({ "nodeName": node, "hostNetwork": true, "terminationGracePeriodSeconds": 1, "containers": [app] });
    workload("StatefulSet", name, spec)
}

fn apply(space: &Space, workload: &Value, flags: &str) {
    space.write("in.json", workload.to_string());
    space
        .run(&format!(
            "{PATCH} in.json {flags} --emit manifest | kubectl apply -f -"
        ))
        .ok();
}

#[track_caller]
fn assert_runs_without_init_container(space: &Space, app: &str, address: &str) {
    let process = space.process_on(app, "node-a", "app");
    assert_eq!(process.env["NODE_IP"], address);
    assert!(process.args[3].starts_with(&format!("{address}:")));
    let pod = &space.pods(app)[0];
    assert!(pod["spec"]["initContainers"].is_null());
    assert_eq!(pod["status"]["qosClass"], "BestEffort");
}

#[test]
fn by_manifest_and_by_policy_it_gets_its_address_and_drains() {
    let space = Space::new();
    let mut probed = stateful_set("probed", "node-a");
    let app = &mut probed["spec"]["template"]["spec"]["containers"][0];
    app["command"][3] = "$(NODE_IP):9187".into();
    app["readinessProbe"] = json!({ "tcpSocket": { "port": 9187 }, "periodSeconds": 1 });
    apply(&space, &probed, "--nic ens33 --probes follow");
    space.write(
        "with-init.json",
        stateful_set("with-init", "node-a").to_string(),
    );
    space.run("podinit patch with-init.json --image $IMAGE --nic ens33 --emit manifest | kubectl apply -f -").ok();

    let by_policy = stateful_set("by-policy", "node-a");
    let mut pod = by_policy["spec"]["template"].clone();
    (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
    pod["metadata"]["name"] = "trial".into();
    space.write("owners.json", by_policy.to_string());
    space
        .write_pod(&pod)
        .run(&format!(
            "{PATCH} owners.json --nic ens33 {POLICY} | kubectl create -f -"
        ))
        .ok();
    admitted(&space, "pod.json");
    space.run("kubectl create -f owners.json").ok();

    // A real drain would cordon the node for the other tests too.
    let drain = |app| {
        space.run(&format!(
            "kubectl drain node-a --pod-selector app={app} --dry-run=server"
        ))
    };
    for app in ["probed", "by-policy"] {
        assert_runs_without_init_container(&space, app, "10.91.0.11");
        assert!(drain(app).ok().contains(&format!("{app}-0")));
    }
    assert!(drain("with-init").stderr.contains("--delete-emptydir-data"));
    space
        .run("kubectl wait pod --all --for condition=Ready --timeout 180s")
        .ok();
    space.await_status(&["node-a 10.91.0.11 ok"; 3]).ok();
    assert_eq!(
        space
            .run("kubectl get statefulsets,pods -o json | podinit check")
            .ok(),
        ""
    );
}

#[test]
fn its_files_and_its_status_follow_a_renumbered_node() {
    let space = Space::new();
    space.add_link("node-a", "mounted0");
    let on_a = |commands: &str| {
        space
            .write("batch", commands)
            .run("ip -n podinit-node-a -batch batch")
            .ok()
    };
    on_a("address add 10.88.0.11/24 dev mounted0");
    let to_node_a = r#"kubectl patch --local -f - -o json -p '{"spec": {"template": {"spec": {"nodeName": "node-a"}}}}'"#;
    space.run(&format!("podinit survey --image $IMAGE --watch --nic mounted0 | {to_node_a} | kubectl apply -f -")).ok();
    space.await_status(&["node-a 10.88.0.11 ok"]).ok();

    space.write("app.conf.j2", "{{ ip }} {{ env.PATH }}");
    apply(&space, &stateful_set("a", "node-a"), "--nic mounted0");
    apply(
        &space,
        &stateful_set("b", "node-a"),
        "--nic mounted0 --watch --template app.conf.j2 --place /etc/app",
    );
    let config = || {
        fs::read_to_string(
            space
                .process_on("b", "node-a", "app")
                .path("/etc/app/app.conf"),
        )
        .unwrap()
    };
    assert_runs_without_init_container(&space, "b", "10.88.0.11");
    assert_eq!(config(), "10.88.0.11 /bin\n");
    space.await_status(&["node-a 10.88.0.11 ok"; 3]).ok();

    on_a("address flush dev mounted0\naddress add 10.88.0.21/24 dev mounted0");
    space.await_status(&[
        "node-a 10.88.0.11 stale",
        "node-a 10.88.0.21 ok",
        "node-a 10.88.0.21 ok",
    ]);
    assert_runs_without_init_container(&space, "b", "10.88.0.21");
    assert_eq!(config(), "10.88.0.21 /bin\n");
}

#[test]
fn a_pod_that_gets_no_address_does_not_run_and_check_says_why() {
    let space = Space::new();
    apply(
        &space,
        &stateful_set("no-nic", "node-a"),
        "--nic ens34 --wait 0",
    );
    apply(
        &space,
        &stateful_set("old-runtime", "node-b"),
        "--nic enp5s0",
    );
    for kubectl in ["get pods -o json", "describe pods"] {
        eventually("both causes", || {
            let found = space
                .run(&format!("kubectl {kubectl} | podinit check"))
                .stdout;
            (found.contains("runtime has no image volumes") && found.contains("did you mean ens33"))
                .then_some(())
        });
    }
    assert_eq!(
        space
            .await_status(&["node-a - failed", "node-b - failed"])
            .status,
        1
    );
}
