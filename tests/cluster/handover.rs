//! The values reach the main container, by each of the examples.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::harness::{NODES, Process, Space, eventually};

const ON_NODE_A: &str =
    "sed 's/^    spec:$/&\\n      nodeSelector: {kubernetes.io\\/hostname: node-a}/'";

#[test]
fn isilon_driver_holds_the_storage_address_as_pid_1_with_its_arguments() {
    let space = Space::new();
    space
        .run("kubectl create -f examples/isilon/daemonset.yaml")
        .ok();
    space.assert_host_address("isilon-node", "X_CSI_NODE_IP");
    space.example("isilon", 6);
    space.assert_storage_address("isilon-node", "X_CSI_NODE_IP");
    space.assert_as_previewed("cd examples/isilon; podinit patch daemonset.yaml --image $IMAGE --nic ens33,enp5s0 --var X_CSI_NODE_IP --container driver --via script --emit manifest");
    for process in space.processes("isilon-node", 2).values() {
        let arguments = [
            "/csi-isilon",
            "--driver-config-params=/csi-isilon-config-params/driver config.yaml",
            "",
        ];
        assert_eq!(process.args[1..], arguments);
    }
    let described = space.run("kubectl describe pods").ok();
    assert!(
        described.contains("10.91.0.11 on ens33") && described.contains("10.91.0.12 on enp5s0"),
        "{described}"
    );
}

#[test]
fn a_wrong_nic_name_is_explained_by_describe_and_by_check() {
    let space = Space::new();
    space.run("podinit patch examples/demo/daemonset.yaml --image $IMAGE --nic ens34 --wait 1s --emit manifest | kubectl apply -f -").ok();
    let describe = || space.run("kubectl describe pods").ok();
    let described = eventually("the refusal", || {
        Some(describe()).filter(|text| text.contains("did you mean ens33?"))
    });
    assert!(
        described.contains("no usable IPv4 address for --nic ens34")
            && !described.contains("lack hostNetwork")
    );
    eventually("check's finding", || {
        let found = space
            .run("kubectl get pods,events -o yaml | podinit check")
            .stdout;
        (found.contains("podinit-wiring") && found.contains("did you mean ens33?")).then_some(())
    });
}

#[test]
fn a_pod_without_host_network_is_told_so() {
    let space = Space::new();
    let patch = "podinit patch --image $IMAGE --nic ens33 --network pod --wait 0 --emit manifest";
    space
        .run(&format!(
            "grep -v hostNetwork examples/demo/daemonset.yaml | {patch} | kubectl apply -f -"
        ))
        .ok();
    eventually("the hint", || {
        space
            .run("kubectl describe pods")
            .ok()
            .contains("seems to lack hostNetwork")
            .then_some(())
    });
}

#[test]
fn a_pod_waits_for_a_late_address_and_then_starts() {
    let space = Space::new();
    space.add_link("node-a", "late0");
    let patch = "podinit patch --image $IMAGE --nic late0 --var NODE_IP --wait 3m --emit manifest";
    space
        .run(&format!(
            "{ON_NODE_A} examples/demo/daemonset.yaml | {patch} | kubectl apply -f -"
        ))
        .ok();
    eventually("the wait", || {
        space
            .run("kubectl logs daemonset/demo -c podinit")
            .stdout
            .contains("waiting up to 3m")
            .then_some(())
    });
    assert_eq!(space.pods("demo")[0]["status"]["phase"], "Pending");

    space.run("ip -n podinit-node-a address add 10.93.0.5/24 dev late0 valid_lft 3600 preferred_lft 3600").ok();
    assert_eq!(
        space.processes("demo", 1)["node-a"].env["NODE_IP"],
        "10.93.0.5"
    );
    assert_eq!(
        space.pods("demo")[0]["status"]["initContainerStatuses"][0]["restartCount"],
        0
    );
}

#[test]
fn several_nics_and_both_families() {
    let space = Space::new();
    space.example("multi-nic", 0);
    space.assert_example_is_as_previewed("multi-nic");
    let processes = space.rolled_out("multi-nic");
    for (node, host, storage) in NODES {
        let env = &processes[node].env;
        assert_eq!([&env["STORAGE_IP"], &env["SERVICE_IP"]], [storage, host]);
        assert_eq!(
            env["STORAGE_URL6"],
            format!("http://[fd91::{}]:9000", &storage[8..])
        );
    }
}

#[test]
fn templates_merge_a_config_map_and_a_secret_for_another_user_on_a_read_only_root() {
    let space = Space::new();
    space.example("config-merge", 0);
    space.assert_example_is_as_previewed("config-merge");
    let (node, reader) = space.processes("config-merge", 1).pop_first().unwrap();
    let storage = NODES.iter().find(|known| known.0 == node).unwrap().2;
    let wanted = format!(
        "listen = \"{storage}:8080\"\nworkers = 4\n\n[database]\naddress = \"db.example:5432\"\npassword = \"it's \\\"an\\\" example\"\n"
    );
    // podinit's line is on stderr, so the runtime may put it anywhere among the program's.
    let output = "kubectl logs deployment/config-merge -c app | grep -v '^podinit: '";
    eventually("the reader's output", || {
        (space.run(output).stdout == wanted).then_some(())
    });
    assert_eq!(
        (
            fs::metadata(reader.path("/podinit/app.toml"))
                .unwrap()
                .uid(),
            reader.uid
        ),
        (1000, 1000)
    );
    assert_eq!(
        fs::write(reader.path("/new"), "").unwrap_err().kind(),
        std::io::ErrorKind::ReadOnlyFilesystem
    );
    assert!(!reader.path("/podinit/_database.toml").exists());
    assert!(
        !space
            .run("kubectl describe pods; kubectl logs deployment/config-merge -c podinit")
            .ok()
            .contains("an\\\" example")
    );
}

