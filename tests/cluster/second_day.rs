//! What `status` says once a node is renumbered, or podinit is taken out.

use std::time::Instant;

use serde_json::Value;

use crate::harness::{Process, Space, eventually};
use crate::policy::POLICY;
use crate::support::shell_blocks;

const STATUS: &str = "kubectl get pods -o json | podinit status";
/// In the order of their pods' names.
const WAYS: [(&str, &str); 4] = [
    ("a", "script"),
    ("b", "exec"),
    ("c", "env-file-1.34"),
    ("d", "exec --watch"),
];

/// The rows of the surveys and of [`WAYS`], given those that can differ.
fn rows(ways_on_a: [&str; 4], survey_on_a: &str) -> Vec<String> {
    let on_a = ways_on_a.into_iter().chain(["10.90.0.11 ok", survey_on_a]);
    let on_b = ["10.89.0.12 ok"; 4]
        .into_iter()
        .chain(["10.90.0.12 ok", "10.89.0.12 ok"]);
    on_a.map(|row| format!("node-a {row}"))
        .chain(on_b.map(|row| format!("node-b {row}")))
        .collect()
}

fn annotate(space: &Space) -> String {
    let script = "kubectl get nodes -o json >nodes; kubectl get pods -l app.kubernetes.io/instance=storage -o json >pods
        podinit status nodes pods --annotate example.com/$SPACE | tee annotated |
          kubectl apply --server-side --field-manager $SPACE --force-conflicts -f -";
    space.run(script).ok();
    space
        .run(r#"kubectl get nodes -o jsonpath="{..annotations['example\.com/$SPACE']}""#)
        .ok()
}

/// What an annotation by a test must leave alone.
fn rest_of_the_nodes(space: &Space) -> String {
    let filter = r#"[.items[] | .spec, .metadata.labels, (.metadata.annotations | with_entries(select(.key | startswith("example.com/") | not)))]"#;
    space
        .run(&format!("kubectl get nodes -o json | jq '{filter}'"))
        .ok()
}

#[test]
fn a_survey_that_stays_shows_a_renumbered_node_and_nothing_else() {
    let space = Space::new();
    let on_a = |commands: &str| {
        space
            .write("batch", commands)
            .run("ip -n podinit-node-a -batch batch")
            .ok()
    };
    let await_rows =
        |rows: Vec<String>| space.await_status(&Vec::from_iter(rows.iter().map(String::as_str)));
    for (node, number) in [("node-a", 11), ("node-b", 12)] {
        space.add_link(node, "stay0");
        space.run(&format!("ip -n podinit-{node} address add 10.89.0.{number}/24 dev stay0 valid_lft 900 preferred_lft 900")).ok();
    }
    for (name, via) in WAYS {
        let patch = format!(
            "podinit patch --image $IMAGE --nic stay0 --var NODE_IP --via {via} --emit manifest"
        );
        space.run(&format!("sed 's/: demo/: {name}/' examples/demo/daemonset.yaml | {patch} | kubectl apply -f -")).ok();
    }
    for (name, nic) in [("storage", "stay0"), ("service", "eth0")] {
        space.run(&format!("podinit survey --image $IMAGE --watch --name {name} --nic {nic} | kubectl apply -f -")).ok();
    }
    let [old, new] = ["10.89.0.11 ok", "10.89.0.21 ok"];
    await_rows(rows([old; 4], old)).ok();
    let nodes = rest_of_the_nodes(&space);
    assert_eq!(annotate(&space), "10.89.0.11 10.89.0.12");

    // Each lasts for longer than a change of address needs to.
    for change in [
        "address add 10.89.0.100/32 dev stay0\naddress change 10.89.0.11/24 dev stay0 valid_lft 999 preferred_lft 999",
        "link set vethstay0 down",
    ] {
        on_a(change);
        space
            .run(&format!("for _ in {{1..8}}; do sleep 1; {STATUS}; done"))
            .ok();
    }
    on_a("link set vethstay0 up\naddress delete 10.89.0.100/32 dev stay0");
    assert_eq!(
        space
            .run("kubectl get pods -o jsonpath={..restartCount} | tr -d ' 0'")
            .ok(),
        ""
    );

    let renumbered = Instant::now();
    on_a("address flush dev stay0\naddress add 10.89.0.21/24 dev stay0");
    let [stale, healed] = ["10.89.0.11 stale", "10.89.0.21 restarted"];
    let ran = await_rows(rows([stale, stale, stale, healed], new));
    eprintln!("stale after {:?}", renumbered.elapsed());
    assert_eq!(ran.status, 1);
    assert_eq!(annotate(&space), "10.89.0.21 10.89.0.12");
    assert_eq!(rest_of_the_nodes(&space), nodes);
    let gone = space.run("sed s/node-a/gone/ annotated | kubectl apply --server-side -f -; true");
    assert!(
        gone.stderr.contains("uid") && space.run("kubectl get node gone").status == 1,
        "{gone:?}"
    );

    for remedy in ran.stdout.split('`').skip(1).step_by(2) {
        space.run(remedy).ok();
    }
    await_rows(rows([new, new, new, healed], new)).ok();
    assert!(!space.run(STATUS).ok().contains("may hold"));

    // A survey that is killed keeps its answer.
    let survey = || {
        space.run("kubectl get pods -l app.kubernetes.io/instance=storage --field-selector spec.nodeName=node-a -o json").json()["items"][0]["status"]["containerStatuses"][0].take()
    };
    let process = eventually("the survey to run", || Process::with_status(&survey()));
    space.run(&format!("kill -KILL {}", process.pid)).ok();
    eventually("the survey's restart", || {
        Some(survey()).filter(|status: &Value| status["restartCount"] == 2)
    });
    await_rows(rows([new, new, new, healed], new)).ok();
}

/// Waits until the rollout page's command passes, or else fails with these words.
#[track_caller]
fn await_verdict(space: &Space, words: &str) {
    let mut blocks = shell_blocks("docs/rollout.md").into_iter();
    let verify = blocks
        .find(|block| block.contains("podinit check"))
        .unwrap();
    eventually(&format!("the verdict {words:?}"), || {
        let ran = space.run(&verify);
        (ran.status == i32::from(!words.is_empty()) && ran.stdout.contains(words)).then_some(())
    });
}

#[test]
fn the_verify_command_finds_an_upgrade_without_podinit_and_pods_that_are_gone() {
    let space = Space::new();
    space.example("helm", 0);
    space.example("helm", 1);
    await_verdict(&space, "");
    space.example("helm", 5);
    space.assert_host_address("demo", "NODE_IP");
    await_verdict(&space, "wires its workload");

    let wiring = "--config examples/demo/wiring.yaml --image $IMAGE";
    space.run(&format!("kubectl get daemonset demo -o yaml | podinit patch {wiring} {POLICY} | kubectl create -f -")).ok();
    eventually("the policy to act", || {
        space
            .run("kubectl delete pod -l app=demo --field-selector spec.nodeName=node-a")
            .ok();
        (space.process_on("demo", "node-a", "app").env["NODE_IP"] == "10.91.0.11").then_some(())
    });
    await_verdict(&space, "a rollout is halfway");

    space.run("helm uninstall demo").ok();
    await_verdict(&space, "it has no pod");
}
