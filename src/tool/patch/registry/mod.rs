//! `--inspect-image`: what an image runs, as its registry says.

mod tool;

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Deserialize;
use tool::{PATIENCE, RegistryQuery, ask};

use crate::base::diagnostic::{Context, Result, bail, failure};
use crate::base::wording::listing;
use crate::tool::k8s::image::Image;
use crate::tool::k8s::{Container, Pod, scheduling};
use crate::tool::wiring::ImageCommand;

/// An image's manifest. Only an index of several platforms has `manifests`.
#[derive(Deserialize)]
struct ImageManifest {
    manifests: Option<Vec<IndexEntry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IndexEntry {
    digest: String,
    #[serde(default)]
    media_type: String,
    #[serde(default)]
    platform: Platform,
}

/// An index entry and an image's config both have these fields.
#[derive(Default, Deserialize)]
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
        let name = format!("{}/{}/{}", self.os, self.architecture, self.variant);
        name.trim_end_matches('/').into()
    }
}

/// Asks registries about images, and keeps every answer, so that nothing is asked twice in a run.
#[derive(Default)]
pub struct Inspector(BTreeMap<(RegistryQuery, String), String>);

impl Inspector {
    /// What the container's image runs on every platform that `pod` may land on.
    pub fn command(&mut self, container: Container, pod: Pod) -> Result<ImageCommand> {
        let image = container.image();
        if image.trim().is_empty() {
            bail!(
                "a container has neither a command nor an image to inspect; give --entrypoint, or --via env-file"
            );
        }
        self.inspect(container, pod)
            .with_context(|| format!("cannot inspect the image {image}"))
    }

    fn inspect(&mut self, container: Container, pod: Pod) -> Result<ImageCommand> {
        let deadline = Instant::now() + PATIENCE;
        let all = self.builds(container.image(), deadline)?;
        let fitting = all.iter().filter(|(_, platform)| platform.fits(pod));
        let (references, platforms): (Vec<&str>, Vec<&Platform>) = fitting
            .map(|(reference, platform)| (&**reference, platform))
            .unzip();
        let configs = self.ask(RegistryQuery::Config, &references, deadline)?;
        let commands = configs.iter().map(|text| ImageCommand::from_config(text));
        let commands = commands.collect::<Result<Vec<_>>>()?;
        let Some(first) = commands.first() else {
            return Err(
                failure!("it has no Linux platform that this pod can land on")
                    .saw(listing(all.iter().map(|(_, platform)| platform.name())))
                    .advise("check the image's tag, and the pod's nodeSelector"),
            );
        };
        if commands.iter().all(|command| command == first) {
            return Ok(first.clone());
        }
        // A container's args take the place of CMD.
        let share_entrypoint = commands
            .iter()
            .all(|one| one.entrypoint == first.entrypoint);
        if share_entrypoint && !container.args().is_empty() {
            return Ok(ImageCommand {
                cmd: None,
                ..first.clone()
            });
        }
        let mut error =
            failure!("its platforms have different entrypoints, and a pod has only one command");
        for (platform, command) in platforms.iter().zip(&commands) {
            error = error.saw(format!("{} runs {command}", platform.name()));
        }
        Err(error.advise("--via env-file, or a nodeSelector on kubernetes.io/arch"))
    }

    /// The reference to the image's build for each platform.
    fn builds(&mut self, image: &str, deadline: Instant) -> Result<Vec<(String, Platform)>> {
        let parsed = Image::parse(image);
        // The digest decides, and skopeo refuses a reference that has a tag as well.
        let reference = match parsed.digest {
            "" => image.to_owned(),
            digest => parsed.with_digest(digest),
        };
        let manifest = self.ask(RegistryQuery::Manifest, &[&reference], deadline)?;
        let Some(entries) = parse::<ImageManifest>(&manifest.concat())?.manifests else {
            let config = self.ask(RegistryQuery::Config, &[&reference], deadline)?;
            return Ok(vec![(reference, parse(&config.concat())?)]);
        };
        let mut builds = Vec::new();
        for entry in entries {
            let reference = parsed.with_digest(&entry.digest);
            // Asked for the config of an inner index, the tools give that of this machine's platform.
            if entry.media_type.contains(".index.") || entry.media_type.contains(".list.") {
                builds.extend(self.builds(&reference, deadline)?);
            } else {
                builds.push((reference, entry.platform));
            }
        }
        Ok(builds)
    }

    fn ask(
        &mut self,
        about: RegistryQuery,
        references: &[&str],
        deadline: Instant,
    ) -> Result<Vec<&str>> {
        let key = |reference: &&str| (about, reference.to_string());
        let mut new = references.to_vec();
        new.retain(|reference| !self.0.contains_key(&key(reference)));
        let answers = ask(about, &new, deadline)?;
        self.0.extend(new.iter().map(key).zip(answers));
        Ok(references.iter().map(|one| &*self.0[&key(one)]).collect())
    }
}

fn parse<T: serde::de::DeserializeOwned>(answer: &str) -> Result<T> {
    serde_json::from_str(answer).map_err(|_| {
        failure!("the registry's answer does not describe an image")
            .advise("check that the name is that of an image")
    })
}
