//! Custom kinds with pod templates at any depth.

use serde_json::{Value, json};

use crate::patch::{has_kubectl, read, workload};
use crate::support::Sandbox;
use crate::support::pods::{container, host_ip};

const PATCH: &str = "podinit patch in --image p:1 --nic net1 --var IP --network pod";
const TEMPLATES: [&str; 2] = ["/spec/head~1main/template", "/spec/groups/1/template"];

fn swarm() -> Value {
    let template =
        |fields| json!({ "template": { "spec": { "containers": [container("app", fields)] } } });
    let user = template(json!({ "env": [host_ip("IP")] }));
    json!({
        "apiVersion": "compute.example/v1", "kind": "Swarm", "metadata": { "name": "hive" },
        "spec": { "head/main": user, "groups": [template(json!({})), user] },
    })
}

#[test]
fn each_template_that_uses_the_variable_is_wired_previewed_and_undone() {
    if !has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("in", swarm().to_string());
    for choice in ["", "--workload swarm/hive", "--workload '*'"] {
        sandbox.run(&format!("{PATCH} {choice} --emit manifest >out; {PATCH} {choice} --emit json >patch; podinit check out")).ok();
        let wired = read(&sandbox, "out");
        assert_eq!(
            workload(&sandbox, "-f in --type json --patch-file patch"),
            wired
        );
        for template in TEMPLATES {
            assert_eq!(
                wired.pointer(template).unwrap()["spec"]["initContainers"][0]["name"],
                "podinit"
            );
        }
        assert_eq!(wired["spec"]["groups"][0], swarm()["spec"]["groups"][0]);
    }
    let preview = sandbox.run(&format!("{PATCH} --emit preview")).ok();
    assert_eq!(preview.matches("IP=192.0.2.").count(), 2, "{preview}");
    assert!(
        preview.contains("Swarm/hive (spec.groups.1.template)"),
        "{preview}"
    );
    assert_eq!(
        sandbox
            .run("podinit patch out --undo --emit manifest")
            .json(),
        swarm()
    );

    let mut lost = read(&sandbox, "out");
    for template in TEMPLATES {
        lost.pointer_mut(template).unwrap()["spec"]["containers"][0]["command"] = json!(["/app"]);
    }
    sandbox.write("lost", lost.to_string());
    let fixed = sandbox.run("podinit check lost --fix --emit manifest || test $? = 1");
    assert_eq!(fixed.json(), read(&sandbox, "out"));
}

#[test]
fn a_form_that_cannot_express_a_nested_template_refuses_it() {
    let sandbox = Sandbox::new();
    sandbox.write("in", swarm().to_string());
    for form in ["strategic", "kustomize", "policy -n a"] {
        sandbox
            .run(&format!("{PATCH} --emit {form}"))
            .fails(1, &["Swarm/hive", "--emit json"]);
    }
}
