//! Which workloads a run of `patch` changes.

use serde_json::{Value, json};

use crate::patch::{has_kubectl, read, workload};
use crate::support::Sandbox;

pub const WIRE: &str = "podinit patch in --image p:1 --nic ens33";

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    let app = json!({ "name": "app", "image": "app", "command": ["/app"], "resources": { "limits": { "cpu": 1 } } });
    let labels = json!({ "app": name });
    let template = json!({ "metadata": { "labels": labels }, "spec": { "hostNetwork": true, "containers": [app] } });
    json!({
        "apiVersion": api_version, "kind": kind, "metadata": { "name": name },
        "spec": { "selector": { "matchLabels": labels }, "template": template },
    })
}

#[test]
fn any_kind_with_a_pod_template_is_patched_and_checked() {
    if !has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    let kinds = [
        ("v1", "ReplicationController"),
        ("argoproj.io/v1alpha1", "Rollout"),
        ("apps.kruise.io/v1alpha1", "DaemonSet"),
        ("apps.openshift.io/v1", "DeploymentConfig"),
    ];
    for (api_version, kind) in kinds {
        sandbox.write("in", object(api_version, kind, "a").to_string());
        sandbox
            .run(&format!(
                "{WIRE} --emit manifest >out; {WIRE} --emit json >patch; podinit check out"
            ))
            .ok();
        let wired = read(&sandbox, "out");
        assert_eq!(
            wired["spec"]["template"]["spec"]["initContainers"][0]["name"],
            "podinit"
        );
        assert_eq!(
            workload(&sandbox, "-f in --type json --patch-file patch"),
            wired
        );

        let lost = sandbox.run("sed 's|/podinit/entrypoint.sh\", |x\", |' out | podinit check");
        assert!(
            lost.status == 1 && lost.stdout.contains("podinit-wiring"),
            "{lost:?}"
        );
        if api_version == "v1" {
            sandbox.run(WIRE).ok();
        } else {
            sandbox.run(WIRE).fails(1, &["custom kind", "--emit json"]);
        }
    }
}
