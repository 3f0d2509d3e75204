//! `podinit patch --watch` and `--probes follow`, and the warning about probes.

use serde_json::{Value, json};

use crate::fixtures::data;
use crate::kustomize::{assert_kustomize_agrees, has_kustomize};
use crate::patch::{assert_forms_agree, patched};
use crate::support::Sandbox;
use crate::support::pods::{pod, without_host_network};

const FOLLOW: &str = "--nic ens33 --var IP --via exec --watch --probes follow";

fn server() -> Value {
    pod(json!({ "containers": [{
        "name": "app", "image": "app", "command": ["/app", "--listen=$(IP):9100"],
        "ports": [{ "name": "metrics", "containerPort": 9100 }],
        "livenessProbe": { "tcpSocket": { "port": "metrics" }, "periodSeconds": 2 },
        "readinessProbe": {
            "httpGet": { "path": "/ready?$(A)", "port": 9100, "httpHeaders": [{ "name": "Host", "value": "a" }] },
            "timeoutSeconds": 3,
        },
        "startupProbe": { "httpGet": { "host": "127.0.0.1", "port": 9101 } },
    }] }))
}

fn server_with(changes: &Value) -> Value {
    let mut server = server();
    for (field, value) in changes.as_object().unwrap() {
        server["spec"]["containers"][0][field] = value.clone();
    }
    server
}

#[test]
fn probes_of_the_pods_ip_become_podinit_probe() {
    let sandbox = Sandbox::new();
    let wired = patched(&sandbox, &server(), FOLLOW);
    let app = &wired["spec"]["containers"][0];
    let probe = |words: &[&str]| {
        let start = ["/podinit/podinit", "probe", "--nic", "ens33", "--port"];
        json!({ "command": ([&start, words].concat()) })
    };
    assert_eq!(
        app["livenessProbe"],
        json!({ "exec": probe(&["9100", "--timeout", "1s"]), "periodSeconds": 2 })
    );
    assert_eq!(
        app["readinessProbe"]["exec"],
        probe(&[
            "9100",
            "--timeout",
            "3s",
            "--path=/ready?$$(A)",
            "--header=Host: a"
        ])
    );
    assert_eq!(
        app["startupProbe"],
        server()["spec"]["containers"][0]["startupProbe"]
    );
    assert!(
        app["command"]
            .to_string()
            .contains(r#""--watch","--placeholders","--","/app""#)
    );

    assert_eq!(patched(&sandbox, &wired, FOLLOW), wired);
    assert_eq!(patched(&sandbox, &wired, "--undo"), server());
    let kept = patched(&sandbox, &wired, "--nic ens33 --var IP --probes keep");
    assert_eq!(
        kept["spec"]["containers"][0]["livenessProbe"],
        server()["spec"]["containers"][0]["livenessProbe"]
    );
}

#[test]
fn every_form_and_the_wiring_file_agree() {
    if !has_kustomize() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("in", server().to_string());
    let patch = format!("podinit patch in --image p:1 {FOLLOW}");
    assert_kustomize_agrees(&sandbox, &patch);
    assert_forms_agree(&sandbox, "in", |emit| format!("{patch} --emit {emit}"));

    let spec = "{image: 'p:1', nic: ens33, var: IP, via: exec, watch: true, probes: follow, targets: [{workload: '*'}]}";
    sandbox.write(
        "w.yaml",
        format!("apiVersion: podinit/v1\nkind: Wiring\nspec: {spec}\n"),
    );
    assert_eq!(
        sandbox
            .run("podinit patch in --config w.yaml --emit manifest")
            .ok(),
        sandbox.read("manifest")
    );

    sandbox.run("mv manifest wired; podinit check wired").ok();
    assert_forms_agree(&sandbox, "wired", |emit| {
        format!("podinit patch wired --undo --emit {emit}")
    });
}

#[test]
fn a_stored_record_with_probes_is_undone() {
    let command = format!(
        "podinit patch {} --undo --emit manifest",
        data("stored/v2-probes.json").display()
    );
    assert_eq!(
        Sandbox::new().run(&command).json(),
        without_host_network(server())
    );
}

#[test]
fn what_cannot_follow_is_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    let cases = [
        (
            json!({ "httpGet": { "port": 443, "scheme": "HTTPS" } }),
            "HTTPS",
        ),
        (json!({ "grpc": { "port": 9000 } }), "gRPC"),
        (json!({ "tcpSocket": { "port": "other" } }), "does not list"),
    ];
    for (probe, reason) in cases {
        sandbox
            .write(
                "in",
                server_with(&json!({ "startupProbe": probe })).to_string(),
            )
            .run(&format!("podinit patch in --image p:1 {FOLLOW}"))
            .fails(1, &["startupProbe", reason]);
    }
    for flag in ["--watch", "--probes follow"] {
        sandbox
            .run(&format!(
                "podinit patch in --image p:1 --nic a --via script {flag}"
            ))
            .fails(2, &[flag, "--via exec"]);
        sandbox
            .run(&format!(
                "podinit patch in --image p:1 --via exec --set A=b {flag}"
            ))
            .fails(2, &[flag, "selector"]);
    }
}

#[test]
fn the_probes_that_the_new_address_would_break_are_followed_or_warned_of() {
    let sandbox = Sandbox::new();
    let exec = json!({ "exec": { "command": ["true"] } });
    let cases = [
        (json!({}), true),
        (
            json!({ "command": ["/app", "--bind-address", "$(IP)"] }),
            true,
        ),
        (
            json!({ "command": ["sh", "-c", "exec app -p ${IP}:9100"] }),
            true,
        ),
        (json!({ "command": ["/app", "--listen=$(IP):80"] }), false),
        (
            json!({ "command": ["/app", "--advertise-address=$(IP):9100"] }),
            false,
        ),
        (json!({ "command": ["/app"] }), false),
        (
            json!({ "command": ["/app", "--bind=$(B)"], "env": [{ "name": "A", "value": "$(IP)" }, { "name": "B", "value": "$(A)" }] }),
            true,
        ),
        (
            json!({ "livenessProbe": exec, "readinessProbe": exec }),
            false,
        ),
    ];
    for (changes, warns) in cases {
        sandbox.write("in", server_with(&changes).to_string());
        let patch = "podinit patch in --image p:1 --nic ens33 --var IP";
        let kept = sandbox.run(&format!("{patch} --probes keep"));
        assert_eq!(
            kept.warnings().contains("probe"),
            warns,
            "{changes}: {kept:?}"
        );
        let ran = sandbox.run(patch);
        assert!(!ran.warnings().contains("probe"), "{changes}: {ran:?}");
        assert_eq!(ran.ok().contains("- probe\n"), warns, "{changes}");
    }
    let mixed = json!({ "livenessProbe": { "grpc": { "port": 9100 } }, "startupProbe": { "tcpSocket": { "port": 1 } } });
    let ran = sandbox
        .write("in", server_with(&mixed).to_string())
        .run("podinit patch in --image p:1 --nic ens33 --var IP");
    assert!(
        ran.stderr.contains("follow the address: readinessProbe\n"),
        "{ran:?}"
    );
    assert!(
        ran.warnings().contains("sends its livenessProbe to") && ran.warnings().contains("gRPC"),
        "{ran:?}"
    );
}
