//! `--emit policy`, as far as it can be judged with no API server. The cluster test runs the policies.

use serde_json::{Value, json};

use crate::patch::has_kubectl;
use crate::support::{Sandbox, pods};
use crate::workloads::{WIRE, object, objects_from, write_objects};

fn policies(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    objects_from(
        sandbox,
        &format!(
            "{WIRE} --emit policy {flags} | kubectl patch --local -f - --type merge -p {{}} -o json"
        ),
    )
}

#[test]
fn a_policy_is_for_one_namespace_and_brings_its_config_map() {
    if !has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    let mut node = object("apps/v1", "DaemonSet", "node");
    write_objects(&sandbox, &[node.clone()]);
    sandbox
        .run(&format!("{WIRE} --emit policy"))
        .fails(2, &["--namespace"]);
    sandbox
        .run(&format!("{WIRE} --namespace a"))
        .fails(2, &["--emit policy"]);
    sandbox
        .run(&format!("{WIRE} --emit policy --undo"))
        .fails(2, &["kubectl delete"]);

    sandbox.write("a.conf", "{{ ip }}");
    let objects = policies(&sandbox, "--namespace given --template a.conf");
    assert_eq!(objects[0]["metadata"]["namespace"], "given");
    assert_eq!(objects[1]["apiVersion"], "admissionregistration.k8s.io/v1");
    assert_eq!(
        objects[1]["metadata"]["name"],
        "podinit.given.daemonset.node"
    );

    node["metadata"]["namespace"] = "own".into();
    write_objects(&sandbox, &[node]);
    let objects = policies(&sandbox, "--namespace given --policy-api v1beta1");
    assert_eq!(
        objects[0]["apiVersion"],
        "admissionregistration.k8s.io/v1beta1"
    );
    for policy in [&objects[0], &objects[2]] {
        let matched = &policy["spec"]["matchConstraints"];
        assert_eq!(
            matched["namespaceSelector"]["matchLabels"],
            json!({ "kubernetes.io/metadata.name": "own" })
        );
        assert_eq!(
            matched["objectSelector"],
            json!({ "matchLabels": { "app": "node" } })
        );
    }
}

#[test]
fn a_selector_that_would_reach_other_pods_is_narrowed_or_refused() {
    if !has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    let mut node = object("apps/v1", "DaemonSet", "node");
    let mut job = object("batch/v1", "Job", "migrate");
    job["spec"]["template"]["metadata"]["labels"] = json!({ "app": "node", "part": "migrate" });
    job["spec"]["selector"].take();
    write_objects(&sandbox, &[node.clone(), job.clone()]);
    assert_eq!(
        policies(&sandbox, "--namespace a --workload node")[0]["spec"]["matchConstraints"]["objectSelector"]
            ["matchExpressions"],
        json!([{ "key": "part", "operator": "NotIn", "values": ["migrate"] }])
    );

    let command = format!("{WIRE} --emit policy --namespace a --workload node");
    job["spec"]["template"]["metadata"]["labels"] = json!({ "app": "node" });
    write_objects(&sandbox, &[node.clone(), job]);
    sandbox.run(&command).fails(1, &["Job/migrate", "both"]);

    node["spec"]["selector"] = json!({});
    node["spec"]["template"]["metadata"].take();
    write_objects(&sandbox, &[node]);
    sandbox.run(&command).fails(1, &["every pod"]);
}

#[test]
fn a_given_namespace_replaces_the_default_that_helm_writes() {
    let sandbox = Sandbox::new();
    for (metadata, used, warns) in [
        (json!({ "namespace": "default" }), "isilon", false),
        (json!({ "namespace": "isilon" }), "isilon", false),
        (json!({ "namespace": "own" }), "own", true),
        (
            json!({ "namespace": "default", "uid": "1" }),
            "default",
            true,
        ),
    ] {
        let mut node = object("apps/v1", "DaemonSet", "node");
        node["metadata"] = metadata;
        node["metadata"]["name"] = "node".into();
        write_objects(&sandbox, &[node]);
        for (form, key) in [("policy", "metadata.name"), ("kustomize", "namespace")] {
            let ran = sandbox.run(&format!("{WIRE} --emit {form} -n isilon"));
            assert_eq!(ran.stderr.contains("and not isilon"), warns, "{ran:?}");
            assert!(ran.ok().contains(&format!("{key}: {used}\n")), "{form}");
        }
    }
}

#[test]
fn updates_are_judged_for_each_kind_whose_template_can_change() {
    if !has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    for (version, kind, group) in [
        ("apps/v1", "DaemonSet", Some("apps")),
        ("v1", "ReplicationController", Some("")),
        ("argoproj.io/v1alpha1", "Rollout", Some("argoproj.io")),
        ("batch/v1", "Job", None),
    ] {
        write_objects(&sandbox, &[object(version, kind, "a")]);
        let objects = policies(&sandbox, "-n a");
        let rule = objects
            .get(4)
            .map(|policy| &policy["spec"]["matchConstraints"]["resourceRules"][0]);
        assert_eq!(
            rule.and_then(|rule| rule["apiGroups"][0].as_str()),
            group,
            "{kind}"
        );
    }
}

#[test]
fn a_policy_from_a_live_pod_names_its_owner_and_nothing_that_is_generated() {
    let sandbox = Sandbox::new();
    let owned = |name: &str, kind: &str, owner: &str| {
        let mut pod = pods::pod(
            json!({ "containers": [pods::container("app", json!({ "env": [pods::host_ip("IP")] }))] }),
        );
        pod["metadata"] = json!({
            "name": name, "namespace": "lab", "uid": "1", "labels": { "pod-template-hash": "5d4f" },
            "ownerReferences": [{ "kind": kind, "name": owner }],
        });
        pod
    };
    let command = format!("{WIRE} --var IP --emit policy");
    for (kind, owner, name) in [
        ("ReplicaSet", "web-5d4f", "deployment.web"),
        ("StatefulSet", "db", "statefulset.db"),
        ("Swarm", "hive", "swarm.hive.app"),
    ] {
        write_objects(
            &sandbox,
            &[owned("a-q4z8m", kind, owner), owned("a-x7k2p", kind, owner)],
        );
        let text = sandbox.run(&command).ok();
        assert_eq!(
            text.matches(&format!("  name: podinit.lab.{name}\n"))
                .count(),
            4,
            "{text}"
        );
        assert!(!text.contains("q4z8m") && !text.contains("5d4f"), "{text}");
    }
    for (kind, owner) in [
        ("Job", "nightly-2931"),
        ("ReplicaSet", "canary-77c"),
        ("Node", "a"),
    ] {
        write_objects(&sandbox, &[owned("a", kind, owner)]);
        sandbox
            .run(&command)
            .fails(1, &[owner, "the workload above it"]);
    }
}
