//! A Kubernetes namespace per test, and the node's own view of a container's process.

use std::any::Any;
use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::api;
use crate::support::{LAST_RUN, Ran, Sandbox, shell_blocks};

/// Each node, its `status.hostIP`, and its storage address.
pub const NODES: [(&str, &str, &str); 2] = [
    ("node-a", "10.90.0.11", "10.91.0.11"),
    ("node-b", "10.90.0.12", "10.91.0.12"),
];

/// What `--emit policy` makes outside a test's namespace.
const POLICIES: [&str; 4] = [
    "v1beta1/mutatingadmissionpolicies",
    "v1beta1/mutatingadmissionpolicybindings",
    "v1/validatingadmissionpolicies",
    "v1/validatingadmissionpolicybindings",
];

/// A test that changes a node for everyone holds this for writing.
static CLUSTER: RwLock<()> = RwLock::new(());

pub struct Space(
    Sandbox,
    #[expect(dead_code, reason = "it is held, not read")] Box<dyn Any>,
);

impl Deref for Space {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // `.ci/run` repeats a failure's message up to this heading.
            eprintln!(
                "The test's pods and events:\n{}",
                self.run("kubectl describe pods; kubectl get events").stdout
            );
        }
        let namespace = &self.env["SPACE"];
        for collection in POLICIES {
            let path = format!("/apis/admissionregistration.k8s.io/{collection}");
            for name in api::names(&path) {
                if name.contains(&format!(".{namespace}.")) {
                    api::send("DELETE", &format!("{path}/{name}"), "").ok();
                }
            }
        }
        api::send("DELETE", &self.api_path(""), "").ok();
    }
}

impl Space {
    pub fn new() -> Self {
        Self::holding(Box::new(
            CLUSTER.read().unwrap_or_else(PoisonError::into_inner),
        ))
    }

    /// No other test runs while this one does.
    pub fn alone() -> Self {
        Self::holding(Box::new(
            CLUSTER.write().unwrap_or_else(PoisonError::into_inner),
        ))
    }

    fn holding(lock: Box<dyn Any>) -> Self {
        let config = std::env::var("KUBECONFIG")
            .ok()
            .filter(|_| std::env::var_os("CLUSTER").is_some());
        let config = config.expect("start this test with tests/cluster/run");
        let mut sandbox = Sandbox::new().with_examples();
        let namespace = format!("test-{:x}", fastrand::u32(..));
        let mut config: Value = serde_json::from_slice(&fs::read(config).unwrap()).unwrap();
        config["contexts"][0]["context"]["namespace"] = namespace.as_str().into();
        sandbox.write("kubeconfig", config.to_string());
        let cluster = std::env::var("CLUSTER").unwrap();
        let own = [
            (
                "KUBECONFIG",
                sandbox.path("kubeconfig").display().to_string(),
            ),
            ("KUBECACHEDIR", format!("{cluster}/kubectl-cache")),
            ("SPACE", namespace.clone()),
            ("HELM3", std::env::var("HELM3").unwrap()),
            ("NEWER_KUBECTL", std::env::var("NEWER_KUBECTL").unwrap()),
            ("CLUSTER", cluster),
            ("VIA", "env-file-1.34".into()),
            ("POLICY_API", "v1beta1".into()),
        ];
        sandbox
            .env
            .extend(own.map(|(name, value)| (name.into(), value)));
        sandbox
            .run("sed -i 's/via: env-file$/&-1.34/' examples/*/wiring.yaml")
            .ok();
        let object = json!({ "metadata": { "name": namespace } });
        api::send("POST", "/api/v1/namespaces", &object.to_string()).unwrap();
        let space = Self(sandbox, lock);
        eventually("the service account", || {
            api::send("GET", &space.api_path("/serviceaccounts/default"), "").ok()
        });
        space
    }

    /// The path of the test's namespace, or of something in it such as `/pods`.
    pub fn api_path(&self, rest: &str) -> String {
        format!("/api/v1/namespaces/{}{rest}", self.env["SPACE"])
    }

    /// The pod of a manifest as the API server would store it, after every policy.
    #[track_caller]
    pub fn dry_run(&self, manifest: &str) -> Value {
        let path = self.api_path("/pods?dryRun=All&fieldValidation=Strict");
        api::send("POST", &path, manifest).unwrap()
    }

