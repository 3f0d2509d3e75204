//! `--live` where there is no cluster to ask. The cluster test has the rest.

use crate::support::Sandbox;

#[test]
fn a_missing_kubectl_and_a_cluster_that_does_not_answer_are_named() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new();
    // The port is this test's own, and is closed again.
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    sandbox.write("config", format!(
        "{{apiVersion: v1, kind: Config, current-context: a, contexts: [{{name: a, context: {{cluster: a}}}}], clusters: [{{name: a, cluster: {{server: 'http://127.0.0.1:{port}'}}}}]}}"
    ));
    for command in ["status", "check"] {
        let live = format!("podinit {command} --live --kubeconfig config");
        sandbox
            .run(&format!("PATH=$PWD/.bin {live}"))
            .fails(2, &["kubectl", "not on PATH"]);
        sandbox
            .run(&live)
            .fails(2, &["kubectl could not list", "refused"]);
        sandbox
            .run(&format!("{live} --context b"))
            .fails(2, &["context"]);
        sandbox
            .run(&format!("podinit {command} -A </dev/null"))
            .fails(2, &["--live"]);
    }
}
