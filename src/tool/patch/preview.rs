//! `--emit preview`: what each container of the wired pods will get.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Request;
use super::workload::{Patched, Wiring};
use crate::base::diagnostic::{Context, Result, bail_usage};
use crate::base::wording::{clip, listing, without_controls};
use crate::node::net::Finder;
use crate::node::render::Via;
use crate::node::render::placeholder::Syntax;
use crate::tool::k8s::inside::{Inside, Secrets, Setting, unknown};
use crate::tool::k8s::probe::pod_ip_probes;
use crate::tool::k8s::{Catalog, Container, EnvVar, Manifest, expansion};
use crate::tool::text::split_at_reference;
use crate::tool::trial::{Outcome, Trials};
use crate::tool::wiring::existing;
use crate::tool::wiring::layout::{NAME, PLACED, TEMPLATE_VOLUME};

const POD_IP: &str = "status.podIP";

type Variables = Vec<(String, String)>;

pub fn write<'m>(manifest: &'m Manifest<'m>, all: &[Patched], request: &Request) -> Result<String> {
    let catalog = Catalog::new(manifest.objects());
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
            let setting = Setting {
                catalog: &catalog,
                object: patched.object,
                pod: patched.after.pod(),
                secrets,
            };
            pages.push(
                Page::new(setting, wiring, trials).with_context(|| patched.object.to_string())?,
            );
        }
        Ok(pages)
    })?;
    let texts = pages.iter().map(|page| page.text(about_addresses));
    Ok(Vec::from_iter(texts).join("\n"))
}

struct Page<'a> {
    setting: Setting<'a>,
    wiring: &'a Wiring,
    /// By the name of the container that has run podinit.
    outcomes: BTreeMap<&'a str, Outcome>,
}

impl<'a> Page<'a> {
    fn new(setting: Setting<'a>, wiring: &'a Wiring, trials: &Trials) -> Result<Self> {
        let mut outcomes = BTreeMap::new();
        for (container, mut job) in existing::jobs(setting.pod, &wiring.templates) {
            // The built-in hand-over files only repeat the variables.
            (job.handover, job.adds_plain_script) = (None, false);
            let outcome = trials.outcome(&setting, container, &job);
            outcomes.insert(container.name, outcome?);
        }
        Ok(Self {
            setting,
            wiring,
            outcomes,
        })
    }

    fn text(&self, about_addresses: &str) -> String {
        let addresses = BTreeSet::from_iter(
            self.outcomes
                .values()
                .flat_map(|outcome| &outcome.addresses),
        );
        let mut lines = vec![match addresses.is_empty() {
            true => self.setting.object.to_string(),
            false => format!(
                "{}, with {}{about_addresses}",
                self.setting.object,
                listing(addresses)
            ),
        }];
        let mut old = Vec::new();
        for before in self.wiring.bare.pod().containers() {
            let Some(after) = self.setting.pod.container(before.name) else {
                continue;
            };
            let view = self.view(before, after);
            let changes = view.changes();
            if !changes.is_empty() {
                lines.push(format!("container {}", after.name));
                lines.extend(
                    changes
                        .iter()
                        .map(|(part, text)| format!("  {part:<15} {text}")),
                );
            }
            let kept = view.old_uses(|text| self.is_old(text));
            old.extend((!kept.is_empty()).then(|| {
                format!(
                    "Keeps the old address in container {}: {}",
                    after.name,
                    kept.join(", ")
                )
            }));
        }
        let files = self.outcomes.values().flat_map(|outcome| &outcome.files);
        for (name, _) in
            files.filter(|(_, text)| text.as_ref().is_some_and(|text| self.is_old(text)))
        {
            old.push(format!("Keeps the old address: the file {name}"));
        }
        if old.is_empty() {
            old.push("Nothing in the pod keeps the old address.".into());
        }
        lines.extend(old);
        let notes = BTreeSet::from_iter(self.outcomes.values().flat_map(|outcome| &outcome.notes));
        lines.extend(notes.into_iter().map(|note| format!("Note: {note}")));
        if self
            .wiring
            .templates
            .iter()
            .any(|one| one.output_name() == Via::Script.file_name())
        {
            lines.push("Note: your own entrypoint.sh is not run here, and may give the program other variables".into());
        }
        if self.wiring.templates.is_empty() && self.setting.pod.volume(TEMPLATE_VOLUME).is_some() {
            lines.push(
                "Note: no file is shown, as the ConfigMap of templates is not in the input".into(),
            );
        }
        let mut text: String = lines
            .iter()
            .map(|line| without_controls(line) + "\n")
            .collect();
        for (name, content) in self.outcomes.values().flat_map(|outcome| &outcome.files) {
            text += &format!("\n--- {}\n", without_controls(&self.paths_of(name)));
            text += match content {
                None => "\\ a binary file, copied as it is\n",
                Some(content) => content,
            };
            if !text.ends_with('\n') {
                text += "\n\\ no line break at the end\n";
            }
        }
        text
    }

    /// Whether it holds the node's usual address.
    fn is_old(&self, text: &str) -> bool {
        let holds = |fields: [&str; 2]| fields.iter().any(|field| text.contains(&unknown(field)));
        holds(["status.hostIP", "status.hostIPs"])
            || self.setting.pod.has_host_network() && holds([POD_IP, "status.podIPs"])
    }

