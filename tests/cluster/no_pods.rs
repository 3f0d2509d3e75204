//! Workloads whose pods never come, read back by two versions of kubectl.

use serde_json::{Value, json};

use crate::harness::{Space, eventually};
use crate::support::pods::named_pod;

/// Each finding as `OBJECT MESSAGE REMEDY`.
fn findings(space: &Space, kubectl: &str) -> Vec<String> {
    let line = |finding: &Value| {
        ["object", "message", "remedy"]
            .map(|key| finding[key].as_str().unwrap())
            .join(" ")
    };
    space.findings(kubectl).iter().map(line).collect()
}

/// Waits until both versions give just these findings, each by words of it.
#[track_caller]
fn await_findings(space: &Space, arguments: &str, wanted: &[[&str; 2]]) -> Vec<String> {
    let mut last = Vec::new();
    for kubectl in ["kubectl", "$NEWER_KUBECTL"] {
        eventually(&format!("{wanted:?} from {kubectl} {arguments}"), || {
            last = findings(space, &format!("{kubectl} {arguments}"));
            let is_found = |words: &[&str; 2]| {
                last.iter()
                    .any(|line| words.iter().all(|word| line.contains(word)))
            };
            eprintln!("{last:#?}");
            (last.len() == wanted.len() && wanted.iter().all(is_found)).then_some(())
        });
    }
    last
}

/// Each `kubectl describe` and `| podinit check` that these findings suggest must lead to a finding too.
fn follow_remedies(space: &Space, found: &[String]) {
    let commands = found
        .iter()
        .flat_map(|line| line.split('`').skip(1).step_by(2));
    for command in commands
        .filter(|command| command.contains(" describe ") || command.ends_with("podinit check"))
    {
        let arguments = command
            .trim_start_matches("kubectl")
            .trim_end_matches("| podinit check");
        for kubectl in ["kubectl", "$NEWER_KUBECTL"] {
            assert!(
                !findings(space, &format!("{kubectl} {arguments}")).is_empty(),
                "{command}"
            );
        }
    }
}

#[test]
fn a_refused_workload_is_found_until_it_recovers() {
    let space = Space::new();
    let workloads = "-f $REPO/tests/data/failing/workloads.yaml";
    space
        .run(&format!(
            "kubectl label namespace $SPACE pod-security.kubernetes.io/enforce=baseline
         kubectl create quota small --hard requests.memory=100Mi
         kubectl wait quota/small --for 'jsonpath={{.status.used}}'; kubectl create {workloads}"
        ))
        .ok();
    let causes = [
        ["DaemonSet/denied", "hostNetwork=true"],
        ["/over-quota", "exceeded quota"],
        ["StatefulSet/no-account", "create the service account"],
        ["Job/no-requests", "must specify requests.memory"],
    ];
    let with_events = [
        "get all,events -o yaml",
        "get all,events -o json",
        "get pods,events -o yaml",
        "describe all --show-events",
    ];
    for arguments in with_events.iter().chain(&["get events", "events"]) {
        follow_remedies(&space, &await_findings(&space, arguments, &causes));
    }
    let named = causes.map(|[object, _]| [object, "cannot create its pods"]);
    for arguments in ["get all -o yaml", "describe all"] {
        follow_remedies(&space, &await_findings(&space, arguments, &named));
    }
    let both = "get namespace/$SPACE daemonset/denied -o yaml";
    await_findings(
        &space,
        both,
        &[
            named[0],
            ["DaemonSet/denied", "enforces the baseline level"],
        ],
    );

    // The label makes each controller try again at once.
    space.run(
        "kubectl label namespace $SPACE pod-security.kubernetes.io/enforce-; kubectl delete quota small
         kubectl create serviceaccount absent; kubectl label daemonsets,replicasets,statefulsets,jobs --all again=yes",
    ).ok();
    for arguments in with_events.iter().chain(&["describe all"]) {
        await_findings(&space, arguments, &[]);
    }
}

#[test]
fn an_init_container_that_never_ends_is_found_by_the_inputs_clock() {
    let space = Space::new();
    let idle = |name: &str| json!({ "name": name, "image": "busybox:1.37", "command": ["sleep", "86400"] });
    let mut sidecar = idle("sidecar");
    sidecar["restartPolicy"] = "Always".into();
    let spec = json!({ "terminationGracePeriodSeconds": 1, "initContainers": [sidecar, idle("wait")], "containers": [idle("app")] });
    let pod = named_pod("stuck", spec);
    space.write_pod(&pod).run("kubectl create -f pod.json").ok();
    space.run("kubectl wait pod/stuck --for 'jsonpath={.status.initContainerStatuses[1].state.running}' --timeout 3m").ok();
    let (as_yaml, as_text) = ("get pods,events -o yaml", "describe pod stuck");
    await_findings(&space, as_yaml, &[]);
    await_findings(&space, as_text, &[]);

    // In place of a wait of ten minutes, the events are moved in time.
    for (shift, arguments) in [("11 minutes", as_yaml), ("11 minutes ago", as_text)] {
        space.run(&format!(
            r#"time=$(date -u -d '{shift}' +%FT%TZ)
            kubectl get events -o name | xargs -I% kubectl patch % -p "{{\"firstTimestamp\": \"$time\", \"lastTimestamp\": \"$time\"}}""#
        )).ok();
        await_findings(&space, arguments, &[["container wait", "does not end"]]);
    }
}
