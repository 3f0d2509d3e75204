//! The wiring as the user gave it.

use std::path::PathBuf;
use std::str::FromStr;

use super::{InputMount, Place, Probes, Resources};
use crate::net::SelectArgs;
use crate::render::{ValueArgs, Via};

pub const PULL_POLICIES: [&str; 3] = ["Always", "IfNotPresent", "Never"];

/// Each field is named after its flag.
#[derive(Default)]
pub struct Settings {
    pub image: Option<String>,
    pub select: SelectArgs,
    pub values: ValueArgs,
    pub container: Vec<String>,
    pub via: Option<Via>,
    pub watch: bool,
    pub probes: Option<Probes>,
    pub entrypoint: Vec<String>,
    pub image_config: Option<PathBuf>,
    pub inspect_image: bool,
    pub configmap: Option<String>,
    pub template: Vec<PathBuf>,
    pub mode: Option<u32>,
    pub mount: Vec<InputMount>,
    pub place: Vec<Place>,
    pub resources: Option<Resources>,
    pub pull_policy: Option<String>,
    pub pull_secret: Vec<String>,
    pub seccomp: Option<Seccomp>,
}

impl Settings {
    /// Whether anything is given but the image.
    pub fn has_wiring(&self) -> bool {
        // Every field is named, so that a new one cannot be forgotten here.
        let Self {
            image: _,
            select,
            values,
            container,
            via,
            watch,
            probes,
            entrypoint,
            image_config,
            inspect_image,
            configmap,
            template,
            mode,
            mount,
            place,
            resources,
            pull_policy,
            pull_secret,
            seccomp,
        } = self;
        *select != SelectArgs::default()
            || *values != ValueArgs::default()
            || [container, entrypoint, pull_secret]
                .iter()
                .any(|list| !list.is_empty())
            || [configmap, pull_policy].iter().any(|text| text.is_some())
            || !template.is_empty()
            || !mount.is_empty()
            || !place.is_empty()
            || via.is_some()
            || *watch
            || probes.is_some()
            || image_config.is_some()
            || *inspect_image
            || mode.is_some()
            || resources.is_some()
            || seccomp.is_some()
    }
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Seccomp {
    #[default]
    RuntimeDefault,
    /// OpenShift's older `hostnetwork` constraint rejects a pod that names any profile.
    None,
}

impl FromStr for Seccomp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "RuntimeDefault" => Ok(Self::RuntimeDefault),
            "none" => Ok(Self::None),
            _ => Err("wanted RuntimeDefault or none"),
        }
    }
}

pub fn parse_image(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains(char::is_whitespace) || text.ends_with([':', '/', '@']) {
        return Err("wanted an image such as registry.example/podinit:0.2.0");
    }
    Ok(text.into())
}