    /// Where the containers see a rendered file. A `--place` comes first.
    fn paths_of(&self, file: &str) -> String {
        let mut paths = Vec::new();
        for container in self.setting.pod.containers().filter(|one| one.name != NAME) {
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
            let (_, value) = of_init_container
                .iter()
                .find(|(name, _)| name == entry.name())?;
            entry.reads_file_on(NAME).then(|| value.clone())
        };
        let runs_script = after.command().len() > before.command().len();
        let given = variables_of(after.name)
            .or(runs_script.then(|| of_init_container.clone()))
            .unwrap_or_default();
        View {
            before,
            after,
            old: self.setting.inside(before, |_| None),
            new: self.setting.inside(after, from_env_file),
            given,
        }
    }
}

/// One container without and with the wiring.
struct View<'v> {
    before: Container<'v>,
    after: Container<'v>,
    old: Inside,
    /// As kubelet makes it.
    new: Inside,
    /// What podinit then puts in.
    given: Variables,
}

impl View<'_> {
    fn filled(&self, text: &str) -> String {
        Syntax::Placeholder
            .fill(text.as_ref(), &self.given)
            .to_string_lossy()
            .into()
    }

    /// What its program has, but for podinit's own variables.
    fn variables(&self) -> BTreeMap<String, String> {
        let all = self
            .new
            .variables
            .iter()
            .filter(|(name, _)| !name.starts_with("PODINIT_"));
        all.map(|(name, value)| (name.clone(), self.filled(value)))
            .chain(self.given.clone())
            .collect()
    }

    /// A word of its command, as its program gets it.
    fn word(&self, word: &str) -> String {
        self.filled(&self.new.expand(word))
    }

    /// A word of a probe. kubelet puts in the text of an entry as it is written there.
    fn probe_word(&self, word: &str) -> String {
        self.filled(&expansion::expand(word, |name| {
            Some(
                self.after
                    .variable(name)?
                    .value()
                    .unwrap_or_default()
                    .into(),
            )
        }))
    }

    fn changes(&self) -> Vec<(&'static str, String)> {
        let mut changed = self.variables();
        changed.retain(|name, value| self.old.variables.get(name) != Some(value));
        let mut changes = Vec::from_iter(
            changed
                .iter()
                .map(|(name, value)| ("env", format!("{name}={}", quoted(value)))),
        );
        let shown = |words: Vec<String>| {
            Vec::from_iter(words.iter().map(|word| quoted(&gist(word, &changed)))).join(" ")
        };
        let words = Vec::from_iter(self.before.words().map(|word| self.word(word)));
        let is_changed = self
            .before
            .words()
            .map(|word| self.old.expand(word))
            .ne(words.iter().cloned());
        if is_changed || words.iter().any(|word| uses_any(word, &changed)) {
            changes.push(("command", shown(words)));
        }
        for (handler, words) in self.before.handlers().filter(|_| !changed.is_empty()) {
            let words = words.iter().map(|&word| {
                if handler.is_probe() {
                    self.probe_word(word)
                } else {
                    word.into()
                }
            });
            changes.push((
                handler.name(),
                format!("{}, with the new variables", shown(words.collect())),
            ));
        }
        let kept = pod_ip_probes(self.after);
        for probe in pod_ip_probes(self.before)
            .iter()
            .filter(|probe| kept.iter().all(|one| one.field != probe.field))
        {
            let (port, path) = (
                probe.port.unwrap_or_default(),
                probe.path().unwrap_or_default(),
            );
            changes.push((
                probe.field,
                format!("{} to the new address, port {port} {path}", probe.kind)
                    .trim_end()
                    .into(),
            ));
        }
        changes
    }

    /// The parts that hold the node's usual address.
    fn old_uses(&self, is_old: impl Fn(&str) -> bool) -> Vec<String> {
        let mut uses = Vec::from_iter(
            self.variables()
                .into_iter()
                .filter(|(_, value)| is_old(value))
                .map(|(name, _)| name),
        );
        uses.extend(
            self.before
                .words()
                .any(|word| is_old(&self.word(word)))
                .then(|| "the command".into()),
        );
        let probes = pod_ip_probes(self.after)
            .into_iter()
            .filter(|_| is_old(&unknown(POD_IP)));
        uses.extend(
            probes.map(|probe| format!("{} (kubelet sends it to the pod's IP)", probe.field)),
        );
        uses
    }
}

fn uses_any(text: &str, variables: &BTreeMap<String, String>) -> bool {
    variables.iter().any(|(name, value)| {
        split_at_reference(text, name).is_some() || !value.is_empty() && text.contains(value)
    })
}

/// Of a script of many lines, those that have to do with the variables.
fn gist(word: &str, variables: &BTreeMap<String, String>) -> String {
    if word.lines().count() <= 3 {
        return word.into();
    }
    let lines = word
        .lines()
        .filter(|line| uses_any(line, variables))
        .map(|line| clip(line.trim(), 200) + " … ");
    format!("… {}", lines.collect::<String>()).trim_end().into()
}

/// As a JSON string, where it would not show as one word.
fn quoted(text: &str) -> String {
    if text.is_empty() || text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '"') {
        serde_json::Value::from(text).to_string()
    } else {
        text.into()
    }
}
