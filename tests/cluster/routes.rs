//! The examples that make wiring last, run as they are written.

use crate::harness::{NODES, Space, eventually};

/// The DaemonSet and the StatefulSet of the example chart.
fn assert_chart_is_wired(space: &Space) {
    space.assert_storage_address("demo", "NODE_IP");
    space
        .run("kubectl rollout status statefulset/demo-store --timeout=180s")
        .ok();
    let (node, store) = space.processes("demo-store", 1).pop_first().unwrap();
    let (_, _, storage) = NODES.iter().find(|(name, ..)| *name == node).unwrap();
    assert_eq!(store.env["PEER"], format!("{storage}:2380"));
}

#[test]
fn one_wiring_file_wires_a_chart_under_helm_4() {
    let space = Space::new();
    space.example("helm", 0);
    space.example("helm", 1);
    assert_chart_is_wired(&space);
    space.example("helm", 1);
    assert_chart_is_wired(&space);
    space.run("helm test demo").ok();

    let patch = "kubectl get daemonset demo -o yaml | podinit patch";
    let warned = space.run(&format!("{patch} --image other:1")).stderr;
    assert!(warned.contains("Helm manages DaemonSet/demo"), "{warned}");
    assert_eq!(space.run(&format!("{patch} --undo")).stderr, "");
}

#[test]
fn one_wiring_file_wires_a_chart_under_helm_3() {
    let space = Space::new();
    space
        .run(&format!(
            "helm() {{ \"$HELM3\" \"$@\"; }}; cd examples/helm\n{}",
            Space::block("helm", 2)
        ))
        .ok();
    assert_chart_is_wired(&space);
}

#[test]
fn one_wiring_file_wires_a_chart_under_kustomize() {
    let space = Space::new();
    space
        .run("mkdir k; cd k; helm template demo ../examples/helm/chart --skip-tests >chart.yaml")
        .ok();
    space.write(
        "k/kustomization.yaml",
        "{resources: [chart.yaml], patches: [{path: podinit.yaml}]}",
    );
    space.run("cd k; podinit patch chart.yaml --config ../examples/helm/wiring.yaml --image $IMAGE --emit kustomize >podinit.yaml").ok();
    space.run("kustomize build k | kubectl apply -f -").ok();
    assert_chart_is_wired(&space);
}

#[test]
fn a_trial_patch_leads_to_the_post_renderer_and_back() {
    for via in ["script", "env-file-1.34"] {
        let space = Space::new();
        space
            .run(&format!(
                "sed -i 's/^  cidr:/  via: {via}\\n&/' examples/helm/wiring.yaml"
            ))
            .ok();
        space.example("helm", 0);
        let plain = "helm upgrade --install demo examples/helm/chart";
        space.run(plain).ok();
        let original =
            space.run("kubectl get daemonset demo -o json").json()["spec"]["template"]["spec"]
                .take();

        let trial = Space::block("helm", 3).replace("--var", &format!("--via {via} --var"));
        space.run(&trial).ok();
        space.assert_storage_address("demo", "NODE_IP");
        space
            .run(&format!("{plain} >/dev/null"))
            .fails::<&str>(1, &[]);

        space.example("helm", 4);
        assert_chart_is_wired(&space);

        space.example("helm", 5);
        space.assert_host_address("demo", "NODE_IP");
        assert_eq!(
            space.run("kubectl get daemonset demo -o json").json()["spec"]["template"]["spec"],
            original
        );
    }
}

#[test]
fn kustomize_takes_a_patch_or_runs_the_function() {
    for block in [0, 1] {
        let space = Space::new();
        space.example("kustomize", block);
        space.assert_storage_address("demo", "NODE_IP");
    }
}

#[test]
fn the_operator_example_wires_pods_upgrades_podinit_and_unwires_them() {
    let mut space = Space::new();
    space
        .run("kubectl create -f examples/demo/daemonset.yaml")
        .ok();
    space.example("operator", 0);
    space.assert_storage_address("demo", "NODE_IP");
    let same_image = "registry.example/podinit:newer";
    space.set_env("IMAGE", same_image);
    space.example("operator", 0);
    space.assert_storage_address("demo", "NODE_IP");
    for pod in space.pods("demo") {
        assert_eq!(pod["spec"]["initContainers"][0]["image"], same_image);
    }
    space.example("operator", 1);
    space.assert_host_address("demo", "NODE_IP");
}

#[test]
fn a_rendered_file_is_where_a_program_with_no_wrapper_reads_it() {
    let space = Space::new();
    space.example("place", 0);
    space.assert_example_is_as_previewed("place");
    for app in ["plain", "configured"] {
        let processes = space.rolled_out(app);
        for (node, _, storage) in NODES {
            assert_eq!(processes[node].args[0], "sh");
            let log = format!(
                "kubectl logs $(kubectl get pods -l app={app} --field-selector spec.nodeName={node} -o name)"
            );
            let read = eventually("the log", || {
                Some(space.run(&log).ok()).filter(|log| !log.is_empty())
            });
            assert_eq!(read, format!("listen = {storage}:8080\n"));
        }
    }
}

#[test]
fn a_chart_authors_option_goes_on_and_off() {
    let space = Space::new();
    for is_on in [false, true, false] {
        let install = Space::block("chart-option", is_on.into());
        space
            .run(&format!(
                "cd examples/chart-option; {}",
                install.replace("--install", "--install --reset-values")
            ))
            .ok();
        let processes = space.rolled_out("option");
        for (node, host, storage) in NODES {
            let address = if is_on { storage } else { host };
            assert_eq!(processes[node].env["NODE_IP"], address);
            assert_eq!(processes[node].args[3], format!("{address}:8082"));
        }
        assert_eq!(
            space.run("helm get manifest option | podinit check").ok(),
            ""
        );
        if is_on {
            space
                .await_status(&["node-a 10.91.0.11 ok", "node-b 10.91.0.12 ok"])
                .ok();
        }
    }
}