#[test]
fn a_vault_agents_file_becomes_variables() {
    let space = Space::new();
    space.example("vault", 0);
    let (_, process) = space.processes("vault-example", 1).pop_first().unwrap();
    assert_eq!(
        [&process.env["DB_USER"], &process.env["DB_PASSWORD"]],
        ["app", "it's $(not) `run`"]
    );
}

#[test]
fn a_container_with_no_shell_gets_the_address_by_exec() {
    let space = Space::new();
    space.example("distroless", 0);
    space.assert_example_is_as_previewed("distroless");
    let processes = space.rolled_out("distroless");
    for (node, _, storage) in NODES {
        assert_eq!(
            processes[node].args,
            ["/httpd", "-f", "-p", &format!("{storage}:8080")]
        );
        assert!(processes[node].path("/httpd").exists() && !processes[node].path("/bin").exists());
    }
}

#[test]
fn exec_follows_a_renumbered_nic_when_the_container_restarts() {
    let space = Space::new();
    space.add_link("node-a", "dhcp0");
    space
        .run("ip -n podinit-node-a address add 10.94.0.5/24 dev dhcp0")
        .ok();
    let patch = "podinit patch --image $IMAGE --via exec --nic dhcp0 --var BIND_IP --entrypoint /httpd --emit manifest";
    space
        .run(&format!(
            "{ON_NODE_A} examples/distroless/daemonset.yaml | {patch} | kubectl apply -f -"
        ))
        .ok();
    let first = space.processes("distroless", 1).remove("node-a").unwrap();
    assert_eq!(first.env["BIND_IP"], "10.94.0.5");

    space
        .run("ip -n podinit-node-a address flush dev dhcp0; ip -n podinit-node-a address add 10.94.0.6/24 dev dhcp0")
        .ok();
    space.run(&format!("kill -KILL {}", first.pid)).ok();
    let second = eventually("the restart", || {
        Process::of(&space.pods("distroless")[0]).filter(|process| process.pid != first.pid)
    });
    assert_eq!(
        [&second.env["BIND_IP"], &second.args[3]],
        ["10.94.0.6", "10.94.0.6:8080"]
    );
    assert_eq!(
        space.pods("distroless")[0]["status"]["initContainerStatuses"][0]["restartCount"],
        0
    );
}

#[test]
fn file_key_ref_sets_a_variable_that_args_then_use() {
    let space = Space::new();
    space.example("env-file", 0);
    space.assert_example_is_as_previewed("env-file");
    let processes = space.rolled_out("env-file");
    for (node, _, storage) in NODES {
        assert_eq!(
            processes[node].args,
            ["httpd", "-f", "-p", &format!("{storage}:8081")]
        );
    }
}

#[test]
fn a_pod_gets_its_net1_address() {
    let space = Space::new();
    space.example("multus-net1", 0);
    let init = eventually("the init container", || {
        Process::with_status(
            &space.pods("multus-net1").first()?["status"]["initContainerStatuses"][0],
        )
    });
    let plug = "ip link add net1 up type veth peer name far; ip link set far up; ip address add 10.95.0.7/24 dev net1";
    space
        .run(&format!(
            "nsenter --target {} --net sh -ec '{plug}'",
            init.pid
        ))
        .ok();
    assert_eq!(
        space.processes("multus-net1", 1).pop_first().unwrap().1.env["NET1_IP"],
        "10.95.0.7"
    );
    space.assert_example_is_as_previewed("multus-net1");
}

#[test]
fn etcd_forms_with_its_peers_on_the_storage_network() {
    let space = Space::new();
    space.example("etcd", 0);
    space.assert_example_is_as_previewed("etcd");
    let on_a = "ip netns exec podinit-node-a";
    // With two members, a write needs both.
    eventually("a write", || {
        (space
            .run(&format!(
                "{on_a} etcdctl --endpoints localhost:2379 put a b"
            ))
            .status
            == 0)
            .then_some(())
    });
    // A member may vote before it has told the others its name.
    for (node, _, storage) in NODES {
        let member = format!("started, {node}, http://{storage}:2380,");
        let list = format!("{on_a} etcdctl --endpoints localhost:2379 member list");
        eventually(&member, || {
            space.run(&list).stdout.contains(&member).then_some(())
        });
    }
    let peers = space
        .run(&format!(
            "{on_a} ss -Htn state established 'sport = 2380 or dport = 2380'"
        ))
        .ok();
    assert!(
        peers.contains("10.91.0.12:2380") && !peers.contains("10.90."),
        "{peers}"
    );
}