    /// Runs one block of an example's README in that example's folder.
    pub fn example(&self, name: &str, block: usize) {
        self.run(&format!("cd examples/{name}\n{}", Self::block(name, block)))
            .ok();
    }

    pub fn block(example: &str, block: usize) -> String {
        shell_blocks(&format!("examples/{example}/README.md")).swap_remove(block)
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.0.env.insert(name.into(), value.into());
    }

    pub fn pods(&self, app: &str) -> Vec<Value> {
        let list = api::get(&self.api_path(&format!("/pods?labelSelector=app%3D{app}")));
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|pod| pod["metadata"]["deletionTimestamp"].is_null())
            .cloned()
            .collect()
    }

    /// What tells the app's pods from any that replace them. Their status may change at any time.
    pub fn pod_uids(&self, app: &str) -> Vec<Value> {
        let pods = self.pods(app).into_iter();
        pods.map(|pod| pod["metadata"]["uid"].clone()).collect()
    }

    /// The first container's main process in each of the app's pods, by node, once all `count` run.
    pub fn processes(&self, app: &str, count: usize) -> BTreeMap<String, Process> {
        eventually(&format!("{count} running pods of {app}"), || {
            let node = |pod: &Value| pod["spec"]["nodeName"].as_str().map(String::from);
            let found: Option<BTreeMap<_, _>> = self
                .pods(app)
                .iter()
                .map(|pod| node(pod).zip(Process::of(pod)))
                .collect();
            found.filter(|found| found.len() == count)
        })
    }

    /// The main process of one container of the app's pod on a node, once it runs.
    pub fn process_on(&self, app: &str, node: &str, container: &str) -> Process {
        eventually(&format!("{container} of {app} to run on {node}"), || {
            let pods = self.pods(app);
            let pod = pods.iter().find(|pod| pod["spec"]["nodeName"] == node)?;
            Process::of_container(pod, container)
        })
    }

    pub fn write_pod(&self, pod: &Value) -> &Self {
        self.write("pod.json", pod.to_string());
        self
    }

    /// The first container's main processes of a DaemonSet, once its latest change has rolled out.
    pub fn rolled_out(&self, app: &str) -> BTreeMap<String, Process> {
        self.run(&format!(
            "kubectl rollout status daemonset/{app} --timeout=180s"
        ))
        .ok();
        self.processes(app, 2)
    }

    #[track_caller]
    pub fn assert_storage_address(&self, app: &str, variable: &str) {
        let processes = self.rolled_out(app);
        for (node, _, storage) in NODES {
            assert_eq!(processes[node].env[variable], storage);
        }
    }

    #[track_caller]
    pub fn assert_host_address(&self, app: &str, variable: &str) {
        let processes = self.rolled_out(app);
        for (node, host, _) in NODES {
            assert_eq!(processes[node].env[variable], host);
        }
    }

    /// Waits until `podinit status` gives these rows, each as `NODE ADDRESS STATE`, and returns its run.
    #[track_caller]
    pub fn await_status(&self, wanted: &[&str]) -> Ran {
        let field = |value: &Value| value.as_str().unwrap_or("-").to_owned();
        eventually(&wanted.join(", "), || {
            let ran = self.run("podinit status --live --json");
            let rows: Vec<Value> = serde_json::from_str(&ran.stdout).ok()?;
            let rows = rows.iter().map(|row| {
                ["node", "address", "state"]
                    .map(|key| field(&row[key]))
                    .join(" ")
            });
            rows.eq(wanted.iter().copied()).then_some(ran)
        })
    }

    /// What `check` finds in a command's output, none of which may go unread.
    pub fn findings(&self, kubectl: &str) -> Vec<Value> {
        let ran = self.run(&format!("{kubectl} | podinit check --format json"));
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!(report["errors"], serde_json::json!([]), "{kubectl}");
        report["findings"].as_array().unwrap().clone()
    }

    /// Gives a node a link of this test's own, with no address.
    pub fn add_link(&self, node: &str, name: &str) {
        let ip = format!("ip -n podinit-{node}");
        self.run(&format!("{ip} link delete {name}"));
        self.run(&format!(
            "{ip} link add {name} up type veth peer name veth{name}; {ip} link set veth{name} up"
        ))
        .ok();
    }

    /// The status of the first container of the app's pod on a node. It is null until there is one.
    pub fn container_status(&self, app: &str, node: &str) -> Value {
        let pods = self.pods(app);
        let pod = pods.iter().find(|pod| pod["spec"]["nodeName"] == node);
        pod.map_or(Value::Null, |pod| {
            pod["status"]["containerStatuses"][0].clone()
        })
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        let tried = Instant::now();
        if let Some(result) = attempt() {
            return result;
        }
        let waited = started.elapsed();
        assert!(
            waited < Duration::from_secs(180),
            "gave up waiting for {what}, after {:?}",
            LAST_RUN.take()
        );
        // An attempt takes the CPU that the cluster needs, so a costly one is repeated less often.
        let pause = (tried.elapsed() * 10).max(waited / 8);
        std::thread::sleep(pause.clamp(Duration::from_millis(300), Duration::from_secs(3)));
    }
}

