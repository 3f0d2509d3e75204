//! Which workloads a run of `patch` changes.

use serde_json::{Value, json};

use crate::patch::{has_kubectl, read, workload};
use crate::support::Sandbox;
use crate::support::pods;

pub const WIRE: &str = "podinit patch in --image p:1 --nic ens33";

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    let app = pods::container("app", json!({ "resources": { "limits": { "cpu": 1 } } }));
    let mut object = pods::workload(
        kind,
        name,
        json!({ "hostNetwork": true, "containers": [app] }),
    );
    object["apiVersion"] = api_version.into();
    object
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

        let lost = sandbox.run("sed 's|/podinit/podinit\", |x\", |' out | podinit check");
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

/// A chart's output: two StatefulSets, a DaemonSet and a test hook.
pub fn write_chart(sandbox: &Sandbox) -> Vec<Value> {
    let mut hook = object("batch/v1", "Job", "test");
    hook["metadata"]["annotations"] = json!({ "helm.sh/hook": "test", "helm.sh/hook-weight": "5" });
    let objects = vec![
        object("apps/v1", "StatefulSet", "etcd-a"),
        object("apps/v1", "StatefulSet", "etcd-b"),
        object("apps/v1", "DaemonSet", "node"),
        hook,
    ];
    write_objects(sandbox, &objects);
    objects
}

pub fn write_objects(sandbox: &Sandbox, objects: &[Value]) {
    sandbox.write(
        "in",
        objects
            .iter()
            .map(|object| format!("{object}\n"))
            .collect::<String>(),
    );
}

pub fn objects_from(sandbox: &Sandbox, command: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(&sandbox.run(command).ok())
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

pub fn pod_spec(object: &Value) -> &Value {
    &object["spec"]["template"]["spec"]
}

fn wired_names(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let mut objects = objects_from(sandbox, &format!("{WIRE} --emit manifest {flags}"));
    objects.retain(|object| pod_spec(object).get("initContainers").is_some());
    objects
        .iter()
        .map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn workloads_are_named_repeatedly_or_by_glob() {
    let sandbox = Sandbox::new();
    write_chart(&sandbox);
    assert_eq!(
        wired_names(&sandbox, "--workload ds/node --workload etcd-b"),
        ["etcd-b", "node"]
    );
    assert_eq!(
        wired_names(&sandbox, "--workload 'sts/etcd*' --workload etcd-a"),
        ["etcd-a", "etcd-b"]
    );
    assert_eq!(
        wired_names(&sandbox, "--workload '*set/*'"),
        ["etcd-a", "etcd-b", "node"]
    );
    assert_eq!(
        wired_names(&sandbox, "--workload '*' --container 'a*'").len(),
        4
    );
    sandbox
        .run(&format!(
            "{WIRE} --emit manifest --workload node --workload 'web*'"
        ))
        .fails(1, &["no workload web*"]);
    sandbox
        .run(&format!("{WIRE} --workload 'etcd*'"))
        .fails(2, &["is for one", "--emit manifest"]);
    sandbox
        .run(&format!("{WIRE} --workload node --container 'x*'"))
        .fails(1, &["no container x*"]);
}

#[test]
fn hooks_and_custom_kinds_are_chosen_only_if_nothing_else_is_there() {
    let sandbox = Sandbox::new();
    let objects = write_chart(&sandbox);
    assert!(
        !sandbox
            .run(WIRE)
            .fails(1, &["StatefulSet/etcd-a", "--workload"])
            .contains("Job/test")
    );
    write_objects(
        &sandbox,
        &[
            objects[3].clone(),
            object("argoproj.io/v1alpha1", "Rollout", "r"),
            objects[2].clone(),
        ],
    );
    assert_eq!(wired_names(&sandbox, ""), ["node"]);
    write_objects(&sandbox, &objects[3..]);
    assert_eq!(wired_names(&sandbox, ""), ["test"]);

    sandbox.write("a.conf", "{{ ip }}");
    let config_map = &objects_from(
        &sandbox,
        &format!("{WIRE} --emit manifest --template a.conf"),
    )[1];
    assert_eq!(
        config_map["metadata"]["annotations"],
        json!({ "helm.sh/hook": "test", "helm.sh/hook-weight": "4" })
    );
}

#[test]
fn an_image_alone_changes_only_the_image_and_an_undo_takes_all_out() {
    let sandbox = Sandbox::new();
    write_chart(&sandbox);
    let wired = sandbox
        .run(&format!(
            "{WIRE} --workload 'etcd*' --via exec --emit manifest | tee wired"
        ))
        .ok();
    assert_eq!(
        sandbox
            .run("podinit patch wired --image p:2 --emit manifest")
            .ok(),
        wired.replace("p:1", "p:2")
    );
    assert_eq!(
        sandbox
            .run("podinit patch wired --undo --emit manifest")
            .ok(),
        sandbox.read("in")
    );
    sandbox
        .run("podinit patch wired --image p:2 --workload node")
        .fails(2, &["not wired", "--nic"]);
}
