//! Pods that really fail, each named by `check` from every form of kubectl's output.

use serde_json::Value;

use crate::harness::{Space, eventually};

/// Each pod of `tests/data/failing/pods.yaml` says in its annotations what is to be found.
fn expectations(space: &Space) -> Vec<(String, String, String)> {
    let pods = space.run("kubectl get pods -o json").json();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let pods = pods["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|pod| &pod["metadata"]);
    pods.map(|pod| {
        (
            text(&pod["name"]),
            text(&pod["annotations"]["rule"]),
            text(&pod["annotations"]["says"]),
        )
    })
    .collect()
}

#[test]
fn each_failing_pod_is_named_and_the_others_are_not() {
    let space = Space::new();
    let wire = "podinit patch --cidr 10.91.0.0/24 --emit manifest";
    space
        .run(&format!(
            "{wire} \"$REPO/tests/data/failing/pods.yaml\" --image $IMAGE --workload no-shell --via script |
             {wire} --image $IMAGE --workload probed-elsewhere --via exec --probes keep |
             {wire} --image registry.example/podinit:none --pull-policy Never --workload no-podinit-image |
             podinit patch --image $IMAGE --nic ens34 --wait 0 --workload no-nic --emit manifest |
             kubectl create -f -"
        ))
        .ok();
    let wanted = expectations(&space);
    for kubectl in [
        "kubectl get pods,events -o yaml",
        "kubectl describe pods",
        "$NEWER_KUBECTL describe pods --show-events",
    ] {
        eventually(&format!("every finding from {kubectl}"), || {
            let found = space.findings(kubectl);
            let is_right = wanted.iter().all(|(pod, rule, says)| {
                let own: Vec<&Value> = found.iter().filter(|finding| finding["object"] == format!("Pod/{pod}")).collect();
                if rule.is_empty() {
                    return own.is_empty();
                }
                matches!(own[..], [only] if only["rule"] == *rule && only["message"].as_str().unwrap().contains(says))
            });
            is_right.then_some(())
        });
    }
    // These hold less, so the rule may be a more general one.
    for kubectl in [
        "kubectl get pods -o yaml",
        "kubectl get events",
        "kubectl events",
        "$NEWER_KUBECTL get events",
        "$NEWER_KUBECTL events",
        "$NEWER_KUBECTL describe pods",
    ] {
        eventually(
            &format!("a finding for each failing pod from {kubectl}"),
            || {
                let found = space.findings(kubectl);
                let mut pods = wanted
                    .iter()
                    .filter(|(pod, ..)| pod != "no-volume" || kubectl.ends_with("events"));
                pods.all(|(pod, rule, _)| {
                    found
                        .iter()
                        .any(|finding| finding["object"] == format!("Pod/{pod}"))
                        != rule.is_empty()
                })
                .then_some(())
            },
        );
    }
    if let Some(folder) = std::env::var_os("SAVE_KUBECTL_OUTPUT") {
        let folder = folder.display();
        space.run(&format!("kubectl describe pods >{folder}/describe.txt; kubectl get events >{folder}/events.txt")).ok();
    }
}
