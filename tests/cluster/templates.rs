//! What templates see in a real pod, and where their files end up.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::harness::{Space, eventually};
use crate::policy::{POLICY, admitted};
use crate::support::pods::named_pod;

const TEMPLATE: &str =
    "rendered {{ ip }} {{ env.PORT or 7000 }} {{ env.URL }} {{ env.DB_PASSWORD }} {{ env.MEMORY }}";

fn pod(name: &str) -> Value {
    let memory = json!({ "resourceFieldRef": { "resource": "limits.memory", "divisor": "1Mi" } });
    let app = json!({
        "name": "app", "image": "busybox:1.37", "command": ["sleep", "86400"],
        "env": [
            { "name": "PORT", "value": "74431" },
            { "name": "URL", "value": "https://a:$(PORT)" },
            { "name": "MEMORY", "valueFrom": memory },
        ],
        "envFrom": [{ "prefix": "DB_", "secretRef": { "name": "db" } }],
        "resources": { "limits": { "memory": "77Mi" } },
        "securityContext": { "runAsUser": 1000 },
    });
    let spec = json!({ "nodeName": "node-a", "hostNetwork": true, "terminationGracePeriodSeconds": 1, "containers": [app] });
    named_pod(name, spec)
}

fn space_with_secret() -> Space {
    let space = Space::new();
    space
        .run("kubectl create secret generic db --from-literal PASSWORD=hunter2")
        .ok();
    space
}

/// All that an operator can read of the pods, but for their specs.
fn assert_no_value_is_shown(space: &Space) {
    let shown = space.run(
        "kubectl get pods -o jsonpath='{.items[*].metadata.annotations} {.items[*].status}'; kubectl get events
         for pod in $(kubectl get pods -o name); do kubectl logs $pod -c podinit; kubectl logs $pod -c app || true; done",
    );
    let shown = shown.ok();
    assert!(
        shown.contains("podinit: ")
            && !shown.contains("hunter2")
            && !shown.contains(":74431")
            && !shown.contains(" 74431"),
        "{shown}"
    );
}

/// Seen from outside a node's mount namespace, its folders hold only what is on its disk.
fn is_on_the_disk(space: &Space, text: &str) -> bool {
    let folder = format!(
        "{}/node-a/root/var/lib/kubelet",
        std::env::var("CLUSTER").unwrap()
    );
    space.run(&format!("grep -rqsF '{text}' {folder}")).status == 0
}

#[test]
fn a_template_sees_the_containers_own_variables_by_every_way() {
    let space = space_with_secret();
    space.write("app.conf.j2", TEMPLATE);
    let patch =
        "podinit patch pod.json --image $IMAGE --nic ens33 --template app.conf.j2 --mode 0600";
    let ways = [
        ("script", "--via script"),
        ("env-file", "--via env-file-1.34"),
        ("exec", "--via exec"),
        ("each-start", "--via exec --render each-start"),
    ];
    for (name, flags) in ways {
        space
            .write_pod(&pod(name))
            .run(&format!(
                "{patch} {flags} --emit manifest | kubectl create -f -"
            ))
            .ok();
    }
    // The policy is made from a pod with other values.
    let mut earlier = pod("policy");
    for entry in earlier["spec"]["containers"][0]["env"]
        .as_array_mut()
        .unwrap()
    {
        *entry = json!({"name": entry["name"], "value": "earlier"});
    }
    space
        .write_pod(&earlier)
        .run(&format!(
            "{patch} --via env-file-1.34 {POLICY} | kubectl create -f -"
        ))
        .ok();
    admitted(space.write_pod(&pod("policy")), "pod.json");
    space.run("kubectl create -f pod.json").ok();

    let wanted = "rendered 10.91.0.11 74431 https://a:74431 hunter2 77";
    for name in ["script", "env-file", "exec", "each-start", "policy"] {
        let file = space
            .process_on(name, "node-a", "app")
            .path("/podinit/app.conf");
        assert_eq!(
            fs::read_to_string(&file).unwrap().trim_end(),
            wanted,
            "{name}"
        );
        assert_eq!(fs::metadata(file).unwrap().uid(), 1000, "{name}");
    }
    assert!(!is_on_the_disk(&space, wanted));
    // The template itself is there, which shows that the search can find.
    assert!(is_on_the_disk(&space, TEMPLATE));
    assert_no_value_is_shown(&space);
    assert_eq!(
        space
            .run("kubectl get pods,configmaps -o yaml | podinit check")
            .ok(),
        ""
    );
}

#[test]
fn an_error_holds_no_value() {
    let space = space_with_secret();
    space
        .run("kubectl create configmap t --from-literal 'a={{ env.DB_PASSWORD | int }}'")
        .ok();
    space.write_pod(&pod("a")).run("podinit patch pod.json --image $IMAGE --nic ens33 --configmap t --emit manifest | kubectl create -f -").ok();
    space.await_status(&["node-a - failed"]);
    assert_no_value_is_shown(&space);
}

#[test]
fn files_that_are_rendered_at_each_start_follow_a_renumbered_node() {
    let space = space_with_secret();
    space.add_link("node-a", "each0");
    space
        .run("ip -n podinit-node-a address add 10.99.0.11/24 dev each0")
        .ok();
    space.write("app.conf.j2", "{{ ip }}");
    let flags = "--via exec --watch --render each-start --template app.conf.j2 --place app.conf=/etc/app.conf --place /conf";
    space.write_pod(&pod("a")).run(&format!("podinit patch pod.json --image $IMAGE --nic each0 {flags} --emit manifest | kubectl create -f -")).ok();
    let files_hold = |address: &str| {
        let process = space.process_on("a", "node-a", "app");
        let holds = |path: &&str| {
            fs::read_to_string(process.path(path)).is_ok_and(|text| text.trim_end() == address)
        };
        ["/podinit/app.conf", "/etc/app.conf", "/conf/app.conf"]
            .iter()
            .all(holds)
    };
    assert!(files_hold("10.99.0.11"));
    space.run("ip -n podinit-node-a address flush dev each0; ip -n podinit-node-a address add 10.99.0.21/24 dev each0").ok();
    eventually("the new address in each file", || {
        files_hold("10.99.0.21").then_some(())
    });
}
