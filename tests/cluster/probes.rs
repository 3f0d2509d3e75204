//! Probes find their server wherever it listens, and judge it as kubelet does.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Space, eventually};
use crate::policy::{POLICY, admitted};
use crate::support::pods::{container, host_ip, named_pod};

const PATCH: &str = "podinit patch pod.json --image $IMAGE --nic ens33 --var IP";

fn on_node_a(name: &str, containers: Vec<Value>) -> Value {
    named_pod(
        name,
        json!({ "nodeName": "node-a", "terminationGracePeriodSeconds": 1, "containers": containers }),
    )
}

/// A container that only has probes. With `hostNetwork`, any server of the node can answer them.
fn prober(number: usize, mut fields: Value) -> Value {
    for probe in ["startupProbe", "readinessProbe"] {
        if fields[probe].is_object() {
            (
                fields[probe]["periodSeconds"],
                fields[probe]["failureThreshold"],
            ) = (2.into(), 60.into());
        }
    }
    (fields["image"], fields["command"]) = (json!("busybox:1.37"), json!(["sleep", "999"]));
    container(&format!("c{number}"), fields)
}

fn await_ready(space: &Space, pod: &str) {
    space
        .run(&format!(
            "kubectl wait pod/{pod} --for condition=Ready --timeout 180s"
        ))
        .ok();
}

/// Starts an etcd with HTTP and gRPC at `port`, and HTTPS at the next one, on the new address. The two ports after
/// those are on the pod's IP, and two more on all addresses.
fn start_etcd(space: &Space, port: u16) {
    let hosts = ["$(IP)", "10.90.0.11", "0.0.0.0"]
        .into_iter()
        .zip((port..).step_by(2));
    let urls = Vec::from_iter(
        hosts.map(|(host, port)| format!("http://{host}:{port},https://{host}:{}", port + 1)),
    );
    let peer = format!("http://127.0.0.1:{}", port + 6);
    let etcd = json!({
        "name": "etcd", "image": "registry.example/etcd:3", "env": [host_ip("IP")],
        "command": [
            "/usr/local/bin/etcd", "--auto-tls", "--unsafe-no-fsync", "--listen-client-urls", urls.join(","), "--advertise-client-urls", urls[0],
            "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", format!("default={peer}"),
        ],
        "startupProbe": { "grpc": { "port": port }, "periodSeconds": 1, "failureThreshold": 120 },
        "readinessProbe": { "httpGet": { "scheme": "HTTPS", "port": port + 1, "path": "/health" }, "periodSeconds": 5 },
    });
    space
        .write_pod(&on_node_a("etcd", vec![etcd]))
        .run(&format!("{PATCH} --emit manifest | kubectl create -f -"))
        .ok();
    await_ready(space, "etcd");
}

#[test]
fn a_pod_is_ready_wherever_its_server_listens_by_every_way() {
    let space = Space::new();
    start_etcd(&space, 6600);
    let mut containers = Vec::new();
    for port in [6600, 6602, 6604] {
        let http = json!({ "httpGet": { "port": port, "path": "/health" } });
        let https =
            json!({ "httpGet": { "port": port + 1, "path": "/health", "scheme": "HTTPS" } });
        // A container whose postStart hook does not arrive is ended.
        let by_http = json!({ "startupProbe": http, "readinessProbe": https, "lifecycle": { "postStart": http } });
        let by_others = json!({ "startupProbe": { "tcpSocket": { "port": port } }, "readinessProbe": { "grpc": { "port": port } } });
        for fields in [by_http, by_others] {
            containers.push(prober(containers.len(), fields));
        }
    }
    space.write("app.conf.j2", "{{ ip }}");
    let ways = [
        ("exec", ""),
        ("env-file", "--via env-file-1.34"),
        ("script", "--via script"),
        ("files", "--via none --template app.conf.j2"),
        ("image-volume", "--image-volume"),
        ("policy", POLICY),
    ];
    for (name, flags) in ways {
        space.write_pod(&on_node_a(name, containers.clone()));
        let emit = if flags == POLICY {
            ""
        } else {
            "--emit manifest"
        };
        space
            .run(&format!(
                "{PATCH} --container '*' {flags} {emit} | kubectl create -f -"
            ))
            .ok();
        if flags == POLICY {
            admitted(&space, "pod.json");
            space.run("kubectl create -f pod.json").ok();
        }
        await_ready(&space, name);
        space
            .run(&format!("kubectl delete pod {name} --wait=false"))
            .ok();
    }
}

