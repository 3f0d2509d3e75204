//! A DaemonSet that tries a selector on every Linux node, and changes nothing there.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::base::diagnostic::Result;
use crate::base::output::TERMINATION_LOG;
use crate::node::cli::{Invocation, IpSpec};
use crate::node::net::{Environment, Query, SelectArgs};
use crate::node::render::RenderSpec;
use crate::tool::k8s::{Pod, merged, parse_object_name, without_absent};
use crate::tool::wiring::layout::{DIRECTORY, NAME, PROGRAM};
use crate::tool::wiring::{
    ContainerSettings, OwnContainer, Seccomp, empty_dir, parse_image, writable_mount,
};

const SURVEY: &str = "podinit-survey";
/// The container that stays.
pub const WATCHER: &str = "watch";
pub const LABEL: (&str, &str) = ("app.kubernetes.io/name", SURVEY);

const EXAMPLE: &str = "Examples:
  podinit survey --image IMAGE --cidr 10.91.0.0/24 | kubectl apply -f -

Then `podinit status --live` shows the
answers, and `kubectl delete daemonset podinit-survey` ends the survey.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Survey {
    /// podinit's image
    #[arg(long, value_parser = parse_image)]
    image: String,
    /// Keep each node's current answer in its pod's status, for `status` to compare with
    #[arg(long)]
    watch: bool,
    /// The DaemonSet's name, so that several surveys can run [default: podinit-survey]
    #[arg(long, value_parser = parse_label_name)]
    name: Option<String>,
    /// The DaemonSet's namespace, which must allow hostNetwork [default: none, so kubectl's own]
    #[arg(long, short, value_name = "NAME", value_parser = parse_object_name)]
    namespace: Option<String>,
    #[command(flatten)]
    own_container: ContainerSettings,
    #[command(flatten)]
    select: SelectArgs,
}

impl Survey {
    pub fn daemon_set(&self, environment: Environment) -> Result<Value> {
        let query = self.select.resolve(environment)?;
        query.required_selector()?;
        // A DaemonSet's selector cannot change, so a survey with no name must keep this one.
        let name = self.name.as_deref().filter(|&name| name != SURVEY);
        let labels =
            without_absent(json!({ LABEL.0: LABEL.1, "app.kubernetes.io/instance": name }));
        Ok(without_absent(json!({
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": { "name": name.unwrap_or(SURVEY), "labels": labels, "namespace": self.namespace },
            "spec": {
                "selector": { "matchLabels": labels },
                // A node that has no answer must not hold up the next survey.
                "updateStrategy": { "type": "RollingUpdate", "rollingUpdate": { "maxUnavailable": "100%" } },
                "template": { "metadata": { "labels": labels }, "spec": self.pod_spec(&query) },
            },
        })))
    }

    /// The init container reports in the pod's status, as it does in a wired pod. The other container
    /// is there because a DaemonSet's pod must keep running.
    fn pod_spec(&self, query: &Query) -> Value {
        // A container gets a new termination log at each start, so the report is also kept on a volume.
        let mut reports = vec![PathBuf::from(TERMINATION_LOG)];
        if self.watch {
            reports.push(format!("{DIRECTORY}/report").into());
        }
        let report = Invocation::Render(RenderSpec {
            select: query.to_args(),
            report: reports.clone(),
            ..RenderSpec::default()
        });
        let watch = Invocation::Ip(IpSpec {
            select: query.without_wait(),
            watch: true,
            report: if self.watch { reports } else { Vec::new() },
            ..IpSpec::default()
        });
        let mut watcher = self.container(WATCHER, watch);
        let mut volumes = Vec::new();
        if self.watch {
            volumes.push(empty_dir());
            // The watcher ends at once if the report is out of date, and the pod must not be ready before that.
            let probe = json!({ "exec": { "command": [PROGRAM, "--version"] }, "initialDelaySeconds": 2, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 60 });
            watcher = merged(watcher, json!({ "startupProbe": probe }));
        }
        let secrets = self.own_container.pull_secrets.iter();
        json!({
            "hostNetwork": true,
            "dnsPolicy": "Default",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": 1,
            "nodeSelector": { "kubernetes.io/os": "linux" },
            "tolerations": [{ "operator": "Exists" }],
            "initContainers": [self.container(NAME, report)],
            "containers": [watcher],
            "volumes": volumes,
            "imagePullSecrets": secrets.map(|name| json!({ "name": name })).collect::<Value>(),
        })
    }

    fn container(&self, name: &str, invocation: Invocation) -> Value {
        let container = OwnContainer {
            name,
            image: &self.image,
            settings: &self.own_container,
            invocation,
            env: Vec::new(),
            // With no request, it fits on a node that is full.
            resources: json!({ "requests": { "cpu": "0", "memory": "0" }, "limits": { "cpu": "100m", "memory": "32Mi" } }),
            default_seccomp: Seccomp::RuntimeDefault,
            mounts: if self.watch {
                vec![writable_mount()]
            } else {
                Vec::new()
            },
        };
        container.into_value()
    }
}

pub fn is_own(pod: Pod) -> bool {
    pod.metadata().label(LABEL.0) == Some(LABEL.1)
}

/// Whether a survey's pod keeps its node's answer current.
pub fn stays(pod: Pod) -> bool {
    let watcher = pod.container(WATCHER);
    watcher.is_some_and(|one| one.words().any(|word| word == "--report"))
}

fn parse_label_name(name: &str) -> Result<String, String> {
    if name.len() > 63 {
        return Err("it becomes a label's value, which has at most 63 characters".into());
    }
    parse_object_name(name)
}
