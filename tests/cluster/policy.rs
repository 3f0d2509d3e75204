//! `--emit policy` on a real API server.

use serde_json::{Value, json};

use crate::harness::{NODES, Space, eventually};
use crate::support::pods::{container, host_ip, named_pod, pod_of, workload};

pub const POLICY: &str = "--emit policy --policy-api v1beta1 --namespace $SPACE";
const DRY_RUN: &str = "kubectl create --dry-run=server -o json -f";

/// A pod with something in the way of each change.
pub fn demanding_pod(name: &str) -> Value {
    let app = json!({
           "name": "app", "image": "app", "command": ["/app"], "args": ["$$HOME $(OTHER) $"],
           "env": [
               { "name": "OTHER", "value": "$$(A)" },
               { "name": "EARLY", "value": "$(LATE)" },
               { "name": "B", "valueFrom": { "secretKeyRef": { "name": "s", "key": "k" } } },
               { "name": "LATE", "value": "$(OTHER)" },
               { "name": "POD_NAME", "value": "own" },
               { "name": "WHERE", "value": "$(POD_NAME) $$(POD_NAME)" },
               { "name": "CORES", "valueFrom": { "resourceFieldRef": { "resource": "limits.cpu" } } },
           ],
           "resources": { "requests": { "cpu": 0.5, "ephemeral-storage": "1Mi" }, "limits": { "memory": "1024Mi" } },
    "securityContext": { "seccompProfile": { "type": "RuntimeDefault" } },
           "envFrom": [{ "prefix": "DB_", "secretRef": { "name": "db" } }],
           "volumeMounts": [{ "name": "config", "mountPath": "/etc/app" }, { "name": "data", "mountPath": "/data" }],
           "ports": [{ "containerPort": 81 }, { "name": "web", "containerPort": 80 }],
           "livenessProbe": { "tcpSocket": { "port": 81 }, "timeoutSeconds": 3 },
           "readinessProbe": { "httpGet": { "port": "web", "httpHeaders": [{ "name": "A", "value": "$(A)" }] } },
           "lifecycle": { "preStop": { "exec": { "command": ["leave", "$(A)"] } }, "postStart": { "httpGet": { "port": "web", "path": "/$(A)", "scheme": "HTTPS" } } },
           "startupProbe": { "httpGet": { "host": "localhost", "port": 443, "scheme": "HTTPS" } },
       });
    let spec = json!({
        "securityContext": { "runAsUser": 0 },
        "terminationGracePeriodSeconds": 300,
        "imagePullSecrets": [{ "name": "own" }],
        "initContainers": [{ "name": "first", "image": "app" }, { "name": "setup", "image": "app" }],
        "containers": [{ "name": "bare", "image": "app", "livenessProbe": { "grpc": { "port": 82, "service": "$a" } } }, app],
        "volumes": [{ "name": "config", "configMap": { "name": "c" } }, { "name": "data", "emptyDir": {} }],
    });
    named_pod(name, spec)
}

/// Waits until the mutating policy acts on the pod in `file`, and returns it as it would be stored.
pub fn admitted(space: &Space, file: &str) -> Value {
    eventually("the policy to act", || {
        let pod = space.dry_run(&space.read(file));
        Some(pod).filter(|pod| pod["metadata"]["annotations"]["podinit/undo"].is_string())
    })
}

#[test]
fn a_pod_that_cannot_be_wired_is_denied_with_the_reason() {
    let space = Space::new();
    for (via, more) in [("script", ""), ("exec", "--probes follow")] {
        let flags = format!(
            "--image $IMAGE --nic ens33 --var A --container app --via {via} {more} --configmap t --place a=/data/a/a"
        );
        space.write(via, demanding_pod(via).to_string());
        space
            .run(&format!(
                "podinit patch {via} {flags} {POLICY} | kubectl create -f -"
            ))
            .ok();
        admitted(&space, via);
    }
    let mount = |name: &str, path: &str| json!([{ "name": name, "mountPath": path }]);
    let cases = [
        ("script", "name", json!("renamed"), "no container app"),
        ("script", "command", json!([]), "no longer has a command"),
        ("script", "args", json!(["--bind=$(A)"]), "--via exec"),
        (
            "script",
            "volumeMounts",
            mount("data", "/podinit/a"),
            "at or below /podinit",
        ),
        (
            "script",
            "volumeMounts",
            mount("config", "/data/"),
            "ConfigMap or Secret around",
        ),
        (
            "script",
            "volumeMounts",
            mount("data", "/data/a/a/b"),
            "a mount inside",
        ),
        (
            "script",
            "env",
            json!([{ "name": "a.b" }]),
            "a shell may drop",
        ),
        (
            "exec",
            "volumeMounts",
            json!([{ "name": "data", "mountPath": "/d", "subPathExpr": "$(A)" }]),
            "subPathExpr",
        ),
        ("exec", "ports", json!([]), "an unknown port"),
    ];
    for (via, field, value, reason) in cases {
        let mut pod = demanding_pod(via);
        pod["spec"]["containers"][1][field] = value;
        space.write("changed", pod.to_string());
        let denied = eventually("the pod to be denied", || {
            Some(space.run(&format!("{DRY_RUN} changed"))).filter(|ran| ran.status != 0)
        });
        assert!(
            denied
                .fails(1, &["podinit cannot wire this pod", reason])
                .len()
                < 500
        );
    }
}

