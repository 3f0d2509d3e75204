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

/// A workload whose container has one variable.
fn defining(kind: &str, name: &str, variable: &str, value: &str) -> Value {
    let mut object = object("apps/v1", kind, name);
    object["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{ "name": variable, "value": value }]);
    object
}

#[test]
fn with_no_name_the_workloads_that_use_the_variable_are_wired() {
    let sandbox = Sandbox::new();
    let mut windows = defining("DaemonSet", "windows", "POD_IP", "a");
    windows["spec"]["template"]["spec"]["os"] = json!({ "name": "windows" });
    let mut owned = defining("ReplicaSet", "web-5d4", "POD_IP", "a");
    owned["metadata"]["ownerReferences"] = json!([{ "kind": "Deployment", "name": "web" }]);
    let objects = [
        defining("Deployment", "web", "POD_IP", "a"),
        defining("Deployment", "other", "PORT", "80"),
        defining("StatefulSet", "store", "POD_IP", "0.0.0.0"),
        defining("DaemonSet", "hidden", "POD_IP", "127.0.0.1"),
        windows,
        owned,
    ];
    write_objects(&sandbox, &objects);
    assert_eq!(wired_names(&sandbox, "--var POD_IP"), ["web", "store"]);
    let said = sandbox
        .run(&format!("{WIRE} --var POD_IP --emit manifest"))
        .stderr;
    for words in [
        "Deployment/web: container app gets",
        "DaemonSet/hidden is left alone",
        "DaemonSet/windows is left alone",
    ] {
        assert!(said.contains(words), "{said}");
    }
    sandbox
        .run(&format!("{WIRE} --var podip"))
        .fails(1, &["Deployment/web", "did you mean --var POD_IP?"]);
    sandbox
        .run(&format!("{WIRE} --var NEW"))
        .fails(1, &["several workloads"]);

    write_objects(&sandbox, &[objects[1].clone(), objects[3].clone()]);
    sandbox
        .run(&format!("{WIRE} --var POD_IP"))
        .fails(1, &["DaemonSet/hidden", "loopback"]);
}

#[test]
fn a_manifest_of_a_live_object_that_kubectl_apply_cannot_take_names_the_form_that_works() {
    let mut live = object("apps/v1", "DaemonSet", "a");
    live["metadata"]["uid"] = "1".into();
    let warns = |object: &Value| {
        let ran = Sandbox::new()
            .write("in", object.to_string())
            .run(&format!("{WIRE} --emit manifest"));
        ran.stderr.contains("use --emit strategic")
    };
    assert!(warns(&live));
    live["metadata"]["annotations"] =
        json!({ "kubectl.kubernetes.io/last-applied-configuration": "{}" });
    assert!(!warns(&live));
}
