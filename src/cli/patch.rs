//! `podinit patch`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::{output, process_env};
use crate::diagnostic::{Result, bail_usage};
use crate::input;
use crate::k8s::{Manifest, ObjectPattern, parse_object_name};
use crate::net::SelectArgs;
use crate::patch::emit::{Emit, POLICY_APIS, PolicyOptions};
use crate::patch::{self, Request};
use crate::render::{ValueArgs, Via};
use crate::wiring::{
    InputMount, PULL_POLICIES, Place, Probes, Resources, Seccomp, Settings, parse_image,
};

pub const EXAMPLE: &str = "Examples:
  podinit patch daemonset.yaml --image IMAGE --nic ens33 --var X_CSI_NODE_IP --container driver --emit manifest
  kubectl get ds isilon-node -o yaml | podinit patch --undo > undo.patch";

#[derive(clap::Args)]
pub struct Args {
    /// The manifest, as YAML or JSON [default: stdin]
    file: Option<PathBuf>,
    /// A wiring file, which gives the flags for each workload
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// podinit's image, for the init container; alone, it changes only the image of wired workloads
    #[arg(long,  value_parser = parse_image)]
    image: Option<String>,
    /// A workload, where the input holds several; repeatable, and it may be a glob
    #[arg(long = "workload", value_name = "[KIND/]NAME")]
    workloads: Vec<ObjectPattern>,
    /// A container that gets the values; repeatable, and it may be a glob [default: the only or default one]
    #[arg(long = "container", value_name = "NAME", value_delimiter = ',')]
    containers: Vec<String>,
    /// How the containers get the values [default: script]
    #[arg(long, value_name = "HOW", value_enum)]
    via: Option<Via>,
    /// With --via exec: restart the container when the address changes
    #[arg(long)]
    watch: bool,
    /// With --via exec: `follow` sends httpGet and tcpSocket probes to the selected address [default: keep]
    #[arg(long, value_name = "keep|follow")]
    probes: Option<Probes>,
    /// What to print [default: strategic; for a ResourceList, a ResourceList]
    #[arg(long, value_name = "FORM", value_enum)]
    emit: Option<Emit>,
    /// For --emit policy: the namespace of a workload that names none
    #[arg(long, value_name = "NAME", value_parser = parse_object_name)]
    namespace: Option<String>,
    /// For --emit policy: v1beta1 on Kubernetes 1.34 and 1.35 [default: v1]
    #[arg(long, value_name = "VERSION", value_parser = POLICY_APIS)]
    policy_api: Option<String>,
    /// A word of the image's entrypoint, for a container with no command; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    entrypoint: Vec<String>,
    /// Instead, the JSON of `docker inspect`, `skopeo inspect --config` or `crane config`
    #[arg(long, value_name = "FILE", conflicts_with = "entrypoint")]
    image_config: Option<PathBuf>,
    /// Instead, read each image's entrypoint from its registry, with crane or skopeo
    #[arg(long)]
    inspect_image: bool,
    /// Render the templates in this existing ConfigMap
    #[arg(long, value_name = "NAME", value_parser = parse_object_name)]
    configmap: Option<String>,
    /// Render this file or folder, from a new ConfigMap; needs --emit manifest or policy; repeatable
    #[arg(long = "template", value_name = "PATH", conflicts_with = "configmap")]
    templates: Vec<PathBuf>,
    /// The rendered files' mode [default: 0755 after #!, else 0644]
    #[arg(long, value_parser = crate::render::parse_mode)]
    mode: Option<u32>,
    /// Input for file(): secret/NAME=DIR or configmap/NAME=DIR; repeatable
    #[arg(long = "mount", value_name = "KIND/NAME=DIR")]
    mounts: Vec<InputMount>,
    /// Mount one rendered file at PATH, or all rendered templates at DIR, in place of a mount that is there; repeatable
    #[arg(long = "place", value_name = "NAME=PATH|DIR")]
    places: Vec<Place>,
    /// The init container's requests and limits; requests.cpu=10m sets one side, and `none` neither [default: cpu=100m,memory=32Mi]
    #[arg(long, value_name = "LIST")]
    resources: Option<Resources>,
    /// The init container's imagePullPolicy
    #[arg(long, value_name = "POLICY", value_parser = PULL_POLICIES)]
    pull_policy: Option<String>,
    /// An imagePullSecret to add to the pod; repeatable
    #[arg(long = "pull-secret", value_name = "NAME", value_parser = parse_object_name)]
    pull_secrets: Vec<String>,
    /// The init container's seccomp profile: RuntimeDefault, or none to name no profile [default: RuntimeDefault]
    #[arg(long, value_name = "PROFILE")]
    seccomp: Option<Seccomp>,
    /// Also append messages here, as Helm discards a post-renderer's stderr
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// Take the wiring out again; the wiring flags are ignored
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    values: ValueArgs,
}

impl clap::ValueEnum for Emit {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::Strategic,
            Self::Json,
            Self::Manifest,
            Self::Kustomize,
            Self::Policy,
        ]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let (name, help) = match self {
            Self::Strategic => ("strategic", "A strategic merge patch, for `kubectl patch`"),
            Self::Json => (
                "json",
                "A guarded JSON patch, for `kubectl patch --type json`",
            ),
            Self::Kustomize => (
                "kustomize",
                "A patch document for each workload, for kustomize, Flux or Argo CD",
            ),
            Self::Policy => (
                "policy",
                "Admission policies that wire each pod as it is created, and leave the workload alone",
            ),
            Self::Manifest => ("manifest", "The whole input, edited"),
        };
        Some(clap::builder::PossibleValue::new(name).help(help))
    }
}

pub fn run(args: &Args) -> Result<()> {
    let path = args.file.as_deref().unwrap_or(Path::new("-"));
    if args.file.is_none() && std::io::stdin().is_terminal() {
        bail_usage!("no manifest to patch; give a file, or pipe in `kubectl get -o yaml`");
    }
    if input::is_stdin(path) && args.config.as_deref().is_some_and(input::is_stdin) {
        bail_usage!(
            "standard input can be read only once; give the manifest or the wiring file as a file"
        );
    }
    let request = Request {
        workloads: args.workloads.clone(),
        settings: args.settings()?,
        undo: args.undo,
        config: args.config.clone(),
        emit: args.emit,
        policy: PolicyOptions {
            namespace: args.namespace.clone(),
            api: args.policy_api.clone(),
        },
    };
    let (name, text) = (input::input_name(path), input::read_document(path)?);
    let manifest = Manifest::parse(&name, &text)?;
    let patched = patch::run(&manifest, request, &process_env)?;
    for warning in &patched.warnings {
        output::say(&format!("warning: {warning}"));
    }
    output::print(&patched.text)
}

impl Args {
    fn settings(&self) -> Result<Settings> {
        Ok(Settings {
            image: self.image.clone(),
            select: self.select.clone(),
            values: self.values.clone(),
            container: self.containers.clone(),
            via: self.via,
            watch: self.watch,
            probes: self.probes,
            entrypoint: self.entrypoint.clone(),
            image_config: self.image_config.clone(),
            inspect_image: self.inspect_image,
            configmap: self.configmap.clone(),
            template: self.templates.clone(),
            mode: self.mode,
            mount: self.mounts.clone(),
            place: self.places.clone(),
            resources: self.resources.clone(),
            pull_policy: self.pull_policy.clone(),
            pull_secret: self.pull_secrets.clone(),
            seccomp: self.seccomp,
        })
    }
}
