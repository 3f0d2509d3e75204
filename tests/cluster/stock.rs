//! Charts as their authors ship them: with no `hostNetwork`, no `command`, or no shell.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Space, eventually};
use crate::support::pods::{named_pod, workload};

const WIRING: &str = "apiVersion: podinit/v1
kind: Wiring
spec:
  cidr: 10.91.0.0/24
  network: host
  targets:
    - var: POD_IP
    - {var: BIND_IP, via: env-file-1.34}
";

/// Three servers, on the ports from `port` on, and a workload that has no use for an address.
fn write_chart(space: &Space, port: u16) {
    let pod_ip = |name: &str| json!([{ "name": name, "valueFrom": { "fieldRef": { "fieldPath": "status.podIP" } } }]);
    let (redis, httpd) = (
        "registry.example/redis:7",
        "registry.example/distroless-httpd:1.0",
    );
    let apps = [
        (
            "redis",
            json!({ "image": redis, "command": ["redis-server", "--bind", "$(POD_IP)", "--port", port.to_string()], "env": pod_ip("POD_IP") }),
        ),
        (
            "no-shell",
            json!({ "image": httpd, "command": ["/httpd", "-f", "-p", format!("$(POD_IP):{}", port + 1)], "env": pod_ip("POD_IP") }),
        ),
        (
            "no-command",
            json!({ "image": httpd, "args": ["-f", "-p", format!("$(BIND_IP):{}", port + 2)], "env": pod_ip("BIND_IP") }),
        ),
        (
            "other",
            json!({ "image": "busybox:1.37", "command": ["sleep", "999"] }),
        ),
    ];
    space.write(
        "chart/Chart.yaml",
        "{apiVersion: v2, name: stock, version: 1.0.0}",
    );
    for (name, mut app) in apps {
        app["name"] = "app".into();
        let spec = json!({ "nodeName": "node-a", "terminationGracePeriodSeconds": 1, "containers": [app] });
        let mut object = workload("StatefulSet", name, spec);
        object["spec"]["template"]["metadata"]["annotations"] =
            json!({ "revision": "r{{ .Release.Revision }}" });
        space.write(
            &format!("chart/templates/{name}.yaml"),
            format!("# {name}\n{object:#}"),
        );
    }
}

/// `upgrade` installs the chart, or upgrades it.
fn listens_on_the_storage_address_before_and_after(space: &Space, port: u16, upgrade: &str) {
    write_chart(space, port);
    space.write("wiring.yaml", WIRING);
    for revision in ["r1", "r2"] {
        space.run(&format!("{upgrade} --post-renderer-args=--config=wiring.yaml --post-renderer-args=--image=$IMAGE")).ok();
        for (app, port) in ["redis", "no-shell", "no-command"].into_iter().zip(port..) {
            let socket = format!("10.91.0.11:{port} ");
            eventually(
                &format!("{revision} of {app} to listen on {socket}"),
                || {
                    let pod = space
                        .pods(app)
                        .pop()
                        .filter(|pod| pod["metadata"]["annotations"]["revision"] == revision)?;
                    let sockets = space.run("ip netns exec podinit-node-a ss -Hltn").ok();
                    (pod["status"]["phase"] == "Running" && sockets.contains(&socket)).then_some(())
                },
            );
        }
        assert!(
            !space
                .run("kubectl get statefulset other -o json")
                .ok()
                .contains("podinit")
        );
    }
}

#[test]
fn a_stock_chart_under_helm_4() {
    let space = Space::new();
    space.example("helm", 0);
    listens_on_the_storage_address_before_and_after(
        &space,
        6500,
        "helm upgrade --install a ./chart --post-renderer podinit",
    );
}

#[test]
fn a_stock_chart_under_helm_3() {
    let upgrade = "$HELM3 upgrade --install a ./chart --post-renderer podinit --post-renderer-args=patch --post-renderer-args=--emit=manifest";
    listens_on_the_storage_address_before_and_after(&Space::new(), 6510, upgrade);
}

#[test]
fn an_api_server_without_env_files_refuses_the_default_for_a_container_with_no_command() {
    let space = Space::new();
    // This server has no feature gates, and its own part of etcd.
    let script = r#"kube-apiserver --etcd-servers http://127.0.0.1:2379 --etcd-prefix "/$SPACE" --secure-port 6444 \
          --bind-address 10.90.0.1 --advertise-address 10.90.0.1 --service-cluster-ip-range 10.96.0.0/24 \
          --cert-dir "$CLUSTER/tls" --token-auth-file "$CLUSTER/tokens" --service-account-issuer podinit \
          --service-account-key-file "$CLUSTER/accounts.key" --service-account-signing-key-file "$CLUSTER/accounts.key" &>server.log &
        trap 'kill -KILL $!' EXIT
        plain() { kubectl --server https://10.90.0.1:6444 --namespace default "$@"; }
        for _ in {1..120}; do plain get namespace default &>/dev/null && break; sleep 1; done
        patch() { podinit patch examples/distroless/daemonset.yaml --image $IMAGE --nic ens33 --var BIND_IP --emit manifest "$@"; }
        patch | plain apply -f - 2>&1 || true
        patch --entrypoint /httpd | plain apply -f -"#;
    let said = space.run(script).ok();
    let manual = fs::read_to_string(crate::support::repository().join("docs/handover.md")).unwrap();
    let message = "valueFrom: Invalid value: \"\": must specify one of";
    assert!(said.contains(message) && manual.contains(message), "{said}");
    assert!(
        said.ends_with("daemonset.apps/distroless created\n"),
        "{said}"
    );
}

#[test]
fn a_template_sees_the_images_variables_and_follows_the_address_at_a_restart() {
    let space = Space::new();
    space.add_link("node-a", "stock0");
    let set_address = |address: &str| {
        space.run(&format!("ip -n podinit-node-a address flush dev stock0; ip -n podinit-node-a address add {address}/24 dev stock0")).ok();
    };
    set_address("10.101.0.5");
    let app: Value = json!({ "name": "app", "image": "busybox:1.37", "command": ["sleep", "999"] });
    space.write_pod(&named_pod(
        "app",
        json!({ "nodeName": "node-a", "terminationGracePeriodSeconds": 1, "containers": [app] }),
    ));
    space.write("app.conf.j2", "{{ ip }} {{ env.PATH | default('none') }}");
    space.run("podinit patch pod.json --image $IMAGE --nic stock0 --template app.conf.j2 --emit manifest | kubectl create -f -").ok();
    let holds = |address: &str| {
        let process = space.process_on("app", "node-a", "app");
        let file = fs::read_to_string(process.path("/podinit/app.conf")).ok()?;
        (file == format!("{address} /bin\n") && process.env["X_NODE_IP"] == address)
            .then_some(process)
    };
    let first = holds("10.101.0.5").unwrap();
    set_address("10.101.0.6");
    space.run(&format!("kill -KILL {}", first.pid)).ok();
    eventually("the new address in the file and the variable", || {
        holds("10.101.0.6")
    });
}
