//! podinit as Helm's post-renderer. The cluster test installs what it gives.

use crate::support::{Sandbox, prerequisite};

#[test]
fn a_user_of_helm_4_sees_a_refusal_on_a_pipe_and_in_a_file() {
    if !prerequisite::runs("helm", &["helm", "version"]) {
        return;
    }
    let sandbox = Sandbox::new().with_examples();
    sandbox.run("helm plugin install examples/helm/plugin").ok();
    let helm = "helm template examples/helm/chart --post-renderer podinit --post-renderer-args=--image=p:1 \
        --post-renderer-args=--nic=ens33 --post-renderer-args=--var=nodeip";
    let refusal =
        "podinit: DaemonSet/demo: nothing uses the variable nodeip; did you mean --var NODE_IP?";
    sandbox.run(helm).fails(1, &[refusal]);
    sandbox
        .run(&format!("{helm} 2>log || {{ cat log >&2; false; }}"))
        .fails(1, &[refusal, "Error: "]);
}
