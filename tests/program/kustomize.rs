//! `--emit kustomize` and the KRM function, under real kustomize.

use serde_json::{Value, json};

use crate::fixtures::files_in;
use crate::patch::{FLAGS, VIAS, has_kubectl, read};
use crate::support::{Sandbox, prerequisite};
use crate::workloads::{WIRE, object, pod_spec, write_chart};

const PATCHED: &str = "resources: [in]\npatches: [{path: patch}]\n";

pub fn has_kustomize() -> bool {
    prerequisite::runs("kustomize", &["kustomize", "version"]) && has_kubectl()
}

/// kustomize moves the items that a patch names to the front of their lists.
fn sort_named_lists(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(sort_named_lists),
        Value::Array(items) if items.iter().all(|item| item.get("name").is_some()) => {
            items.iter_mut().for_each(sort_named_lists);
            items.sort_by_key(|item| format!("{}{}", item["name"], item["mountPath"]));
        }
        _ => {}
    }
}

/// `command` prints a form of the change to the file `in`.
pub fn assert_kustomize_agrees(sandbox: &Sandbox, command: &str) {
    sandbox.write("kustomization.yaml", PATCHED);
    sandbox.run(&format!("{command} --emit manifest >wanted; {command} --emit kustomize >patch; kustomize build >built")).ok();
    assert!(
        !sandbox.read("patch").contains("$patch")
            && !sandbox.read("patch").contains("$setElementOrder")
    );
    let [mut built, mut wanted] = ["built", "wanted"].map(|file| read(sandbox, file));
    // The patch may also tell Flux to leave the object alone.
    built["metadata"] = wanted["metadata"].clone();
    sort_named_lists(&mut built);
    sort_named_lists(&mut wanted);
    assert_eq!(built, wanted, "{command}");
}

#[test]
fn the_patch_gives_the_same_object_but_for_the_order_of_lists() {
    if !has_kustomize() {
        return;
    }
    let sandbox = Sandbox::new();
    for file in files_in("workloads") {
        std::fs::copy(&file, sandbox.path("source")).unwrap();
        sandbox.write("in", read(&sandbox, "source").to_string());
        for via in &VIAS[..3] {
            assert_kustomize_agrees(&sandbox, &format!("podinit patch in {FLAGS} --via {via}"));
        }
    }
}

#[test]
fn the_patch_outlasts_a_sidecar_and_keeps_init_containers_in_order() {
    if !has_kustomize() {
        return;
    }
    let sandbox = Sandbox::new();
    let container = |name: &str| json!({ "name": name, "image": name, "command": [name] });
    let mut daemon_set = object("apps/v1", "DaemonSet", "a");
    daemon_set["spec"]["template"]["spec"]["initContainers"] =
        ["first", "second", "third"].map(container).into();
    sandbox
        .write("in", daemon_set.to_string())
        .write("kustomization.yaml", PATCHED);
    sandbox
        .run(&format!(
            "{WIRE} --container app,second --emit kustomize >patch"
        ))
        .ok();

    daemon_set["spec"]["template"]["spec"]["containers"]
        .as_array_mut()
        .unwrap()
        .insert(0, container("sidecar"));
    sandbox
        .write("in", daemon_set.to_string())
        .run("kustomize build >built")
        .ok();
    let built = read(&sandbox, "built");
    let commands = |list: &str| -> Value {
        pod_spec(&built)[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|c| json!([c["name"], c["command"][0]]))
            .collect()
    };
    assert_eq!(
        commands("containers"),
        json!([["app", "/podinit/podinit"], ["sidecar", "sidecar"]])
    );
    assert_eq!(
        commands("initContainers"),
        json!([
            ["first", "first"],
            ["podinit", null],
            ["second", "/podinit/podinit"],
            ["third", "third"]
        ])
    );
}

