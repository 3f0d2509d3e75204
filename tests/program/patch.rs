//! `podinit patch`, with `kubectl patch --local` as the judge of what a patch means.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::fixtures::{data, each_case, files_in, judge};
use crate::support::pods::{self, container, pod};
use crate::support::{Sandbox, prerequisite};

pub const VIAS: [&str; 4] = ["script", "exec", "env-file", "env-file-1.34"];
pub const FLAGS: &str =
    "--image $IMAGE --nic ens33 --var NODE_IP --container app --entrypoint /app --network host";
const OTHER_FLAGS: &str = "--image other:2 --cidr 10.0.0.0/8 --network pod --container app --entrypoint /app --configmap t --mount secret/s=/s --pull-secret p";

pub fn has_kubectl() -> bool {
    prerequisite::runs("kubectl", &["kubectl", "version", "--client"])
}

/// The file's workload as kubectl reads it. To Kubernetes a null is the same as no field.
pub fn workload(sandbox: &Sandbox, command: &str) -> Value {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Object(map) => {
                map.retain(|_, value| !value.is_null());
                map.values_mut().for_each(drop_nulls);
            }
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            _ => {}
        }
    }
    let printed = sandbox
        .run(&format!("kubectl patch --local -o json {command}"))
        .ok();
    let mut objects = serde_json::Deserializer::from_str(&printed)
        .into_iter::<Value>()
        .map(Result::unwrap);
    let mut found = objects.find(|object| object.get("spec").is_some()).unwrap();
    drop_nulls(&mut found);
    found
}

/// kubectl is slow to start, so it reads each content once.
pub fn read(sandbox: &Sandbox, file: &str) -> Value {
    static KNOWN: Mutex<BTreeMap<Vec<u8>, Value>> = Mutex::new(BTreeMap::new());
    let content = fs::read(sandbox.path(file)).unwrap();
    if let Some(known) = KNOWN.lock().unwrap().get(&content) {
        return known.clone();
    }
    let value = workload(sandbox, &format!("-f {file} --type merge -p {{}}"));
    KNOWN.lock().unwrap().insert(content, value.clone());
    value
}

/// Leaves the edited manifest in `manifest`.
pub fn assert_forms_agree(sandbox: &Sandbox, file: &str, command: impl Fn(&str) -> String) {
    let before = read(sandbox, file);
    sandbox.write("object.json", before.to_string());
    for emit in ["strategic", "json", "manifest"] {
        sandbox.run(&format!("({}) >{emit}", command(emit))).ok();
    }
    let wanted = read(sandbox, "manifest");
    assert_ne!(wanted, before);
    for emit in ["strategic", "json"] {
        assert_eq!(
            workload(
                sandbox,
                &format!("-f object.json --type {emit} --patch-file {emit}")
            ),
            wanted,
            "{}",
            command(emit)
        );
    }
}

#[test]
fn the_three_forms_agree_when_patching_patching_again_and_undoing() {
    if !has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    for file in files_in("workloads") {
        for (via, other) in VIAS[..3].iter().zip(["env-file", "script", "exec"]) {
            fs::copy(&file, sandbox.path("in")).unwrap();
            let original = read(&sandbox, "in");
            for flags in [
                format!("{FLAGS} --via {via}"),
                format!("{OTHER_FLAGS} --via {other}"),
                "--undo".into(),
            ] {
                assert_forms_agree(&sandbox, "in", |emit| {
                    format!("podinit patch in {flags} --emit {emit}")
                });
                sandbox.run("mv manifest in").ok();
            }
            assert_eq!(read(&sandbox, "in"), original, "{file:?}");
        }
    }
}

