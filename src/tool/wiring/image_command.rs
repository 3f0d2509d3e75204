//! What an image runs, for a container that has no `command` to put a wrapper before.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::Settings;
use crate::base::diagnostic::{Context, Result, bail, failure};
use crate::base::input::read_document;

const WANTED: &str =
    "wanted the output of `docker inspect`, `skopeo inspect --config` or `crane config`";

#[derive(Clone, PartialEq)]
pub struct ImageCommand {
    pub entrypoint: Vec<String>,
    /// The image's `CMD`, which Kubernetes drops once there is a `command`. None if it is not known.
    pub cmd: Option<Vec<String>>,
    pub stop_signal: Option<String>,
}

/// An image's configuration, which `docker inspect` spells with a capital.
#[derive(Deserialize)]
struct ImageConfig {
    #[serde(alias = "Config")]
    config: Option<RunConfig>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RunConfig {
    entrypoint: Option<Vec<String>>,
    cmd: Option<Vec<String>>,
    stop_signal: Option<String>,
}

impl ImageCommand {
    /// What `--entrypoint` or `--image-config` says, if either is given.
    pub fn given(settings: &Settings) -> Result<Option<Self>> {
        let Some(path) = &settings.image_config else {
            let entrypoint = settings.entrypoint.clone();
            let command = Self {
                entrypoint,
                cmd: None,
                stop_signal: None,
            };
            if command.is_empty() {
                return Ok(None);
            }
            return Ok(Some(command));
        };
        let cannot_use = format!("cannot use the --image-config {}", path.display());
        let command = Self::from_config(&read_document(path)?.data).context(&cannot_use)?;
        if command.is_empty() {
            bail!("{cannot_use}: it has neither Entrypoint nor Cmd; {WANTED}");
        }
        Ok(Some(command))
    }

    pub fn is_empty(&self) -> bool {
        self.entrypoint.is_empty() && self.cmd.as_ref().is_none_or(Vec::is_empty)
    }

    /// Reads the JSON of an image's configuration.
    pub fn from_config(text: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(text)
            .map_err(|error| failure!("it is not JSON ({error}); {WANTED}"))?;
        let image = match json.as_array().map(Vec::as_slice) {
            Some([image]) => image,
            Some(images) => bail!("it describes {} images; inspect just one", images.len()),
            None => &json,
        };
        let config = match ImageConfig::deserialize(image) {
            Ok(ImageConfig {
                config: Some(config),
            }) => config,
            Ok(_) => bail!("it has no config section; {WANTED}"),
            Err(_) => bail!("its Entrypoint or Cmd is not a list of strings; {WANTED}"),
        };
        let cmd = config.cmd.unwrap_or_default();
        let mut entrypoint = config.entrypoint.unwrap_or_default();
        // `ENTRYPOINT [""]` is how a Dockerfile takes its base image's entrypoint away.
        if entrypoint == [""] {
            entrypoint.clear();
        }
        Ok(Self {
            entrypoint,
            cmd: Some(cmd),
            stop_signal: config.stop_signal.filter(|name| !name.is_empty()),
        })
    }
}

impl fmt::Display for ImageCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ENTRYPOINT {} CMD {}",
            Value::from(self.entrypoint.clone()),
            Value::from(self.cmd.clone())
        )
    }
}
