//! `--place` and `--via none`, and mounts that the user added to the wiring.

use serde_json::{Value, json};

use crate::fixtures::{data, with_node};
use crate::patch::{assert_forms_agree, has_kubectl, patched};
use crate::support::Sandbox;
use crate::support::pods::{pod, without_host_network};

const TEMPLATE: &str = "--nic ens33 --template app.conf.j2";

/// A container with no command, and a ConfigMap at /etc/app.
fn reader() -> Value {
    pod(json!({
        "containers": [{ "name": "app", "image": "app", "volumeMounts": [{ "name": "config", "mountPath": "/etc/app/" }] }],
        "volumes": [{ "name": "config", "configMap": { "name": "app" } }],
    }))
}

fn sandbox() -> Sandbox {
    let sandbox = with_node();
    sandbox
        .write("app.conf.j2", "bind {{ ip }}\n")
        .write("in", reader().to_string());
    sandbox
}

fn wired(sandbox: &Sandbox, flags: &str) -> Value {
    patched(
        sandbox,
        &reader(),
        &format!("--nic ens33 --configmap t {flags}"),
    )
}

#[test]
fn a_file_or_a_directory_is_mounted_and_the_command_is_left_alone() {
    let sandbox = sandbox();
    let file = wired(&sandbox, "--via none --place app.conf=/opt/app.conf");
    let mut wanted = reader()["spec"]["containers"][0].take();
    wanted["volumeMounts"].as_array_mut().unwrap().push(
        json!({ "name": "podinit", "mountPath": "/opt/app.conf", "subPath": "app.conf", "readOnly": true }),
    );
    assert_eq!(file["spec"]["containers"][0], wanted);

    let directory = wired(&sandbox, "--via none --place /etc/app");
    wanted["volumeMounts"] =
        json!([{ "name": "podinit", "mountPath": "/etc/app", "readOnly": true }]);
    assert_eq!(directory["spec"]["containers"][0], wanted);
    assert_eq!(patched(&sandbox, &directory, "--undo"), reader());
}

#[test]
fn a_placed_directory_holds_the_templates_and_no_hand_over_file() {
    let sandbox = sandbox();
    sandbox
        .run("mkdir podinit-templates; cp app.conf.j2 podinit-templates")
        .ok();
    for via in ["none", "script", "exec", "env-file"] {
        let pod = wired(
            &sandbox,
            &format!("--via {via} --render once --entrypoint /app --place /etc/app"),
        );
        let args = crate::fixtures::strings(&pod["spec"]["initContainers"][0]["args"]).join(" ");
        let args = args
            .replace(" /podinit", " podinit")
            .replace("/dev/termination-log", "report");
        let mount = &pod["spec"]["containers"][0]["volumeMounts"][0];
        let below = mount["subPath"].as_str().unwrap_or(".");
        let script = format!(
            "rm -rf podinit; mkdir -p podinit-run; podinit {args} --from node.json; cd podinit/{below}; ls -A; cat app.conf"
        );
        assert_eq!(sandbox.run(&script).ok(), "app.conf\nbind 10.91.0.11\n");
    }
}

#[test]
fn the_forms_agree_and_check_sees_a_mount_that_came_back() {
    if !has_kubectl() {
        return;
    }
    let sandbox = sandbox();
    let flags = "--image p:1 --nic ens33 --configmap t --via none --place /etc/app";
    assert_forms_agree(&sandbox, "in", |emit| {
        format!("podinit patch in {flags} --emit {emit}")
    });
    sandbox.run("mv manifest wired; podinit check wired").ok();
    assert_eq!(
        sandbox.run(&format!("podinit patch wired {flags}")).ok(),
        "{}\n"
    );
    assert_forms_agree(&sandbox, "wired", |emit| {
        format!("podinit patch wired --undo --emit {emit}")
    });

    let mut lost = wired(&sandbox, "--via none --place /etc/app");
    lost["spec"]["containers"] = reader()["spec"]["containers"].take();
    let ran = sandbox
        .write("lost", lost.to_string())
        .run("podinit check lost");
    assert!(
        ran.status == 1 && ran.stdout.contains("output at /etc/app"),
        "{ran:?}"
    );
}

