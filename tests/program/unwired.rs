//! `status` on pods that have no podinit.

use serde_json::{Value, json};

use crate::fleet::live;
use crate::support::{Ran, Sandbox};

fn owned(mut pod: Value, owner: &str) -> Value {
    let (kind, name) = owner.split_once('/').unwrap();
    pod["metadata"]["namespace"] = "n".into();
    pod["metadata"]["ownerReferences"] = json!([{ "kind": kind, "name": name }]);
    pod["metadata"]["labels"] = json!({ "pod-template-hash": name.rsplit('-').next() });
    pod
}

fn wired(owner: &str) -> Value {
    owned(live("a", "", "10.91.0.11 on ens33; wrote x"), owner)
}

fn plain(owner: &str, phase: &str) -> Value {
    owned(
        json!({ "kind": "Pod", "metadata": { "name": "plain" }, "status": { "phase": phase } }),
        owner,
    )
}

fn status(pods: &[Value], spec: &str, flags: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("in", json!({ "kind": "List", "items": pods }).to_string());
    sandbox.write(
        "w.yaml",
        format!("apiVersion: podinit/v1\nkind: Wiring\nspec: {{nic: ens33, {spec}}}"),
    );
    sandbox.run(&format!("podinit status in {flags}"))
}

/// The pods that are marked.
#[track_caller]
fn unwired(pods: &[Value], spec: &str, flags: &str) -> Vec<Value> {
    let ran = status(pods, spec, &format!("--json {flags}"));
    let rows: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    let marked = Vec::from_iter(
        rows.iter()
            .filter(|row| row["state"] == "unwired")
            .map(|row| row["pod"].clone()),
    );
    assert_eq!(ran.status, i32::from(!marked.is_empty()), "{ran:?}");
    marked
}

#[test]
fn a_sibling_with_podinit_shows_it() {
    let cases = [
        ("DaemonSet/a", plain("DaemonSet/a", "Running"), 1),
        ("ReplicaSet/a-new", plain("ReplicaSet/a-old", "Pending"), 1),
        ("DaemonSet/a", plain("DaemonSet/b", "Running"), 0),
        ("DaemonSet/a", plain("StatefulSet/a", "Running"), 0),
        ("DaemonSet/a", plain("DaemonSet/a", "Failed"), 0),
        ("Node/a", plain("Node/a", "Running"), 0),
    ];
    for (owner, other, count) in cases {
        assert_eq!(
            unwired(&[wired(owner), other], "", "").len(),
            count,
            "{owner}"
        );
    }
    // The end of a rollback is no fault.
    let mut leaving = wired("DaemonSet/a");
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T10:00:00Z".into();
    assert!(unwired(&[leaving, plain("DaemonSet/a", "Running")], "", "").is_empty());
}

#[test]
fn the_wiring_file_shows_it() {
    let mut elsewhere = plain("DaemonSet/a", "Running");
    elsewhere["metadata"]["namespace"] = "other".into();
    let cases: [(&str, &str, Value, &[&str]); 7] = [
        (
            "ds/a, deploy/b",
            "",
            plain("ReplicaSet/b-abc", "Running"),
            &["plain"],
        ),
        (
            "ds/a, cronjob/c",
            "",
            plain("Job/c-29000000", "Running"),
            &["plain"],
        ),
        (
            "ds/a, cronjob/c",
            "",
            plain("Job/c-29000000", "Succeeded"),
            &[],
        ),
        (
            "ds/a, sts/gone",
            "",
            plain("StatefulSet/other", "Running"),
            &["sts/gone"],
        ),
        ("a", "", elsewhere.clone(), &["plain"]),
        ("a", "-n n", elsewhere.clone(), &[]),
        ("n/ds/a", "", elsewhere, &[]),
    ];
    for (workloads, flags, other, wanted) in cases {
        let (spec, flags) = (
            format!("workload: [{workloads}]"),
            format!("--config w.yaml {flags}"),
        );
        assert_eq!(
            unwired(&[wired("DaemonSet/a"), other], &spec, &flags),
            wanted,
            "{spec} {flags}"
        );
    }
    assert_eq!(unwired(&[], "workload: a", "--config w.yaml"), ["a"]);
}

#[test]
fn a_target_with_no_workload_means_the_only_one() {
    let pod = plain("DaemonSet/b", "Running");
    assert_eq!(
        unwired(std::slice::from_ref(&pod), "", "--config w.yaml"),
        ["plain"]
    );
    status(&[pod.clone(), wired("DaemonSet/a")], "", "--config w.yaml").ok();
    status(
        &[pod, plain("DaemonSet/a", "Running")],
        "",
        "--config w.yaml",
    )
    .fails(2, &["w.yaml:3", "DaemonSet/a, DaemonSet/b"]);
    status(&[], "wrokload: a", "--config w.yaml").fails(2, &["w.yaml:3", "workload"]);
}

#[test]
fn a_pod_with_another_selector_or_other_variables_has_drifted() {
    let pod = |flags: &str| {
        owned(
            live("a", flags, "10.91.0.11 on ens33; wrote x"),
            "DaemonSet/a",
        )
    };
    let cases = [
        ("", "", None),
        ("--family 4", "var: X_NODE_IP", None),
        (
            "--var A --var B --set 'C={{ ip }}' --wait 5s",
            "var: [B, A], set: {C: '{{ ip }}'}",
            None,
        ),
        (
            "--via exec --set 'C={{ env.D | default(1) }}'",
            "set: {C: '{{ env.D | default(1) }}'}",
            None,
        ),
        ("--image-volume --var A", "var: A", None),
        ("", "cidr: 10.92.0.0/24", Some("another selector")),
        (
            "--image-volume",
            "cidr: 10.92.0.0/24",
            Some("another selector"),
        ),
        ("--var A", "var: [A, B]", Some("other variables, such as B")),
        (
            "--set A=hunter2",
            "set: {A: other}",
            Some("other variables, such as A"),
        ),
    ];
    for (flags, spec, difference) in cases {
        let ran = status(&[pod(flags)], spec, "--config w.yaml");
        assert_eq!(
            ran.status,
            i32::from(difference.is_some()),
            "{flags}: {ran:?}"
        );
        assert!(
            difference.is_none_or(|what| ran
                .stdout
                .contains(&format!("drifted: w.yaml:3 has {what}"))),
            "{ran:?}"
        );
        assert!(!ran.stdout.contains("hunter2"));
    }
}
