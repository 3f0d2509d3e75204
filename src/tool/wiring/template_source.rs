//! Where a wiring's templates come from.

use super::Settings;
use super::template_files::gather;
use crate::base::diagnostic::{Result, bail, bail_usage};
use crate::base::input::{MIB, is_stdin};
use crate::node::render::template::Files;

#[derive(Clone)]
pub enum TemplateSource {
    /// A ConfigMap that the user keeps.
    ConfigMap(String),
    /// Files by name, for a ConfigMap that podinit makes.
    Files(Files),
}

impl TemplateSource {
    pub fn new(settings: &Settings) -> Result<Option<Self>> {
        let paths = &settings.templates;
        if paths.is_empty() {
            return Ok(settings.configmap.clone().map(Self::ConfigMap));
        }
        if paths.iter().any(|path| is_stdin(path)) {
            bail_usage!(
                "a template needs a name to be a ConfigMap's key; give a file in place of -"
            );
        }
        let files = gather(paths)?;
        if let Some(name) = files.keys().find(|name| !is_config_map_key(name)) {
            bail!(
                "the template {name} cannot be a ConfigMap's key; keep templates in one folder, \
                 and to letters, digits, - _ and ."
            );
        }
        let sizes = files
            .iter()
            .map(|(name, saved)| name.len() + saved.bytes().len());
        if sizes.sum::<usize>() > MIB {
            bail!(
                "the templates pass a ConfigMap's limit of 1 MiB; read large parts with file() and --mount"
            );
        }
        Ok(Some(Self::Files(files)))
    }
}

fn is_config_map_key(name: &str) -> bool {
    name.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
