//! `check` names faults that really occur, and its fixes really mend them.

use crate::harness::{Space, eventually};

/// Runs `check --fix` on a live workload and applies the patch.
fn fix(space: &Space, workload: &str) {
    let fixed = space.run(&format!(
        "kubectl get {workload} -o yaml | podinit check --fix > fix.yaml"
    ));
    assert_eq!(fixed.status, 1, "{fixed:?}");
    space
        .run(&format!(
            "kubectl patch {workload} --patch-file fix.yaml; kubectl rollout status {workload} --timeout=180s"
        ))
        .ok();
    assert_eq!(
        space
            .run(&format!(
                "kubectl get {workload} -o yaml | podinit check --fix"
            ))
            .ok(),
        "{}\n"
    );
}

fn live_finding(space: &Space, words: &[&str]) {
    let check = || {
        space
            .run("kubectl get pods,events -o yaml | podinit check")
            .stdout
    };
    eventually(&words.join(", "), || {
        Some(check()).filter(|found| words.iter().all(|word| found.contains(word)))
    });
}

#[test]
fn busybox_backs_off_until_it_is_fixed() {
    let space = Space::new();
    space
        .run("kubectl apply -f examples/busybox/faulty.yaml")
        .ok();
    assert!(
        space
            .run("podinit check examples/busybox/faulty.yaml")
            .stdout
            .contains("no-command")
    );
    eventually("the back-off", || {
        space
            .run("kubectl get pods")
            .ok()
            .contains("CrashLoopBackOff")
            .then_some(())
    });
    live_finding(
        &space,
        &[
            "Pod/test-",
            "no-command",
            "the live pod shows it",
            "kubectl get deployment/test",
        ],
    );

    fix(&space, "deployment/test");
    let (_, process) = space.processes("test", 1).pop_first().unwrap();
    eventually("the shell to idle", || {
        process
            .first_child()
            .filter(|child| child.args == ["sleep", "3600"])
    });

    // With a grace period of an hour, only a process that ends on SIGTERM lets this return.
    let pod = space.pods("test")[0]["metadata"]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    space
        .run(&format!(
            "kubectl delete pod {pod} --grace-period=3600 --timeout=60s"
        ))
        .ok();
}

#[test]
fn thick_multus_sees_the_plugin_folder_only_after_the_fix() {
    let space = Space::new();
    let sees_plugin = || {
        space
            .rolled_out("multus")
            .values()
            .map(|daemon| daemon.path("/opt/cni/bin/calico").exists())
            .collect::<Vec<_>>()
    };
    space
        .run("kubectl apply -f examples/multus/faulty.yaml")
        .ok();
    assert_eq!(sees_plugin(), [false, false]);
    fix(&space, "daemonset/multus");
    assert_eq!(sees_plugin(), [true, true]);
}

#[test]
fn applying_upstream_over_a_patch_is_reported() {
    let space = Space::new();
    let patch = "podinit patch --image $IMAGE --cidr 10.91.0.0/24 --var NODE_IP --via script";
    space
        .run(&format!(
            "kubectl apply -f examples/demo/daemonset.yaml -o yaml | {patch} > patch"
        ))
        .ok();
    space
        .run("kubectl patch daemonset demo --patch-file patch")
        .ok();
    space.assert_storage_address("demo", "NODE_IP");
    assert_eq!(
        space
            .run("kubectl get daemonsets,pods,events -o yaml | podinit check")
            .ok(),
        ""
    );

    space
        .run("kubectl apply -f examples/demo/daemonset.yaml")
        .ok();
    space.assert_host_address("demo", "NODE_IP");
    assert_eq!(
        space
            .await_status(&["node-a - lost", "node-b - lost"])
            .status,
        1
    );
    let found = space
        .run("kubectl get daemonset demo -o yaml | podinit check")
        .stdout;
    assert!(
        found.contains("podinit-wiring") && found.contains("NODE_IP is no longer handed over"),
        "{found}"
    );
    fix(&space, "daemonset/demo");
    space.assert_storage_address("demo", "NODE_IP");
    space
        .await_status(&["node-a 10.91.0.11 ok", "node-b 10.91.0.12 ok"])
        .ok();
}

#[test]
fn a_config_map_script_runs_once_it_has_its_execute_bit() {
    let space = Space::new();
    space
        .run("kubectl apply -f \"$REPO/tests/data/check/script-without-execute-bit.yaml\"")
        .ok();
    eventually("the failure", || {
        space
            .run("kubectl describe pods")
            .ok()
            .contains("permission denied")
            .then_some(())
    });
    eventually("the finding in describe's text", || {
        let found = space.run("kubectl describe pods | podinit check").stdout;
        found.contains("script-unrunnable").then_some(())
    });
    fix(&space, "deployment/app");
    eventually("the script to start its program", || {
        let (_, process) = space.processes("app", 1).pop_first()?;
        (process.args == ["sleep", "86400"]).then_some(())
    });
}
