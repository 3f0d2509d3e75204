//! What the wiring changes in one container.

use std::collections::BTreeMap;

use super::POD_IP;
use crate::node::render::placeholder::Syntax;
use crate::tool::k8s::inside::{Inside, unknown};
use crate::tool::k8s::probe::pod_ip_requests;
use crate::tool::k8s::{Container, Handler, expansion};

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
        let written_value = |name: &str| {
            let entry = self.after.variable(name)?;
            Some(entry.value().unwrap_or_default().into())
        };
        self.filled(&expansion::expand(word, written_value))
    }

    /// The name of each part that changes, with what it becomes.
    pub fn changes(&self) -> Vec<(&'static str, String)> {
        let mut changes = Vec::new();
        for (name, value) in self.variables() {
            if self.old.variables.get(&name) != Some(&value) {
                changes.push(("env", format!("{name}={}", quoted(&value))));
            }
        }
        let has_new_variables = !changes.is_empty();
        if self.is_target {
            changes.push(("command", self.command()));
        }
        if has_new_variables {
            for (handler, words) in self.before.handlers() {
                let command = self.handler_command(handler, &words);
                changes.push((handler.name(), format!("{command}, with the new variables")));
            }
        }
        changes.extend(self.followed_requests());
        changes
    }

    /// kubelet expands `$(NAME)` in a probe, and not in a hook.
    fn handler_command(&self, handler: Handler, words: &[&str]) -> String {
        let shown = words.iter().map(|word| {
            if handler.is_probe() {
                quoted(&self.probe_word(word))
            } else {
                quoted(word)
            }
        });
        shown.collect::<Vec<_>>().join(" ")
    }

    /// The probes and hooks that `podinit probe` has taken over from kubelet.
    fn followed_requests(&self) -> Vec<(&'static str, String)> {
        let kept = pod_ip_requests(self.after);
        let mut followed = Vec::new();
        for request in pod_ip_requests(self.before) {
            if kept.iter().any(|one| one.handler == request.handler) {
                continue;
            }
            let port = request.port.unwrap_or_default();
            let mut text = format!(
                "{} to the pod's IP or else the new address, port {port}",
                request.kind
            );
            if let Some(path) = request.path() {
                text += &format!(" {path}");
            }
            followed.push((request.handler.name(), text));
        }
        followed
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
