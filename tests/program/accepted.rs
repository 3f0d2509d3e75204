//! What `patch` writes is what the API server accepts and stores.

use serde_json::{Value, json};

use crate::patch::patched;
use crate::support::Sandbox;
use crate::support::pods::pod;

fn init_container(flags: &str) -> Value {
    let before = pod(json!({ "containers": [{ "name": "app", "command": ["/app"] }] }));
    patched(&Sandbox::new(), &before, &format!("--nic a {flags}"))["spec"]["initContainers"][0]
        .take()
}

#[test]
fn a_request_never_ends_up_above_its_limit() {
    let cases = [
        ("requests.memory=64Mi", "memory", "64Mi", "64Mi"),
        ("requests.memory=16Mi", "memory", "16Mi", "32Mi"),
        ("limits.memory=16Mi", "memory", "16Mi", "16Mi"),
        ("limits.memory=1024Mi", "memory", "32Mi", "1Gi"),
        ("requests.cpu=0.5", "cpu", "500m", "500m"),
    ];
    for (given, name, request, limit) in cases {
        let resources = &init_container(&format!("--resources {given}"))["resources"];
        assert_eq!(
            [&resources["requests"][name], &resources["limits"][name]],
            [request, limit],
            "{given}"
        );
    }
    assert_eq!(init_container("--resources none")["resources"], json!({}));
}

#[test]
fn the_seccomp_profile_can_be_given_or_left_out() {
    assert_eq!(
        init_container("--seccomp RuntimeDefault")["securityContext"]["seccompProfile"]["type"],
        "RuntimeDefault"
    );
    assert!(
        init_container("--seccomp none")["securityContext"]
            .get("seccompProfile")
            .is_none()
    );
}
