//! The address stays right while the pod runs, and its probes go where the server listens.

use std::time::Instant;

use crate::harness::{NODES, Space, eventually};

#[test]
fn a_renumbered_node_restarts_its_own_container_and_no_other() {
    let space = Space::new();
    for (node, number) in [("node-a", 11), ("node-b", 12)] {
        space.add_link(node, "lease0");
        space
            .run(&format!(
                "ip -n podinit-{node} address add 10.97.0.{number}/24 dev lease0"
            ))
            .ok();
    }
    let flags = "--image $IMAGE --nic lease0 --var NODE_IP --via exec --watch --emit manifest";
    space
        .run(&format!(
            "podinit patch examples/demo/daemonset.yaml {flags} | kubectl apply -f -"
        ))
        .ok();
    let before = space.rolled_out("demo");
    assert_eq!(before["node-a"].env["NODE_IP"], "10.97.0.11");

    let renumbered = Instant::now();
    space
        .run("ip -n podinit-node-a address flush dev lease0; ip -n podinit-node-a address add 10.97.0.21/24 dev lease0")
        .ok();
    eventually("the new address", || {
        (space.process_on("demo", "node-a", "app").env["NODE_IP"] == "10.97.0.21").then_some(())
    });
    eprintln!("on the new address after {:?}", renumbered.elapsed());
    let restarted = space.container_status("demo", "node-a");
    assert_eq!(restarted["lastState"]["terminated"]["exitCode"], 75);
    assert_eq!(
        space.process_on("demo", "node-b", "app").pid,
        before["node-b"].pid
    );
    space
        .await_status(&["node-a 10.97.0.21 restarted", "node-b 10.97.0.12 ok"])
        .ok();
}

fn assert_prometheus_scrapes_the_storage_addresses(space: &Space) {
    space.example("exporter", 1);
    // It runs beside the cluster here, and so has no service account.
    let script = r#"sed "s|- role: node|&\n        kubeconfig_file: $KUBECONFIG|" examples/exporter/prometheus.yaml >prometheus.yaml
        prometheus --config.file prometheus.yaml --web.listen-address 127.0.0.1:9090 & trap 'kill $!' EXIT
        get() { busybox wget -qO- "127.0.0.1:9090/api/v1/$1"; }
        answers() { get query?query=example_answer | jq -r '.data.result[] | .metric.instance + " " + .value[1]'; }
        for _ in {1..60}; do [ "$(answers | wc -l)" = 2 ] && break; sleep 1; done
        answers; get targets | jq -r '.data.activeTargets[] | .scrapeUrl + " " + .health'"#;
    let scraped = space.run(script).ok();
    for (node, _, storage) in NODES {
        assert!(
            scraped.contains(&format!("{node} 42"))
                && scraped.contains(&format!("http://{storage}:9100/metrics up")),
            "{scraped}"
        );
    }
}

#[test]
fn probes_follow_the_address_and_fail_when_the_server_stops_answering() {
    let space = Space::new();
    space.example("exporter", 0);
    space.assert_example_is_as_previewed("exporter");
    let servers = space.rolled_out("exporter");
    for (node, _, storage) in NODES {
        assert_eq!(servers[node].args[5], format!("{storage}:9100"));
        assert_eq!(space.container_status("exporter", node)["ready"], true);
    }

    assert_prometheus_scrapes_the_storage_addresses(&space);

    space
        .run(&format!("kill -STOP {}", servers["node-a"].pid))
        .ok();
    eventually("the probe to fail", || {
        (space.container_status("exporter", "node-a")["ready"] == false).then_some(())
    });
    eventually("the probe's event", || {
        let events = space.run("kubectl get events").ok();
        events.contains("Readiness probe failed").then_some(())
    });
    assert_eq!(space.container_status("exporter", "node-b")["ready"], true);
}

#[test]
fn a_node_without_the_nic_takes_the_fallback_and_the_update_goes_on() {
    let space = Space::new();
    space
        .run("kubectl create -f examples/demo/daemonset.yaml")
        .ok();
    space.assert_host_address("demo", "NODE_IP");
    let value = r#"NODE_IP={{ find_ip(nic="ens33", optional=true) or env.HOST_IP }}"#;
    space
        .run(&format!(
            "podinit patch examples/demo/daemonset.yaml --image $IMAGE --wait 2s --set '{value}' > patch
             kubectl patch daemonset demo --patch-file patch"
        ))
        .ok();
    let processes = space.rolled_out("demo");
    assert_eq!(processes["node-a"].env["NODE_IP"], "10.91.0.11");
    assert_eq!(processes["node-b"].env["NODE_IP"], "10.90.0.12");
    assert_eq!(
        space
            .run("kubectl describe pods")
            .ok()
            .matches("fallback taken")
            .count(),
        1
    );
    space
        .await_status(&["node-a 10.91.0.11 ok", "node-b - fallback"])
        .ok();
}