#[test]
fn the_same_flags_change_nothing_and_undo_gives_the_same_bytes_back() {
    let sandbox = Sandbox::new();
    sandbox
        .write("t/app.conf", "{% include '_part' %}\n\tindented\n")
        .write("t/_part", "{{ ip }}");
    // An edit through an alias writes it out, so that file comes back with the same meaning only.
    for file in files_in("workloads")
        .iter()
        .filter(|file| !file.ends_with("anchors.yaml"))
    {
        let text = fs::read_to_string(file).unwrap();
        for original in [
            text.clone(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        ] {
            for via in VIAS {
                let templates = if via == "script" && text.ends_with('\n') {
                    "--template t/app.conf"
                } else {
                    ""
                };
                let patch =
                    format!("podinit patch {FLAGS} --via {via} {templates} --emit manifest");
                let once = sandbox
                    .write("in", &original)
                    .run(&format!("{patch} in"))
                    .ok();
                assert_eq!(
                    sandbox
                        .write("once", &once)
                        .run(&format!("{patch} once"))
                        .ok(),
                    once
                );
                assert_eq!(
                    sandbox
                        .run("podinit patch once --undo --emit manifest")
                        .ok(),
                    original,
                    "{file:?} {via}"
                );
            }
        }
    }
}

#[test]
fn files_from_powershell_and_files_joined_with_their_marks_are_read() {
    let sandbox = Sandbox::new().with_examples();
    let clean = sandbox.read("examples/demo/daemonset.yaml");
    let patch = format!("podinit patch in {FLAGS} --emit manifest");
    let wanted = sandbox.write("in", &clean).run(&patch).ok();

    let marked = format!("\u{feff}{clean}");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        sandbox.write(
            "in",
            marked.encode_utf16().flat_map(order).collect::<Vec<_>>(),
        );
        assert_eq!(sandbox.run(&patch).ok(), wanted);
    }
    for joint in ["kind: Secret\n---\n\u{feff}", "kind: Secret\n\u{feff}---\n"] {
        assert_eq!(
            sandbox
                .write("in", format!("{joint}{clean}"))
                .run(&patch)
                .ok(),
            format!("{joint}{wanted}")
        );
    }
}

#[test]
fn bad_input_is_refused() {
    each_case("patch-refusals.toml", |case| {
        let spec = case["spec"]
            .as_str()
            .unwrap_or("{containers: [{name: app, command: [/app]}]}");
        let input = case["input"].as_str().map_or(
            format!("{{kind: Pod, metadata: {{name: test}}, spec: {spec}}}"),
            String::from,
        );
        let args = case["args"].as_str().unwrap_or("--nic ens33");
        judge(
            case,
            Sandbox::new().write("in.yaml", input).run(&format!(
                "podinit patch in.yaml --image $IMAGE --network pod {args}"
            )),
        );
    });
}

#[test]
fn bombs_are_refused() {
    let sandbox = Sandbox::new();
    let aliases: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect();
    let chain: String = (1..300)
        .map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1))
        .collect();
    let bombs = [
        (format!("a0: &a0 x\n{aliases}"), "alias bomb"),
        (format!("a0: &a0 x\n{chain}"), "200 levels"),
        ("[".repeat(100_000), "200 levels"),
        ("{\"a\":".repeat(100_000), "200 levels"),
        ("- ".repeat(100_000), "200 levels"),
        ("a: &a [*a]".into(), "alias"),
    ];
    for (bomb, word) in bombs {
        sandbox
            .write("in", bomb)
            .run("podinit patch in --undo")
            .fails(1, &["in:", word]);
    }
    sandbox
        .run("truncate -s 257M in; podinit patch in --undo")
        .fails(1, &["256 MiB"]);
}

pub fn patched(sandbox: &Sandbox, object: &Value, flags: &str) -> Value {
    sandbox
        .write("in.json", object.to_string())
        .run(&format!(
            "podinit patch in.json --image $IMAGE --emit manifest {flags}"
        ))
        .json()
}

#[test]
fn exec_gets_flags_and_references_past_kubelet() {
    let sandbox = Sandbox::new();
    let before = pod(
        json!({ "containers": [{ "name": "app", "command": ["/app"], "args": ["$(IP):$(PORT)"] }] }),
    );
    let after = patched(
        &sandbox,
        &before,
        "--via exec --nic-regex 'a$' --var IP --set 'N={{ env.NODE_NAME }}{{ file(\"/s/k\") }}' --mount secret/s=/s",
    );
    let app = &after["spec"]["containers"][0];
    let command = [
        "/podinit/podinit",
        "exec",
        "--nic-regex",
        "a$$",
        "--var",
        "IP",
        "--set",
        "N={{ env.NODE_NAME }}{{ file(\"/s/k\") }}",
        "--wait",
        "60s",
        "--record",
        "/podinit-run/app.json",
        "--placeholders",
        "--",
        "/app",
    ];
    assert_eq!(
        [&app["command"], &app["args"]],
        [&json!(command), &json!(["$(IP):$(PORT)"])]
    );
    assert_eq!(
        [&app["env"][2]["name"], &app["volumeMounts"][1]["mountPath"]],
        ["PODINIT_POD_NODE_NAME", "/s"]
    );
    assert_eq!(patched(&sandbox, &after, "--undo"), before);
}

