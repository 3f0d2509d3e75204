//! The command lines that run podinit inside a pod, escaped against kubelet's `$(VAR)`.

use std::time::Duration;

use super::layout::{self, DIRECTORY, PLACED, TEMPLATE_DIRECTORY};
use super::{Templates, WiringSpec};
use crate::k8s::expansion;
use crate::net::Selector;
use crate::render::Via;

const TERMINATION_LOG: &str = "/dev/termination-log";

/// The init container's `args`.
pub fn for_init_container(spec: &WiringSpec) -> Vec<String> {
    let mut words = Words::from(["render"]);
    words.add_selector_and_values(spec);
    words.add(["--wait", &duration(spec.wait)]);
    if let Some(mode) = spec.mode {
        words.add(["--mode", &format!("{mode:04o}")]);
    }
    if spec.templates.is_some() {
        words.add(["--template", TEMPLATE_DIRECTORY]);
    }
    if spec.places.iter().any(|place| place.needs_copies(spec.via)) {
        words.add(["--copy-templates", &format!("{DIRECTORY}/{PLACED}")]);
    }
    words.add([
        "--via",
        spec.via.name(),
        "--output-dir",
        DIRECTORY,
        "--report",
        TERMINATION_LOG,
    ]);
    words.0
}

/// The `args` of a survey's two containers: one reports the address, and one logs its changes.
pub fn survey_arguments(selector: &Selector, wait: Duration) -> (Vec<String>, Vec<String>) {
    let mut report = Words::from(["render"]);
    report.add(selector.spec.to_args());
    report.add(["--wait", &duration(wait), "--report", TERMINATION_LOG]);
    let mut watch = Words::from(["ip", "--watch"]);
    watch.add(selector.spec.to_args());
    (report.0, watch.0)
}

/// The words that go before a container's command under `--via exec`.
pub fn exec_wrapper(spec: &WiringSpec) -> Vec<String> {
    let mut words = Words::from([&layout::handover_path(Via::Exec), "exec"]);
    words.add_selector_and_values(spec);
    if spec.watch {
        words.add(["--watch"]);
    }
    words.add(["--"]);
    words.0
}

/// The words that begin each probe's command under `--probes follow`.
pub fn probe_command(spec: &WiringSpec) -> Vec<String> {
    let mut words = Words::from([&layout::handover_path(Via::Exec), "probe"]);
    words.add_selector(spec);
    words.0
}

/// The words that go before a command under `--via script`. The script is given to its interpreter, so that a noexec volume works.
pub fn script_wrapper(templates: Option<&Templates>) -> Vec<String> {
    let own_script = templates.and_then(|templates| templates.written_as(Via::Script.file_name()));
    let interpreter = match own_script
        .and_then(|script| script.shebang())
        .map(str::trim)
    {
        None | Some("") => "/bin/sh",
        Some(shebang) => shebang,
    };
    // The kernel too passes all that follows the interpreter as one argument.
    let mut words = Words::from(interpreter.splitn(2, [' ', '\t']).map(str::trim));
    words.add([layout::handover_path(Via::Script)]);
    words.0
}

fn duration(duration: Duration) -> String {
    if duration.subsec_nanos() == 0 {
        format!("{}s", duration.as_secs())
    } else {
        format!("{}ms", duration.as_millis())
    }
}

struct Words(Vec<String>);

impl Words {
    fn from<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self(words.into_iter().map(expansion::escape).collect())
    }

    fn add(&mut self, words: impl IntoIterator<Item = impl AsRef<str>>) {
        self.0.extend(
            words
                .into_iter()
                .map(|word| expansion::escape(word.as_ref())),
        );
    }

    fn add_selector(&mut self, spec: &WiringSpec) {
        if let Some(selector) = &spec.selector {
            self.add(selector.spec.to_args());
        }
    }

    fn add_selector_and_values(&mut self, spec: &WiringSpec) {
        self.add_selector(spec);
        self.add(spec.values.to_args());
    }
}
