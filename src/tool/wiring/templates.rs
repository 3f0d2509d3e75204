//! The ConfigMap that brings templates into the pod.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::WiringSpec;
use super::layout::DIRECTORY;
use super::template_files::{from_data, templates_among};
use super::template_source::TemplateSource;
use crate::base::diagnostic::{Result, bail, failure};
use crate::node::render::load::Saved;
use crate::node::render::source::Source;
use crate::node::render::template::Files;
use crate::node::render::{Template, Via};
use crate::tool::k8s::{Catalog, Container, Object, Pod, Volume, is_blank, without_absent};

pub const NEVER_EXECS: &str = "never uses `exec`: the container's command is not run, or runs below a shell that does not pass on SIGTERM";

/// The templates of one workload.
#[derive(Clone)]
pub struct Templates {
    pub config_map: String,
    /// The ConfigMap itself, if podinit makes it.
    pub generated: Option<GeneratedConfigMap>,
    /// None if the ConfigMap is the user's and is not in the input.
    pub known: Option<Vec<Template>>,
    /// A hash of the user's own ConfigMap, if that is in the input.
    pub hash: Option<String>,
}

impl Templates {
    /// Finds the templates that `spec` asks for, if it asks for any.
    pub fn find(spec: &WiringSpec, workload: Object, catalog: &Catalog) -> Result<Option<Self>> {
        let (config_map, generated, files) = match &spec.templates {
            None => return Ok(None),
            Some(TemplateSource::ConfigMap(name)) => (
                name.clone(),
                None,
                stored_files(catalog, workload.namespace(), name)?,
            ),
            Some(TemplateSource::Files(files)) => {
                let generated = GeneratedConfigMap::new(workload, files);
                (generated.name.clone(), Some(generated), Some(files.clone()))
            }
        };
        let known = files.clone().map(templates_among);
        Ok(Some(Self {
            hash: match generated {
                None => files.as_ref().map(content_hash),
                Some(_) => None,
            },
            config_map,
            generated,
            known,
        }))
    }

    pub fn known(&self) -> impl Iterator<Item = &Template> {
        self.known.iter().flatten()
    }

    /// The user's own `entrypoint.sh`, if it is known.
    pub fn own_script(&self) -> Option<&Template> {
        self.known()
            .find(|template| template.output_name() == Via::Script.file_name())
    }

    /// Refuses a container that mounts the templates themselves, and is told nothing of what they give.
    pub fn refuse_raw_use(&self, spec: &WiringSpec, pod: Pod, container: Container) -> Result<()> {
        let knows_of_the_result = !spec.settings.places.is_empty()
            || self.own_script().is_some()
            || container
                .expanded_texts()
                .any(|text| text.contains(DIRECTORY));
        if knows_of_the_result {
            return Ok(());
        }
        for mount in container.mounts() {
            let is_mounted = |one: &&Template| ["", &one.name].contains(&mount.sub_path());
            if pod.volume_of(mount).and_then(Volume::config_map) == Some(&self.config_map)
                && let Some(raw) = self
                    .known()
                    .filter(is_mounted)
                    .find(|one| Source::new(&one.text).has_tags())
            {
                let file = if mount.sub_path().is_empty() {
                    String::new()
                } else {
                    format!("{}=", raw.output_name())
                };
                let error = failure!(
                    "container {} would read {} at {} as a template, and not as it is rendered",
                    container.name,
                    raw.name,
                    mount.path()
                );
                return Err(error.advise(format!("--place {file}{}", mount.path())));
            }
        }
        Ok(())
    }

    /// Refuses what cannot work with this way of handing over.
    pub fn check(&self, spec: &WiringSpec) -> Result<()> {
        let Some(templates) = &self.known else {
            return Ok(());
        };
        if templates.is_empty() {
            bail!("there is no template to write (names that begin with _ are only included)");
        }
        let job = spec.job(templates.clone());
        job.require_expected_files()?;
        job.validate()?;
        let is_run = spec.via.wraps_command();
        if let Some(script) = self
            .own_script()
            .filter(|script| is_run && script.never_execs())
        {
            return Err(
                failure!("{} {NEVER_EXECS}", script.origin).advise("end it with exec \"$@\"")
            );
        }
        Ok(())
    }
}

/// A binary file is only hashed, so it stays in base64.
fn stored_files(catalog: &Catalog, namespace: &str, name: &str) -> Result<Option<Files>> {
    let Some(data) = catalog.files(namespace, name) else {
        return Ok(None);
    };
    let mut files = from_data(&data)?;
    let encoded = catalog.encoded_files(namespace, name).into_iter();
    files.extend(encoded.map(|(name, bytes)| (name, Saved::Binary(bytes.into()))));
    Ok(Some(files))
}

/// The ConfigMap that `--template` makes.
#[derive(Clone)]
pub struct GeneratedConfigMap {
    pub name: String,
    files: Files,
    pub annotations: Option<Value>,
}

/// The files for a ConfigMap's `data`, and those for its `binaryData`.
fn by_kind(files: &Files) -> (Files, Files) {
    let all = files.clone().into_iter();
    all.partition(|(_, saved)| matches!(saved, Saved::Text(_)))
}

/// The files' FNV-1a hash. A hash from `std::hash` may change with the compiler, and this must not.
fn content_hash(files: &Files) -> String {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let (text, binary) = by_kind(files);
    for (name, saved) in text.into_iter().chain(binary) {
        for &byte in [name.as_bytes(), &[0], saved.bytes(), &[0]]
            .into_iter()
            .flatten()
        {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
    format!("{:010x}", hash >> 24)
}

/// The name ends in a hash of the content, so that a change rolls the pods.
fn generated_name(workload: Object, files: &Files) -> String {
    let owner: String = workload.name().chars().take(200).collect();
    format!(
        "{}-podinit-{}",
        owner.trim_end_matches(['-', '.']),
        content_hash(files)
    )
}

impl GeneratedConfigMap {
    fn new(workload: Object, files: &Files) -> Self {
        // Helm creates a hook before the release's other objects, so its ConfigMap must be a hook too, and an earlier one.
        let annotations = workload.annotation("helm.sh/hook").map(|hook| {
            let weight = workload.annotation("helm.sh/hook-weight");
            let weight = weight.and_then(|text| text.parse().ok()).unwrap_or(0_i64);
            json!({
                "helm.sh/hook": hook,
                "helm.sh/hook-weight": weight.saturating_sub(1).to_string(),
                "helm.sh/hook-delete-policy": workload.annotation("helm.sh/hook-delete-policy"),
            })
        });
        Self {
            name: generated_name(workload, files),
            files: files.clone(),
            annotations,
        }
    }

    /// The object, for a namespace unless that is empty.
    pub fn to_value(&self, namespace: &str) -> Value {
        let (text, binary) = by_kind(&self.files);
        let text = text
            .iter()
            .map(|(name, saved)| (name, String::from_utf8_lossy(saved.bytes())));
        let binary = binary
            .iter()
            .map(|(name, saved)| (name, BASE64_STANDARD.encode(saved.bytes())));
        let (text, binary): (Value, Value) = (text.collect(), binary.collect());
        let namespace = Some(namespace).filter(|name| !name.is_empty());
        let binary = Some(binary).filter(|files| !is_blank(files));
        without_absent(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": self.name, "namespace": namespace, "annotations": self.annotations },
            "data": text,
            "binaryData": binary,
        }))
    }
}