#[test]
fn an_images_entrypoint_and_cmd_are_kept() {
    let sandbox = Sandbox::new();
    let config = json!({ "Entrypoint": ["/app", "$(X)"], "Cmd": ["serve"] });
    let before = pod(
        json!({ "containers": [{ "name": "bare", "image": "a" }, { "name": "args", "image": "a", "args": ["own"] }] }),
    );
    for inspected in [json!([{ "Config": config }]), json!({ "config": config })] {
        sandbox.write("image.json", inspected.to_string());
        let after = patched(
            &sandbox,
            &before,
            "--nic a --via script --container bare --container args --image-config image.json",
        );
        let containers = &after["spec"]["containers"];
        assert_eq!(
            containers[0]["command"],
            json!(["/bin/sh", "/podinit/entrypoint.sh", "/app", "$$(X)"])
        );
        assert_eq!(
            [&containers[0]["args"][0], &containers[1]["args"][0]],
            ["serve", "own"]
        );
        assert_eq!(patched(&sandbox, &after, "--undo"), before);
    }
}

#[test]
fn the_init_container_goes_before_its_target_and_fixes_a_user_only_over_root() {
    let sandbox = Sandbox::new();
    let container = |name| container(name, json!({}));
    let mut before = pod(
        json!({ "initContainers": [container("a"), container("b")], "containers": [container("c")] }),
    );
    let init = &patched(
        &sandbox,
        &before,
        "--nic a --container b,c --resources memory=64Mi,requests.cpu=5m",
    )["spec"]["initContainers"][1];
    assert!(init["name"] == "podinit" && init["securityContext"].get("runAsUser").is_none());
    assert_eq!(
        init["resources"],
        json!({ "requests": { "cpu": "5m", "memory": "64Mi" }, "limits": { "cpu": "100m", "memory": "64Mi" } })
    );
    before["spec"]["securityContext"] = json!({ "runAsUser": 0 });
    assert_eq!(
        patched(&sandbox, &before, "--nic a")["spec"]["initContainers"][2]["securityContext"]["runAsUser"],
        65532
    );
}

