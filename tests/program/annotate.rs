//! `status --annotate`. The cluster test applies what it prints.

use serde_json::{Value, json};

use crate::fleet::{live, status};
use crate::patch::has_kubectl;
use crate::stale::survey;

const FLAG: &str = "--annotate example.com/ip";

fn node(name: &str, more: Value) -> Value {
    let mut node = json!({ "kind": "Node", "metadata": more });
    node["metadata"]["name"] = name.into();
    node["metadata"]["uid"] = format!("uid-{name}").into();
    node
}

fn answer(node: &str, address: &str) -> Value {
    let mut pod = survey("--watch --nic ens33", address);
    pod["spec"]["nodeName"] = node.into();
    pod
}

#[test]
fn it_prints_one_key_for_each_linux_node_and_names_an_old_one() {
    if !has_kubectl() {
        return;
    }
    let input = [
        node(
            "a",
            json!({ "annotations": { "example.com/ip": "10.0.0.1", "other": "x" } }),
        ),
        node(
            "b",
            json!({ "annotations": { "example.com/ip": "10.0.0.9" } }),
        ),
        node("w", json!({ "labels": { "kubernetes.io/os": "windows" } })),
        answer("a", "10.0.0.1"),
        answer("b", "10.0.0.2"),
        answer("gone", "10.0.0.3"),
    ];
    let ran = status(&input, FLAG);
    assert_eq!(
        ran.stderr,
        "podinit: warning: example.com/ip of node b is out of date: it has 10.0.0.2 now\n"
    );
    let document = |name, address| {
        format!(
            "apiVersion: v1\nkind: Node\nmetadata:\n  name: {name}\n  uid: uid-{name}\n  annotations:\n    example.com/ip: {address}\n"
        )
    };
    assert_eq!(
        ran.ok().replace('"', ""),
        document("a", "10.0.0.1") + "---\n" + &document("b", "10.0.0.2")
    );
}

#[test]
fn it_prints_nothing_unless_every_node_has_an_address_of_its_own() {
    if !has_kubectl() {
        return;
    }
    let mut down = answer("b", "10.0.0.2");
    down["status"]["conditions"] = json!([]);
    let cases = [
        (vec![down], "answer for node b"),
        (
            vec![live("b", "", "10.0.0.2 on ens33; wrote x")],
            "answer for node b",
        ),
        (
            vec![answer("b", "10.0.0.1")],
            "nodes a and b have the same address",
        ),
        (
            vec![answer("b", "10.0.0.2"), answer("b", "10.0.0.3")],
            "answer for node b",
        ),
        (
            vec![
                answer("b", "10.0.0.2"),
                serde_json::from_str(
                    &answer("b", "10.0.0.3")
                        .to_string()
                        .replace("--nic", "--nic-regex"),
                )
                .unwrap(),
            ],
            "different addresses",
        ),
    ];
    let known = [
        node("a", json!({})),
        node("b", json!({})),
        answer("a", "10.0.0.1"),
    ];
    for (more, reason) in cases {
        status(&[&known, &more[..]].concat(), FLAG).fails(1, &[reason]);
    }
    status(&known[2..], FLAG).fails(2, &["kubectl get nodes,pods"]);
    status(&known, "--annotate 'a b'").fails(2, &["such as"]);
}
