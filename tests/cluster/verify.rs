//! The manual's one line to verify a rollout: it fails for each kind of trouble, and passes once that is mended.

use crate::harness::{Space, eventually};
use crate::support::{Ran, shell_blocks};

const WIRING: &str = "examples/demo/wiring.yaml";

fn verify(space: &Space) -> Ran {
    let blocks = shell_blocks("docs/rollout.md");
    space.run(
        blocks
            .iter()
            .find(|block| block.contains("check --live"))
            .unwrap(),
    )
}

#[track_caller]
fn await_failure(space: &Space, words: &str) {
    eventually(words, || {
        Some(verify(space)).filter(|ran| ran.status == 1 && ran.stdout.contains(words))
    });
}

#[track_caller]
fn await_success(space: &Space) -> Ran {
    space
        .run("kubectl rollout status daemonset/demo --timeout 170s")
        .ok();
    eventually("a clean verdict", || {
        Some(verify(space)).filter(|ran| ran.status == 0)
    })
}

/// Rolls the demo out with the wiring file as it is now, after `edit` on the manifest.
fn roll_out(space: &Space, edit: &str) {
    let patch = format!("podinit patch --config {WIRING} --image $IMAGE --emit manifest");
    space
        .run(&format!(
            "sed '{edit}' examples/demo/daemonset.yaml | {patch} | kubectl apply -f -"
        ))
        .ok();
}

fn write_wiring(space: &Space, spec: &str) {
    space.write(WIRING, format!("apiVersion: podinit/v1\nkind: Wiring\nspec: {{workload: daemonset/demo, var: NODE_IP, {spec}}}"));
}

#[test]
fn it_sees_a_changed_file_a_lost_wiring_a_crash_and_a_broken_template() {
    let space = Space::new();
    let templates = |text: &str| {
        space.run(&format!("kubectl create configmap t --from-literal 'a={text}' --dry-run=client -o yaml | kubectl apply -f -")).ok()
    };
    templates("{{ ip }}");
    space
        .run("kubectl apply -f examples/demo/daemonset.yaml")
        .ok();
    write_wiring(&space, "cidr: 10.91.0.0/24, configmap: t");
    await_failure(&space, "unwired");
    roll_out(&space, "");
    await_success(&space);

    write_wiring(&space, "cidr: 10.90.0.0/24, configmap: t");
    await_failure(&space, "drifted");
    roll_out(&space, "");
    await_success(&space);
    roll_out(&space, "s/exec sleep 86400/exit 3/");
    await_failure(&space, "pod-failing");
    roll_out(&space, "");
    await_success(&space);

    templates("{{ nic.nme }}");
    await_failure(&space, "did you mean nic.name?");
    templates("{{ nic.name }}");
    await_success(&space);

    space
        .run("kubectl apply -f examples/demo/daemonset.yaml")
        .ok();
    await_failure(&space, "wires its workload");
}

#[test]
fn it_sees_a_renumbered_node_and_a_sidecar_on_the_old_address() {
    let (space, elsewhere) = (Space::new(), "$SPACE-surveys");
    let nodes = [("node-a", 11), ("node-b", 12)];
    for (node, number) in nodes {
        space.add_link(node, "verify0");
        space
            .run(&format!(
                "ip -n podinit-{node} addr add 10.79.0.{number}/24 dev verify0"
            ))
            .ok();
    }
    write_wiring(&space, "nic: verify0, via: exec");
    let sidecar =
        "{name: side, image: busybox:1.37, command: [sh, -c, \"echo $NODE_IP; exec sleep 86400\"]}";
    roll_out(
        &space,
        &format!("/^      containers:/a\\        - {sidecar}"),
    );
    assert!(await_success(&space).stderr.contains("had no survey"));

    space.run("ip -n podinit-node-a addr flush dev verify0; ip -n podinit-node-a addr add 10.79.0.21/24 dev verify0").ok();
    let survey =
        format!("podinit survey --image $IMAGE --nic verify0 --watch --namespace {elsewhere}");
    space
        .run(&format!(
            "kubectl create namespace {elsewhere}; {survey} | kubectl apply -f -"
        ))
        .ok();
    await_failure(&space, "stale: the node has 10.79.0.21 now");

    space
        .run(&format!(
            "kill -KILL {}",
            space.process_on("demo", "node-a", "app").pid
        ))
        .ok();
    eventually("the new address", || {
        (space.process_on("demo", "node-a", "app").env["NODE_IP"] == "10.79.0.21").then_some(())
    });
    assert_eq!(
        space.process_on("demo", "node-a", "side").env["NODE_IP"],
        "10.79.0.11"
    );
    await_failure(&space, "stale");

    space
        .run("kubectl delete pod -l app=demo --field-selector spec.nodeName=node-a")
        .ok();
    let ran = await_success(&space);
    space.run(&format!("kubectl delete namespace {elsewhere} --wait=false; kubectl delete -n {elsewhere} daemonset --all")).ok();
    assert!(!ran.stdout.contains("podinit-survey"), "{ran:?}");
}

#[test]
fn it_works_as_a_plugin_of_either_kubectl_and_for_a_reader_of_one_namespace() {
    let space = Space::new();
    roll_out(&space, "");
    await_success(&space);
    space
        .run("ln -s podinit .bin/kubectl-podinit; mkdir newer; ln -s $NEWER_KUBECTL newer/kubectl")
        .ok();
    for path in ["$PATH", "$PWD/newer:$PATH"] {
        let shown = space.run(&format!("PATH={path}; kubectl podinit status --live -n $SPACE --config {WIRING} && kubectl podinit check --live"));
        assert_eq!(shown.ok().matches(" ok\n").count(), 2);
    }
    space
        .run("podinit check --live -n absent")
        .fails(2, &["no pod or workload"]);

    let as_reader_of = |kinds: &str| {
        space.run(&format!(
            "kubectl create role reader --verb list --resource {kinds} --dry-run=client -o yaml | kubectl apply -f -
             jq '.users[0].user.as = \"reader\"' kubeconfig >reader"
        )).ok();
        space.run(&format!("export KUBECONFIG=reader; podinit status --live --config {WIRING} && podinit check --live"))
    };
    space
        .run("kubectl create rolebinding reader --role reader --user reader")
        .ok();
    let ran = eventually("the role", || {
        Some(as_reader_of(
            "pods,daemonsets,deployments,statefulsets,jobs,cronjobs,configmaps,events",
        ))
        .filter(|ran| ran.status == 0)
    });
    assert!(
        ran.stderr
            .contains("surveys in other namespaces are not seen")
            && ran.stderr.contains("nodes is forbidden"),
        "{ran:?}"
    );
    let ran = eventually("the smaller role", || {
        Some(as_reader_of("pods,daemonsets")).filter(|ran| ran.status == 2)
    });
    assert!(ran.stderr.contains("events is forbidden"), "{ran:?}");
}