/// A container's program as `/proc` shows it: PID 1, or the child of `podinit exec --watch`.
#[derive(Debug)]
pub struct Process {
    pub pid: String,
    pub uid: u32,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Process {
    /// None until the pod's first container runs, and any wrapper has made way for its program.
    pub fn of(pod: &Value) -> Option<Self> {
        Self::of_container(pod, pod["spec"]["containers"][0]["name"].as_str()?)
    }

    pub fn of_container(pod: &Value, name: &str) -> Option<Self> {
        let statuses = pod["status"]["containerStatuses"].as_array()?;
        let mut process =
            Self::with_status(statuses.iter().find(|status| status["name"] == name)?)?;
        if process.args.iter().any(|arg| arg == "--watch") {
            process = process.first_child()?;
        }
        process.is_the_program().then_some(process)
    }

    /// A container counts as running while its process is still `runc init`, and then podinit or its script.
    /// In the middle of an exec, `/proc` shows no arguments or no environment.
    fn is_the_program(&self) -> bool {
        let is_runc = matches!(self.args.as_slice(), [_, second] if second == "init");
        let mut first_words = self.args.iter().take(2);
        let is_wrapper = first_words.any(|word| word.starts_with("/podinit"));
        !is_runc && !is_wrapper && !self.args.is_empty() && !self.env.is_empty()
    }

    pub fn with_status(status: &Value) -> Option<Self> {
        let id = status["containerID"]
            .as_str()
            .filter(|_| status["state"]["running"].is_object())?
            .rsplit('/')
            .next()?;
        fs::read_dir("/proc").unwrap().flatten().find_map(|entry| {
            let read = |name: &str| fs::read_to_string(entry.path().join(name)).ok();
            let status = read("cgroup")
                .filter(|groups| groups.contains(id))
                .and_then(|_| read("status"))?;
            let last = |field: &str| {
                status
                    .lines()
                    .find(|line| line.starts_with(field))?
                    .rsplit('\t')
                    .next()
            };
            last("NSpid:").filter(|&pid| pid == "1")?;
            Self::read(entry.file_name().to_str()?)
        })
    }

    fn read(pid: &str) -> Option<Self> {
        let strings = |name: &str| -> Option<Vec<String>> {
            let text = fs::read_to_string(format!("/proc/{pid}/{name}")).ok()?;
            Some(text.split_terminator('\0').map(String::from).collect())
        };
        // The arguments are read first, so that the environment is never that of an earlier program.
        let args = strings("cmdline")?;
        let mut env = BTreeMap::new();
        for entry in strings("environ")? {
            let (name, value) = entry.split_once('=')?;
            env.insert(name.into(), value.into());
        }
        Some(Self {
            pid: pid.into(),
            uid: fs::metadata(format!("/proc/{pid}")).ok()?.uid(),
            args,
            env,
        })
    }

    pub fn first_child(&self) -> Option<Self> {
        let output = std::process::Command::new("pgrep")
            .args(["--oldest", "--parent", &self.pid])
            .output()
            .ok()?;
        Self::read(String::from_utf8_lossy(&output.stdout).trim())
    }

    /// A path as the container sees it.
    pub fn path(&self, path: &str) -> PathBuf {
        format!("/proc/{}/root{path}", self.pid).into()
    }
}
