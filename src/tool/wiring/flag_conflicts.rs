//! Flags that do not fit together, whatever the pod.

use super::layout::IMAGE_DIRECTORY;
use super::settings::{Probes, RenderTime, Settings};
use super::spec::{Rendering, WiringSpec};
use crate::base::diagnostic::{Result, bail_usage};
use crate::node::render::Via;
use crate::tool::text::overlap;

impl Settings {
    /// A flag that works only where podinit runs in the main container.
    pub fn flag_that_needs_exec(&self) -> Option<&'static str> {
        if self.image_volume {
            Some("--image-volume")
        } else if self.watch {
            Some("--watch")
        } else if self.render == Some(RenderTime::EachStart) {
            Some("--render each-start")
        } else {
            None
        }
    }
}

impl WiringSpec {
    pub(super) fn refuse_conflicting_flags(&self) -> Result<()> {
        let settings = &self.settings;
        if self.via != Via::Exec
            && let Some(flag) = settings.flag_that_needs_exec()
        {
            bail_usage!(
                "{flag} runs podinit in the main container, so it needs --via exec; or drop --via"
            );
        }
        let may_look_up = self.templates.is_some() || self.looks_up([].iter());
        for (flag, is_given) in [
            ("--watch", settings.watch),
            ("--probes follow", settings.probes == Some(Probes::Follow)),
        ] {
            if is_given && !may_look_up {
                bail_usage!("{flag} has no look-up to follow; give a selector, such as --nic NAME");
            }
        }
        if settings.image_volume {
            self.refuse_what_needs_an_init_container()?;
        }
        self.refuse_conflicting_template_flags()?;
        self.refuse_overlapping_mounts()
    }

    fn refuse_conflicting_template_flags(&self) -> Result<()> {
        let settings = &self.settings;
        match self.rendering {
            Rendering::NoTemplates if settings.render == Some(RenderTime::EachStart) => {
                bail_usage!(
                    "--render each-start renders templates in the main container; give --template or --configmap"
                )
            }
            Rendering::NoTemplates if self.via == Via::None || !settings.places.is_empty() => {
                bail_usage!(
                    "--place and --via none are for rendered templates; give --template or --configmap"
                )
            }
            Rendering::InTarget if settings.render == Some(RenderTime::Once) => {
                bail_usage!(
                    "--watch restarts the container and not the pod, so files that are rendered once would keep the old address; drop --render once"
                )
            }
            Rendering::InTarget if settings.env_from.is_some() => {
                bail_usage!(
                    "templates that render at each start see their own container's variables; drop --env-from"
                )
            }
            _ => Ok(()),
        }
    }

    fn refuse_what_needs_an_init_container(&self) -> Result<()> {
        let settings = &self.settings;
        if settings.render == Some(RenderTime::Once) {
            bail_usage!(
                "--image-volume adds no init container, so templates render at each start; drop --render once"
            );
        }
        if settings.places.iter().any(|place| place.file.is_some()) {
            bail_usage!(
                "--place NAME=PATH needs the init container, which makes the file before it is mounted; use --place DIR, or drop --image-volume"
            );
        }
        let idle = [
            (
                "--mount",
                !settings.mounts.is_empty() && !self.values.reads_files(),
            ),
            ("--mode", settings.mode.is_some()),
            ("--env-from", settings.env_from.is_some()),
        ];
        if let Some((flag, _)) = idle
            .iter()
            .find(|(_, is_given)| *is_given && self.templates.is_none())
        {
            bail_usage!(
                "with --image-volume and no templates, {flag} would do nothing; drop it, or give --template or --configmap"
            );
        }
        match self
            .mount_paths()
            .chain(self.place_paths())
            .find(|path| overlap(path, IMAGE_DIRECTORY))
        {
            Some(path) => bail_usage!(
                "{path} clashes with {IMAGE_DIRECTORY}, which --image-volume needs; choose another"
            ),
            None => Ok(()),
        }
    }

    fn refuse_overlapping_mounts(&self) -> Result<()> {
        refuse_overlaps("--mount", self.mount_paths())?;
        refuse_overlaps("--place", self.place_paths())?;
        if self.target_needs_inputs() {
            // The target then has both kinds of mount.
            refuse_overlaps(
                "--mount with --place",
                self.mount_paths().chain(self.place_paths()),
            )?;
        }
        Ok(())
    }

    fn mount_paths(&self) -> impl Iterator<Item = &String> {
        self.settings.mounts.iter().map(|mount| &mount.path)
    }

    fn place_paths(&self) -> impl Iterator<Item = &String> {
        self.settings.places.iter().map(|place| &place.path)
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
