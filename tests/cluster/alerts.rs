//! `status --live` and `check --live` as an alert, for a user who has only the `view` role.

use crate::harness::{Space, eventually};
use crate::support::Ran;

/// A namespace whose pods run on node-a, which has a link of this test's own.
struct Watched {
    space: Space,
    link: &'static str,
    network: &'static str,
}

impl Watched {
    fn new(link: &'static str, network: &'static str) -> Self {
        let space = Space::new();
        for (node, host) in [("node-a", 11), ("node-b", 12)] {
            space.add_link(node, link);
            space
                .run(&format!(
                    "ip -n podinit-{node} address add {network}.{host}/24 dev {link}"
                ))
                .ok();
        }
        space.run("kubectl create rolebinding viewer --clusterrole view --user viewer; ln -s podinit .bin/kubectl-podinit").ok();
        Self {
            space,
            link,
            network,
        }
    }

    /// Starts a pod whose two containers each end for good once the file `/dev/shm/stop-NAME` is there.
    fn start(&self, name: &str, flags: &str) {
        let container = |name| {
            format!(
                "{{name: {name}, image: 'busybox:1.37', command: [sh, -c, 'test ! -e /dev/shm/stop-{name} && exec sleep 86400']}}"
            )
        };
        let (app, side) = (container("app"), container("side"));
        self.space.write("pod.yaml", format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, labels: {{app: {name}}}}},
              spec: {{nodeName: node-a, hostNetwork: true, terminationGracePeriodSeconds: 0, containers: [{app}, {side}]}}}}"
        ));
        let patch = format!(
            "podinit patch pod.yaml --image $IMAGE --nic {} --container '*' {flags} --emit manifest",
            self.link
        );
        self.space
            .run(&format!("{patch} | kubectl create -f -"))
            .ok();
        for container in ["app", "side"] {
            self.space.process_on(name, "node-a", container);
        }
    }

    fn start_survey(&self) {
        let survey = format!(
            "podinit survey --image $IMAGE --nic {} --watch -n $SPACE",
            self.link
        );
        self.space.run(&format!("{survey} | kubectl apply -f -; kubectl rollout status daemonset/podinit-survey --timeout 170s")).ok();
    }

    fn renumber(&self, host: Option<u8>) {
        let mut batch = format!("address flush dev {}\n", self.link);
        batch.extend(
            host.map(|host| format!("address add {}.{host}/24 dev {}\n", self.network, self.link)),
        );
        self.space
            .write("batch", batch)
            .run("ip -n podinit-node-a -batch batch")
            .ok();
    }

    fn restart(&self, pod: &str, container: &str) {
        let before = self.space.process_on(pod, "node-a", container).pid;
        self.space.run(&format!("kill -KILL {before}")).ok();
        eventually("the restart", || {
            (self.space.process_on(pod, "node-a", container).pid != before).then_some(())
        });
    }

    /// Removes the survey's ended container on node-a, as kubelet's garbage collection may. Its message goes with it.
    fn remove_last_run_of_survey(&self) {
        let pods =
            "pods -l app.kubernetes.io/name=podinit-survey --field-selector spec.nodeName=node-a";
        let last_run = || {
            let mut list = self
                .space
                .run(&format!("kubectl get {pods} -o json"))
                .json();
            list["items"][0]["status"]["containerStatuses"][0]["lastState"]["terminated"].take()
        };
        let run = last_run();
        let id = &run["containerID"].as_str().unwrap()["containerd://".len()..];
        // One gRPC message of 66 bytes, whose first field is the ID of 64.
        self.space
            .write("request", format!("\0\0\0\0\x42\x0a\x40{id}"));
        let remove = "curl --silent --http2-prior-knowledge --unix-socket $CLUSTER/node-a/containerd.sock \
            --header 'Content-Type: application/grpc' --data-binary @request http://localhost/runtime.v1.RuntimeService/RemoveContainer";
        self.space.run(remove).ok();
        eventually("the status to lose the last run", || {
            // A change to the pod has kubelet look again.
            let touch = format!("kubectl annotate {pods} --overwrite touched=$RANDOM");
            self.space.run(&touch).ok();
            last_run().is_null().then_some(())
        });
    }

    /// Waits for this exit status, with these words in the pod's row.
    #[track_caller]
    fn await_row(&self, pod: &str, status: i32, words: &[&str]) -> Ran {
        eventually(&format!("{words:?} for {pod}"), || {
            let ran = self
                .space
                .run("kubectl podinit status -n $SPACE --as viewer");
            let row = ran.stdout.lines().find(|line| line.starts_with(pod))?;
            (ran.status == status && words.iter().all(|word| row.contains(word))).then_some(ran)
        })
    }
}

