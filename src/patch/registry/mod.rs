//! `--inspect-image`: what an image runs, as its registry says.

mod tool;

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Deserialize;
use tool::{PATIENCE, Question, ask};

use crate::diagnostic::{Context, Result, bail, failure};
use crate::k8s::image::Image;
use crate::k8s::{Pod, scheduling};
use crate::wiring::ImageCommand;
use crate::wording::listing;

/// An image's manifest. Only an index of several platforms has `manifests`.
#[derive(Deserialize)]
struct ImageManifest {
    manifests: Option<Vec<IndexEntry>>,
}

#[derive(Deserialize)]
struct IndexEntry {
    digest: String,
    #[serde(default)]
    platform: Platform,
}

/// An index entry and an image's config both have these fields.
#[derive(Default, Clone, Deserialize)]
#[serde(default)]
struct Platform {
    os: String,
    architecture: String,
    variant: String,
}

impl Platform {
    /// One that names no platform fits every node. An attestation's is `unknown/unknown`, and fits none.
    fn fits(&self, pod: Pod) -> bool {
        matches!(self.os.as_str(), "linux" | "")
            && (self.architecture.is_empty()
                || scheduling::may_run_on_architecture(pod, &self.architecture))
    }

    fn name(&self) -> String {
        format!("{}/{}/{}", self.os, self.architecture, self.variant)
            .trim_end_matches('/')
            .to_owned()
    }
}

/// An image for one platform.
#[derive(Clone)]
struct Build {
    reference: String,
    platform: Platform,
}

/// It keeps every answer, so that nothing is asked twice in a run.
#[derive(Default)]
pub struct Inspector {
    builds: BTreeMap<String, Vec<Build>>,
    /// The JSON of each build's config, by the build's reference.
    configs: BTreeMap<String, String>,
}

impl Inspector {
    /// What `image` runs on every platform that `pod` may land on.
    pub fn command(&mut self, image: &str, pod: Pod) -> Result<ImageCommand> {
        if image.trim().is_empty() {
            bail!(
                "a container has neither a command nor an image to inspect; give --entrypoint, or --via env-file"
            );
        }
        self.inspect(image, pod)
            .with_context(|| format!("cannot inspect the image {image}"))
    }

    fn inspect(&mut self, image: &str, pod: Pod) -> Result<ImageCommand> {
        let deadline = Instant::now() + PATIENCE;
        let all = self.builds(image, deadline)?;
        let builds: Vec<&Build> = all
            .iter()
            .filter(|build| build.platform.fits(pod))
            .collect();
        let references: Vec<&str> = builds
            .iter()
            .map(|build| build.reference.as_str())
            .collect();
        self.fetch_configs(references, deadline)?;

        let mut commands = Vec::new();
        for build in &builds {
            let config = self
                .configs
                .get(&build.reference)
                .map_or("", String::as_str);
            commands.push(ImageCommand::from_config(config)?);
        }
        let Some(first) = commands.first() else {
            return Err(
                failure!("it has no Linux platform that this pod can land on")
                    .saw(listing(all.iter().map(|build| build.platform.name())))
                    .advise("check the image's tag, and the pod's nodeSelector"),
            );
        };
        if commands.iter().all(|command| command == first) {
            return Ok(first.clone());
        }
        let mut error =
            failure!("its platforms have different entrypoints, and a pod has only one command");
        for (build, command) in builds.iter().zip(&commands) {
            error = error.saw(format!("{} runs {command}", build.platform.name()));
        }
        Err(error.advise("--via env-file, or a nodeSelector on kubernetes.io/arch"))
    }

    fn builds(&mut self, image: &str, deadline: Instant) -> Result<Vec<Build>> {
        if let Some(known) = self.builds.get(image) {
            return Ok(known.clone());
        }
        let parsed = Image::parse(image);
        // The digest decides, and skopeo refuses a reference that has a tag as well.
        let reference = if parsed.digest.is_empty() {
            image.to_owned()
        } else {
            parsed.with_digest(parsed.digest)
        };
        let manifest: ImageManifest =
            parse(&ask(Question::Manifest, &[&reference], deadline)?.concat())?;
        let builds = match manifest.manifests {
            Some(entries) => entries
                .into_iter()
                .map(|entry| Build {
                    reference: parsed.with_digest(&entry.digest),
                    platform: entry.platform,
                })
                .collect(),
            None => {
                self.fetch_configs(vec![&reference], deadline)?;
                let platform = parse(self.configs.get(&reference).map_or("", String::as_str))?;
                vec![Build {
                    reference,
                    platform,
                }]
            }
        };
        self.builds.insert(image.to_owned(), builds.clone());
        Ok(builds)
    }

    fn fetch_configs(&mut self, mut references: Vec<&str>, deadline: Instant) -> Result<()> {
        references.retain(|reference| !self.configs.contains_key(*reference));
        let configs = ask(Question::Config, &references, deadline)?;
        self.configs
            .extend(references.into_iter().map(String::from).zip(configs));
        Ok(())
    }
}

fn parse<T: serde::de::DeserializeOwned>(answer: &str) -> Result<T> {
    serde_json::from_str(answer).map_err(|_| {
        failure!("the registry's answer does not describe an image")
            .advise("check that the name is that of an image")
    })
}
