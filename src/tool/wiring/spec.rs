//! What to wire in, checked before any manifest is touched.

use std::time::Duration;

use super::Resources;
use super::image_command::ImageCommand;
use super::layout::{IMAGE_DIRECTORY, MOUNTED_PROGRAM, handover_path};
use super::settings::{Probes, RenderTime, Settings};
use super::templates::TemplateSource;
use crate::base::diagnostic::{Result, bail_usage};
use crate::node::net::{Environment, Query};
use crate::node::render::{Job, Template, Values, Via};
use crate::tool::text::overlap;

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

/// Where a pod's templates are rendered.
#[derive(Clone, Copy, PartialEq)]
pub enum Rendering {
    NoTemplates,
    /// Once for the pod.
    InInitContainer,
    /// At each start of the container.
    InTarget,
}

/// Settings that fit together, and what follows from them once their files are read.
pub struct WiringSpec {
    pub settings: Settings,
    pub image: String,
    pub query: Query,
    pub values: Values,
    pub via: Via,
    pub rendering: Rendering,
    /// What a container with no command runs.
    pub image_command: Option<ImageCommand>,
    pub templates: Option<TemplateSource>,
}

impl WiringSpec {
    pub fn new(settings: Settings, environment: Environment) -> Result<Self> {
        let Some(image) = settings.image.clone() else {
            bail_usage!("podinit's image is not named; give --image, or `image` in a wiring file")
        };
        let mut query = settings.select.resolve(environment)?;
        query.wait.get_or_insert(DEFAULT_WAIT);
        let templates = TemplateSource::new(&settings)?;
        let rendering = match settings.render {
            Some(RenderTime::EachStart) => Rendering::InTarget,
            _ if templates.is_none() => Rendering::NoTemplates,
            _ if settings.image_volume => Rendering::InTarget,
            _ => Rendering::InInitContainer,
        };
        let spec = Self {
            rendering,
            image,
            values: Values::new(&settings.values, &query)?,
            query,
            via: settings.via.unwrap_or_default(),
            image_command: ImageCommand::given(&settings)?,
            templates,
            settings,
        };
        if spec.settings.image_volume {
            spec.refuse_what_needs_an_init_container()?;
        }
        if spec.templates.is_none() {
            spec.values.require_any()?;
        }
        spec.refuse_misfits()?;
        spec.job(Vec::new()).dry_run(|_| true)?;
        Ok(spec)
    }

    fn refuse_what_needs_an_init_container(&self) -> Result<()> {
        let Settings {
            mounts,
            places,
            render,
            ..
        } = &self.settings;
        if self.via != Via::Exec {
            bail_usage!(
                "--image-volume runs podinit in the main container, so it needs --via exec"
            );
        }
        if *render == Some(RenderTime::Once) {
            bail_usage!(
                "--image-volume adds no init container, so templates render at each start; drop --render once"
            );
        }
        if places.iter().any(|place| place.file.is_some()) {
            bail_usage!(
                "--place NAME=PATH needs the init container, which makes the file before it is mounted; use --place DIR, or drop --image-volume"
            );
        }
        let mut paths = mounts
            .iter()
            .map(|mount| &mount.path)
            .chain(places.iter().map(|place| &place.path));
        match paths.find(|path| overlap(path, IMAGE_DIRECTORY)) {
            Some(path) => bail_usage!(
                "{path} clashes with {IMAGE_DIRECTORY}, which --image-volume needs; choose another"
            ),
            None => Ok(()),
        }
    }

    fn refuse_misfits(&self) -> Result<()> {
        let Settings {
            mounts,
            places,
            watch,
            ..
        } = &self.settings;
        refuse_overlaps("--mount", mounts.iter().map(|mount| &mount.path))?;
        refuse_overlaps("--place", places.iter().map(|place| &place.path))?;
        if self.target_needs_inputs() {
            // The target then has both kinds of mount.
            let inputs = mounts.iter().map(|mount| &mount.path);
            refuse_overlaps(
                "--mount with --place",
                inputs.chain(places.iter().map(|place| &place.path)),
            )?;
        }
        if self.rendering == Rendering::InTarget
            && (self.via != Via::Exec || self.templates.is_none())
        {
            bail_usage!(
                "--render each-start renders templates in the main container; give --via exec, and --template or --configmap"
            );
        }
        if self.rendering == Rendering::InTarget && self.settings.env_from.is_some() {
            bail_usage!(
                "with --render each-start, templates see their own container's variables; drop --env-from"
            );
        }
        if self.via == Via::Exec
            && self.values.names().is_empty()
            && self.rendering != Rendering::InTarget
        {
            bail_usage!(
                "--via exec has no value to hand over; give a selector or --set, or use --via script"
            );
        }
        if self.templates.is_none() && (self.via == Via::None || !places.is_empty()) {
            bail_usage!(
                "--place and --via none are for rendered templates; give --template or --configmap"
            );
        }
        let flag = match (watch, self.follows_probes()) {
            (true, _) => "--watch",
            (_, true) => "--probes follow",
            _ => return Ok(()),
        };
        if self.via != Via::Exec {
            bail_usage!("{flag} runs podinit in the main container, so it needs --via exec");
        }
        if self.query.selector.is_none() {
            bail_usage!("{flag} follows the selected address; give a selector, such as --nic NAME");
        }
        Ok(())
    }

    pub fn resources(&self) -> Resources {
        self.settings.resources.clone().unwrap_or_default()
    }

    pub fn follows_probes(&self) -> bool {
        self.settings.probes == Some(Probes::Follow)
    }

    /// Whether anything is written to podinit's emptyDir.
    pub fn needs_empty_dir(&self) -> bool {
        !self.settings.image_volume || self.templates.is_some()
    }

    /// Where the targets have podinit under `--via exec`.
    pub fn program(&self) -> String {
        if self.settings.image_volume {
            MOUNTED_PROGRAM.into()
        } else {
            handover_path(Via::Exec)
        }
    }

    /// Whether `file()` may run in the targets, which then need each `--mount`.
    pub fn target_needs_inputs(&self) -> bool {
        self.rendering == Rendering::InTarget || self.via == Via::Exec && self.values.reads_files()
    }

    /// The files that the init container only makes, because a target mounts each before it renders it.
    pub fn reserved_files(&self) -> Vec<&str> {
        let places = self
            .settings
            .places
            .iter()
            .filter(|_| self.rendering == Rendering::InTarget);
        places.filter_map(|place| place.file.as_deref()).collect()
    }

    /// Whether the init container writes files for the targets that not everyone may read.
    pub fn writes_private_files(&self) -> bool {
        let has_files = if self.rendering == Rendering::InTarget {
            !self.reserved_files().is_empty()
        } else {
            self.templates.is_some() || self.via == Via::Script
        };
        has_files && self.settings.mode.is_some_and(|mode| mode & 0o004 == 0)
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

    /// What is rendered with these templates.
    pub fn job(&self, templates: Vec<Template>) -> Job {
        Job {
            selector: self.query.selector.clone(),
            values: self.values.clone(),
            templates,
            handover: self.via.with_file(),
            adds_plain_script: false,
            replaces_env: self.rendering == Rendering::InTarget,
        }
    }
}

fn refuse_overlaps<'a>(flag: &str, paths: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut earlier: Vec<&str> = Vec::new();
    for path in paths {
        if earlier.iter().any(|other| overlap(path, other)) {
            bail_usage!(
                "{flag} uses {path} twice, or one folder inside another; give each its own"
            );
        }
        earlier.push(path);
    }
    Ok(())
}
