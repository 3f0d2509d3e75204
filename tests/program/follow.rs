//! What `patch` makes of probes and `httpGet` hooks.

use serde_json::{Value, json};

use crate::fixtures::{data, strings};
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
        let start = [
            "/podinit/podinit",
            "probe",
            "--record",
            "/podinit-run/app.json",
            "--port",
        ];
        json!({ "command": ([&start, words].concat()) })
    };
    assert_eq!(
        app["livenessProbe"],
        json!({ "exec": probe(&["9100", "--timeout", "1s"]), "periodSeconds": 2, "timeoutSeconds": 3 })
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
    assert!(app["command"].to_string().contains("--watch"));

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
fn undo_puts_a_probe_back_on_its_own_lines() {
    let manifest = "\
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers:
    - name: app
      image: app
      command: [/app]
      readinessProbe:
        httpGet:
          port: 80
        periodSeconds: 5 # often
      livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 5}
";
    let wire = "podinit patch in --image i --nic a --network pod --emit manifest";
    let undone = Sandbox::new()
        .write("in", manifest)
        .run(&format!("{wire} | podinit patch --undo --emit manifest"))
        .ok();
    assert_eq!(undone, manifest);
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
fn every_kind_of_request_is_followed_under_every_way_whatever_the_command_says() {
    let sandbox = Sandbox::new();
    let server = server_with(&json!({
        "command": ["/app"],
        "livenessProbe": { "grpc": { "port": 9100 } },
        "readinessProbe": { "httpGet": { "port": "metrics", "scheme": "HTTPS" } },
        "lifecycle": { "preStop": { "httpGet": { "port": 9100, "path": "/$(A)" } } },
    }));
    for way in [
        "exec",
        "script",
        "env-file",
        "none --configmap t",
        "exec --image-volume",
    ] {
        let wired = patched(
            &sandbox,
            &server,
            &format!("--nic ens33 --var IP --via {way}"),
        );
        let app = &wired["spec"]["containers"][0];
        let words = |handler: &Value| strings(&handler["exec"]["command"])[4..].join(" ");
        assert_eq!(
            words(&app["livenessProbe"]),
            "--port 9100 --timeout 1s --grpc="
        );
        assert_eq!(
            words(&app["readinessProbe"]),
            "--port 9100 --timeout 1s --https --path=/"
        );
        assert_eq!(
            words(&app["lifecycle"]["preStop"]),
            "--port 9100 --hook --path=/$(A)"
        );
        assert_eq!(
            sandbox
                .write("wired", wired.to_string())
                .run("podinit check wired")
                .ok(),
            "",
            "{way}"
        );
        assert_eq!(patched(&sandbox, &wired, "--undo"), server, "{way}");
    }
    let no_address = patched(&sandbox, &server, "--set A=b");
    assert!(no_address["spec"]["containers"][0]["livenessProbe"]["grpc"].is_object());
}

#[test]
fn what_cannot_follow_is_refused_with_a_way_out() {
    let sandbox = Sandbox::new();
    let cases = [
        (
            json!({ "httpGet": { "port": 80, "protocol": "HTTP2" } }),
            "field protocol",
        ),
        (
            json!({ "grpc": { "port": 80 }, "jitter": 1 }),
            "field jitter",
        ),
        (json!({ "tcpSocket": { "port": "other" } }), "does not list"),
    ];
    let patch = "podinit patch in --image p:1 --nic ens33 --var IP";
    for (probe, reason) in cases {
        sandbox.write(
            "in",
            server_with(&json!({ "startupProbe": probe })).to_string(),
        );
        sandbox
            .run(patch)
            .fails(1, &["startupProbe", reason, "--probes keep"]);
        sandbox.run(&format!("{patch} --probes keep")).ok();
    }
    sandbox
        .run(&format!("{patch} --via script --watch"))
        .fails(2, &["--watch", "--via exec"]);
    for flag in ["--watch", "--probes follow"] {
        sandbox
            .run(&format!("podinit patch in --image p:1 --set A=b {flag}"))
            .fails(2, &[flag, "selector"]);
    }
}
