//! What to wire in, checked before any manifest is touched.

use std::time::Duration;

use super::holding::Holding;
use super::image_command::ImageCommand;
use super::layout::{MOUNTED_PROGRAM, handover_path};
use super::place::Place;
use super::settings::{RenderTime, Settings};
use super::template_source::TemplateSource;
use crate::base::diagnostic::{Result, bail_usage};
use crate::node::net::{Environment, Query};
use crate::node::render::{ExpectedFile, Job, Template, Values, Via};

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
#[derive(Clone)]
pub struct WiringSpec {
    pub settings: Settings,
    pub image: String,
    pub query: Query,
    pub values: Values,
    /// The way and the next three fields are what the flags ask for, until [`Self::for_pod`] has looked at a pod.
    pub via: Via,
    pub rendering: Rendering,
    pub follows_probes: bool,
    pub holding: Holding,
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
        let values = Values::new(&settings.values, &query)?;
        let is_each_start = settings.render == Some(RenderTime::EachStart)
            || settings.image_volume
            || settings.watch;
        let rendering = match templates {
            None => values.require_any().map(|()| Rendering::NoTemplates)?,
            Some(_) if is_each_start => Rendering::InTarget,
            Some(_) => Rendering::InInitContainer,
        };
        let spec = Self {
            image,
            values,
            query,
            via: settings.via.unwrap_or(Via::Exec),
            rendering,
            follows_probes: false,
            holding: Holding::default(),
            image_command: ImageCommand::given(&settings)?,
            templates,
            settings,
        };
        spec.refuse_conflicting_flags()?;
        spec.job(Vec::new()).validate()?;
        Ok(spec)
    }

    /// Whether probes and hooks need a script of their own, as a template may take the place of `entrypoint.sh`.
    pub fn needs_plain_script(&self) -> bool {
        self.via == Via::Script && self.templates.is_some() && !self.handed_over().is_empty()
    }

    /// Whether anything is written to podinit's emptyDir.
    pub fn needs_empty_dir(&self) -> bool {
        !self.settings.image_volume || self.templates.is_some()
    }

    /// Whether the init container writes a record: for the probes, or under `exec` for the files that it renders.
    pub fn init_container_records(&self) -> bool {
        self.holding.has_volume()
            && (self.via != Via::Exec || self.rendering == Rendering::InInitContainer)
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

    /// The names in each `--place NAME=PATH`.
    pub fn placed_files(&self) -> Vec<String> {
        self.settings
            .places
            .iter()
            .filter_map(|place| place.file.clone())
            .collect()
    }

    pub fn expected_files(&self) -> Vec<ExpectedFile> {
        let expected = |place: &Place| Some(ExpectedFile::at(place.file.as_ref()?, &place.path));
        self.settings.places.iter().filter_map(expected).collect()
    }

    /// Whether the init container makes files for the target to write: those that it mounts before it renders
    /// them, and those that its program may change.
    pub fn makes_files_to_write(&self) -> bool {
        match self.rendering {
            Rendering::InTarget => !self.placed_files().is_empty(),
            _ => self.places_writable(),
        }
    }

    pub fn places_writable(&self) -> bool {
        !self.settings.places.is_empty() && self.settings.mode.is_some_and(|mode| mode & 0o222 != 0)
    }

    /// Whether the init container writes files for the targets that not everyone may read.
    pub fn writes_private_files(&self) -> bool {
        let has_files = if self.rendering == Rendering::InTarget {
            self.makes_files_to_write()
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

    /// The handed-over variables that a `--var` names, or its default.
    pub fn selected_variables(&self) -> Vec<String> {
        if self.via == Via::None {
            return Vec::new();
        }
        let plain = self
            .values
            .iter()
            .filter(|(_, template)| template.is_none());
        plain.map(|(name, _)| name.into()).collect()
    }

    /// Whether it has a selector, or one of these templates or a `--set` makes a look-up.
    pub fn looks_up<'t>(&'t self, files: impl Iterator<Item = &'t Template>) -> bool {
        self.query.selector.is_some()
            || files.chain(self.values.templates()).any(Template::looks_up)
    }

    /// What is rendered with these templates.
    pub fn job(&self, templates: Vec<Template>) -> Job {
        let mut job = Job {
            selector: self.query.selector.clone(),
            values: self.values.clone(),
            templates: Vec::new(),
            handover: self.via.with_file(),
            adds_plain_script: false,
            replaces_env: self.via != Via::None,
            expected: self.expected_files(),
        };
        job.add_templates(templates);
        job
    }
}