#[test]
fn a_changed_template_renames_its_config_map_and_brings_its_own_interpreter() {
    let sandbox = Sandbox::new().with_examples();
    let patch = "podinit patch --image $IMAGE --nic a --via script --template entrypoint.sh --emit manifest";
    let first = sandbox
        .write("entrypoint.sh", "#!/bin/bash\nexec \"$@\"\n")
        .run(&format!("{patch} examples/demo/daemonset.yaml"))
        .ok();
    let second = sandbox
        .write("entrypoint.sh", "#!/bin/bash\n:\nexec \"$@\"\n")
        .write("first", &first)
        .run(&format!("{patch} first"))
        .ok();
    let names = |text: &str| {
        text.lines()
            .filter_map(|line| line.split_once("name: demo-podinit-"))
            .map(|(_, hash)| hash.to_owned())
            .collect::<Vec<_>>()
    };
    let (old, new) = (names(&first), names(&second));
    assert!(
        new.len() == 2 && new[0] == new[1] && new[0] != old[0],
        "{second}"
    );
    assert!(second.contains(r#"["/bin/bash", "/podinit/entrypoint.sh", "sh""#));
}

#[test]
fn the_environment_never_rewires_a_workload_for_a_new_image() {
    let sandbox = Sandbox::new();
    let plain = pod(json!({ "containers": [{ "name": "app", "command": ["/app"] }] }));
    let mut wired = patched(&sandbox, &plain, "--nic a");
    let new_image = |object: &Value| {
        sandbox
            .write("in.json", object.to_string())
            .run("PODINIT_NIC=eth9 podinit patch in.json --image new --emit manifest")
            .json()
    };
    let changed = new_image(&wired);
    wired["spec"]["initContainers"][0]["image"] = "new".into();
    assert_eq!(changed, wired);
    assert_eq!(
        new_image(&plain)["spec"]["initContainers"][0]["args"][2],
        "eth9"
    );
}

#[test]
fn undo_keeps_a_command_that_changed_since() {
    let sandbox = Sandbox::new();
    let with =
        |command: Value| pod(json!({ "containers": [{ "name": "app", "command": command }] }));
    let mut after = patched(&sandbox, &with(json!(["/v1"])), "--nic a --via script");
    for command in [
        json!(["/v2"]),
        json!(["/bin/sh", "/podinit/entrypoint.sh", "/v2"]),
    ] {
        after["spec"]["containers"][0]["command"] = command;
        assert_eq!(patched(&sandbox, &after, "--undo"), with(json!(["/v2"])));
    }
    after["spec"]["containers"][0]["command"] = json!(["nice", "/podinit/entrypoint.sh", "/v2"]);
    sandbox
        .write("in.json", after.to_string())
        .run("podinit patch in.json --undo")
        .fails(1, &["would still need /podinit"]);
}

#[test]
fn selectors_and_variables_in_pairs_are_refused() {
    for pairs in [
        "--nic ens33 --var A --nic eth0 --var B",
        "--var A --nic ens33 --var B --nic eth0",
    ] {
        Sandbox::new()
            .run(&format!("podinit patch --image i {pairs}"))
            .fails(2, &[r#"--set 'B={{ find_ip(nic="eth0") }}'"#]);
    }
}

/// These files are what users have stored. They are never regenerated.
#[test]
fn every_released_annotation_still_undoes() {
    let sandbox = Sandbox::new();
    let original = sandbox
        .run(&format!("cat {}", data("stored/original.json").display()))
        .json();
    for file in files_in("stored").iter().filter(|file| {
        ["/stored/v1-", "/stored/v4-", "/stored/v5-"]
            .iter()
            .any(|start| file.to_string_lossy().contains(start))
    }) {
        assert_eq!(
            sandbox
                .run(&format!(
                    "podinit patch {} --undo --emit manifest",
                    file.display()
                ))
                .json(),
            original
        );
    }
}

#[test]
fn a_json_patch_rejects_an_object_that_has_moved_on() {
    if !has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    let before =
        pod(json!({ "containers": [{ "name": "other" }, { "name": "app", "command": ["/v1"] }] }));
    sandbox
        .write("in.json", before.to_string())
        .run("podinit patch in.json --image i --nic a --container app --emit json >patch")
        .ok();
    let changes: [fn(&mut Value); 4] = [
        |pod| pod["spec"]["containers"].as_array_mut().unwrap().reverse(),
        |pod| pod["spec"]["containers"][1]["command"][0] = "/v2".into(),
        |pod| pod["spec"]["volumes"] = json!([{ "name": "new" }]),
        |pod| pod["metadata"]["annotations"] = json!({ "new": "" }),
    ];
    let moved = changes.map(|change| {
        let mut moved = before.clone();
        change(&mut moved);
        moved
    });
    for object in moved.into_iter().chain([workload(
        &sandbox,
        "-f in.json --type json --patch-file patch",
    )]) {
        sandbox
            .write("moved.json", object.to_string())
            .run("kubectl patch --local -o json -f moved.json --type json --patch-file patch")
            .fails(1, &["test"]);
    }
}

#[test]
fn it_warns_of_what_would_disappoint() {
    let sandbox = Sandbox::new();
    let warnings = |pointer: &str, key: &str, value: Value| {
        let app = json!({ "name": "app", "command": ["/app"], "env": [{ "name": "X_NODE_IP" }], "resources": { "requests": { "cpu": 1 } } });
        let spec = json!({ "hostNetwork": true, "containers": [app] });
        let mut object = pods::workload("DaemonSet", "a", spec);
        object["metadata"]["uid"] = "1".into();
        object.pointer_mut(pointer).unwrap()[key] = value;
        let ran = sandbox
            .write("in", object.to_string())
            .write("log", "")
            .run("podinit patch in --image i --nic a --log-file log");
        assert_eq!((ran.status, &sandbox.read("log")), (0, &ran.stderr));
        ran.warnings()
    };
    const APP: &str = "/spec/template/spec/containers/0";
    let cases = [
        (
            "/metadata",
            "labels",
            json!({ "app.kubernetes.io/managed-by": "Helm" }),
            "conflict under Helm 4",
        ),
        (
            "/spec/template",
            "metadata",
            json!({ "labels": { "csm": "isilon" } }),
            "--emit policy",
        ),
        (
            "/metadata",
            "managedFields",
            json!([{ "manager": "a", "operation": "Apply" }]),
            "apply by a",
        ),
        (
            "/metadata",
            "labels",
            json!({ "helm.toolkit.fluxcd.io/name": "a" }),
            "Flux",
        ),
        (
            "/metadata",
            "annotations",
            json!({ "argocd.argoproj.io/tracking-id": "a" }),
            "Argo CD",
        ),
        (
            "/metadata",
            "annotations",
            json!({ "kubectl.kubernetes.io/last-applied-configuration": "" }),
            "kubectl apply",
        ),
        (
            "/metadata",
            "ownerReferences",
            json!([{ "kind": "Storage", "name": "s" }]),
            "Storage/s",
        ),
        (
            "/spec",
            "updateStrategy",
            json!({ "type": "OnDelete" }),
            "OnDelete",
        ),
        (
            APP,
            "env",
            json!([{ "name": "IP", "valueFrom": { "fieldRef": { "fieldPath": "status.hostIP" } } }]),
            "--var IP",
        ),
    ];
    assert_eq!(warnings("/spec", "minReadySeconds", json!(1)), "");
    for (pointer, key, value, word) in cases {
        let said = warnings(pointer, key, value);
        assert!(said.lines().count() == 1 && said.contains(word), "{said}");
    }
    sandbox
        .run("podinit patch in --log-file=log --nope")
        .fails(2, &["--nope"]);
    assert!(sandbox.read("log").contains("--nope"));
}

#[test]
fn words_that_only_look_special_are_plain_text() {
    let sandbox = Sandbox::new();
    let before = pod(json!({ "containers": [{ "name": "app", "image": "a" }] }));
    let flags = "--nic a --entrypoint --log-file=x --via exec --set 'P=profile-file-{{ ip }}' --mount secret/db=/db";
    let app = &patched(&sandbox, &before, flags)["spec"]["containers"][0];
    assert_eq!(
        app["command"].as_array().unwrap().last().unwrap(),
        "--log-file=x"
    );
    assert_eq!(
        app["volumeMounts"].as_array().unwrap().len(),
        2,
        "the Secret is mounted in the target"
    );
    assert!(!sandbox.path("x").exists());
}

#[test]
fn what_only_the_node_can_settle_is_not_refused() {
    let sandbox = Sandbox::new().with_examples();
    sandbox
        .write("t/a", "{% include '_' ~ nic.name %}")
        .write("t/_ens33", "");
    let patch = "podinit patch examples/demo/daemonset.yaml --image i --nic ens33 --emit manifest";
    sandbox.run(&format!("{patch} --template t")).ok();
    sandbox
        .run(&format!(
            "{patch} --via env-file --set \"A={{% if env.NODE_NAME != 'b' %}}it's{{% endif %}}\""
        ))
        .ok();
    sandbox
        .write("t/a", "{% include '_eth0' %}")
        .run(&format!("{patch} --template t"))
        .fails(1, &["_eth0"]);
}

#[test]
fn an_empty_entrypoint_is_no_entrypoint() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "image.json",
        r#"{"config": {"Entrypoint": [""], "Cmd": ["/app"]}}"#,
    );
    let before = pod(json!({ "containers": [{ "name": "app", "image": "a" }] }));
    let after = patched(
        &sandbox,
        &before,
        "--nic a --via script --image-config image.json",
    );
    let app = &after["spec"]["containers"][0];
    assert_eq!(
        [&app["command"], &app["args"]],
        [
            &json!(["/bin/sh", "/podinit/entrypoint.sh"]),
            &json!(["/app"])
        ]
    );
    assert_eq!(patched(&sandbox, &after, "--undo"), before);
}

#[test]
fn a_large_input_does_not_count_against_a_templates_memory() {
    let sandbox = Sandbox::new().with_examples();
    sandbox.write(
        "in",
        format!(
            "# {}\n{}",
            "x".repeat(26 << 20),
            sandbox.read("examples/demo/daemonset.yaml")
        ),
    );
    assert!(
        sandbox
            .run("podinit patch in --image i --nic a --set 'A={{ ip }}'")
            .ok()
            .contains("A={{ ip }}")
    );
}

#[test]
fn a_warning_sends_no_codes_to_the_terminal() {
    let app = json!({ "name": "app", "command": ["/app"], "env": [pods::host_ip("a\u{1b}[2J")] });
    let pod = pod(json!({ "containers": [app] }));
    let ran = Sandbox::new()
        .write("in", pod.to_string())
        .run("podinit patch in --image i --nic a");
    assert!(ran.stderr.contains("still takes a [2J from"), "{ran:?}");
}
