//! `--live` where there is no cluster to ask, and with a stand-in for kubectl. The cluster test has the rest.

use serde_json::json;

use crate::fleet::live;
use crate::support::Sandbox;
use crate::support::pods::workload;

/// kubectl lists `pods.json`, has each log in `logs/POD/CONTAINER`, and notes its arguments in `calls`.
pub fn with_stand_in() -> Sandbox {
    let sandbox = Sandbox::new();
    let script = r#"#!/bin/sh
echo "$*" >>calls
if [ -e before ]; then . ./before; fi
case "$1 $2" in
  logs*) cat "logs/$2/${4#--container=}" ;;
  "get pods"*) cat pods.json ;;
esac
"#;
    sandbox.write(".bin/kubectl", script).write(
        "pods.json",
        r#"{"apiVersion": "v1", "kind": "List", "items": []}"#,
    );
    sandbox
        .run("chmod +x .bin/kubectl; ln -s podinit .bin/kubectl-podinit")
        .ok();
    sandbox
}

/// A pod under `exec` whose container has restarted, after these last words.
fn with_restarted_pod(last_words: &str) -> Sandbox {
    let mut pod = live("a", "--via exec", "10.91.0.11 on ens33; wrote x");
    let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
    (pod["metadata"]["namespace"], pod["metadata"]["uid"]) = ("n".into(), "1".into());
    pod["status"]["containerStatuses"][0] = json!({
        "name": "app", "restartCount": 1, "ready": true, "state": { "running": { "startedAt": now } },
        "lastState": { "terminated": { "exitCode": 1, "finishedAt": now, "message": last_words } },
    });
    let sandbox = with_stand_in();
    sandbox.write(
        "pods.json",
        json!({ "apiVersion": "v1", "kind": "List", "items": [pod] }).to_string(),
    );
    sandbox
}

/// A survey that has restarted for a new address, and whose status has lost that report. It takes kubectl to make.
fn survey_without_its_last_run() -> serde_json::Value {
    let mut survey = crate::stale::renumbered("--nic ens33");
    survey["status"]["containerStatuses"][0]["lastState"] = json!({});
    survey
}

#[test]
fn the_start_of_a_log_tells_what_a_restarted_container_holds() {
    let sandbox = with_restarted_pod("podinit: no usable IPv4 address\n  try:  one\n  try:  two");
    let waiting = "podinit: waiting up to 1m for --nic ens33 (no link matches)\n";
    let cases = [
        (
            format!("{waiting}podinit: 10.91.0.21 on ens33\nserving\n"),
            "10.91.0.21",
            "restarted",
        ),
        (
            "2020-01-01T00:00:00.1Z out\n2020-01-01T00:00:00.2Z podinit: 10.91.0.21 on ens33\n"
                .into(),
            "10.91.0.21",
            "restarted",
        ),
        (waiting.into(), "", "waiting"),
        ("serving\npodinit: 10.0.0.1 on eth0\n".into(), "", "waiting"),
        ("podinit: 10.91.0.2".into(), "", "waiting"),
    ];
    for (log, address, state) in cases {
        let ran = sandbox
            .write("logs/pod-a/app", &log)
            .run("podinit status --live --json");
        let row = &serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()[0];
        assert_eq!(
            (
                row["address"].as_str().unwrap_or_default(),
                row["state"].as_str().unwrap()
            ),
            (address, state),
            "{log}"
        );
        let checked = sandbox.run("podinit check --live").stdout;
        assert_eq!(
            checked.contains("no usable IPv4 address") && checked.contains("one; or two"),
            state == "waiting",
            "{log}: {checked}"
        );
    }
}

/// A controller's counts are behind for a moment each time that it creates a pod.
#[test]
fn only_an_event_shows_that_a_workload_with_no_pod_cannot_create_one() {
    let app = json!({ "name": "app", "image": "app" });
    let mut new = workload("StatefulSet", "new", json!({ "containers": [app] }));
    (new["metadata"]["namespace"], new["metadata"]["uid"]) = ("n".into(), "1".into());
    new["status"] = json!({ "observedGeneration": 1, "replicas": 0 });
    let refusal = json!({
        "kind": "Event", "involvedObject": { "kind": "StatefulSet", "name": "new", "namespace": "n" },
        "reason": "FailedCreate", "message": "exceeded quota",
    });
    let sandbox = with_stand_in();
    let check = |items: serde_json::Value| {
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": items });
        sandbox
            .write("pods.json", list.to_string())
            .run("podinit check --live")
    };
    assert_eq!(check(json!([new])).ok(), "");
    let refused = check(json!([new, refusal]));
    assert!(refused.stdout.contains("exceeded quota"), "{refused:?}");
}

