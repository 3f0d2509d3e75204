//! `status --live` against a model: nodes are renumbered and lose their addresses, containers restart, surveys begin.

use std::time::{Duration, SystemTime};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::live::with_stand_in;
use crate::patch::{has_kubectl, patched};
use crate::support::Sandbox;
use crate::support::pods::pod;

const WAYS: [&str; 4] = [
    "--via script",
    "--via exec",
    "--via exec --configmap t --render once",
    "--image-volume",
];
const CONTAINERS: [&str; 2] = ["app", "side"];

/// Steps are a minute apart.
fn time(step: u64) -> String {
    let start = SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600);
    humantime::format_rfc3339_seconds(start + Duration::from_secs(60 * step)).to_string()
}

struct Run {
    step: u64,
    /// The step at which the run before it began.
    earlier: Option<u64>,
    address: String,
    has_log: bool,
}

struct Pod {
    way: usize,
    step: u64,
    first_address: String,
    runs: [Run; 2],
}

impl Pod {
    fn new(way: usize, step: u64, address: &str) -> Self {
        let run = |_| Run {
            step,
            earlier: None,
            address: address.into(),
            has_log: true,
        };
        Self {
            way,
            step,
            first_address: address.into(),
            runs: CONTAINERS.map(run),
        }
    }

    fn held(&self) -> Vec<&str> {
        let of_runs = self.runs.iter().map(|run| run.address.as_str());
        match WAYS[self.way] {
            "--via script" => vec![&self.first_address],
            way if way.contains("once") => of_runs.chain([self.first_address.as_str()]).collect(),
            _ => of_runs.collect(),
        }
    }
}

struct Survey {
    step: u64,
    first_address: String,
    /// The last address that it saw, and the step since which it has seen no other, if it ever did.
    last_address: String,
    since: Option<u64>,
    last_report: Option<(u64, String)>,
}

impl Survey {
    fn see(&mut self, step: u64, address: &Option<String>) {
        if let Some(new) = address.as_ref().filter(|new| **new != self.last_address) {
            (self.last_address, self.since) = (new.clone(), Some(step));
        }
        let answer = match address {
            Some(address) => format!("{address} on ens33"),
            None => "no address now, as no link matches".into(),
        };
        let since = self
            .since
            .map(|step| format!("; since {}", time(step)))
            .unwrap_or_default();
        self.last_report = Some((step, format!("podinit: {answer}; wrote report{since}\n")));
    }
}

struct Node {
    address: Option<String>,
    pods: Vec<Pod>,
    survey: Option<Survey>,
}

fn random_history(rng: &mut Rng, number: usize, loses_logs: bool) -> Node {
    let addresses = [1, 2, 3].map(|host| format!("10.91.{number}.{host}"));
    let mut node = Node {
        address: Some(addresses[0].clone()),
        pods: Vec::new(),
        survey: None,
    };
    let survey_step = rng.u64(..12);
    for step in 0..12 {
        match (rng.u8(..6), node.address.clone()) {
            (_, Some(address)) if step >= survey_step && node.survey.is_none() => {
                node.survey = Some(Survey {
                    step,
                    first_address: address.clone(),
                    last_address: address,
                    since: None,
                    last_report: None,
                });
            }
            (0, _) | (_, None) if rng.bool() => {
                let new = addresses.get(rng.usize(..4)).cloned();
                if let Some(survey) = node.survey.as_mut().filter(|_| new != node.address) {
                    survey.see(step, &new);
                }
                node.address = new;
            }
            (1 | 2, Some(address)) => {
                node.pods
                    .push(Pod::new(rng.usize(..WAYS.len()), step, &address))
            }
            (_, Some(address)) if !node.pods.is_empty() => {
                let run = &mut rng.choice(node.pods.iter_mut()).unwrap().runs[rng.usize(..2)];
                *run = Run {
                    step,
                    earlier: Some(run.step),
                    address,
                    has_log: true,
                };
            }
            _ => {}
        }
    }
    for run in node.pods.iter_mut().flat_map(|pod| &mut pod.runs) {
        run.has_log = !loses_logs || rng.bool();
    }
    node
}

fn container_status(name: &str, step: u64, earlier: Option<u64>, last_words: &str) -> Value {
    let last = earlier.map(|earlier| json!({ "startedAt": time(earlier), "finishedAt": time(step), "exitCode": 75, "message": last_words }));
    json!({
        "name": name, "restartCount": u8::from(last.is_some()), "lastState": { "terminated": last },
        "state": { "running": { "startedAt": time(step) } },
    })
}

fn placed(
    template: &Value,
    name: &str,
    node: usize,
    (step, address): (u64, &str),
    containers: Vec<Value>,
) -> Value {
    let mut pod = template.clone();
    let report = json!({ "exitCode": 0, "finishedAt": time(step), "message": format!("podinit: {address} on ens33; wrote x\n") });
    (pod["metadata"]["name"], pod["metadata"]["namespace"]) = (name.into(), "n".into());
    pod["spec"]["nodeName"] = format!("node-{node}").into();
    pod["status"] = json!({
        "conditions": [{ "type": "Ready", "status": "True" }],
        "initContainerStatuses": [{ "name": "podinit", "state": { "terminated": report } }],
        "containerStatuses": containers,
    });
    pod
}

