//! `status` against surveys and newer pods. The cluster test renumbers a real node.

use serde_json::{Value, json};

use crate::fleet::{live, status};
use crate::support::{Sandbox, pods};

const OLD: &str = "10.91.0.11";
const NEW: &str = "10.91.0.21";

fn at(time: &str) -> Value {
    format!("2026-01-01T{time}Z").into()
}

/// A pod on node `a`, whose init container found `address` at `time`, and whose container has run since.
fn pod(flags: &str, address: &str, time: &str) -> Value {
    let mut pod = live("a", flags, &format!("{address} on ens33; wrote x"));
    pod["metadata"]["name"] = format!("pod-{time}").into();
    pod["metadata"]["namespace"] = "n".into();
    pod["metadata"]["ownerReferences"] = json!([{ "kind": "DaemonSet", "name": time }]);
    pod["status"]["initContainerStatuses"][0]["state"]["terminated"]["finishedAt"] = at(time);
    pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = at(time);
    pod
}

fn old_pod(flags: &str) -> Value {
    pod(flags, OLD, "08:00:00")
}

fn restarted(mut pod: Value, time: &str) -> Value {
    let last = json!({ "terminated": { "exitCode": 75, "finishedAt": at(time) } });
    let app = &mut pod["status"]["containerStatuses"][0];
    (app["restartCount"], app["lastState"]) = (1.into(), last);
    app["state"]["running"]["startedAt"] = at(time);
    pod
}

fn with(mut pod: Value, pointer: &str, value: Value) -> Value {
    *pod.pointer_mut(pointer).unwrap() = value;
    pod
}

/// A ready pod of this survey on node `a`, which found `address` at 09:00.
pub fn survey(flags: &str, address: &str) -> Value {
    let made =
        format!("podinit survey --image p:1 {flags} | kubectl patch --local -f - -p {{}} -o json");
    let mut survey = Sandbox::new().run(&made).json()["spec"]["template"].take();
    survey["kind"] = "Pod".into();
    survey["metadata"]["name"] = "survey".into();
    survey["spec"]["nodeName"] = "a".into();
    survey["status"] = pod("", address, "09:00:00")["status"].take();
    survey["status"]["containerStatuses"][0]["name"] = "watch".into();
    survey["status"]["conditions"] = json!([{ "type": "Ready", "status": "True" }]);
    survey
}

/// A survey that stays, and that reported the new address at 12:00.
pub fn renumbered(selector: &str) -> Value {
    let mut survey = restarted(survey(&format!("--watch {selector}"), OLD), "12:00:00");
    let last = &mut survey["status"]["containerStatuses"][0]["lastState"]["terminated"];
    last["startedAt"] = at("09:00:00");
    last["message"] =
        format!("podinit: {NEW} on ens33; wrote report; since 2026-01-01T11:59:55Z").into();
    survey
}

/// The first pod's address and state, as the table has them.
#[track_caller]
fn verdict(pods: &[Value]) -> String {
    let ran = status(pods, "");
    let name = pods[0]["metadata"]["name"].as_str().unwrap();
    let line = ran.stdout.lines().find(|line| line.contains(name)).unwrap();
    let cells = Vec::from_iter(line.split_whitespace().skip_while(|cell| *cell != name));
    assert_eq!(
        ran.status,
        i32::from(ran.stdout.contains("stale:") || ran.stdout.contains("unknown:")),
        "{ran:?}"
    );
    format!("{} {}", cells[2], cells[4].trim_end_matches(':'))
}

#[test]
fn a_survey_shows_each_hand_over_stale_with_both_addresses_and_the_remedy() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let survey = renumbered("--nic ens33");
    for flags in ["--via script", "--via exec", "--via env-file"] {
        let elsewhere = with(pod(flags, OLD, "07:00:00"), "/spec/nodeName", "b".into());
        let ran = status(&[old_pod(flags), survey.clone(), elsewhere], "--json");
        let rows: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
        let shown = |row: &Value| json!([row["state"], row["address"], row["nodeAddress"]]);
        let wanted = json!([["ok", NEW, null], ["stale", OLD, NEW], ["ok", OLD, null]]);
        assert_eq!(
            (Value::from_iter(rows.iter().map(shown)), ran.status),
            (wanted, 1)
        );
        assert!(
            ran.stdout
                .contains("`kubectl delete pod pod-08:00:00 -n n`")
                && !ran.stderr.contains("warning")
        );
    }
    let bare = with(old_pod(""), "/metadata/ownerReferences", json!([]));
    assert!(
        status(&[bare, survey], "")
            .stdout
            .contains("kubectl replace --force")
    );
}

