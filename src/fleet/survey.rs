//! A DaemonSet that tries a selector on every Linux node, and changes nothing there.

use serde_json::{Value, json};

use crate::invocation::{Invocation, IpSpec};
use crate::k8s::value::set;
use crate::net::SelectArgs;
use crate::render::RenderSpec;
use crate::wiring::layout::NAME;
use crate::wiring::{Seccomp, TERMINATION_LOG, container_args, security_context};

const SURVEY: &str = "podinit-survey";
pub const LABEL: (&str, &str) = ("app.kubernetes.io/name", SURVEY);

pub struct Survey {
    pub image: String,
    pub select: SelectArgs,
    pub namespace: Option<String>,
    pub pull_policy: Option<String>,
    pub pull_secrets: Vec<String>,
    pub seccomp: Seccomp,
}

impl Survey {
    pub fn daemon_set(&self) -> Value {
        let labels = json!({ LABEL.0: LABEL.1 });
        let mut metadata = json!({ "name": SURVEY, "labels": labels });
        if let Some(namespace) = &self.namespace {
            set(&mut metadata, "namespace", namespace.as_str());
        }
        json!({
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": metadata,
            "spec": {
                "selector": { "matchLabels": labels },
                // A node that has no answer must not hold up the next survey.
                "updateStrategy": { "type": "RollingUpdate", "rollingUpdate": { "maxUnavailable": "100%" } },
                "template": { "metadata": { "labels": labels }, "spec": self.pod_spec() },
            },
        })
    }

    /// The init container reports in the pod's status, as it does in a wired pod. The other container
    /// is there because a DaemonSet's pod must keep running.
    fn pod_spec(&self) -> Value {
        let report = container_args(&Invocation::Render(RenderSpec {
            select: self.select.clone(),
            report: Some(TERMINATION_LOG.into()),
            ..RenderSpec::default()
        }));
        let idle = container_args(&Invocation::Ip(IpSpec {
            select: SelectArgs {
                wait: None,
                ..self.select.clone()
            },
            watch: true,
            ..IpSpec::default()
        }));
        let mut spec = json!({
            "hostNetwork": true,
            "dnsPolicy": "Default",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": 1,
            "nodeSelector": { "kubernetes.io/os": "linux" },
            "tolerations": [{ "operator": "Exists" }],
            "initContainers": [self.container(NAME, report)],
            "containers": [self.container("watch", idle)],
        });
        if !self.pull_secrets.is_empty() {
            let secrets: Value = self
                .pull_secrets
                .iter()
                .map(|name| json!({ "name": name }))
                .collect();
            set(&mut spec, "imagePullSecrets", secrets);
        }
        spec
    }

    fn container(&self, name: &str, args: Vec<String>) -> Value {
        let mut container = json!({
            "name": name,
            "image": self.image,
            "args": args,
            // With no request, it fits on a node that is full.
            "resources": { "requests": { "cpu": "0", "memory": "0" }, "limits": { "cpu": "100m", "memory": "32Mi" } },
            "securityContext": security_context(self.seccomp),
            "terminationMessagePolicy": "FallbackToLogsOnError",
        });
        if let Some(policy) = &self.pull_policy {
            set(&mut container, "imagePullPolicy", policy.as_str());
        }
        container
    }
}
