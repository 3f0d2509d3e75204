//! `podinit survey` and `podinit status`. The cluster test has them on real nodes.

use serde_json::{Value, json};

use crate::patch::patched;
use crate::support::pods::pod;
use crate::support::{Ran, Sandbox};

/// A wired pod on node `name` whose init container reported `message`, and whose container runs.
pub fn live(name: &str, flags: &str, message: &str) -> Value {
    let plain = pod(
        json!({ "hostNetwork": true, "containers": [{ "name": "app", "image": "app", "command": ["/app"] }] }),
    );
    let mut pod = patched(&Sandbox::new(), &plain, &format!("--nic ens33 {flags}"));
    pod["metadata"]["name"] = format!("pod-{name}").into();
    pod["spec"]["nodeName"] = name.into();
    pod["status"] = json!({
        "initContainerStatuses": [{ "name": "podinit", "state": { "terminated": {
            "exitCode": 0, "message": format!("podinit: {message}\n"), "finishedAt": "2026-01-01T10:00:00Z",
        } } }],
        "containerStatuses": [{ "name": "app", "state": { "running": { "startedAt": "2026-01-01T10:05:00Z" } } }],
    });
    pod
}

pub fn status(pods: &[Value], flags: &str) -> Ran {
    Sandbox::new()
        .write("in", json!({ "kind": "List", "items": pods }).to_string())
        .run(&format!("podinit status in {flags}"))
}

