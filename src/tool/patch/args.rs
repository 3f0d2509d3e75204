//! The flags of `patch`, and the tasks that they or a wiring file give.

use std::path::PathBuf;

use super::emit::{Emit, PolicyApi};
use super::task::{Action, Task};
use super::{krm, select};
use crate::base::diagnostic::{Result, usage};
use crate::node::net::Environment;
use crate::tool::k8s::{Manifest, parse_object_name};
use crate::tool::wiring::file::{self, FileTarget};
use crate::tool::wiring::{Settings, WiringSpec};

const EXAMPLE: &str = "Examples:
  helm template r CHART | podinit patch --image IMAGE --cidr 10.91.0.0/24 --var NODE_IP --network host --emit manifest
  kubectl get ds isilon-node -o yaml | podinit patch --undo > undo.patch

-h shows the flags that most users need, and --help all of them.";

const COMMON_FLAGS: [&str; 13] = [
    "image",
    "nic",
    "cidr",
    "var",
    "set",
    "network",
    "workload",
    "container",
    "template",
    "place",
    "config",
    "emit",
    "undo",
];

fn hide_unless_common(arg: clap::Arg) -> clap::Arg {
    let is_common = arg
        .get_long()
        .is_none_or(|flag| COMMON_FLAGS.contains(&flag));
    arg.hide_short_help(!is_common)
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLE, mut_args = hide_unless_common)]
pub struct PatchArgs {
    /// The manifest, as YAML or JSON [default: stdin]
    pub file: Option<PathBuf>,
    /// A wiring file, which gives the flags for each workload
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// What to print [default: strategic; for a ResourceList, a ResourceList]
    #[arg(long, value_name = "FORM")]
    pub emit: Option<Emit>,
    /// For --emit policy and kustomize: the namespace, in place of none or of `default`
    #[arg(long, short, value_name = "NAME", value_parser = parse_object_name)]
    pub namespace: Option<String>,
    /// For --emit policy: v1beta1 on Kubernetes 1.34 and 1.35 [default: v1]
    #[arg(long, value_name = "VERSION")]
    pub policy_api: Option<PolicyApi>,
    /// For --emit preview: a node's saved `ip -d -j addr` output [default: a made-up address]
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// For --emit preview: print the values of the input's Secrets too
    #[arg(long)]
    pub show_secrets: bool,
    /// Also append messages to this file
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<PathBuf>,
    /// Take the wiring out again; the wiring flags are ignored
    #[arg(long)]
    pub undo: bool,
    #[command(flatten)]
    pub settings: Settings,
}

impl PatchArgs {
    pub fn tasks(&self, manifest: &Manifest, environment: Environment) -> Result<Vec<Task>> {
        let function_config = manifest.function_config();
        let has_file = self.config.is_some() || function_config.is_some();
        if has_file && (self.settings.has_wiring() || !self.settings.workloads.is_empty()) {
            let error =
                usage!("beside a wiring file, --image is the only wiring flag that can be given");
            return Err(error.advise("move the other flags into the file"));
        }
        let in_file = match (&self.config, function_config) {
            (Some(path), _) => file::read(path)?,
            (None, Some(config)) => krm::read_targets(manifest, config)?,
            (None, None) => return Ok(vec![self.task_of_flags(manifest, environment)?]),
        };
        in_file
            .iter()
            .map(|target| self.task_in_file(target))
            .collect()
    }

    /// `--image` alone changes only the image of wiring that is there, whatever `PODINIT_*` says.
    fn task_of_flags(&self, manifest: &Manifest, environment: Environment) -> Result<Task> {
        let settings = self.settings.clone();
        if let Some(image) = &settings.image
            && !self.undo
            && !settings.has_wiring()
            && (select::any_is_wired(manifest, &settings.workloads)
                || settings.select.resolve(environment)?.selector.is_none())
        {
            return Ok(Task {
                action: Action::SetImage(image.clone()),
                workloads: settings.workloads,
                origin: None,
            });
        }
        self.task(settings, environment, None)
    }

    /// A wiring file says everything but the image, so that it gives the same result wherever it runs.
    /// For that reason `PODINIT_*` variables are not read either.
    fn task_in_file(&self, target: &FileTarget) -> Result<Task> {
        target.read(|mut settings| {
            settings.image = self.settings.image.clone().or(settings.image);
            self.task(settings, &|_| None, Some(target.origin.clone()))
        })
    }

    fn task(
        &self,
        settings: Settings,
        environment: Environment,
        origin: Option<String>,
    ) -> Result<Task> {
        Ok(Task {
            workloads: settings.workloads.clone(),
            action: if self.undo {
                Action::Undo
            } else {
                Action::Wire(Box::new(WiringSpec::new(settings, environment)?))
            },
            origin,
        })
    }
}
