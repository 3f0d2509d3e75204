//! `survey` and `status`.

use crate::harness::{Space, eventually};

struct Taint<'a>(&'a Space);

impl Drop for Taint<'_> {
    fn drop(&mut self) {
        self.0.run("kubectl taint node node-b storage-");
    }
}

#[test]
fn a_survey_reaches_a_tainted_node_and_leaves_nothing_behind() {
    let space = Space::alone();
    let _taint = Taint(&space);
    space
        .run("kubectl taint node node-b storage=only:NoSchedule --overwrite")
        .ok();
    let everything = || {
        space.run("kubectl get all,configmaps,secrets,serviceaccounts,roles,controllerrevisions -o name").ok()
    };
    eventually("the namespace's own ConfigMap", || {
        everything().contains("kube-root-ca").then_some(())
    });
    let before = everything();
    let survey = |selector: &str| {
        space
            .run(&format!(
                "podinit survey --image $IMAGE {selector} | tee survey.yaml | kubectl apply -f -"
            ))
            .ok();
    };

    let storage = ["node-a 10.91.0.11 ok", "node-b 10.91.0.12 ok"];
    let cases = [
        ("--nic ens33,enp5s0", storage),
        (
            "--default-route",
            ["node-a 10.90.0.11 ok", "node-b 10.90.0.12 ok"],
        ),
        ("--route-to 10.91.0.200", storage),
        (
            "--cidr fd91::/64",
            ["node-a fd91::11 ok", "node-b fd91::12 ok"],
        ),
    ];
    for (selector, rows) in cases {
        survey(selector);
        space.await_status(&rows).ok();
    }
    assert_eq!(
        space
            .run("kubectl get daemonsets,pods -o yaml | podinit check")
            .ok(),
        ""
    );

    survey("--nic ens33");
    let ran = space.await_status(&["node-a 10.91.0.11 ok", "node-b - failed"]);
    assert!(
        ran.status == 1 && ran.stdout.contains("no link matches; this node has"),
        "{ran:?}"
    );
    // The node that fails does not hold up the next try.
    survey("--cidr 10.91.0.0/24");
    space.await_status(&storage).ok();

    space.run("kubectl delete -f survey.yaml").ok();
    eventually("the survey to go", || {
        (everything() == before).then_some(())
    });
}

#[test]
fn after_a_renumbering_a_restarted_script_still_holds_what_status_says() {
    let space = Space::new();
    for (node, number) in [("node-a", 11), ("node-b", 12)] {
        space.add_link(node, "fixed0");
        space
            .run(&format!(
                "ip -n podinit-{node} address add 10.98.0.{number}/24 dev fixed0"
            ))
            .ok();
    }
    let flags = "--image $IMAGE --nic fixed0 --var NODE_IP --via script --emit manifest";
    space
        .run(&format!(
            "podinit patch examples/demo/daemonset.yaml {flags} | kubectl apply -f -"
        ))
        .ok();
    let first = space.rolled_out("demo").remove("node-a").unwrap();
    space.run("ip -n podinit-node-a address flush dev fixed0; ip -n podinit-node-a address add 10.98.0.21/24 dev fixed0").ok();
    space.run(&format!("kill -KILL {}", first.pid)).ok();
    let second = eventually("the restart", || {
        Some(space.process_on("demo", "node-a", "app")).filter(|process| process.pid != first.pid)
    });
    assert_eq!(second.env["NODE_IP"], "10.98.0.11");
    space
        .await_status(&["node-a 10.98.0.11 ok", "node-b 10.98.0.12 ok"])
        .ok();
}
