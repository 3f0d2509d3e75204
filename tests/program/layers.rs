//! The rules of docs/architecture.md about which part of the code may know of which.

use crate::support::Sandbox;

#[test]
fn each_layer_keeps_to_itself() {
    let forbidden = [
        ("yaml", "kube|k8s|podinit|helm"),
        (
            "k8s",
            r"podinit\b|crate::(wiring|patch|check|fleet|render|net)",
        ),
        ("wiring fleet", "crate::(patch|check)"),
        ("patch", "crate::check"),
        (
            "net render run",
            "crate::(yaml|k8s|wiring|patch|check|fleet)",
        ),
        ("--exclude-dir=cli --exclude=lib.rs .", r"\bcli::"),
    ];
    for (places, words) in forbidden {
        let ran = Sandbox::new().run(&format!("cd \"$REPO/src\"; grep -rinE '{words}' {places}"));
        assert!(ran.status == 1, "{ran:#?}");
    }
}