#[test]
fn a_report_that_a_surveys_status_has_lost_is_taken_from_its_log() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let survey = survey_without_its_last_run();
    let pod = live("a", "--via script", "10.91.0.11 on ens33; wrote x");
    let sandbox = with_stand_in();
    let list = json!({ "kind": "List", "items": [pod, survey] });
    sandbox.write("pods.json", list.to_string());
    let cases = [
        ("10.91.0.11 on ens33; wrote report\n", ["ok", "ok"]),
        ("10.91.0.21 on ens33; wrote report\n", ["stale", "ok"]),
        (
            "no address now, as it has none; wrote report\n",
            ["stale", "failed"],
        ),
        // A line that was cut off, and the next line of a log whose start has been rotated away.
        ("10.91.0.21 on ens33; wrote rep", ["ok", "unknown"]),
        (
            "--nic ens33 gives 10.91.0.21 on ens33 again\n",
            ["ok", "unknown"],
        ),
    ];
    for (said, wanted) in cases {
        let log = format!("2026-01-01T12:00:00.1Z podinit: {said}");
        sandbox.write("logs/survey/watch", log);
        let ran = sandbox.run("podinit status --live --json");
        let rows: Vec<serde_json::Value> = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!([&rows[0]["state"], &rows[1]["state"]], wanted, "{ran:?}");
    }
}

#[test]
fn a_user_who_may_read_no_log_hears_that_once() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let survey = survey_without_its_last_run();
    let sandbox = with_restarted_pod("");
    let mut list: serde_json::Value = serde_json::from_str(&sandbox.read("pods.json")).unwrap();
    list["items"].as_array_mut().unwrap().push(survey);
    let refuse = "if [ $1 = logs ]; then echo 'Error from server (Forbidden)' >&2; exit 1; fi";
    let ran = sandbox
        .write("pods.json", list.to_string())
        .write("before", refuse)
        .run("podinit status --live");
    assert_eq!(ran.stderr.matches("pods/log").count(), 1, "{ran:?}");
}

#[test]
fn the_logs_of_several_pods_are_read_at_once() {
    let sandbox = with_restarted_pod("podinit: no usable IPv4 address");
    let mut list: serde_json::Value = serde_json::from_str(&sandbox.read("pods.json")).unwrap();
    let pods = ["first", "second", "third"].map(|name| {
        sandbox.write(
            &format!("logs/{name}/app"),
            "podinit: 10.91.0.21 on ens33\n",
        );
        let mut pod = list["items"][0].clone();
        pod["metadata"]["name"] = name.into();
        pod
    });
    list["items"] = json!(pods);
    sandbox.write("pods.json", list.to_string());
    // The first log is read alone. Each of the others comes only once both have been asked for.
    let both_asked =
        "until grep -q 'logs second' calls && grep -q 'logs third' calls; do sleep 0.05; done";
    sandbox.write(
        "before",
        format!("case $2 in second | third) timeout 10 sh -c \"{both_asked}\" || exit 1 ;; esac"),
    );
    for command in ["status", "check"] {
        sandbox
            .run(&format!(": >calls; podinit {command} --live"))
            .ok();
        assert_eq!(sandbox.read("calls").matches("logs ").count(), 3);
    }
}

#[test]
fn no_log_is_asked_for_where_the_status_proves_the_address() {
    let pods = ["--via exec", "--via script", "--via env-file"]
        .map(|way| live("a", way, "10.91.0.11 on ens33; wrote x"));
    let sandbox = with_stand_in();
    sandbox.write(
        "pods.json",
        json!({ "kind": "List", "items": pods }).to_string(),
    );
    sandbox.run("podinit status --live").ok();
    assert!(!sandbox.read("calls").contains("logs"));
}