#[test]
fn a_lost_address_and_a_container_that_has_restarted_onto_a_passing_one() {
    let watched = Watched::new("alert0", "10.71.0");
    watched.start("one", "");
    watched.start_survey();
    watched.await_row("one", 0, &["10.71.0.11", "ok"]);

    watched.renumber(None);
    watched.await_row(
        "one",
        1,
        &["10.71.0.11", "stale: the node has no address now"],
    );
    watched.renumber(Some(11));
    watched.await_row("one", 0, &["10.71.0.11", "ok"]);

    watched.renumber(Some(50));
    watched.restart("one", "app");
    watched.renumber(Some(11));
    watched.await_row(
        "one",
        1,
        &["10.71.0.50", "stale: the node has 10.71.0.11 now"],
    );
    watched.restart("one", "app");
    watched.await_row("one", 0, &["10.71.0.11", "restarted"]);
}

#[test]
fn a_survey_whose_last_run_kubelet_has_cleared_away() {
    let watched = Watched::new("alert2", "10.73.0");
    watched.start("one", "");
    watched.start_survey();
    watched.renumber(Some(21));
    let stale = ["10.73.0.11", "stale: the node has 10.73.0.21 now"];
    watched.await_row("one", 1, &stale);

    watched.remove_last_run_of_survey();
    watched.await_row("one", 1, &stale);
    let annotate = "podinit status --live --annotate example.com/ip";
    let nodes = watched.space.run(annotate).ok();
    assert!(nodes.contains("10.73.0.21"), "{nodes}");
}

#[test]
fn a_survey_that_begins_after_a_renumbering() {
    let watched = Watched::new("alert1", "10.72.0");
    watched.start("healed", "");
    watched.start("mounted", "--image-volume");
    watched.start("halved", "--image-volume");
    watched.renumber(Some(21));
    watched.restart("healed", "app");
    watched.restart("healed", "side");
    let app = watched.space.process_on("halved", "node-a", "app");
    let stop_file = app.path("/dev/shm/stop-app");
    std::fs::write(stop_file, "").unwrap();
    watched.space.run(&format!("kill -KILL {}", app.pid)).ok();
    watched.start_survey();

    watched.await_row("mounted", 1, &["10.72.0.11", "stale"]);
    watched.await_row("halved", 1, &["10.72.0.11", "stale"]);
    watched.space.run("kubectl delete pod halved").ok();
    watched.restart("mounted", "app");
    watched.restart("mounted", "side");
    watched.await_row("mounted", 0, &["10.72.0.21", "ok"]);
    watched.await_row("healed", 0, &["10.72.0.21", "restarted"]);
}

#[test]
fn check_quotes_a_refusal_from_the_first_one_on() {
    let space = Space::new();
    let patch = "podinit patch examples/demo/daemonset.yaml --image $IMAGE --nic ens34 --var NODE_IP --wait 6s --emit manifest";
    space.run(&format!("{patch} | kubectl create -f -")).ok();
    let init_status = || {
        space
            .pods("demo")
            .first()
            .map(|pod| pod["status"]["initContainerStatuses"][0].clone())
    };
    // A busy kubelet may report nothing of the second wait, and then the third has to do.
    eventually("a wait after a refusal", || {
        init_status()
            .filter(|status| status["restartCount"] != 0 && status["state"]["running"].is_object())
    });
    let pod = space.pods("demo")[0]["metadata"]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    let found = space
        .run(&format!("podinit check --live --workload pod/{pod}"))
        .stdout;
    assert!(
        found.contains("no usable IPv4 address") && found.contains("select by --cidr"),
        "{found}"
    );
}

#[test]
fn check_is_silent_through_a_helm_install_upgrade_and_uninstall() {
    let space = Space::new();
    space.example("helm", 0);
    space.write(
        "examples/helm/chart/templates/budget.yaml",
        "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: demo}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: demo}}}}",
    );
    let install = format!("cd examples/helm; {}", Space::block("helm", 1).trim_end());
    let steps = [
        format!("{install} --wait"),
        format!("{install} --wait"),
        "helm uninstall demo --wait".into(),
    ];
    for step in steps {
        let watch = "while :; do podinit check --live; test ! -e done || break; sleep 1; done";
        let script =
            format!("rm -f done; (trap \"touch $PWD/done\" EXIT; {step}) >&2 & {watch}; wait $!");
        assert_eq!(space.run(&script).ok(), "", "{step}");
    }
}
