//! The wiring as the user gave it.
//!
//! A setting is declared here and nowhere else. Its flag, its key in a wiring file and its row in the
//! reference all follow from the field.

use std::path::PathBuf;

use clap::ValueEnum;
use serde::Serialize;

use super::{InputMount, Place, Resources};
use crate::node::net::SelectArgs;
use crate::node::render::{ValueArgs, Via, parse_mode};
use crate::tool::k8s::{ObjectPattern, parse_object_name};

#[derive(clap::Args, Default, Clone, PartialEq)]
pub struct Settings {
    /// podinit's image; alone, it changes only the image of wired workloads
    #[arg(long, value_parser = parse_image)]
    pub image: Option<String>,
    /// A workload to wire; repeatable, and it may be a glob [default: each that uses a variable, else the only one]
    #[arg(long = "workload", value_name = "[KIND/]NAME")]
    pub workloads: Vec<ObjectPattern>,
    /// A container that gets the values; repeatable, and it may be a glob [default: each that uses a variable, else the only or default one]
    #[arg(long = "container", value_name = "NAME", value_delimiter = ',', value_parser = trimmed)]
    pub containers: Vec<String>,
    /// `host` turns hostNetwork on; `pod` says that the pod's own links are meant [default: the pod must show hostNetwork or a second network]
    #[arg(long, value_name = "WHOSE")]
    pub network: Option<NetworkChoice>,
    /// A word to put after the container's args, in which $(VAR) works; repeatable
    #[arg(long = "arg", value_name = "WORD", allow_hyphen_values = true)]
    pub args: Vec<String>,
    /// How the containers get the values [default: exec; env-file if a command is not known]
    #[arg(long, value_name = "HOW")]
    pub via: Option<Via>,
    /// Mount podinit's image as a volume, and add no init container; needs Kubernetes 1.35
    #[arg(long)]
    pub image_volume: bool,
    /// Restart the container when an address changes
    #[arg(long)]
    pub watch: bool,
    /// `follow` tries probes and httpGet hooks at the new address too, and `keep` leaves them [default: follow]
    #[arg(long, value_name = "HOW")]
    pub probes: Option<Probes>,
    /// A word of the image's entrypoint, for a container with no command; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub entrypoint: Vec<String>,
    /// Instead, the JSON of `docker inspect`, `skopeo inspect --config` or `crane config`
    #[arg(long, value_name = "FILE", conflicts_with = "entrypoint")]
    pub image_config: Option<PathBuf>,
    /// Instead, read each image's entrypoint from its registry, with crane or skopeo
    #[arg(long)]
    pub inspect_image: bool,
    /// Render the templates in this existing ConfigMap
    #[arg(long, value_name = "NAME", value_parser = parse_object_name)]
    pub configmap: Option<String>,
    /// Render this file or folder, from a new ConfigMap; needs --emit manifest or policy; repeatable
    #[arg(long = "template", value_name = "PATH", conflicts_with = "configmap")]
    pub templates: Vec<PathBuf>,
    /// `each-start` renders templates in the target, whenever it starts [default: each-start under exec, but once for a file that is placed alone or writable]
    #[arg(long, value_name = "WHEN")]
    pub render: Option<RenderTime>,
    /// The target whose variables templates see, or `none` [default: the only target]
    #[arg(long, value_name = "CONTAINER")]
    pub env_from: Option<String>,
    /// The rendered files' mode [default: 0755 after #!, else 0644]
    #[arg(long, value_parser = parse_mode)]
    pub mode: Option<u32>,
    /// Input for file(): secret/NAME=DIR or configmap/NAME=DIR; repeatable
    #[arg(long = "mount", value_name = "KIND/NAME=DIR")]
    pub mounts: Vec<InputMount>,
    /// Mount one rendered file at PATH, or all rendered templates at DIR, in place of a mount that is there; repeatable
    #[arg(long = "place", value_name = "NAME=PATH|DIR")]
    pub places: Vec<Place>,
    /// The init container's requests and limits; requests.cpu=10m sets one side, and `none` neither [default: those of the first target]
    #[arg(long, value_name = "LIST")]
    pub resources: Option<Resources>,
    #[command(flatten)]
    pub own_container: ContainerSettings,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub values: ValueArgs,
}

impl Settings {
    /// Whether anything is given but the image and the workloads.
    pub fn has_wiring(&self) -> bool {
        let without_wiring = Self {
            image: self.image.clone(),
            workloads: self.workloads.clone(),
            ..Self::default()
        };
        *self != without_wiring
    }
}

// `survey` has these too.
#[derive(clap::Args, Default, Clone, PartialEq)]
pub struct ContainerSettings {
    /// The imagePullPolicy of podinit's image
    #[arg(long, value_name = "POLICY")]
    pub pull_policy: Option<PullPolicy>,
    /// An imagePullSecret to add to the pod; repeatable
    #[arg(long = "pull-secret", value_name = "NAME", value_parser = parse_object_name)]
    pub pull_secrets: Vec<String>,
    /// The seccomp profile of podinit's container; `none` names no profile [default: that of the first target; RuntimeDefault for a survey]
    #[arg(long, value_name = "PROFILE")]
    pub seccomp: Option<Seccomp>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[value(rename_all = "verbatim")]
pub enum PullPolicy {
    Always,
    IfNotPresent,
    Never,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Seccomp {
    #[value(name = "RuntimeDefault")]
    RuntimeDefault,
    // OpenShift's older `hostnetwork` constraint rejects a pod that names any profile.
    None,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum NetworkChoice {
    Host,
    Pod,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Probes {
    Keep,
    Follow,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum RenderTime {
    Once,
    EachStart,
}

pub fn parse_image(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains(char::is_whitespace) || text.ends_with([':', '/', '@']) {
        return Err("wanted an image such as registry.example/podinit:0.5.0");
    }
    Ok(text.into())
}

fn trimmed(text: &str) -> Result<String, &'static str> {
    Ok(text.trim().into())
}