#[test]
fn only_proof_makes_a_pod_stale() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let changed = renumbered("--nic ens33");
    let watcher = "/status/containerStatuses/0";
    let edited = |pointer: &str, value| with(changed.clone(), pointer, value);
    let not_ready = |survey| with(survey, "/status/conditions/0/status", "False".into());
    let no_proof = [
        vec![renumbered("--nic ens33 --exclude 10.91.0.11")],
        vec![renumbered("--nic eth0")],
        vec![not_ready(survey("--nic ens33", NEW))],
        vec![edited(
            &format!("{watcher}/lastState/terminated/message"),
            "".into(),
        )],
        // After a reboot, the init container's answer is the later one.
        vec![edited(
            "/status/initContainerStatuses/0/state/terminated/finishedAt",
            at("13:00:00"),
        )],
        // One pod has caught an address that did not last.
        vec![survey("--watch --nic ens33", OLD), pod("", NEW, "13:00:00")],
        vec![with(
            pod("", NEW, "13:00:00"),
            "/spec/hostNetwork",
            false.into(),
        )],
    ];
    for (n, others) in no_proof.into_iter().enumerate() {
        assert_eq!(
            verdict(&[vec![old_pod("")], others].concat()),
            format!("{OLD} ok"),
            "case {n}"
        );
    }
    // The last word of a survey that is about to start again is a sign, and no proof.
    let backing_off = json!({ "waiting": { "reason": "CrashLoopBackOff" } });
    for lapsed in [
        not_ready(changed.clone()),
        edited(&format!("{watcher}/state"), backing_off),
    ] {
        assert_eq!(verdict(&[old_pod(""), lapsed]), format!("{OLD} unknown"));
    }
    assert_eq!(
        verdict(&[old_pod(""), survey("--nic ens33", NEW)]),
        format!("{OLD} stale")
    );
}

#[test]
fn a_survey_that_stays_decides_whichever_came_first() {
    if !crate::patch::has_kubectl() {
        return;
    }
    for time in ["08:00:00", "09:00:00", "13:00:00"] {
        for flags in ["", "--via exec", "--family 4"] {
            let pods = [pod(flags, NEW, time), survey("--watch --nic ens33", OLD)];
            assert_eq!(verdict(&pods), format!("{NEW} stale"), "{time} {flags}");
        }
    }
    let by_network = with(
        pod("--cidr 10.0.0.0/8,10.91.0.11/24", OLD, "08:00:00"),
        "/metadata/name",
        "w".into(),
    );
    assert_eq!(
        verdict(&[
            by_network,
            renumbered("--cidr 10.91.0.0/24 --cidr 10.0.0.0/8 --nic ens33")
        ]),
        format!("{OLD} stale")
    );

    let in_other_zone = |pod: Value| {
        serde_json::from_str(&pod.to_string().replace("T12:30:00Z", "T08:30:00-04:00")).unwrap()
    };
    let late = in_other_zone(restarted(old_pod("--via exec"), "12:30:00"));
    assert_eq!(
        verdict(&[late, renumbered("--nic ens33")]),
        format!("{NEW} restarted")
    );
}

#[test]
fn without_such_a_survey_pods_that_disagree_are_unknown() {
    if !crate::patch::has_kubectl() {
        return;
    }
    for other in [pod("", NEW, "07:00:00"), pod("--wait 5s", NEW, "13:00:00")] {
        assert_eq!(verdict(&[old_pod(""), other]), format!("{OLD} unknown"));
    }
    // A survey that has looked once may be the one that is out of date.
    assert_eq!(
        verdict(&[pod("", NEW, "13:00:00"), survey("--nic ens33", OLD)]),
        format!("{NEW} unknown")
    );
    assert!(
        status(&[old_pod("")], "")
            .stderr
            .contains("1 of 1 pods had no survey")
    );
    assert_eq!(
        status(&[old_pod(""), survey("--watch --nic ens33", OLD)], "").stderr,
        ""
    );
}

#[test]
fn one_container_on_the_old_address_makes_the_pod_stale() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let mut pod = restarted(old_pod("--via exec"), "08:30:00");
    let later_survey = survey("--watch --nic ens33", NEW);
    assert_eq!(verdict(&[pod.clone(), later_survey.clone()]), "- unknown");

    let side = with(pod["spec"]["containers"][0].clone(), "/name", "side".into());
    pod["spec"]["containers"].as_array_mut().unwrap().push(side);
    let running =
        json!({ "name": "side", "state": { "running": { "startedAt": at("08:00:01") } } });
    pod["status"]["containerStatuses"]
        .as_array_mut()
        .unwrap()
        .push(running);
    pod["metadata"]["annotations"] = json!({});
    assert_eq!(verdict(&[pod, later_survey]), format!("{OLD} stale"));
}