#[test]
fn the_patch_is_for_the_source_even_if_the_input_is_wired() {
    let sandbox = Sandbox::new();
    write_chart(&sandbox);
    let patch = format!("{WIRE} --workload 'etcd*' --emit kustomize");
    let fresh = sandbox.run(&patch).ok();
    assert_eq!(fresh.matches("kind: StatefulSet").count(), 2);
    sandbox
        .run(&format!(
            "{WIRE} --workload '*' --via env-file --emit manifest >wired; mv wired in"
        ))
        .ok();
    assert_eq!(sandbox.run(&patch).ok(), fresh);
    sandbox
        .run("podinit patch in --undo --emit kustomize")
        .fails(2, &["delete"]);

    sandbox.write(
        "in",
        object("argoproj.io/v1alpha1", "Rollout", "a").to_string(),
    );
    sandbox
        .run(&format!("{WIRE} --emit kustomize"))
        .fails(1, &["custom kind", "--emit json"]);
}

const FUNCTION: &str = "apiVersion: podinit/v1
kind: Wiring
metadata:
  name: storage
  annotations:
    config.kubernetes.io/function: 'exec: {path: podinit, args: [patch]}'
spec:
  image: p:1
  nic: ens33
  targets:
    - {workload: DaemonSet/node, template: a.conf}
    - {workload: 'StatefulSet/etcd*', via: env-file}
";

#[test]
fn as_a_function_it_wires_renamed_workloads_and_adds_their_config_map() {
    if !has_kustomize() {
        return;
    }
    let sandbox = Sandbox::new();
    let objects = write_chart(&sandbox);
    sandbox
        .write(
            "in",
            objects
                .iter()
                .map(|object| format!("---\n{object}\n"))
                .collect::<String>(),
        )
        .write("a.conf", "{{ ip }}\n")
        .write("wiring.yaml", FUNCTION)
        .write(
            "kustomization.yaml",
            "namePrefix: prod-\nresources: [in]\ntransformers: [wiring.yaml]\n",
        );
    let build = "kustomize build --enable-alpha-plugins --enable-exec";
    let built = sandbox.run(&format!("{build} | tee built")).ok();
    assert_eq!(built.matches("- render\n").count(), 3, "{built}");
    assert_eq!(
        built.matches("name: prod-node-podinit-").count(),
        2,
        "{built}"
    );
    assert!(
        built.contains("kind: ConfigMap") && !built.contains("config.kubernetes.io"),
        "{built}"
    );
    assert_eq!(sandbox.run("podinit check built").ok(), "");

    // A second run over its own output replaces the ConfigMap.
    sandbox.write("a.conf", "changed\n").write(
        "wiring.yaml",
        FUNCTION
            .replace("/node", "/prod-node")
            .replace("/etcd", "/*etcd"),
    );
    sandbox.write(
        "kustomization.yaml",
        "resources: [built]\ntransformers: [wiring.yaml]\n",
    );
    let again = sandbox.run(build).ok();
    assert!(
        again.matches("kind: ConfigMap").count() == 1 && again.contains("changed"),
        "{again}"
    );

    sandbox
        .write("wiring.yaml", FUNCTION.replace("nic:", "nci:"))
        .run(build)
        .fails(1, &["functionConfig", "did you mean nic?"]);
}

#[test]
fn the_argo_cd_recipe_wires_a_chart() {
    let probe = ["sh", "-c", "kustomize version && helm version"];
    if !crate::support::prerequisite::runs("kustomize and helm", &probe) {
        return;
    }
    let sandbox = Sandbox::new().with_examples();
    let recipe = &crate::support::shell_blocks("examples/argo-cd/README.md")[0];
    let built = sandbox.run(&format!("cd examples/argo-cd\n{recipe}")).ok();
    assert_eq!(built.matches("podinit/undo").count(), 2, "{built}");
    assert_eq!(
        sandbox
            .write("built", built)
            .run("podinit check built")
            .ok(),
        ""
    );
}