/// Each probe, with whether its server is healthy. `servers.py` is at `port`, OpenSSL two on, and etcd four on.
fn table(port: u16) -> Vec<(Value, bool)> {
    let get = |path: &str, to: &str, want: &str| {
        let headers = json!([{ "name": "To", "value": to }, { "name": "Want", "value": want }]);
        json!({ "httpGet": { "port": port, "path": path, "httpHeaders": headers } })
    };
    let https = |port: u16| json!({ "httpGet": { "port": port, "scheme": "HTTPS" } });
    let grpc = |port: u16, service: &str| json!({ "grpc": { "port": port, "service": service } });
    let (tls_1_2, closed, etcd) = (port + 2, port + 3, port + 6);

    let mut table = Vec::new();
    for path in ["/399", "/hints", "/endless-body"] {
        table.push((get(path, "", ""), true));
    }
    for path in [
        "/400",
        "/garbage",
        "/closes",
        "/short",
        "/silent",
        "/endless-headers",
    ] {
        table.push((get(path, "", ""), false));
    }
    for (path, sent) in [
        ("a?b=%20#c", "/a?b=%20"),
        ("http://other:1/a", "/a"),
        ("//other/a", "/a"),
        ("/a b/é%2F[c]", "/a%20b/%C3%A9/%5Bc%5D"),
        ("/a%2F[c]", "/a%2F[c]"),
        ("/100%?a", "/100%25%3Fa"),
    ] {
        table.push((get(path, "", sent), true));
    }
    for (to, is_healthy) in [
        ("x/../200", true),
        ("/503", false),
        ("/redirect", false),
        ("http://192.0.2.1/503", true),
        (&format!("https://10.90.0.11:{tls_1_2}/"), true),
        (&format!("https://10.90.0.11:{closed}/"), false),
    ] {
        table.push((get("/redirect", to, ""), is_healthy));
    }
    table.extend([
        (https(tls_1_2), true),
        (https(port), false),
        (json!({ "tcpSocket": { "port": closed } }), false),
        (grpc(etcd, ""), true),
        (grpc(etcd, "unknown"), false),
        (grpc(port + 1, "up"), true),
        (grpc(port + 1, "down"), false),
        (grpc(port + 1, "silent"), false),
        (grpc(port, ""), false),
    ]);
    table
}

#[test]
fn kubelet_and_podinit_give_each_server_the_same_verdict() {
    let space = Space::new();
    start_etcd(&space, 6624);
    space
        .run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout key.pem -out cert.pem")
        .ok();
    let script = "openssl s_server -quiet -www -tls1_2 -accept 6622 -cert cert.pem -key key.pem </dev/null &>/dev/null &
        python3 $REPO/tests/cluster/servers.py 6620; kill $!";
    let mut servers = space.command("ip");
    servers.args(["netns", "exec", "podinit-node-a", "bash", "-c", script]);
    let mut servers = servers.stdin(Stdio::piped()).spawn().unwrap();

    let table = table(6620);
    let containers = table.iter().enumerate().map(|(number, (probe, _))| {
        let mut probe = probe.clone();
        probe["timeoutSeconds"] = 3.into();
        prober(number, json!({ "readinessProbe": probe }))
    });
    space
        .write_pod(&on_node_a("table", containers.collect()))
        .run("kubectl create -f pod.json")
        .ok();
    let kubelets_verdicts = || -> Option<Vec<bool>> {
        let pod = space.pods("table").pop()?;
        let verdict = |number| {
            let mut all = pod["status"]["containerStatuses"].as_array()?.iter();
            let status = all.find(|status| {
                status["name"] == format!("c{number}") && status["started"] == true
            })?;
            status["ready"].as_bool()
        };
        (0..table.len()).map(verdict).collect()
    };
    eventually("every container to start", kubelets_verdicts);
    // A container is not ready until a probe has passed, so each gets the time for a few.
    std::thread::sleep(Duration::from_secs(8));
    let passes_the_healthy = |verdicts: &Vec<bool>| {
        table
            .iter()
            .zip(verdicts)
            .all(|((_, is_healthy), verdict)| *verdict || !is_healthy)
    };
    let by_kubelet = eventually("kubelet's verdicts", || {
        kubelets_verdicts().filter(passes_the_healthy)
    });
    space.run("kubectl delete pod table --wait=false").ok();

    let wired = space
        .run(&format!("{PATCH} --container '*' --emit manifest"))
        .json();
    for (number, (probe, is_healthy)) in table.iter().enumerate() {
        let command = wired["spec"]["containers"][number]["readinessProbe"]["exec"]["command"]
            .as_array()
            .unwrap();
        let mut run = space.command("ip");
        run.args([
            "netns",
            "exec",
            "podinit-node-a",
            "timeout",
            "10",
            "podinit",
            "probe",
            "--nic",
            "eth0",
        ]);
        let output = run
            .args(command[4..].iter().map(|word| word.as_str().unwrap()))
            .output()
            .unwrap();
        assert_eq!(
            (by_kubelet[number], output.status.code()),
            (*is_healthy, Some(i32::from(!is_healthy))),
            "{probe}: {output:?}"
        );
    }
    drop(servers.stdin.take());
    servers.wait().unwrap();
}
