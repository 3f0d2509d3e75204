//! What to wire in, checked before any manifest is touched.

use std::time::Duration;

use super::image_command::ImageCommand;
use super::settings::{Seccomp, Settings};
use super::templates::TemplateSource;
use super::{InputMount, Place, Probes, Resources};
use crate::diagnostic::{Result, bail_usage};
use crate::net::{Environment, Query};
use crate::paths::overlap;
use crate::render::{Job, Template, Values, Via};

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

/// Settings that fit together, with their defaults filled in and their files read.
pub struct WiringSpec {
    pub image: String,
    pub query: Query,
    pub values: Values,
    /// With none, the pod's only or default container is the target.
    pub containers: Vec<String>,
    pub via: Via,
    pub watch: bool,
    pub probes: Probes,
    /// What a container with no command runs.
    pub image_command: Option<ImageCommand>,
    /// Without an `image_command`, each image's registry is asked for it.
    pub inspect_image: bool,
    pub templates: Option<TemplateSource>,
    pub mode: Option<u32>,
    pub mounts: Vec<InputMount>,
    pub places: Vec<Place>,
    pub resources: Resources,
    pub pull_policy: Option<String>,
    pub pull_secrets: Vec<String>,
    pub seccomp: Seccomp,
}

impl WiringSpec {
    pub fn new(settings: Settings, environment: Environment) -> Result<Self> {
        let Some(image) = settings.image else {
            bail_usage!("podinit's image is not named; give --image, or `image` in a wiring file")
        };
        refuse_overlapping_mounts(&settings.mount, &settings.place)?;
        let mut query = settings.select.resolve(environment)?;
        query.wait.get_or_insert(DEFAULT_WAIT);
        let templates = TemplateSource::new(settings.configmap, &settings.template)?;
        let values = Values::new(&settings.values, &query, templates.is_some())?;
        let via = settings.via.unwrap_or_default();
        if via == Via::Exec && values.is_empty() {
            bail_usage!(
                "--via exec has no value to hand over; give a selector or --set, or use --via script"
            );
        }
        if templates.is_none() && (via == Via::None || !settings.place.is_empty()) {
            bail_usage!(
                "--place and --via none are for rendered templates; give --template or --configmap"
            );
        }
        let probes = settings.probes.unwrap_or_default();
        for (flag, is_given) in [
            ("--watch", settings.watch),
            ("--probes follow", probes == Probes::Follow),
        ] {
            if is_given && via != Via::Exec {
                bail_usage!("{flag} runs podinit in the main container, so it needs --via exec");
            }
            if is_given && query.selector.is_none() {
                bail_usage!(
                    "{flag} follows the selected address; give a selector, such as --nic NAME"
                );
            }
        }
        let image_command = match &settings.image_config {
            Some(path) => Some(ImageCommand::read(path)?),
            None => ImageCommand::from_entrypoint(settings.entrypoint),
        };
        let spec = Self {
            image,
            query,
            values,
            containers: settings.container,
            via,
            watch: settings.watch,
            probes,
            image_command,
            inspect_image: settings.inspect_image,
            templates,
            mode: settings.mode,
            mounts: settings.mount,
            places: settings.place,
            resources: settings.resources.unwrap_or_default(),
            pull_policy: settings.pull_policy,
            pull_secrets: settings.pull_secret,
            seccomp: settings.seccomp.unwrap_or_default(),
        };
        spec.dry_run(Vec::new())?;
        Ok(spec)
    }

    /// The variables that the targets get.
    pub fn handed_over(&self) -> Vec<String> {
        match self.via {
            Via::None => Vec::new(),
            _ => self.values.names(),
        }
    }

    /// Those of the handed-over variables that hold an address, or are made from one.
    pub fn address_variables(&self) -> Vec<&str> {
        const SOURCES: [&str; 5] = ["ip", "nic", "find_ip", "find_ips", "find_nic"];
        let mut names = Vec::new();
        for (name, template) in self.values.iter() {
            let is_address = template
                .is_none_or(|template| SOURCES.iter().any(|source| template.uses_global(source)));
            if is_address && self.via != Via::None {
                names.push(name);
            }
        }
        names
    }

    /// Finds the faults that the init container would meet on any node with these templates.
    pub fn dry_run(&self, templates: Vec<Template>) -> Result<()> {
        let job = Job {
            selector: self.query.selector.clone(),
            values: self.values.clone(),
            templates,
            handover: self.via.with_file(),
        };
        job.dry_run()
    }
}

fn refuse_overlapping_mounts(mounts: &[InputMount], places: &[Place]) -> Result<()> {
    let inputs = mounts.iter().map(|mount| mount.path.as_str()).collect();
    let outputs = places.iter().map(|place| place.path.as_str()).collect();
    let lists: [(&str, Vec<&str>); 2] = [("--mount", inputs), ("--place", outputs)];
    for (flag, paths) in lists {
        for (index, path) in paths.iter().enumerate() {
            if paths
                .iter()
                .take(index)
                .any(|earlier| overlap(path, earlier))
            {
                bail_usage!(
                    "{flag} uses {path} twice, or one folder inside another; give each its own"
                );
            }
        }
    }
    Ok(())
}