/// An owner that uses server-side apply without force, as operators do.
fn outlasts_its_owner(via: &str) {
    let space = Space::new();
    let apply = |workload: &Value| {
        space.write("owned.json", workload.to_string());
        space
            .run("kubectl apply --server-side --field-manager operator -f owned.json")
            .ok();
    };
    let mut workload = space
        .run("kubectl patch --local -f examples/demo/daemonset.yaml -p {} -o json")
        .json();
    apply(&workload);
    space.assert_host_address("demo", "NODE_IP");
    let flags = format!("--image $IMAGE --cidr 10.91.0.0/24 --var NODE_IP --via {via} {POLICY}");
    space
        .run(&format!(
            "kubectl get daemonset demo -o yaml | podinit patch {flags} | kubectl create -f -"
        ))
        .ok();
    let mut pod = pod_of(&workload);
    admitted(space.write_pod(&pod), "pod.json");
    space.run("kubectl delete pods -l app=demo").ok();
    space.assert_storage_address("demo", "NODE_IP");
    space
        .await_status(&["node-a 10.91.0.11 ok", "node-b 10.91.0.12 ok"])
        .ok();

    pod["metadata"]["labels"]["app"] = "other".into();
    assert!(
        !space
            .write_pod(&pod)
            .run(&format!("{DRY_RUN} pod.json"))
            .ok()
            .contains("podinit")
    );
    pod["metadata"]["labels"]["app"] = "demo".into();
    assert!(
        !space
            .write_pod(&pod)
            .run(&format!("{DRY_RUN} pod.json -n default"))
            .ok()
            .contains("podinit")
    );

    let containers = &mut workload["spec"]["template"]["spec"]["containers"];
    containers[0]["command"] = json!(["sleep", "4321"]);
    let sidecar =
        json!({ "name": "sidecar", "image": "busybox:1.37", "command": ["sleep", "1234"] });
    containers.as_array_mut().unwrap().insert(0, sidecar);
    apply(&workload);
    space.rolled_out("demo");
    for (node, _, storage) in NODES {
        let app = space.process_on("demo", node, "app");
        assert_eq!(app.args, ["sleep", "4321"]);
        assert_eq!(app.env["NODE_IP"], storage);
        assert!(
            !space
                .process_on("demo", node, "sidecar")
                .env
                .contains_key("NODE_IP")
        );
    }

    refuses_what_it_cannot_wire(&space, &workload, via);
    if via == "script" {
        return;
    }
    let app = &mut workload["spec"]["template"]["spec"]["containers"][1];
    (app["command"], app["args"]) = (
        json!(["sh", "-c", "sleep 4321; exit"]),
        json!(["--bind=$(NODE_IP)", "$(PEER)"]),
    );
    app["env"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "name": "PEER", "value": "$(NODE_IP):7000" }));
    apply(&workload);
    space.rolled_out("demo");
    for (node, _, storage) in NODES {
        let app = space.process_on("demo", node, "app");
        assert_eq!(
            app.args[3..],
            [format!("--bind={storage}"), format!("{storage}:7000")]
        );
        assert_eq!(app.env["PEER"], app.args[4]);
    }
}

