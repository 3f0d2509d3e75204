//! One command with the defaults reaches every use in a pod: real Redis, by each way of applying it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::harness::{Space, eventually};
use crate::policy::{POLICY, admitted};
use crate::support::pods::pod_of;

const FLAGS: &str = "--image=$IMAGE --cidr=10.91.0.0/24 --var=HOST_IP";
const STORAGE: &str = "10.91.0.11";

/// Sends one command to Redis at node-a's storage address.
fn ask(port: u16, command: &str) -> impl Iterator<Item = String> + use<> {
    let mut stream = TcpStream::connect((STORAGE, port)).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    write!(stream, "{command}\r\n").unwrap();
    BufReader::new(stream).lines().map_while(Result::ok)
}

/// Each test has ports of its own, as all share the node's network.
fn space_for(port: u16) -> Space {
    let space = Space::new();
    space.write(
        "examples/redis/chart/values.yaml",
        format!("{{port: {port}, nodeName: node-a}}"),
    );
    space
}

fn assert_every_use_has_the_storage_address(space: &Space, port: u16) {
    space
        .run("kubectl rollout status statefulset/redis --timeout 180s")
        .ok();
    let sockets = space
        .run("ip netns exec podinit-node-a ss -Hltn | awk '{print $4}'")
        .ok();
    for port in [port, port + 1000] {
        let bound = sockets
            .lines()
            .filter(|socket| socket.ends_with(&format!(":{port}")));
        assert_eq!(Vec::from_iter(bound), [format!("{STORAGE}:{port}")]);
    }
    assert_eq!(
        ask(port, "config get replica-announce-ip").nth(4).unwrap(),
        STORAGE
    );
    // By the fourth readiness probe, a liveness probe of the pod's IP would have ended the server.
    eventually("more probes", || {
        ask(port, "get probed")
            .nth(1)?
            .parse()
            .ok()
            .filter(|&count: &u32| count > 4)
    });
    assert_eq!(space.container_status("redis", "node-a")["restartCount"], 0);
    assert_eq!(
        space
            .run("kubectl get pods,statefulsets -o json | podinit check")
            .ok(),
        ""
    );

    let mut messages = ask(port, "subscribe leaving");
    assert!(messages.any(|line| line == ":1"));
    space
        .run("kubectl delete statefulset redis --wait=false")
        .ok();
    assert!(
        messages.any(|line| line == STORAGE),
        "the preStop hook did not arrive"
    );
}

#[test]
fn by_manifest() {
    let space = space_for(6400);
    let ran = space.run(&format!("cd examples/redis\n{}", Space::block("redis", 0)));
    assert!(
        space
            .read("examples/redis/README.md")
            .contains(&format!("```text\n{}```", ran.stderr)),
        "{ran:?}"
    );
    space.assert_example_is_as_previewed("redis");
    let shell = space.run(&Space::block("redis", 1));
    assert_eq!(shell.ok(), "PONG\n");
    assert_eq!(
        space
            .run("kubectl exec redis-0 -c redis -- sh -c 'echo $HOST_IP'")
            .ok(),
        "<podinit:HOST_IP>\n"
    );
    assert_every_use_has_the_storage_address(&space, 6400);
}

#[test]
fn by_the_post_renderer() {
    let space = space_for(6401);
    let flags = FLAGS.replace("--", "--post-renderer-args=--");
    space.run(&format!("helm plugin install examples/helm/plugin; helm install redis examples/redis/chart --post-renderer podinit {flags}")).ok();
    assert_every_use_has_the_storage_address(&space, 6401);
}

#[test]
fn by_policy() {
    let space = space_for(6402);
    let chart = space.run("helm template examples/redis/chart | tee chart | kubectl create --dry-run=client -o json -f -").json();
    space
        .run(&format!(
            "podinit patch chart {FLAGS} {POLICY} | kubectl create -f -"
        ))
        .ok();
    admitted(space.write_pod(&pod_of(&chart)), "pod.json");
    space.run("kubectl create -f chart").ok();
    assert_every_use_has_the_storage_address(&space, 6402);
}

#[test]
fn by_image_volume() {
    let space = space_for(6403);
    space.run(&format!("helm template examples/redis/chart | podinit patch {FLAGS} --image-volume --emit manifest | kubectl create -f -")).ok();
    assert_every_use_has_the_storage_address(&space, 6403);
}