#[test]
fn a_reboot_and_a_pod_that_has_failed_for_good_make_nothing_stale() {
    if !crate::patch::has_kubectl() {
        return;
    }
    // The watcher's last run ended, with the old address as its last words, in the second of the new look-up.
    let mut rebooted = restarted(survey("--watch --nic ens33", NEW), "09:00:00");
    let last = &mut rebooted["status"]["containerStatuses"][0]["lastState"]["terminated"];
    (last["startedAt"], last["message"]) = (
        at("07:00:00"),
        format!("podinit: {OLD} on ens33; wrote x").into(),
    );
    assert_eq!(
        verdict(&[pod("", NEW, "08:59:59"), rebooted]),
        format!("{NEW} ok")
    );

    let mut failed = old_pod("");
    failed["status"]["phase"] = "Failed".into();
    assert_eq!(
        verdict(&[failed, renumbered("--nic ens33")]),
        format!("{OLD} ended")
    );
}

#[test]
fn a_run_that_could_not_start_is_not_taken_for_one_before_a_reboot() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let after_start_error = |pod| {
        let last = json!({ "reason": "StartError", "exitCode": 128, "startedAt": "1970-01-01T00:00:00Z", "finishedAt": at("12:00:00") });
        with(
            pod,
            "/status/containerStatuses/0/lastState/terminated",
            last,
        )
    };
    // Either may have seen a renumbering since its init container's report.
    let survey = after_start_error(renumbered("--nic ens33"));
    assert_eq!(verdict(&[survey]), "- unknown");
    let pod = after_start_error(restarted(old_pod("--via exec"), "12:00:00"));
    assert_eq!(verdict(&[pod]), "- restarted");
}

#[test]
fn a_refusal_as_a_containers_last_words_counts_until_a_start_has_outlasted_the_wait() {
    let refused = |pod, state| {
        let pod = with(
            restarted(pod, "10:00:00"),
            "/status/containerStatuses/0/state",
            state,
        );
        let last = json!({ "exitCode": 1, "message": "podinit: no usable IPv4 address" });
        with(
            pod,
            "/status/containerStatuses/0/lastState/terminated",
            last,
        )
    };
    let down = refused(
        old_pod("--via exec"),
        json!({ "waiting": { "reason": "CrashLoopBackOff" } }),
    );
    let again = refused(
        mounted("10:00:00"),
        json!({ "running": { "startedAt": at("10:00:00") } }),
    );
    let cases = [
        (vec![down], "failed: no usable", 1),
        (
            vec![again.clone()],
            "waiting: it may be waiting again, after: no usable",
            1,
        ),
        (vec![again, pod("", OLD, "10:05:00")], "unreported", 0),
    ];
    for (pods, words, exit) in cases {
        let ran = status(&pods, "");
        assert!(
            ran.stdout.contains(words) && ran.status == exit,
            "{words}: {ran:?}"
        );
    }
}

#[test]
fn with_no_log_a_survey_vouches_only_for_a_start_since_its_last_change() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let changed = renumbered("--nic ens33");
    let exec = || old_pod("--via exec");
    let down = |pod| {
        with(
            pod,
            "/status/containerStatuses/0/state",
            json!({ "waiting": {} }),
        )
    };
    let cases = [
        (restarted(exec(), "12:30:00"), format!("{NEW} restarted")),
        (restarted(exec(), "11:59:58"), format!("{NEW} restarted")),
        (restarted(exec(), "10:00:00"), "- unknown".into()),
        (
            restarted(
                old_pod("--via exec --configmap t --render once"),
                "12:30:00",
            ),
            format!("{OLD} stale"),
        ),
        (
            restarted(
                old_pod("--via exec --configmap t --render each-start"),
                "12:30:00",
            ),
            format!("{NEW} restarted"),
        ),
        (down(old_pod("--via script")), format!("{OLD} stale")),
        (down(exec()), format!("{OLD} not-running")),
    ];
    for (n, (pod, wanted)) in cases.into_iter().enumerate() {
        assert_eq!(verdict(&[pod, changed.clone()]), wanted, "case {n}");
    }
    assert_eq!(verdict(&[restarted(exec(), "12:30:00")]), "- restarted");
}

/// A pod with an image volume, whose container has run since `time`.
fn mounted(time: &str) -> Value {
    with(
        pod("--via exec --image-volume", "", time),
        "/status/initContainerStatuses",
        json!([]),
    )
}