#[test]
fn what_could_not_be_mounted_is_refused() {
    let sandbox = sandbox();
    let cases = [
        (
            "--place app.conf=/etc/app/app.conf",
            1,
            "--place /etc/app/,",
        ),
        ("--place /etc", 1, "--place NAME=PATH"),
        ("--place app.conf.j2=/a", 1, "did you mean app.conf?"),
        ("--place app.conf=/a/", 2, "the file's name"),
        ("--place etc", 2, "absolute"),
        ("--place /podinit/a", 2, "clashes"),
        ("--place /a --place app.conf=/a/b", 2, "inside another"),
    ];
    for (flags, status, words) in cases {
        let command =
            format!("podinit patch in --image p:1 {TEMPLATE} --via none --emit manifest {flags}");
        sandbox.run(&command).fails(status, &[words]);
    }
    sandbox
        .run("podinit patch in --image p:1 --nic ens33 --via none")
        .fails(2, &["--template"]);
    sandbox
        .run("podinit render --nic lo --via none")
        .fails(2, &["--template"]);
}

#[test]
fn a_stored_record_of_version_2_is_undone() {
    let command = format!(
        "podinit patch {} --undo --emit manifest",
        data("stored/v2-place.json").display()
    );
    assert_eq!(
        Sandbox::new().run(&command).json(),
        without_host_network(reader())
    );
}

#[test]
fn mounts_that_were_added_by_hand_outlast_another_patch() {
    let sandbox = sandbox();
    let flags = "--via env-file --mount secret/s=/s";
    let mut edited = wired(&sandbox, flags);
    let own = json!([
        { "name": "podinit", "mountPath": "/etc/a.conf", "subPath": "a.conf" },
        { "name": "podinit-mount-0", "mountPath": "/s", "readOnly": true },
    ]);
    let spec = &mut edited["spec"];
    spec["containers"][0]["volumeMounts"]
        .as_array_mut()
        .unwrap()
        .splice(..0, own.as_array().unwrap().clone());
    spec["initContainers"][0]["volumeMounts"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "name": "config", "mountPath": "/c" }));
    assert_eq!(
        patched(
            &sandbox,
            &edited,
            &format!("--nic ens33 --configmap t {flags}")
        ),
        edited
    );

    sandbox
        .run("podinit patch in.json --image p:1 --nic ens33 --via env-file")
        .fails(1, &["podinit-mount-0 at /s", "by hand"]);
    let undone = sandbox.run("podinit patch in.json --undo --emit manifest");
    assert!(
        undone.stderr.contains("podinit at /etc/a.conf"),
        "{undone:?}"
    );
    assert_eq!(undone.json(), reader());
}

#[test]
fn a_binary_file_is_stored_in_the_configmap_as_base64() {
    let sandbox = Sandbox::new();
    sandbox.write("t/store.jks", b"\xfe\xed\0{{\r\n\xff");
    let encoded = sandbox.run("base64 t/store.jks").ok();
    let patch = "podinit patch \"$REPO/examples/demo/daemonset.yaml\" --image p:1 --nic a --template t --place store.jks=/a --emit manifest";
    let manifest = sandbox.run(patch).ok();
    assert!(
        manifest.contains(&format!("store.jks: {}", encoded.trim())),
        "{manifest}"
    );
}

#[test]
fn an_undo_says_that_the_program_will_read_raw_templates() {
    let app = json!({ "name": "app", "command": ["/app"], "volumeMounts": [{ "name": "c", "mountPath": "/etc/app" }] });
    let pod = pod(
        json!({ "containers": [app], "volumes": [{ "name": "c", "configMap": { "name": "own" } }] }),
    );
    for (templates, warns) in [("own", true), ("other", false)] {
        let patch = format!(
            "podinit patch in --image p:1 --nic a --configmap {templates} --place /etc/app --emit manifest"
        );
        let undone = Sandbox::new()
            .write("in", pod.to_string())
            .run(&format!("{patch} | podinit patch --undo"));
        assert_eq!(
            undone
                .stderr
                .contains("raw templates of ConfigMap own at /etc/app"),
            warns,
            "{undone:?}"
        );
    }
}
