//! What `patch` prints, built by the real `flux` with and without `postBuild` substitution.

use serde_json::{Value, json};

use crate::kustomize::has_kustomize;
use crate::patch::VIAS;
use crate::support::{Sandbox, prerequisite, shell_blocks};
use crate::workloads::{WIRE, object, objects_from, pod_spec};

/// Its `$$` and `${` are all podinit's doing.
const SET: &str = "--set 'B=${NOT_FLUX} $1 {{ ip }}'";

fn has_flux() -> bool {
    prerequisite::runs("flux", &["flux", "--version"]) && has_kustomize()
}

fn objects_in(sandbox: &Sandbox, command: &str) -> Vec<Value> {
    let as_json = "kubectl patch --local -f - --type merge -p {} -o json";
    objects_from(sandbox, &format!("{command} | {as_json}"))
}

/// The objects that Flux makes of the folder `source`, which must not depend on the substitution.
fn built(sandbox: &Sandbox) -> Vec<Value> {
    let [plain, substituted] = [json!(null), json!({ "substitute": { "CLUSTER": "prod" } })].map(|post_build| {
        let source = json!({ "kind": "GitRepository", "name": "a" });
        let kustomization = json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
            "metadata": { "name": "a", "namespace": "flux-system" },
            "spec": { "interval": "1m", "prune": true, "sourceRef": source, "postBuild": post_build },
        });
        sandbox.write("flux.json", kustomization.to_string());
        objects_in(sandbox, "flux build kustomization a --dry-run --kustomization-file flux.json --path source")
    });
    assert_eq!(plain, substituted);
    substituted
}

#[test]
fn the_recipes_helm_release_gives_the_same_pod_with_substitution() {
    if !has_flux() {
        return;
    }
    for via in VIAS {
        let sandbox = Sandbox::new().with_examples();
        // Flux never sees a chart's own text, but it does see the patch's copy of it.
        let reference = if via == "script" { "" } else { "$(NODE_IP)" };
        let edits = format!(
            r#"sed -i 's/is $NODE_IP/is ${{NODE_IP}} $$ {reference}/' helm/chart/templates/daemonset.yaml
               sed -i 's/^  cidr:/  via: {via}\n&/' helm/wiring.yaml"#
        );
        let recipe = &shell_blocks("examples/flux/README.md")[0];
        let chart = "helm template demo examples/helm/chart --namespace storage --skip-tests";
        sandbox
            .run(&format!("cd examples; {edits}; cd flux\n{recipe}"))
            .ok();
        sandbox
            .run(&format!(
                "mkdir source; cp examples/flux/release.yaml source; {chart} >chart.yaml"
            ))
            .ok();

        let release = built(&sandbox).remove(0);
        let patches = &release["spec"]["postRenderers"][0]["kustomize"]["patches"];
        let post_renderer = json!({ "resources": ["chart.yaml"], "patches": patches });
        sandbox.write("kustomization.yaml", post_renderer.to_string());
        let app = |command: &str| {
            let objects = objects_in(&sandbox, command);
            let daemon_set = objects.iter().find(|one| one["kind"] == "DaemonSet");
            pod_spec(daemon_set.unwrap())["containers"][0].clone()
        };
        let wire = "podinit patch chart.yaml --config examples/helm/wiring.yaml --image $IMAGE --emit manifest";
        assert_eq!(app("kustomize build"), app(wire), "{via}");
    }
}

fn workload(arg: &str) -> String {
    let mut workload = object("apps/v1", "DaemonSet", "a");
    workload["spec"]["template"]["spec"]["containers"][0]["args"] = json!([arg]);
    workload.to_string()
}

#[test]
fn a_patch_in_a_kustomization_and_a_policy_are_left_alone() {
    if !has_flux() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("t", "#!/bin/sh\necho ${HOME}");
    sandbox.write(
        "source/kustomization.yaml",
        "resources: [in, policy]\npatches: [{path: patch}]",
    );
    for via in VIAS {
        let (arg, set) = match via {
            "script" => ("a", SET),
            _ => ("--peer=$(X_NODE_IP)", ""),
        };
        let wire = format!("{WIRE} --via {via} {set}");
        let script = format!(
            "cp in source; {wire} --emit kustomize >source/patch; {wire} --template t --emit policy -n a >source/policy
             flux envsubst <source/patch | cmp - source/patch"
        );
        sandbox.write("in", workload(arg)).run(&script).ok();
        let objects = Value::from(built(&sandbox)).to_string();
        assert!(objects.contains("initContainers") && objects.contains("echo ${HOME}"));
        assert!(objects.contains(&format!("\"{arg}\"")));
        assert_eq!(objects.contains("\"<podinit:X_NODE_IP>\""), via == "exec");
    }
}

#[test]
fn a_workload_that_needs_the_substitution_is_not_exempted() {
    let sandbox = Sandbox::new();
    sandbox.write("in", workload("--name=${CLUSTER}"));
    for (set, warns) in [(SET, true), ("", false)] {
        let ran = sandbox.run(&format!("{WIRE} {set} --emit kustomize"));
        assert_eq!(ran.stderr.contains("postBuild"), warns, "{ran:?}");
        assert!(!ran.ok().contains("fluxcd.io"));
    }
}