/// The rows that `status --live` gives for these nodes.
fn rows(nodes: &[Node]) -> Vec<Value> {
    let sandbox = with_stand_in();
    let plain = pod(
        json!({ "containers": CONTAINERS.map(|name| json!({ "name": name, "image": "a", "command": ["/a"] })) }),
    );
    let wired = WAYS.map(|way| {
        patched(
            &Sandbox::new(),
            &plain,
            &format!("--nic ens33 --container '*' {way}"),
        )
    });
    let survey_pod = crate::stale::survey("--watch --nic ens33", "");
    let mut items = Vec::new();
    for (number, node) in nodes.iter().enumerate() {
        for (index, pod) in node.pods.iter().enumerate() {
            let name = format!("pod-{number}-{index}");
            let mut statuses = Vec::new();
            for (container, run) in CONTAINERS.iter().zip(&pod.runs) {
                statuses.push(container_status(container, run.step, run.earlier, ""));
                let log = match run.has_log {
                    true => format!("{} podinit: {} on ens33\n", time(run.step), run.address),
                    false => format!("{0} serving\n{0} podinit: 10.0.0.1 on eth0\n", time(99)),
                };
                sandbox.write(&format!("logs/{name}/{container}"), log);
            }
            items.push(placed(
                &wired[pod.way],
                &name,
                number,
                (pod.step, &pod.first_address),
                statuses,
            ));
        }
        if let Some(survey) = &node.survey {
            let watcher = match &survey.last_report {
                Some((step, report)) => container_status("watch", *step, Some(survey.step), report),
                None => container_status("watch", survey.step, None, ""),
            };
            items.push(placed(
                &survey_pod,
                &format!("survey-{number}"),
                number,
                (survey.step, &survey.first_address),
                vec![watcher],
            ));
        }
    }
    sandbox.write(
        "pods.json",
        json!({ "kind": "List", "apiVersion": "v1", "items": items }).to_string(),
    );
    serde_json::from_str(&sandbox.run("podinit status --live --json").stdout).unwrap()
}

/// Calls `judge` with each pod of a node that has a survey, that node, and the pod's row.
fn each_pod(seed: u64, loses_logs: bool, mut judge: impl FnMut(&Pod, &Node, &Value)) {
    let rng = &mut Rng::with_seed(seed);
    let nodes: Vec<Node> = (0..200)
        .map(|number| random_history(rng, number, loses_logs))
        .collect();
    let rows = rows(&nodes);
    for (number, node) in nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.survey.is_some())
    {
        for (index, pod) in node.pods.iter().enumerate() {
            let name = format!("pod-{number}-{index}");
            judge(
                pod,
                node,
                rows.iter().find(|row| row["pod"] == name).unwrap(),
            );
        }
    }
}

fn is_sound(pod: &Pod, node: &Node) -> bool {
    pod.held()
        .iter()
        .all(|&held| Some(held) == node.address.as_deref())
}

fn passes(row: &Value) -> bool {
    ["ok", "restarted", "unreported"]
        .iter()
        .any(|state| row["state"] == *state)
}

#[test]
fn with_logs_no_stale_pod_passes_and_no_sound_pod_is_flagged() {
    if !has_kubectl() {
        return;
    }
    let mut counts = [0, 0];
    each_pod(1, false, |pod, node, row| {
        counts[usize::from(is_sound(pod, node))] += 1;
        assert!(
            if is_sound(pod, node) {
                passes(row)
            } else {
                row["state"] == "stale"
            },
            "{:?}: {row}",
            pod.held()
        );
        assert!(
            pod.held().contains(&row["address"].as_str().unwrap()),
            "{row}"
        );
    });
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}

#[test]
fn a_log_that_has_rotated_gives_no_false_fact_and_no_alarm_where_the_survey_can_vouch() {
    if !has_kubectl() {
        return;
    }
    let mut vouched = 0;
    each_pod(2, true, |pod, node, row| {
        let survey = node.survey.as_ref().unwrap();
        if let Some(shown) = row["address"].as_str() {
            assert!(pod.held().contains(&shown), "{:?}: {row}", pod.held());
        }
        let was_watched = |since| pod.runs.iter().all(|run| run.has_log || run.step > since);
        if is_sound(pod, node) && was_watched(survey.since.unwrap_or(survey.step)) {
            vouched += usize::from(pod.runs.iter().any(|run| !run.has_log));
            assert!(passes(row), "{row}");
        } else if !is_sound(pod, node) && was_watched(survey.step) {
            assert!(!passes(row), "{row}");
        }
    });
    assert!(vouched > 20, "{vouched}");
}