#[test]
fn with_no_log_only_a_survey_gives_the_address_of_a_pod_with_an_image_volume() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let changed = renumbered("--nic ens33");
    let by_hand = with(mounted("12:30:00"), "/metadata/annotations", json!({}));
    let by_hand =
        serde_json::from_str(&by_hand.to_string().replace("podinit-image", "tools")).unwrap();
    let unreported = || "- unreported".to_owned();
    let cases = [
        (mounted("12:30:00"), format!("{NEW} ok")),
        (by_hand, format!("{NEW} ok")),
        (
            restarted(mounted("10:00:00"), "12:30:00"),
            format!("{NEW} ok"),
        ),
        // Before the survey's last change, and in the second of it.
        (mounted("10:00:00"), "- unknown".into()),
        (mounted("11:59:55"), "- unknown".into()),
        (
            with(mounted("12:30:00"), "/spec/hostNetwork", false.into()),
            unreported(),
        ),
    ];
    for (n, (pod, wanted)) in cases.into_iter().enumerate() {
        assert_eq!(verdict(&[pod, changed.clone()]), wanted, "case {n}");
    }
    for no_proof in [
        renumbered("--nic eth0"),
        survey("--nic ens33", NEW),
        pod("", NEW, "09:00:00"),
    ] {
        assert_eq!(verdict(&[mounted("12:30:00"), no_proof]), unreported());
    }
}

#[test]
fn a_pod_with_an_image_volume_fails_only_where_podinit_gave_no_address() {
    let state = |state| {
        with(
            mounted("10:00:00"),
            "/status/containerStatuses/0/state",
            state,
        )
    };
    let ended = |message| state(json!({ "terminated": { "exitCode": 1, "message": message } }));
    let waiting = |reason| state(json!({ "waiting": { "reason": reason } }));
    let cases = [
        (
            ended("podinit: no usable IPv4 address"),
            "failed: no usable",
            1,
        ),
        (
            ended("podinit: 10.91.0.11 on ens33\nthe program's own"),
            "not-running",
            0,
        ),
        (ended(""), "not-running", 0),
        (
            waiting("CreateContainerError"),
            "failed: CreateContainerError",
            1,
        ),
        (waiting("ContainerCreating"), "waiting", 1),
        (
            with(mounted("10:00:00"), "/spec/volumes", json!([])),
            "lost",
            1,
        ),
        (
            with(
                mounted("10:00:00"),
                "/spec/containers/0/command",
                json!(["/app"]),
            ),
            "lost",
            1,
        ),
    ];
    for (pod, words, exit) in cases {
        let ran = status(&[pod], "");
        assert!(
            ran.stdout.contains(words) && ran.status == exit,
            "{words}: {ran:?}"
        );
    }
    assert_eq!(
        status(&[mounted("10:00:00")], "--json").json()[0]["image"],
        crate::support::IMAGE
    );
}

#[test]
fn a_container_that_is_down_hides_no_other() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let mut pod = mounted("10:00:00");
    pod["metadata"]["annotations"] = json!({});
    let down = with(pod["spec"]["containers"][0].clone(), "/name", "down".into());
    pod["spec"]["containers"]
        .as_array_mut()
        .unwrap()
        .insert(0, down);
    let crashed = json!({ "name": "down", "state": { "terminated": { "exitCode": 1 } } });
    pod["status"]["containerStatuses"]
        .as_array_mut()
        .unwrap()
        .push(crashed);
    assert_eq!(verdict(&[pod, renumbered("--nic ens33")]), "- unknown");
}

#[test]
fn a_container_on_the_downward_api_is_unwired_unless_it_was_left_out() {
    let side = json!({ "name": "side", "image": "a", "command": ["/a"], "env": [pods::host_ip("X_NODE_IP")] });
    let mut injected = old_pod("");
    injected["spec"]["containers"]
        .as_array_mut()
        .unwrap()
        .push(side.clone());
    let ran = status(std::slice::from_ref(&injected), "");
    assert!(
        ran.status == 1
            && ran
                .stdout
                .contains("unwired: container side takes X_NODE_IP"),
        "{ran:?}"
    );

    let plain = pods::pod(
        json!({ "containers": [{ "name": "app", "image": "a", "command": ["/a"] }, side] }),
    );
    let mut left_out =
        crate::patch::patched(&Sandbox::new(), &plain, "--nic ens33 --container app");
    left_out["status"] = injected["status"].take();
    status(&[left_out], "").ok();
}
