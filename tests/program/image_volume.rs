//! Changing and removing wiring that has an image volume. The cluster test runs it.

use serde_json::{Value, json};

use crate::fixtures::data;
use crate::support::Sandbox;
use crate::support::pods::pod;

const MOUNTED: &str = "--nic ens33 --via exec --image-volume";

fn patch(workload: &Value, flags: &str) -> (Value, String) {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", workload.to_string());
    let ran = sandbox.run(&format!("podinit patch in.json --emit manifest {flags}"));
    let warnings = ran.warnings();
    (ran.json(), warnings)
}

fn quietly(workload: &Value, flags: &str) -> Value {
    let (patched, warnings) = patch(workload, flags);
    assert_eq!(warnings, "", "{flags}");
    patched
}

fn bare() -> Value {
    let probe = json!({ "tcpSocket": { "port": 80 } });
    let app = json!({ "name": "app", "image": "a", "command": ["/app", "$(X_NODE_IP)"], "livenessProbe": probe });
    let mut pod = pod(json!({ "hostNetwork": true, "containers": [app] }));
    pod["metadata"]["name"] = "a".into();
    pod
}

fn wired(image: &str) -> Value {
    quietly(
        &bare(),
        &format!("--image {image} {MOUNTED} --probes follow"),
    )
}

#[test]
fn a_new_image_alone_replaces_the_volumes() {
    let changed = quietly(&wired("p:1"), "--image p:2");
    assert_eq!(changed, wired("p:2"));
    assert_eq!(quietly(&changed, "--undo"), bare());
}

#[test]
fn an_init_container_and_an_image_volume_replace_each_other() {
    let with_init = "--image p:1 --nic ens33 --via exec --probes follow";
    let (first, _) = patch(&bare(), with_init);
    assert_eq!(
        quietly(&first, &format!("--image p:1 {MOUNTED} --probes follow")),
        wired("p:1")
    );
    assert_eq!(patch(&wired("p:1"), with_init).0, first);
}

#[test]
fn the_servers_pull_policy_is_no_edit_and_another_is() {
    let again = format!("--image p:1 {MOUNTED} --probes follow");
    let mut stored = wired("p:1");
    stored["spec"]["volumes"][0]["image"]["pullPolicy"] = "IfNotPresent".into();
    assert_eq!(quietly(&stored, &again), stored);
    stored["spec"]["volumes"][0]["image"]["pullPolicy"] = "Always".into();
    assert!(
        patch(&stored, &again)
            .1
            .contains("volume podinit-image was edited")
    );
}

#[test]
fn a_stored_record_of_version_3_undoes() {
    let stored = std::fs::read_to_string(data("stored/v3-image-volume.json")).unwrap();
    assert_eq!(
        quietly(&serde_json::from_str(&stored).unwrap(), "--undo"),
        bare()
    );
}

#[test]
fn check_explains_a_probe_that_goes_to_the_pods_ip() {
    let event = |reason, message| {
        let about = json!({ "kind": "Pod", "name": "a" });
        json!({ "kind": "Event", "involvedObject": about, "reason": reason, "message": message })
    };
    let refusals = vec![
        event(
            "Unhealthy",
            "dial tcp 10.90.0.11:80: connect: connection refused",
        ),
        event("Killing", "Container app failed liveness probe"),
    ];
    for (events, is_explained) in [(vec![], false), (refusals, true)] {
        let (mut pod, _) = patch(&bare(), &format!("--image p:1 {MOUNTED} --probes keep"));
        let app = json!({
            "name": "app", "restartCount": 3,
            "state": { "waiting": { "reason": "CrashLoopBackOff" } }, "lastState": { "terminated": { "exitCode": 137 } },
        });
        pod["status"] =
            json!({ "phase": "Running", "podIP": "10.90.0.11", "containerStatuses": [app] });
        let list = json!({ "kind": "List", "items": ([vec![pod], events].concat()) });
        let ran = Sandbox::new()
            .write("in", list.to_string())
            .run("podinit check in");
        assert_eq!(
            ran.stdout.contains("without --probes keep"),
            is_explained,
            "{ran:?}"
        );
    }
}
