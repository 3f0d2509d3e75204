//! The Isilon recipe, on a stand-in for the driver.

use serde_json::json;

use crate::harness::{NODES, Space, eventually};

const APP: &str = "isilon-node";

fn address_on(space: &Space, node: &str) -> String {
    space.process_on(APP, node, "driver").env["X_CSI_NODE_IP"].clone()
}

/// Follows the recipe, with this block as its step 2. No node changes before its turn.
fn follow_the_recipe(space: &mut Space, wiring_block: usize) {
    space.assert_host_address(APP, "X_CSI_NODE_IP");
    space.example("isilon", 0);
    space.example("isilon", wiring_block);
    // A drain would stop at what earlier tests have left.
    eventually("other tests' pods to go", || {
        let others =
            space.run("kubectl get pods -A -o name --field-selector metadata.namespace!=$SPACE");
        others.ok().is_empty().then_some(())
    });
    for (node, host, storage) in NODES {
        assert_eq!(address_on(space, node), host);
        space.set_env("NODE", node);
        let changed = space.run(&Space::block("isilon", 3));
        space.example("isilon", 4);
        changed.ok();
        assert_eq!(address_on(space, node), storage);
    }
    space.example("isilon", 5);
}

#[test]
fn by_the_post_renderer() {
    let mut space = Space::alone();
    space.write(
        "chart/Chart.yaml",
        "{apiVersion: v2, name: csi-isilon, version: 1.0.0}",
    );
    space.run("mkdir chart/templates; sed '0,/name: isilon-node/s//name: {{ .Release.Name }}-node/' examples/isilon/daemonset.yaml >chart/templates/node.yaml").ok();
    space.set_env("CHART", "../../chart");
    space.example("helm", 0);
    space.run("helm install isilon ./chart").ok();
    follow_the_recipe(&mut space, 2);

    let another_name =
        Space::block("isilon", 2).replace("upgrade isilon", "upgrade --install powerscale");
    let refused = space.run(&format!(
        "cd examples/isilon; exec >/dev/null; {another_name}"
    ));
    refused.fails(1, &["DaemonSet/powerscale-node"]);
}

#[test]
fn by_a_policy_which_then_follows_the_owners_upgrades() {
    let mut space = Space::alone();
    let mut workload = space
        .run("kubectl patch --local -f examples/isilon/daemonset.yaml -p {} -o json")
        .json();
    let apply = "kubectl apply --server-side --field-manager operator -f owned.json";
    space
        .write("owned.json", workload.to_string())
        .run(apply)
        .ok();
    follow_the_recipe(&mut space, 1);

    let driver = &mut workload["spec"]["template"]["spec"]["containers"][0];
    driver["image"] = "busybox:1.37".into();
    driver["command"] = json!(["sleep", "4321"]);
    driver["args"] = json!([]);
    driver["env"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "name": "ADVERTISE", "value": "$(X_CSI_NODE_IP):7000" }));
    space
        .write("owned.json", workload.to_string())
        .run(apply)
        .ok();
    let upgraded = space.rolled_out(APP);
    for (node, _, storage) in NODES {
        assert_eq!(upgraded[node].args, ["sleep", "4321"]);
        assert_eq!(upgraded[node].env["ADVERTISE"], format!("{storage}:7000"));
    }

    let before = space.pod_uids(APP);
    workload["spec"]["template"]["spec"]["containers"][0]["name"] = "node-driver".into();
    space
        .write("owned.json", workload.to_string())
        .run(apply)
        .fails(1, &["it has no container driver"]);
    assert_eq!(space.pod_uids(APP), before);
}
