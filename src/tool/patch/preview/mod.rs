//! `--emit preview`: what each container of the wired pods will get.

mod container;
mod secrets;
mod services;
mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use container::View;
use services::Services;

use super::PatchArgs;
use super::workload::{Patched, Wiring};
use crate::base::diagnostic::{Context, Result, bail_usage};
use crate::base::wording::{listing, without_controls};
use crate::node::net::Finder;
use crate::node::render::Via;
use crate::tool::k8s::inside::{PodContext, Secrets, unknown};
use crate::tool::k8s::{Catalog, Container, EnvVar, Manifest, Object};
use crate::tool::trial::{TrialOutcome, Trials};
use crate::tool::wiring::layout::{NAME, PLACED, TEMPLATE_VOLUME};
use crate::tool::wiring::{Record, existing};

const POD_IP: &str = "status.podIP";

pub fn write<'m>(
    manifest: &'m Manifest<'m>,
    all: &[Patched],
    request: &PatchArgs,
) -> Result<String> {
    let catalog = Catalog::new(manifest.objects());
    let services = Services::new(manifest);
    let node = request
        .from
        .as_deref()
        .map(Finder::saved)
        .transpose()?
        .map(Arc::new);
    let secrets = if request.show_secrets {
        Secrets::Read
    } else {
        Secrets::Hidden
    };
    let about_addresses = match node {
        Some(_) => "",
        None => " (made up; --from takes a real node)",
    };
    let pages = Trials::previews(node, |trials| {
        let mut pages = Vec::new();
        for patched in all {
            let Some(wiring) = &patched.wiring else {
                bail_usage!(
                    "a preview shows wiring, so it is not for --undo or --image alone; use --emit manifest"
                );
            };
            let pod_context = PodContext {
                catalog: &catalog,
                object: patched.object,
                pod: patched.after.pod(),
                secrets,
            };
            pages.push(
                Page::new(pod_context, wiring, &services, trials)
                    .with_context(|| patched.object.to_string())?,
            );
        }
        Ok(pages)
    })?;
    let texts = pages.iter().map(|page| page.text(about_addresses));
    Ok(texts.collect::<Vec<_>>().join("\n"))
}

struct Page<'a> {
    pod_context: PodContext<'a>,
    wiring: &'a Wiring,
    record: Record,
    /// The input's Services that select the pod.
    services: Vec<String>,
    /// The marks that stand for the node's usual address.
    old_marks: Vec<String>,
    /// By the name of the container that has run podinit.
    outcomes: BTreeMap<&'a str, TrialOutcome>,
}

impl<'a> Page<'a> {
    fn new(
        pod_context: PodContext<'a>,
        wiring: &'a Wiring,
        services: &Services,
        trials: &Trials,
    ) -> Result<Self> {
        for container in pod_context.pod.containers() {
            pod_context
                .variables(container, |_| None)
                .require_usable_size()?;
        }
        let mut outcomes = BTreeMap::new();
        for (container, mut job) in existing::jobs(pod_context.pod, &wiring.templates) {
            // The built-in hand-over files only repeat the variables.
            (job.handover, job.adds_plain_script) = (None, false);
            let mut outcome = trials.outcome(&pod_context, container, &job)?;
            outcome
                .notes
                .extend(secrets::notes(pod_context, container, &job, trials)?);
            outcomes.insert(container.name, outcome);
        }
        let mut old_fields = vec!["status.hostIP", "status.hostIPs"];
        if pod_context.pod.has_host_network() {
            old_fields.extend([POD_IP, "status.podIPs"]);
        }
        Ok(Self {
            pod_context,
            old_marks: old_fields.into_iter().map(unknown).collect(),
            wiring,
            record: Record::read(pod_context.pod)?.unwrap_or_default(),
            services: services
                .selecting(pod_context.pod, pod_context.object.namespace())
                .map(Object::to_string)
                .collect(),
            outcomes,
        })
    }

    fn text(&self, about_addresses: &str) -> String {
        let views = self.views();
        let mut lines = vec![self.heading(about_addresses)];
        lines.extend(views.iter().flat_map(changed_parts));
        lines.extend(uses::describe(self.pod_context, self.wiring));
        lines.extend(self.old_addresses(&views));
        for service in &self.services {
            lines.push(format!("{service} leads to the pod's IP."));
        }
        lines.extend(self.notes().iter().map(|note| format!("Note: {note}")));
        let lines = lines.iter().map(|line| without_controls(line) + "\n");
        lines
            .chain(self.files().map(|file| self.file_section(file)))
            .collect()
    }

    /// Such as `DaemonSet/demo, with 10.91.0.11 on ens33`.
    fn heading(&self, about_addresses: &str) -> String {
        let workload = self.pod_context.object;
        let outcomes = self.outcomes.values();
        let addresses: BTreeSet<_> = outcomes.flat_map(|outcome| &outcome.addresses).collect();
        if addresses.is_empty() {
            return workload.to_string();
        }
        format!("{workload}, with {}{about_addresses}", listing(addresses))
    }