/// The owner's update is refused, while the old pods still run.
fn refuses_what_it_cannot_wire(space: &Space, workload: &Value, via: &str) {
    let before = space.pod_uids("demo");
    let advertise = json!([{ "name": "NODE_IP", "value": "a" }, { "name": "ADVERTISE", "value": "$(NODE_IP):7000" }]);
    let cases = [
        (
            "name",
            json!("renamed"),
            "it has no container app; if that was renamed",
            true,
        ),
        ("env", advertise, "uses $(...) of NODE_IP", via == "script"),
        (
            "args",
            json!(["--bind=$(NODE_IP)"]),
            "--via exec",
            via == "script",
        ),
    ];
    for (field, value, reason, is_refused) in cases {
        let mut changed = workload.clone();
        changed["spec"]["template"]["spec"]["containers"][1][field] = value;
        space.write("changed.json", changed.to_string());
        let apply = "kubectl apply --server-side --field-manager operator -f changed.json";
        if is_refused {
            space.run(apply).fails(
                1,
                &["podinit could not wire the pods of this update", reason],
            );
        } else {
            space.run(&format!("{apply} --dry-run=server")).ok();
        }
    }
    let mut changed = workload.clone();
    changed["spec"]["template"]["spec"]["containers"][0]["env"] = json!([host_ip("NODE_IP")]);
    let apply = "kubectl apply --server-side --field-manager operator -f changed.json";
    space
        .write("changed.json", changed.to_string())
        .run(apply)
        .fails(1, &["another container now uses NODE_IP"]);
    assert_eq!(space.pod_uids("demo"), before);
}