#[test]
fn kubectls_own_flags_imply_live_and_are_passed_on() {
    let sandbox = with_restarted_pod("");
    sandbox.write("logs/pod-a/app", "podinit: 10.91.0.21 on ens33\n");
    let cases = [
        ("-n n", "--namespace=n"),
        ("-A", "--all-namespaces"),
        (
            "--context c --kubeconfig k --as u --request-timeout 3s",
            "--context=c --kubeconfig=k --as=u --request-timeout=3s",
        ),
    ];
    for command in ["status", "check"] {
        for (flags, passed) in cases {
            let calls = sandbox
                .run(&format!(
                    "rm -f calls; podinit {command} {flags} </dev/null >/dev/null; cat calls"
                ))
                .ok();
            assert!(calls.lines().next().unwrap().contains(passed), "{calls}");
        }
        let in_terminal = format!(
            "rm -f calls; script -qec 'kubectl-podinit {command}' /dev/null </dev/null; cat calls"
        );
        assert!(sandbox.run(&in_terminal).ok().contains("get pods"));
    }
    // Piped pods still win beside --config, and several files count.
    for name in ["pod-a", "absent"] {
        sandbox.write(name, format!("{{apiVersion: podinit/v1, kind: Wiring, spec: {{workload: pod/{name}, nic: ens33}}}}"));
    }
    let ran =
        sandbox.run("rm calls; cat pods.json | podinit status -n n --config pod-a --config absent");
    assert!(
        ran.stdout.contains("absent:1 wires it") && !sandbox.path("calls").exists(),
        "{ran:?}"
    );
}

#[test]
fn a_login_prompt_is_shown_while_kubectl_waits() {
    let sandbox = with_restarted_pod("");
    sandbox.write(
        "before",
        "printf 'enter the code ABCD: ' >&2; until [ -e entered ]; do sleep 0.05; done",
    );
    sandbox.run("podinit status --live 2>said & timeout 20 sh -c 'until grep -qs ABCD said; do sleep 0.05; done'; seen=$?; touch entered; wait $!; exit $seen").ok();
}

#[test]
fn endless_output_and_variables_that_double_are_refused_within_a_cap_on_memory() {
    let sandbox = with_stand_in();
    sandbox.write("before", "exec cat /dev/zero");
    for command in ["status", "check"] {
        sandbox
            .run(&format!("ulimit -v 1500000; podinit {command} --live"))
            .fails(2, &["limit of 256 MiB"]);
    }
    let mut env = vec![json!({ "name": "V0", "value": "a" })];
    env.extend(
        (1..40).map(
            |n| json!({ "name": format!("V{n}"), "value": format!("$(V{})", n - 1).repeat(2) }),
        ),
    );
    let pod = crate::support::pods::pod(
        json!({ "containers": [{ "name": "a", "image": "a", "command": ["/a"], "env": env }] }),
    );
    sandbox
        .write("in", pod.to_string())
        .write("t", "{{ env.V39 }}");
    for flags in ["--emit preview", "--template t"] {
        sandbox
            .run(&format!(
                "ulimit -v 300000; podinit patch in --image i --nic a {flags}"
            ))
            .fails(1, &["limit of 6 MiB"]);
    }
}

#[test]
fn a_missing_kubectl_and_a_cluster_that_does_not_answer_are_named() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    // The port is this test's own, and is closed again.
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    sandbox.write("config", format!(
        "{{apiVersion: v1, kind: Config, current-context: a, contexts: [{{name: a, context: {{cluster: a}}}}], clusters: [{{name: a, cluster: {{server: 'http://127.0.0.1:{port}'}}}}]}}"
    ));
    for command in ["status", "check"] {
        let live = format!("podinit {command} --live --kubeconfig config");
        sandbox
            .run(&format!("PATH=$PWD/.bin {live}"))
            .fails(2, &["kubectl", "not on PATH"]);
        let ran = sandbox.run(&live);
        let says_why =
            ran.stderr.contains("kubectl could not list") && ran.stderr.contains("refused");
        assert!(ran.status == 2 && says_why, "{ran:?}");
        sandbox
            .run(&format!("{live} --context b"))
            .fails(2, &["context"]);
    }
}
