//! What an image runs, for a container that has no `command` to put a wrapper before.

use crate::diagnostic::{Result, bail, failure};
use serde_json::Value;

pub struct Entrypoint {
    pub entrypoint: Vec<String>,
    /// The image's `CMD`, which Kubernetes drops once there is a `command`. None if it is not known.
    pub cmd: Option<Vec<String>>,
}

impl Entrypoint {
    /// Reads the JSON of `docker inspect`, `skopeo inspect --config` or `crane config`.
    pub fn from_image_config(text: &str) -> Result<Self> {
        const WANTED: &str = "wanted the output of `docker inspect`, `skopeo inspect --config` or `crane config`";
        let json: Value = serde_json::from_str(text).map_err(|e| failure!("it is not JSON ({e}); {WANTED}"))?;
        let image = match json.as_array().map(Vec::as_slice) {
            Some([image]) => image,
            Some(images) => bail!("it describes {} images; inspect just one", images.len()),
            None => &json,
        };
        let Some(config) = ["config", "Config"].iter().map(|key| &image[key]).find(|config| config.is_object()) else {
            bail!("it has no config section; {WANTED}")
        };
        let words = |key: &str| match &config[key] {
            Value::Null => Some(Vec::new()),
            list => list.as_array()?.iter().map(|word| word.as_str().map(String::from)).collect(),
        };
        match words("Entrypoint").zip(words("Cmd")) {
            None => bail!("its Entrypoint or Cmd is not a list of strings; {WANTED}"),
            Some((entrypoint, cmd)) if entrypoint.is_empty() && cmd.is_empty() => {
                bail!("it has neither Entrypoint nor Cmd; {WANTED}")
            }
            Some((entrypoint, cmd)) => Ok(Self { entrypoint, cmd: Some(cmd) }),
        }
    }
}