#[test]
fn the_table_is_aligned_and_a_failure_gives_its_reason() {
    let mut failed = live(
        "b",
        "",
        "no usable IPv4 address for --nic ens33\n  seen: no link matches\n  try:  more",
    );
    failed["status"]["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] = 1.into();
    let unwired = json!({ "kind": "Pod", "metadata": { "name": "other" }, "status": {} });
    let ran = status(
        &[
            failed,
            unwired,
            live("a-long-name", "", "10.91.0.11 on ens33; wrote x"),
        ],
        "",
    );
    let wanted = "\
POD              NODE         ADDRESS     NIC    STATE
pod-a-long-name  a-long-name  10.91.0.11  ens33  ok
pod-b            b            -           -      failed: no usable IPv4 address for --nic ens33; seen: no link matches
";
    assert_eq!((ran.stdout.as_str(), ran.status), (wanted, 1));
}

#[test]
fn a_reason_that_names_podinits_folder_is_whole() {
    let reason = "cannot write /podinit: Read-only file system";
    let mut failed = live("a", "", &format!("waiting up to 1m\npodinit: {reason}"));
    failed["status"]["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] = 1.into();
    let shown = status(&[failed], "").stdout;
    assert!(shown.ends_with(&format!("failed: {reason}\n")), "{shown}");
}

#[test]
fn an_address_that_may_not_be_current_is_marked() {
    let report = "10.91.0.11 on ens33; wrote x";
    let restarted_at = |time: &str| json!({ "name": "app", "restartCount": 1, "state": { "running": {} }, "lastState": { "terminated": { "finishedAt": time } } });
    let (after_report, before_report) = (
        restarted_at("2026-01-01T11:00:00Z"),
        restarted_at("2026-01-01T09:00:00Z"),
    );
    let app = "/status/containerStatuses/0";
    let cases = [
        ("--via exec", app, after_report.clone(), "restarted", 0),
        ("--via exec", app, before_report, "ok", 0),
        ("--via script", app, after_report, "ok", 0),
        (
            "",
            app,
            json!({ "name": "app", "state": { "waiting": {} } }),
            "not-running",
            0,
        ),
        ("", "/spec/containers/0/command", json!(["/app"]), "lost", 1),
        (
            "--via env-file",
            "/spec/containers/0/env",
            json!([]),
            "lost",
            1,
        ),
        ("", "/spec/initContainers", json!([]), "lost", 1),
        ("", "/metadata/annotations", json!({}), "ok", 0),
        (
            "",
            "/status/initContainerStatuses/0/state",
            json!({ "running": {} }),
            "waiting",
            1,
        ),
        (
            "",
            "/status/initContainerStatuses/0/state",
            json!({ "waiting": { "reason": "ErrImagePull" } }),
            "failed",
            1,
        ),
        (
            "",
            "/status/initContainerStatuses/0/state/terminated/message",
            json!(""),
            "unknown",
            1,
        ),
    ];
    for (flags, pointer, value, state, exit) in cases {
        let mut pod = live("a", flags, report);
        *pod.pointer_mut(pointer).unwrap() = value;
        let ran = status(&[pod], "--json");
        let row = &serde_json::from_str::<Value>(&ran.stdout).unwrap()[0];
        assert!(
            row["state"] == state && ran.status == exit,
            "{pointer}: {ran:?}"
        );
        let is_proven = exit == 0 && state != "restarted";
        assert_eq!(row["address"].is_string(), is_proven, "{pointer}: {ran:?}");
    }
}

#[test]
fn two_nodes_with_one_address_are_a_warning() {
    let pods = ["a", "b"].map(|node| {
        live(
            node,
            "",
            "no address selected; wrote x; found 10.91.0.100 on ens33",
        )
    });
    let ran = status(&pods, "");
    assert!(
        ran.status == 0
            && ran
                .stderr
                .contains("nodes a, b have the same address, 10.91.0.100"),
        "{ran:?}"
    );
}

#[test]
fn no_pod_is_a_failure_and_other_text_is_bad_input() {
    status(&[], "").fails(1, &["no live pod"]);
    Sandbox::new()
        .run("echo 'NAME  READY' | podinit status")
        .fails(2, &["podinit status --live"]);
}

#[test]
fn a_survey_needs_a_selector_and_passes_check() {
    let sandbox = Sandbox::new();
    sandbox
        .run("podinit survey --image p:1")
        .fails(2, &["--nic"]);
    let survey = sandbox.run("podinit survey --image p:1 --nic-regex 'a$' --namespace n --pull-secret s | tee survey").ok();
    assert!(
        survey.contains("namespace: \"n\"")
            && survey.contains("imagePullSecrets")
            && !survey.contains("volumes"),
        "{survey}"
    );
    assert_eq!(sandbox.run("podinit check survey").ok(), "");
}

#[test]
fn a_survey_with_a_name_selects_only_its_own_pods() {
    let survey =
        |flags: &str| Sandbox::new().run(&format!("podinit survey --image p:1 --nic a {flags}"));
    let named = survey("--name storage").ok();
    assert!(named.contains("\n  name: storage\n"), "{named}");
    assert_eq!(
        named.matches("app.kubernetes.io/instance: storage").count(),
        3
    );
    assert_eq!(survey("--name podinit-survey").ok(), survey("").ok());
    survey(&format!("--name {}", "a".repeat(64))).fails(2, &["63"]);
}

#[test]
fn a_survey_that_stays_passes_check() {
    let sandbox = Sandbox::new();
    let survey = sandbox
        .run("podinit survey --image p:1 --nic a --watch | tee survey")
        .ok();
    assert_eq!(survey.matches("/podinit/report").count(), 2, "{survey}");
    assert_eq!(sandbox.run("podinit check survey").ok(), "");
}

#[test]
fn a_new_image_reaches_each_container_of_a_survey_and_of_an_env_file() {
    let env_file = "podinit patch examples/demo/daemonset.yaml --image old:1 --nic a --via env-file --emit manifest";
    for first in ["podinit survey --image old:1 --nic a --watch", env_file] {
        let text = Sandbox::new()
            .with_examples()
            .run(&format!(
                "{first} | podinit patch --image new:2 --emit manifest"
            ))
            .ok();
        assert_eq!(
            (text.matches("new:2").count(), text.matches("old:1").count()),
            (2, 0),
            "{text}"
        );
    }
}

#[test]
fn a_webhook_that_wraps_the_command_loses_nothing() {
    let sandbox = Sandbox::new();
    let mut pod = live("a", "", "10.91.0.11 on ens33; wrote x");
    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    containers.truncate(1);
    containers[0]["command"] = json!(["/vault/vault-env"]);
    containers[0]["args"] = json!(["/bin/sh", "/podinit/entrypoint.sh", "/app"]);
    let wired =
        json!({ "name": containers[0]["name"], "wrapper": ["/bin/sh", "/podinit/entrypoint.sh"] });
    let record = json!({ "version": 1, "containers": [wired] });
    pod["metadata"]["annotations"] = json!({ "podinit/undo": record.to_string() });
    let rows = sandbox
        .write("pod", pod.to_string())
        .run("podinit status pod --json")
        .json();
    assert_eq!(rows[0]["state"], "ok");
}

#[test]
fn json_has_podinits_image() {
    let pod = live("a", "", "10.91.0.11 on ens33; wrote x");
    let image = pod["spec"]["initContainers"][0]["image"].clone();
    assert_eq!(status(&[pod], "--json").json()[0]["image"], image);
}

#[test]
fn kubectls_list_is_streamed_and_gives_what_any_other_form_gives() {
    let pods = [
        live("a", "", "10.91.0.11 on ens33; wrote x"),
        live("b", "", "10.91.0.12 on ens33; wrote x"),
    ];
    let list = |pods: &[Value]| {
        format!(
            "{:#}\n",
            json!({ "apiVersion": "v1", "items": pods, "kind": "List" })
        )
    };
    let wanted = status(&pods, "").ok();
    let sandbox = Sandbox::new();
    let (whole, parts) = (list(&pods), [list(&pods[..1]), list(&pods[1..])]);
    for text in [
        whole.clone(),
        whole.replace('\n', "\r\n"),
        format!("\u{feff}{whole}"),
        parts.concat(),
        parts.join("---\n"),
    ] {
        assert_eq!(
            sandbox.write("in", text).run("podinit status <in").ok(),
            wanted
        );
    }
    sandbox
        .write("in", &whole[..whole.len() - 200])
        .run("podinit status in")
        .fails(2, &["not valid YAML or JSON"]);
}

#[test]
fn a_long_list_loses_no_pod_and_an_error_in_it_has_its_line() {
    // The list is read 4 MiB at a time, and the fifth pod alone is larger than that.
    let pods = Vec::from_iter(
        [1, 2, 2, 1, 5, 0, 0]
            .iter()
            .enumerate()
            .map(|(index, mib)| {
                let mut pod = live(&format!("p{index}"), "", "10.91.0.11 on ens33; wrote x");
                pod["metadata"]["annotations"]["padding"] = json!("x".repeat(mib << 20));
                pod
            }),
    );
    let list = json!({ "apiVersion": "v1", "items": pods, "kind": "List" });
    let list = format!("{list:#}\n");
    let sandbox = Sandbox::new();
    let rows = sandbox.write("in", &list).run("podinit status --json in");
    assert_eq!(rows.json().as_array().unwrap().len(), pods.len());

    let line = list
        .lines()
        .position(|line| line.contains("\"p3\""))
        .unwrap()
        + 1;
    sandbox
        .write("in", list.replacen("\"p3\"", "\"p3\\q\"", 1))
        .run("podinit status in")
        .fails(2, &[&format!("in:{line}:")]);
}
