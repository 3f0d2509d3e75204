//! `patch` against live objects.

use serde_json::Value;

use crate::harness::{NODES, Space, eventually};
use crate::support::{needs_cluster, shell_blocks};

fn template(space: &Space) -> Value {
    space.run("kubectl get daemonset demo -o json").json()["spec"]["template"].take()
}

/// Patches a running DaemonSet, patches it again with other flags, and undoes that.
fn life_cycle(via: &str, emit: &str) {
    let space = Space::new();
    space
        .run("kubectl create -f examples/demo/daemonset.yaml")
        .ok();
    space.assert_host_address("demo", "NODE_IP");
    let original = template(&space);
    let patch = |flags: &str| {
        space
            .run(&format!(
                "kubectl get daemonset demo -o yaml | podinit patch {flags} --emit {emit} > patch"
            ))
            .ok();
        space
            .run(&format!(
                "kubectl patch daemonset demo --type {emit} --patch-file patch"
            ))
            .ok();
        space.read("patch")
    };

    let flags = format!("--image $IMAGE --via {via} --nic ens33,enp5s0 --var NODE_IP");
    patch(&flags);
    space.assert_storage_address("demo", "NODE_IP");
    assert!(
        matches!(patch(&flags).trim(), "{}" | "[]"),
        "the server's defaults counted as a change"
    );

    patch(&format!(
        "--image $IMAGE --via {via} --cidr fd91::/64 --var NODE_IP6 --set 'NOTE=$(HOST_IP) $$ {{{{ env.NODE_NAME }}}}'"
    ));
    let processes = space.rolled_out("demo");
    for (node, host, storage) in NODES {
        let env = &processes[node].env;
        assert_eq!(
            [&env["NODE_IP"], &env["NODE_IP6"]],
            [host, &format!("fd91::{}", &storage[8..])]
        );
        assert_eq!(env["NOTE"], format!("$(HOST_IP) $$ {node}"));
    }

    patch("--undo");
    assert_eq!(template(&space), original);
    space.assert_host_address("demo", "NODE_IP");
}

#[test]
fn life_cycle_by_script() {
    life_cycle("script", "strategic");
}

#[test]
fn life_cycle_by_exec() {
    life_cycle("exec", "json");
}

#[test]
fn life_cycle_by_env_file() {
    life_cycle("env-file-1.34", "strategic");
}

#[test]
fn the_init_container_meets_the_restricted_level() {
    let space = Space::new();
    space
        .run("kubectl label namespace $SPACE pod-security.kubernetes.io/enforce=restricted")
        .ok();
    let strict = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";
    let container = format!("{{name: app, image: app, command: [app], securityContext: {strict}}}");
    space.write(
        "pod.yaml",
        format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: strict}}\nspec:\n  containers: [{container}]\n"),
    );
    let patched = "podinit patch pod.yaml --image $IMAGE --nic net1 --network pod --emit manifest";
    assert!(
        space
            .run(&format!("{patched} | kubectl create --dry-run=server -f -"))
            .ok()
            .contains("created")
    );
    space
        .run(&format!(
            "{patched} | grep -v RuntimeDefault$ | kubectl create --dry-run=server -f -"
        ))
        .fails(1, &["seccomp"]);
}

/// Runs the commands of a page that need a cluster, in order, and returns what they printed.
fn follow(space: &Space, page: &str) -> String {
    let ssh = "ssh() { ip netns exec \"podinit-$1\" \"${@:2}\"; }";
    let blocks = shell_blocks(page)
        .into_iter()
        .filter(|block| needs_cluster(block));
    blocks
        .map(|block| space.run(&format!("{ssh}\n{block}")).ok())
        .collect()
}

#[test]
fn the_readme_leads_to_a_patched_daemon_set() {
    let space = Space::new();
    let mut blocks = shell_blocks("README.md");
    blocks.retain(|block| needs_cluster(block));
    // Only node-a has a NIC of the name in the first recipe.
    let by_hand = blocks[0].replace("\nspec:\n", "\nspec:\n  nodeName: node-a\n");
    space.run(&by_hand).ok();
    eventually("the address in the log", || {
        (space.run("kubectl logs by-hand").stdout == "X_NODE_IP=10.91.0.11\n").then_some(())
    });
    let printed: String = blocks[1..]
        .iter()
        .map(|block| space.run(block).ok())
        .collect();
    assert_eq!(
        printed.matches("node-b  10.91.0.12  enp5s0  ok").count(),
        3,
        "{printed}"
    );
    space.assert_storage_address("demo", "NODE_IP");
}

#[test]
fn the_rollout_page_patches_verifies_and_rolls_back() {
    let space = Space::new();
    let printed = follow(&space, "docs/rollout.md");
    assert!(
        printed.matches("node-b  10.91.0.12  enp5s0  ok").count() == 1,
        "{printed}"
    );
    space.assert_host_address("demo", "NODE_IP");
}

#[test]
fn the_fleet_page_surveys_with_and_without_the_cluster() {
    let printed = follow(&Space::new(), "docs/fleet.md");
    assert_eq!(
        printed.matches("node-b  10.91.0.12  enp5s0").count(),
        2,
        "{printed}"
    );
    assert!(
        printed.contains("node/node-b serverside-applied"),
        "{printed}"
    );
}