#[test]
fn a_workload_that_no_longer_fits_its_policy_can_be_labelled_and_its_denials_are_explained() {
    let space = Space::new();
    let demo = "examples/demo/daemonset.yaml";
    space.run(&format!("podinit patch {demo} --image $IMAGE --nic ens33 --var NODE_IP {POLICY} | kubectl create -f -")).ok();
    let spec = json!({ "containers": [{ "name": "app", "image": "a", "command": ["a"] }] });
    let pod = named_pod("demo", spec);
    let mut wired = admitted(space.write_pod(&pod), "pod.json");

    // A webhook, such as a secret injector, puts its own wrapper in front.
    let command = wired["spec"]["containers"][0]["command"]
        .as_array_mut()
        .unwrap();
    command.insert(0, "/vault/vault-env".into());
    space
        .write_pod(&wired)
        .run(&format!("{DRY_RUN} pod.json"))
        .ok();

    // The validating policy begins to act at a time of its own.
    let renamed = pod
        .to_string()
        .replace(r#""name":"app""#, r#""name":"renamed""#);
    space.write("renamed.json", renamed);
    eventually("the pod to be denied", || {
        let tried = space.run(&format!("{DRY_RUN} renamed.json"));
        tried.stderr.contains("cannot wire").then_some(())
    });
    space
        .run(&format!(
            "sed 's/- name: app/- name: renamed/' {demo} | kubectl create -f -"
        ))
        .ok();
    for events in ["kubectl get events", "kubectl get events -o yaml"] {
        eventually("an event with the reason", || {
            let found = space.run(&format!("{events} | podinit check")).stdout;
            found
                .contains("it has no container app; if that was renamed")
                .then_some(())
        });
    }
    space
        .run("kubectl label daemonset demo a=b; kubectl delete daemonset demo --cascade=foreground")
        .ok();
}

/// A cluster that lacks the mutating kind takes only the validating objects.
#[test]
fn half_a_policy_denies_no_pod() {
    let space = Space::new();
    let demo = space
        .run("kubectl patch --local -f examples/demo/daemonset.yaml -p {} -o json | tee demo.json")
        .json();
    let half = "awk -v RS='---\\n' '/\\nkind: Validating/ {print \"---\\n\" $0}'";
    space.run(&format!("podinit patch demo.json --image $IMAGE --nic ens33 --var NODE_IP {POLICY} | {half} | kubectl create -f -")).ok();
    space.run("sed 's/hostNetwork\": true/&, \"nodeName\": \"none\"/' demo.json | kubectl create -f -").ok();
    // The policy for updates was created last, so once that acts, the one for pods does too.
    eventually("the validating policies to act", || {
        let rename =
            r#"[{"op": "replace", "path": "/spec/template/spec/containers/0/name", "value": "b"}]"#;
        let ran = space.run(&format!(
            "kubectl patch daemonset demo --dry-run=server --type json -p '{rename}'"
        ));
        ran.stderr.contains("could not wire").then_some(())
    });
    assert!(
        !space
            .write_pod(&pod_of(&demo))
            .run(&format!("{DRY_RUN} pod.json"))
            .ok()
            .contains("podinit")
    );
}

#[test]
fn the_script_outlasts_its_owner() {
    outlasts_its_owner("script");
}

#[test]
fn exec_outlasts_its_owner() {
    outlasts_its_owner("exec");
}

#[test]
fn the_env_file_outlasts_its_owner() {
    outlasts_its_owner("env-file-1.34");
}

#[test]
fn the_jobs_of_a_cron_job_are_wired() {
    let space = Space::new();
    let create = "kubectl create cronjob nightly --image busybox:1.37 --schedule '0 0 1 1 *' -o yaml -- sh -c 'echo $X_NODE_IP'";
    space
        .run(&format!(
            "{create} | podinit patch --image $IMAGE --nic lo --network pod {POLICY} | kubectl create -f -"
        ))
        .ok();
    let mut pod = named_pod(
        "sample",
        json!({ "containers": [container("nightly", json!({}))] }),
    );
    pod["metadata"]["labels"] = json!({ "batch.kubernetes.io/job-name": "nightly-1" });
    admitted(space.write_pod(&pod), "pod.json");
    space.run("kubectl create job nightly-2 --from cronjob/nightly; kubectl wait job/nightly-2 --for condition=Complete --timeout 120s").ok();
    assert!(
        space
            .run("kubectl logs job/nightly-2")
            .ok()
            .lines()
            .any(|line| line == "127.0.0.1")
    );
}

#[test]
fn a_policy_for_eight_containers_with_probes_is_accepted() {
    let space = Space::new();
    let probe = json!({ "httpGet": { "port": 80 } });
    let fields = json!({ "env": [host_ip("IP")], "livenessProbe": probe, "readinessProbe": probe, "startupProbe": probe });
    let containers = Vec::from_iter((0..8).map(|n| container(&format!("c{n}"), fields.clone())));
    space.write_pod(&named_pod("eight", json!({ "containers": containers })));
    let flags = format!("--image $IMAGE --nic ens33 --var IP {POLICY}");
    space
        .run(&format!(
            "podinit patch pod.json {flags} | kubectl create -f -"
        ))
        .ok();
    let wired = admitted(&space, "pod.json");
    assert_eq!(
        wired["spec"]["containers"][7]["startupProbe"]["exec"]["command"][1],
        "probe"
    );
}

#[test]
fn a_policy_from_a_running_pod_wires_its_owners_next_pod() {
    let space = Space::new();
    let app = container(
        "app",
        json!({ "image": "busybox:1.37", "command": ["sleep", "999"], "env": [host_ip("IP")] }),
    );
    let spec =
        json!({ "nodeName": "node-a", "terminationGracePeriodSeconds": 1, "containers": [app] });
    let deployment = workload("Deployment", "web", spec);
    space
        .write("web.json", deployment.to_string())
        .run("kubectl create -f web.json; kubectl rollout status deployment/web")
        .ok();
    let flags = format!("--image $IMAGE --nic ens33 --var IP --network host {POLICY}");
    space
        .run(&format!(
            "kubectl get pods -o yaml | podinit patch {flags} | kubectl create -f -"
        ))
        .ok();

    let mut sample = pod_of(&deployment);
    sample["metadata"]["labels"]["pod-template-hash"] = "x".into();
    let owner = |kind: &str, name: &str| json!([{ "apiVersion": "a/v1", "kind": kind, "name": name, "uid": "1" }]);
    sample["metadata"]["ownerReferences"] = owner("ReplicaSet", "web-x");
    admitted(space.write_pod(&sample), "pod.json");
    // A restart makes a ReplicaSet with another hash.
    space
        .run("kubectl rollout restart deployment/web; kubectl rollout status deployment/web")
        .ok();
    assert_eq!(
        space.process_on("web", "node-a", "app").env["IP"],
        "10.91.0.11"
    );

    sample["metadata"]["ownerReferences"] = owner("Swarm", "hive");
    space
        .write_pod(&sample)
        .run(&format!(
            "podinit patch pod.json {flags} | kubectl create -f -"
        ))
        .ok();
    sample["metadata"]["name"] = "next".into();
    admitted(space.write_pod(&sample), "pod.json");
    sample["spec"]["containers"][0]["name"] = "another-role".into();
    assert!(
        !space
            .write_pod(&sample)
            .run(&format!("{DRY_RUN} pod.json"))
            .ok()
            .contains("podinit")
    );
}
