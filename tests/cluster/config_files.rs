//! Rendered config files, as real programs read and write them.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Space, eventually};
use crate::support::pods::named_pod;

const PASSWORD: &str = r#"it's "a" #b: $c $(d) \e"#;

fn create(space: &Space, name: &str, app: Value, flags: &str) {
    let spec = json!({ "nodeName": "node-a", "hostNetwork": true, "terminationGracePeriodSeconds": 1, "containers": [app] });
    space.write_pod(&named_pod(name, spec));
    let patch =
        format!("podinit patch pod.json --image $IMAGE --nic ens33 {flags} --emit manifest");
    space.run(&format!("{patch} | kubectl create -f -")).ok();
}

/// etcd shows its name to any client, so the password goes there.
#[test]
fn a_real_server_reads_a_password_from_yaml_and_from_json() {
    let yaml = "name: {{ file('/secret/password') }}
data-dir: /tmp/data
listen-client-urls: http://{{ ip | hostport(file('/settings/yaml')) }}
advertise-client-urls: http://{{ ip | hostport(file('/settings/yaml')) }}
listen-peer-urls: http://127.0.0.1:23811
";
    let json = r#"{"name": "{{ file('/secret/password') }}", "data-dir": "/tmp/data",
"listen-client-urls": "http://{{ ip | hostport(file('/settings/json')) }}",
"advertise-client-urls": "http://{{ ip | hostport(file('/settings/json')) }}",
"listen-peer-urls": "http://127.0.0.1:23812"}"#;
    let space = Space::new();
    space.write("password", PASSWORD);
    space
        .run("kubectl create secret generic s --from-file password")
        .ok();
    space
        .run("kubectl create configmap c --from-literal yaml=23791 --from-literal json=23792")
        .ok();
    let formats = [("yaml", yaml, 23791), ("json", json, 23792)];
    for (format, template, _) in formats {
        space.write(&format!("etcd.{format}.j2"), template);
        let command = [
            "/usr/local/bin/etcd",
            "--config-file",
            &format!("/podinit/etcd.{format}"),
        ];
        let app = json!({ "name": "app", "image": "registry.example/etcd:3", "command": command });
        let flags = format!(
            "--via none --template etcd.{format}.j2 --mount secret/s=/secret --mount configmap/c=/settings"
        );
        create(&space, format, app, &flags);
    }
    for (format, _, port) in formats {
        let list = format!(
            "ip netns exec podinit-node-a etcdctl --endpoints 10.91.0.11:{port} member list -w json"
        );
        let members = eventually("etcd", || {
            serde_json::from_str::<Value>(&space.run(&list).stdout).ok()
        });
        assert_eq!(members["members"][0]["name"], PASSWORD, "{format}");
    }
}

#[test]
fn a_program_can_write_a_placed_file_whose_mode_allows_that() {
    let space = Space::new();
    space.write("own.conf", "{{ ip }}");
    let script = "echo more >>/etc/app/own.conf && exec sleep 86400";
    let app = json!({ "name": "app", "image": "busybox:1.37", "command": ["sh", "-c", script], "securityContext": { "runAsUser": 1000 } });
    let places = [
        ("folder", "/etc/app"),
        ("file", "own.conf=/etc/app/own.conf"),
    ];
    for (name, place) in places {
        create(
            &space,
            name,
            app.clone(),
            &format!("--via none --template own.conf --mode 0600 --place {place}"),
        );
    }
    for (name, _) in places {
        let file = space
            .process_on(name, "node-a", "app")
            .path("/etc/app/own.conf");
        eventually("the write", || {
            (fs::read_to_string(&file).ok()? == "10.91.0.11\nmore\n").then_some(())
        });
    }
}

#[test]
fn a_placed_script_starts_in_an_image_whose_user_is_not_root() {
    let space = Space::new();
    space.write("run", "#!/bin/sh\nexport SEEN={{ ip }}\nexec sleep 86400\n");
    let app =
        json!({ "name": "app", "image": "registry.example/non-root:1", "command": ["/opt/run"] });
    create(
        &space,
        "a",
        app,
        "--render each-start --template run --place run=/opt/run",
    );
    eventually("the script", || {
        let process = space.process_on("a", "node-a", "app");
        (process.uid == 1234 && process.env.get("SEEN")? == "10.91.0.11").then_some(())
    });
}
