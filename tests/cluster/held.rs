//! A pod does not disagree with itself after its node's address has changed.

use serde_json::{Value, json};

use crate::harness::{Space, eventually};
use crate::support::pods::{container, host_ip, named_pod};

fn set_address(space: &Space, link: &str, address: Option<&str>) {
    space
        .run(&format!("ip -n podinit-node-a address flush dev {link}"))
        .ok();
    if let Some(address) = address {
        space
            .run(&format!(
                "ip -n podinit-node-a address add {address}/24 dev {link}"
            ))
            .ok();
    }
}

fn pod(name: &str) -> Value {
    let app = container(
        "app",
        json!({ "image": "busybox:1.37", "command": ["sleep", "999"], "env": [host_ip("IP")] }),
    );
    named_pod(
        name,
        json!({ "nodeName": "node-a", "terminationGracePeriodSeconds": 3, "containers": [app] }),
    )
}

fn create(space: &Space, pod: &Value, flags: &str) {
    let patch = format!("podinit patch pod.json --image $IMAGE --var IP {flags} --emit manifest");
    space
        .write_pod(pod)
        .run(&format!("{patch} | kubectl create -f -"))
        .ok();
}

#[test]
fn hooks_and_shells_get_the_programs_address_after_that_has_changed_or_gone() {
    let space = Space::new();
    space.add_link("node-a", "held0");
    set_address(&space, "held0", Some("10.102.0.5"));
    let ways = [
        ("exec", "", "/podinit/podinit"),
        (
            "image-volume",
            "--image-volume",
            "/podinit-image/usr/local/bin/podinit",
        ),
    ];
    for (name, flags, _) in ways {
        let mut pod = pod(name);
        let hook = |file: &str| json!({ "exec": { "command": ["sh", "-c", format!("echo $IP >/out/{name}.{file}")] } });
        // A hook has only the grace period to run in, so that is long, and the program ends when it is asked to.
        pod["spec"]["terminationGracePeriodSeconds"] = 120.into();
        let app = &mut pod["spec"]["containers"][0];
        app["command"] = json!(["sh", "-c", "trap exit TERM; sleep 999 & wait"]);
        app["lifecycle"] = json!({ "postStart": hook("started"), "preStop": hook("stopped") });
        app["volumeMounts"] = json!([{ "name": "out", "mountPath": "/out" }]);
        app["securityContext"] = json!({ "readOnlyRootFilesystem": true });
        pod["spec"]["volumes"] = json!([{ "name": "out", "hostPath": { "path": space.path("") } }]);
        create(&space, &pod, &format!("--nic held0 {flags}"));
        space.process_on(name, "node-a", "app");
    }
    for address in [Some("10.102.0.6"), None] {
        set_address(&space, "held0", address);
        for (name, _, podinit) in ways {
            assert_eq!(
                space
                    .run(&format!(
                        "kubectl exec {name} -c app -- {podinit} env sh -c 'echo $IP'"
                    ))
                    .ok(),
                "10.102.0.5\n"
            );
        }
    }
    space.run("kubectl delete pods --all").ok();
    assert_eq!(
        space.run("cat *.started *.stopped").ok(),
        "10.102.0.5\n".repeat(4)
    );
}

#[test]
fn no_container_starts_beside_files_with_another_address() {
    let space = Space::new();
    space.add_link("node-a", "held1");
    set_address(&space, "held1", Some("10.103.0.5"));
    space.write("app.conf.j2", "{{ ip }}");
    create(
        &space,
        &pod("once"),
        "--nic held1 --template app.conf.j2 --place app.conf=/etc/app.conf",
    );
    let mut own_init = pod("own-init");
    own_init["spec"]["initContainers"] = json!([container(
        "setup",
        json!({ "image": "busybox:1.37", "command": ["echo", "$(IP)"] })
    )]);
    create(&space, &own_init, "--nic held1");
    create(&space, &pod("script"), "--nic held1 --via script");
    create(&space, &pod("env-file"), "--nic held1 --via env-file-1.34");
    let cases = [
        (
            "once",
            "init container podinit made its files with 10.103.0.5",
        ),
        (
            "own-init",
            "init container setup made its files with 10.103.0.5",
        ),
        ("script", "can't open '/podinit/entrypoint.sh'"),
        ("env-file", "CreateContainerConfigError"),
    ];
    let programs = cases.map(|(name, _)| space.process_on(name, "node-a", "app"));

    // A reboot empties what is in memory and leaves the disk, and kubelet may then skip the init container.
    for name in ["script", "env-file"] {
        let uid = space.pods(name)[0]["metadata"]["uid"].take();
        let folder = format!("/var/lib/kubelet/pods/{uid}/volumes/kubernetes.io~empty-dir/podinit");
        let in_node = "nsenter --target $(pgrep -f '^kubelet.*node-a/') --mount";
        space.run(&format!("test $({in_node} stat -fc %T {folder}) = tmpfs; {in_node} find {folder} -mindepth 1 -delete")).ok();
    }
    set_address(&space, "held1", Some("10.103.0.6"));
    for program in programs {
        space.run(&format!("kill -KILL {}", program.pid)).ok();
    }
    for (name, words) in cases {
        eventually(&format!("{name} to say {words}"), || {
            let said = space
                .run(&format!(
                    "kubectl get pod {name} -o jsonpath='{{.status}}'; kubectl logs {name} -c app"
                ))
                .stdout;
            said.contains(words).then_some(())
        });
    }
}
