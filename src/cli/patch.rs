//! `podinit patch`

use crate::diagnostic::{Context, Result, bail, bail_usage};
use crate::k8s::{ConfigMaps, Manifest, Object};
use crate::patch::emit::{EditedManifest, Emit, json_patch, strategic_patch};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::args::{self, SelectArgs, ValueArgs, process_env};
use super::output;
use crate::input;
use crate::patch::{self, Entrypoint, Mount, Options, Patched, Resources, TemplateMap};
use crate::render::{self, Job, Template, Via};

pub const EXAMPLE: &str = "Examples:
  podinit patch daemonset.yaml --image IMAGE --nic ens33 --var X_CSI_NODE_IP --container driver --emit manifest
  kubectl get ds isilon-node -o yaml | podinit patch --undo > undo.patch";

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The manifest, as YAML or JSON [default: stdin]
    file: Option<PathBuf>,
    /// podinit's image, for the init container
    #[arg(long, required_unless_present = "undo", value_parser = image)]
    image: Option<String>,
    /// The workload, where the input holds several
    #[arg(long, value_name = "[KIND/]NAME")]
    workload: Option<String>,
    /// A container that gets the values; repeatable [default: the only or default one]
    #[arg(long = "container", value_name = "NAME", value_delimiter = ',')]
    containers: Vec<String>,
    /// How the containers get the values
    #[arg(long, value_name = "HOW", value_enum, default_value_t)]
    via: Via,
    /// What to print
    #[arg(long, value_name = "FORM", value_enum, default_value_t)]
    emit: Emit,
    /// A word of the image's entrypoint, for a container with no command; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    entrypoint: Vec<String>,
    /// Instead, the JSON of `docker inspect`, `skopeo inspect --config` or `crane config`
    #[arg(long, value_name = "FILE", conflicts_with = "entrypoint")]
    image_config: Option<PathBuf>,
    /// Render the templates in this existing ConfigMap
    #[arg(long, value_name = "NAME", value_parser = crate::k8s::parse_object_name)]
    configmap: Option<String>,
    /// Render this file or folder, from a new ConfigMap; needs --emit manifest; repeatable
    #[arg(long = "template", value_name = "PATH", conflicts_with = "configmap")]
    templates: Vec<PathBuf>,
    /// The rendered files' mode [default: 0755 after #!, else 0644]
    #[arg(long, value_parser = args::mode)]
    mode: Option<u32>,
    /// Input for file(): secret/NAME=DIR or configmap/NAME=DIR; repeatable
    #[arg(long = "mount", value_name = "KIND/NAME=DIR")]
    mounts: Vec<Mount>,
    /// The init container's requests and limits; requests.cpu=10m sets one side, and `none` neither
    #[arg(long, value_name = "LIST", default_value = "cpu=100m,memory=32Mi")]
    resources: Resources,
    /// The init container's imagePullPolicy
    #[arg(long, value_name = "POLICY", value_parser = ["Always", "IfNotPresent", "Never"])]
    pull_policy: Option<String>,
    /// An imagePullSecret to add to the pod; repeatable
    #[arg(long = "pull-secret", value_name = "NAME", value_parser = crate::k8s::parse_object_name)]
    pull_secrets: Vec<String>,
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
        &[Self::Strategic, Self::Json, Self::Manifest]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let (name, help) = match self {
            Self::Strategic => ("strategic", "A strategic merge patch, for `kubectl patch`"),
            Self::Json => ("json", "A guarded JSON patch, for kustomize or `kubectl patch --type json`"),
            Self::Manifest => ("manifest", "The whole input, edited"),
        };
        Some(clap::builder::PossibleValue::new(name).help(help))
    }
}

fn image(text: &str) -> Result<String, &'static str> {
    let valid = !text.is_empty() && !text.contains(char::is_whitespace) && !text.ends_with([':', '/', '@']);
    if valid { Ok(text.into()) } else { Err("wanted an image such as registry.example/podinit:0.1.0") }
}

