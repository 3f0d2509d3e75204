//! With env files, no program starts with an empty or a quoted address.

use serde_json::json;

use crate::harness::{Space, eventually};
use crate::support::pods::{container, host_ip, named_pod};

fn assert_does_not_start(space: &Space, via: &str, cause: &str) {
    let app = container(
        "app",
        json!({ "image": "busybox:1.37", "command": ["sleep", "999"], "env": [host_ip("IP")] }),
    );
    let spec = json!({ "nodeName": "node-b", "hostNetwork": true, "terminationGracePeriodSeconds": 1, "containers": [app] });
    let patch = format!(
        "podinit patch pod.json --image $IMAGE --cidr 10.91.0.0/24 --var IP --via {via} --emit manifest"
    );
    space
        .write_pod(&named_pod("app", spec))
        .run(&format!("{patch} | kubectl create -f -"))
        .ok();
    for command in ["status", "check"] {
        eventually(&format!("{command} to say why"), || {
            let ran = space.run(&format!("kubectl get pods -o json | podinit {command}"));
            (ran.status == 1 && ran.stdout.contains(cause)).then_some(())
        });
    }
    assert_eq!(
        space.container_status("app", "node-b")["state"]["waiting"]["reason"],
        "PodInitializing"
    );
}

#[test]
fn a_kubelet_that_keeps_the_quotes_starts_no_program() {
    assert_does_not_start(&Space::new(), "env-file", "IP has kept its quotes");
}

/// node-b's kubelet has no env files until this is dropped.
struct WithoutEnvFiles<'a>(&'a Space);

impl WithoutEnvFiles<'_> {
    fn set_gate(&self, is_on: bool) {
        let edit =
            format!(r#"sed -i -E 's/("EnvFiles": )\w+/\1{is_on}/' $CLUSTER/node-b/kubelet.json"#);
        self.0
            .run(&format!("{edit}; pkill -f '^kubelet.*node-b/'"))
            .ok();
        eventually("kubelet to start again", || {
            let config = self
                .0
                .run("kubectl get --raw /api/v1/nodes/node-b/proxy/configz")
                .stdout;
            config
                .contains(&format!(r#""EnvFiles":{is_on}"#))
                .then_some(())
        });
    }
}

impl Drop for WithoutEnvFiles<'_> {
    fn drop(&mut self) {
        self.set_gate(true);
    }
}

#[test]
fn a_kubelet_without_env_files_starts_no_program() {
    let space = Space::alone();
    let node = WithoutEnvFiles(&space);
    node.set_gate(false);
    assert_does_not_start(&space, "env-file-1.34", "IP is empty");
}