    /// Each of the owner's containers, before and after the wiring.
    fn views(&self) -> Vec<View<'a>> {
        let mut views = Vec::new();
        for before in self.wiring.bare.pod().containers() {
            if let Some(after) = self.pod_context.pod.container(before.name) {
                views.push(self.view(before, after));
            }
        }
        views
    }

    /// The name of each rendered file, with its text unless it is binary.
    fn files(&self) -> impl Iterator<Item = &(String, Option<String>)> {
        self.outcomes.values().flat_map(|outcome| &outcome.files)
    }

    /// A line for each container and file that still has the node's usual address.
    fn old_addresses(&self, views: &[View]) -> Vec<String> {
        let mut lines = Vec::new();
        for view in views {
            let uses = view.old_uses(|text| self.is_old(text));
            if !uses.is_empty() {
                let (name, uses) = (view.after.name, uses.join(", "));
                lines.push(format!("Keeps the old address in container {name}: {uses}"));
            }
        }
        for (name, text) in self.files() {
            if text.as_ref().is_some_and(|text| self.is_old(text)) {
                lines.push(format!("Keeps the old address: the file {name}"));
            }
        }
        lines
    }

    fn notes(&self) -> Vec<&str> {
        let outcomes = self.outcomes.values();
        let of_trials: BTreeSet<_> = outcomes.flat_map(|outcome| &outcome.notes).collect();
        let mut notes: Vec<&str> = of_trials.into_iter().map(String::as_str).collect();
        let templates = &self.wiring.templates;
        if templates
            .iter()
            .any(|one| one.output_name() == Via::Script.file_name())
        {
            notes.push(
                "your own entrypoint.sh is not run here, and may give the program other variables",
            );
        }
        if templates.is_empty() && self.pod_context.pod.volume(TEMPLATE_VOLUME).is_some() {
            notes.push("no file is shown, as the ConfigMap of templates is not in the input");
        }
        notes
    }

    fn file_section(&self, (name, content): &(String, Option<String>)) -> String {
        let mut text = format!("\n--- {}\n", without_controls(&self.paths_of(name)));
        text += content
            .as_deref()
            .unwrap_or("\\ a binary file, copied as it is\n");
        if !text.ends_with('\n') {
            text += "\n\\ no line break at the end\n";
        }
        text
    }

    /// Whether a text holds the node's usual address.
    fn is_old(&self, text: &str) -> bool {
        self.old_marks.iter().any(|mark| text.contains(mark))
    }

    /// Where the containers see a rendered file. A `--place` comes first.
    fn paths_of(&self, file: &str) -> String {
        let mut paths = Vec::new();
        for container in self
            .pod_context
            .pod
            .containers()
            .filter(|one| one.name != NAME)
        {
            for mount in container.mounts().filter(|mount| mount.volume() == NAME) {
                let path = match mount.sub_path() {
                    "" | PLACED => format!("{}/{file}", mount.path().trim_end_matches('/')),
                    own if own == file => mount.path().into(),
                    _ => continue,
                };
                paths.push(format!("{path} in {}", container.name));
            }
        }
        paths.sort_by_key(|path| path.starts_with("/podinit/"));
        if paths.is_empty() {
            format!("{file}, which no container mounts")
        } else {
            paths.join(", ")
        }
    }

    fn view<'v>(&self, before: Container<'v>, after: Container<'v>) -> View<'v> {
        let variables_of = |name| {
            self.outcomes
                .get(name)
                .map(|outcome| outcome.variables.clone())
        };
        let of_init_container = variables_of(NAME).unwrap_or_default();
        let from_env_file = |entry: EnvVar| {
            if !entry.reads_file_on(NAME) {
                return None;
            }
            let (_, value) = of_init_container
                .iter()
                .find(|(name, _)| name == entry.name())?;
            Some(value.clone())
        };
        let wired = self.record.container(after.name);
        let wrapper_length = wired.map_or(0, |wired| wired.wrapper.len());
        let runs_script = wrapper_length > 0;
        let given = match variables_of(after.name) {
            Some(own) => own,
            None if runs_script => of_init_container.clone(),
            None => Vec::new(),
        };
        View {
            before,
            after,
            is_target: wired.is_some(),
            wrapper_length,
            old: self.pod_context.inside(before, |_| None),
            new: self.pod_context.inside(after, from_env_file),
            given,
        }
    }
}

/// A container's name, and a line for each of its parts that changes. Nothing for one that stays as it is.
fn changed_parts(view: &View) -> Vec<String> {
    let changes = view.changes();
    if changes.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!("container {}", view.after.name)];
    lines.extend(
        changes
            .iter()
            .map(|(part, text)| format!("  {part:<15} {text}")),
    );
    lines
}
