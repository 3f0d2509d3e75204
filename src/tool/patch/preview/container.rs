//! What the wiring changes in one container.

use std::collections::BTreeMap;

use super::POD_IP;
use crate::node::render::placeholder::Syntax;
use crate::tool::k8s::inside::{Inside, unknown};
use crate::tool::k8s::probe::pod_ip_requests;
use crate::tool::k8s::{Container, expansion};

/// One container without and with the wiring.
pub struct View<'v> {
    pub before: Container<'v>,
    pub after: Container<'v>,
    pub is_target: bool,
    /// How many words podinit has put before its command.
    pub wrapper_length: usize,
    pub old: Inside,
    /// As kubelet makes it.
    pub new: Inside,
    /// What podinit then puts in.
    pub given: Vec<(String, String)>,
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

    /// All that it runs, less podinit's own words.
    fn command(&self) -> String {
        let mut words = Vec::new();
        if self.after.command().is_empty() {
            words.push(unknown("entrypoint"));
        }
        let own = self.after.words().skip(self.wrapper_length);
        words.extend(own.map(|word| quoted(&self.word(word))));
        words.join(" ")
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

    pub fn changes(&self) -> Vec<(&'static str, String)> {
        let mut changed = self.variables();
        changed.retain(|name, value| self.old.variables.get(name) != Some(value));
        let mut changes: Vec<_> = changed
            .iter()
            .map(|(name, value)| ("env", format!("{name}={}", quoted(value))))
            .collect();
        let shown = |words: Vec<String>| {
            words
                .iter()
                .map(|word| quoted(word))
                .collect::<Vec<_>>()
                .join(" ")
        };
        if self.is_target {
            changes.push(("command", self.command()));
        }
        for (handler, words) in self.before.handlers() {
            if changed.is_empty() {
                break;
            }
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
        let kept = pod_ip_requests(self.after);
        for probe in pod_ip_requests(self.before)
            .iter()
            .filter(|probe| kept.iter().all(|one| one.handler != probe.handler))
        {
            let (port, path) = (
                probe.port.unwrap_or_default(),
                probe.path().unwrap_or_default(),
            );
            changes.push((
                probe.handler.name(),
                format!(
                    "{} to the pod's IP or else the new address, port {port} {path}",
                    probe.kind
                )
                .trim_end()
                .into(),
            ));
        }
        changes
    }

    /// The parts that hold the node's usual address.
    pub fn old_uses(&self, is_old: impl Fn(&str) -> bool) -> Vec<String> {
        let mut uses: Vec<_> = self
            .variables()
            .into_iter()
            .filter(|(_, value)| is_old(value))
            .map(|(name, _)| name)
            .collect();
        if self.before.words().any(|word| is_old(&self.word(word))) {
            uses.push("the command".into());
        }
        if is_old(&unknown(POD_IP)) {
            for probe in pod_ip_requests(self.after) {
                uses.push(format!(
                    "{} (kubelet sends it to the pod's IP)",
                    probe.handler.name()
                ));
            }
        }
        uses
    }
}

/// As a JSON string, where it would not show as one word.
fn quoted(text: &str) -> String {
    if text.is_empty() || text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '"') {
        serde_json::Value::from(text).to_string()
    } else {
        text.into()
    }
}