pub fn run(args: &Args) -> Result<()> {
    let path = args.file.as_deref().unwrap_or(Path::new("-"));
    if args.file.is_none() && std::io::stdin().is_terminal() {
        bail_usage!("no manifest to patch; give a file, or pipe in `kubectl get -o yaml`");
    }
    let options = args.image.as_ref().filter(|_| !args.undo).map(|image| options(args, image)).transpose()?;
    let (name, input) = (input::input_name(path), input::read_document(path)?);
    let manifest = Manifest::parse(&name, &input)?;
    let workload = patch::select::workload(&manifest, args.workload.as_deref())?;

    let (patched, config_map) = match options {
        Some(mut options) => {
            add_templates(args, &manifest, workload, &mut options)?;
            options.job.rehearse()?;
            (patch::wire(workload, &options)?, options.templates.filter(|map| map.generated.is_some()))
        }
        None => (patch::undo(workload)?, None),
    };
    let Patched { after, earlier_config_map, mut warnings } = patched;
    let result = match args.emit {
        Emit::Strategic => strategic_patch(workload, &after)?,
        Emit::Json => json_patch(workload, &after)?,
        Emit::Manifest => {
            let mut rewrite = EditedManifest::new(&manifest);
            rewrite.change(workload, after);
            let config_maps = ConfigMaps::of(manifest.objects());
            let find = |name: &str| config_maps.get(workload.namespace(), name);
            let outdated =
                earlier_config_map.filter(|earlier| config_map.as_ref().is_none_or(|map| map.name != *earlier));
            if let Some(name) = outdated {
                match find(&name) {
                    Some(object) if manifest.is_whole_document(object) => rewrite.remove(object),
                    _ => warnings.push(format!("ConfigMap {name} is no longer used, and can be deleted")),
                }
            }
            if let Some(new) = config_map.filter(|map| find(&map.name).is_none()).and_then(|map| map.generated) {
                rewrite.add_after(workload, new);
            }
            rewrite.finish()?
        }
    };
    warnings.iter().for_each(|warning| output::say(&format!("warning: {warning}")));
    output::print(&result)
}

fn options(args: &Args, image: &str) -> Result<Options> {
    if !args.templates.is_empty() && args.emit != Emit::Manifest {
        bail_usage!(
            "--template makes a new ConfigMap, which a patch cannot carry; add --emit manifest, or use --configmap NAME"
        );
    }
    if args.templates.iter().any(|path| input::is_stdin(path)) {
        bail_usage!("a template needs a name to be a ConfigMap's key; give a file in place of -");
    }
    for (n, mount) in args.mounts.iter().enumerate() {
        if args.mounts.iter().take(n).any(|other| crate::paths::overlap(&mount.path, &other.path)) {
            bail_usage!("--mount uses {} twice, or one folder inside another; give each its own", mount.path);
        }
    }
    let query = args.select.resolve(&process_env)?;
    let values = args.values.resolve(&query, args.configmap.is_some() || !args.templates.is_empty())?;
    if args.via == Via::Exec && values.names().next().is_none() {
        bail_usage!("--via exec has no value to hand over; give a selector or --set, or use --via script");
    }
    let wait = query.wait.unwrap_or(DEFAULT_WAIT);
    let wait =
        if wait.subsec_nanos() == 0 { format!("{}s", wait.as_secs()) } else { format!("{}ms", wait.as_millis()) };
    let mode = args.mode.into_iter().flat_map(|mode| ["--mode".into(), format!("{mode:04o}")]);
    let entrypoint = match &args.image_config {
        Some(path) => {
            let config = Entrypoint::from_image_config(&input::read_document(path)?.data);
            Some(config.with_context(|| format!("cannot use the --image-config {}", path.display()))?)
        }
        None => (!args.entrypoint.is_empty()).then(|| Entrypoint { entrypoint: args.entrypoint.clone(), cmd: None }),
    };
    let select = query.selector.as_ref().map(|selector| selector.spec.to_args()).unwrap_or_default();
    let job = Job { selector: query.selector, values, templates: Vec::new(), handover: Some(args.via) };
    job.rehearse()?;
    Ok(Options {
        image: image.into(),
        via: args.via,
        job,
        select,
        render: ["--wait".into(), wait].into_iter().chain(mode).collect(),
        containers: args.containers.clone(),
        entrypoint,
        templates: None,
        mounts: args.mounts.clone(),
        resources: args.resources.clone(),
        pull_policy: args.pull_policy.clone(),
        pull_secrets: args.pull_secrets.clone(),
    })
}

fn add_templates(args: &Args, manifest: &Manifest, workload: Object, options: &mut Options) -> Result<()> {
    let files = if let Some(name) = &args.configmap {
        options.templates = Some(TemplateMap { name: name.clone(), generated: None });
        let files = ConfigMaps::of(manifest.objects()).files(workload.namespace(), name);
        if files.is_none() {
            let script =
                if args.via == Via::Script { ", and an entrypoint.sh among them will run under /bin/sh" } else { "" };
            output::say(&format!(
                "warning: ConfigMap {name} is not in the input, so its templates were not checked{script}"
            ));
        }
        files
    } else if args.templates.is_empty() {
        None
    } else {
        let files = render::gather(&args.templates)?;
        options.templates = Some(TemplateMap::generate(workload, &files)?);
        Some(files)
    };
    if let Some(files) = files {
        options.job.templates = Template::from_files(&files)?;
        if options.job.templates.is_empty() {
            bail!("there is no template to write (names that begin with _ are only included)");
        }
    }
    Ok(())
}
