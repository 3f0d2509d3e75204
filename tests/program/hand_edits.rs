//! An edit made by hand after wiring is kept, or is named in a warning or a refusal.

use serde_json::{Value, json};

use crate::fixtures::data;
use crate::patch::patched;
use crate::support::pods::pod;
use crate::support::{Ran, Sandbox};

const FLAGS: &str = "--nic profile0 --var IP --via exec --probes follow --mount secret/s=/s --configmap t --render once";
const APP: &str = "/spec/containers/0";
const INIT: &str = "/spec/initContainers/0";

fn original() -> Value {
    pod(json!({ "hostNetwork": true, "containers": [{
        "name": "a", "image": "one", "command": ["srv"], "args": ["--listen=$(IP):80"],
        "livenessProbe": { "httpGet": { "path": "/old", "port": 80 } },
    }] }))
}

/// The wired pod, with one field set.
fn edited(owner: &str, field: &str, value: Value) -> Value {
    let mut wired = patched(&Sandbox::new(), &original(), FLAGS);
    wired.pointer_mut(owner).unwrap()[field] = value;
    wired
}

/// The same pod with a record of the earliest kind.
fn without_checksums(mut wired: Value) -> Value {
    let annotation = &mut wired["metadata"]["annotations"]["podinit/undo"];
    let mut record: Value = serde_json::from_str(annotation.as_str().unwrap()).unwrap();
    record.as_object_mut().unwrap().remove("checksums").unwrap();
    record["containers"][0]
        .as_object_mut()
        .unwrap()
        .remove("mounts")
        .unwrap();
    *annotation = record.to_string().into();
    wired
}

fn patch(wired: &Value, flags: &str) -> Ran {
    Sandbox::new().write("in", wired.to_string()).run(&format!(
        "podinit patch in --image $IMAGE --emit manifest {flags}"
    ))
}

fn lost_edits(ran: &Ran) -> Vec<&str> {
    assert_eq!(ran.status, 0, "{ran:?}");
    let lines = ran.stderr.lines();
    lines.filter(|line| line.contains("edit is lost")).collect()
}

#[test]
fn an_edited_argument_of_a_stored_workload_gets_its_reference_back() {
    let mut wired: Value =
        serde_json::from_slice(&std::fs::read(data("stored/v1-exec.json")).unwrap()).unwrap();
    wired["spec"]["containers"][0]["args"] = json!(["--listen=$$(IP):81", "$$(OTHER)"]);
    for flags in ["--undo", "--nic a --var IP --container own --network pod"] {
        assert_eq!(
            patch(&wired, flags).json()["spec"]["containers"][0]["args"],
            json!(["--listen=$(IP):81", "$$(OTHER)"])
        );
    }
}

#[test]
fn a_mount_is_kept_unless_patch_added_it() {
    let mut wired = patched(&Sandbox::new(), &original(), FLAGS);
    let mounts = wired["spec"]["containers"][0]["volumeMounts"]
        .as_array_mut()
        .unwrap();
    mounts.push(json!({ "name": "podinit-mount-0", "mountPath": "/s", "readOnly": true }));
    for wired in [wired.clone(), without_checksums(wired)] {
        assert_eq!(patch(&wired, FLAGS).json()["spec"], wired["spec"]);
    }

    let reading = format!("{FLAGS} --set 'A={{{{ file(\"/s/a\") }}}}'");
    let wired = patched(&Sandbox::new(), &original(), &reading);
    let plain = patched(&Sandbox::new(), &original(), FLAGS);
    for wired in [wired.clone(), without_checksums(wired)] {
        assert_eq!(patch(&wired, FLAGS).json(), plain);
    }
}

#[test]
fn an_edit_that_is_lost_is_named() {
    let probe = json!({ "command": ["/podinit/podinit", "probe", "--nic", "profile0", "--port", "80", "--path=/new"] });
    let cases = [
        (
            format!("{APP}/livenessProbe"),
            "exec",
            probe,
            "the livenessProbe in container a",
        ),
        (
            INIT.into(),
            "envFrom",
            json!([{ "secretRef": { "name": "s" } }]),
            "the envFrom of the init container",
        ),
        (
            INIT.into(),
            "resources",
            json!({ "limits": { "memory": "1Gi" } }),
            "the resources of the init container",
        ),
        (
            INIT.into(),
            "imagePullPolicy",
            json!("Always"),
            "the imagePullPolicy of the init container",
        ),
        (
            format!("{INIT}/volumeMounts/1"),
            "subPath",
            json!("a"),
            "the mount at /podinit-templates",
        ),
        (
            format!("{APP}/volumeMounts/0"),
            "readOnly",
            json!(false),
            "the mount at /podinit in container a",
        ),
        (
            "/spec/volumes/0".into(),
            "emptyDir",
            json!({ "sizeLimit": "1Mi" }),
            "volume podinit ",
        ),
    ];
    for (owner, field, value, name) in cases {
        let wired = edited(&owner, field, value);
        for flags in [FLAGS, "--undo"] {
            let ran = patch(&wired, flags);
            assert!(
                matches!(lost_edits(&ran)[..], [only] if only.contains(name)),
                "{name}: {ran:?}"
            );
        }
    }
}

#[test]
fn new_flags_server_defaults_and_an_edit_that_stays_give_no_warning() {
    let mut stored = edited(
        INIT,
        "terminationMessagePath",
        json!("/dev/termination-log"),
    );
    stored["spec"]["initContainers"][0]["imagePullPolicy"] = "IfNotPresent".into();
    stored["spec"]["volumes"][1]["configMap"]["defaultMode"] = 420.into();
    stored.sort_all_objects();
    let with_policy = patched(
        &Sandbox::new(),
        &original(),
        &format!("{FLAGS} --pull-policy Never"),
    );
    let others =
        "--cidr 10.0.0.0/8 --var IP --via exec --probes follow --resources none --seccomp none";
    for wired in [
        stored.clone(),
        without_checksums(stored),
        without_checksums(with_policy),
    ] {
        for flags in [FLAGS, others, "--nic a --via env-file", "--undo"] {
            assert_eq!(lost_edits(&patch(&wired, flags)), [""; 0], "{flags}");
        }
    }
    let wired = edited(INIT, "imagePullPolicy", json!("Never"));
    assert_eq!(
        lost_edits(&patch(&wired, &format!("{FLAGS} --pull-policy Never"))),
        [""; 0]
    );
}

#[test]
fn a_probe_or_hook_that_runs_podinit_is_never_left_without_it() {
    let runs = |command: Value| json!({ "exec": { "command": command } });
    let probe = runs(json!([
        "/podinit/podinit",
        "probe",
        "--nic",
        "a",
        "--port",
        "80"
    ]));
    let hook = json!({ "preStop": runs(json!(["sh", "-c", "/podinit/podinit ip --nic a"])) });
    for (field, value) in [("readinessProbe", probe), ("lifecycle", hook)] {
        let wired = edited(APP, field, value);
        let again = patch(&wired, FLAGS).json();
        assert_eq!(patch(&again, FLAGS).json(), again);
        for flags in [
            "--undo",
            "--nic a --var B --via script",
            "--nic a --via env-file",
        ] {
            patch(&wired, flags).fails(1, &["would still need /podinit/podinit"]);
        }
    }
}
