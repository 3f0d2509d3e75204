//! A symptom in words: what the cluster said, and the commands that show more.

use super::Symptom;
use crate::base::wording::clip;
use crate::tool::check::finding::Fault;
use crate::tool::k8s::describe::UNNAMED;
use crate::tool::k8s::status::{ContainerStatus, Stage};

/// What stands before one of these in a message says nothing of the cause.
const WRAPPERS: [&str; 6] = [
    "(combined from similar events): ",
    "Error creating: ",
    "rpc error: code = ",
    " ERRORED: ",
    "unable to start container process: ",
    "starting container process caused",
];

impl Symptom<'_> {
    /// The cluster's own reason, in one line that holds nothing from a container's log.
    pub fn said(&self) -> String {
        let detail = match (self.stage, self.exit_code) {
            (Stage::Exit, Some(code)) if self.was_out_of_memory && self.reason != "OOMKilled" => {
                format!("OOMKilled, exit code {code}")
            }
            (Stage::Exit, Some(code)) => format!("exit code {code}"),
            // The output of an exec probe follows these words.
            (Stage::Probe, _)
                if !self.message.contains("dial tcp") && !self.message.contains("statuscode") =>
            {
                self.message.split(':').take(1).collect()
            }
            _ => quote(&self.message),
        };
        let mut parts = vec![self.reason.as_str(), &detail];
        parts.retain(|part| !part.is_empty());
        parts.join(": ")
    }

    /// `words` as a kubectl command in the pod's namespace.
    pub fn kubectl(&self, words: &str) -> String {
        crate::tool::k8s::kubectl(words, &self.about.namespace)
    }

    pub fn details_hint(&self) -> String {
        let kind = self.about.kind.to_lowercase();
        let describe = self.kubectl(&format!("describe {kind} {}", self.about.name));
        format!("`{describe}` has the details")
    }

    /// The command that shows the log of the run that failed.
    pub fn logs_command(&self) -> String {
        let mut words = String::from("logs");
        let status = self
            .subject
            .zip(self.container)
            .and_then(|(subject, container)| ContainerStatus::find(subject.pod, container));
        if self.stage != Stage::Init && !status.is_some_and(|status| status.has_ended()) {
            words += " --previous";
        }
        words += &format!(" {}", self.about.name);
        match self.container {
            Some(container) if container.name != UNNAMED => {
                words += &format!(" -c {}", container.name)
            }
            _ => words += " --all-containers",
        }
        self.kubectl(&words)
    }

    /// `message` continues "container NAME", or "it" where only the pod is known.
    pub fn fault(&self, message: impl AsRef<str>, remedy: impl Into<String>) -> Fault {
        match self.container {
            Some(container) if container.name != UNNAMED => Fault {
                pointer: self.pointer.clone(),
                ..Fault::in_container(container, "", message, remedy)
            },
            _ => Fault::new(&self.pointer, format!("it {}", message.as_ref()), remedy),
        }
    }
}

/// A cluster's message in one line, without the wrappers of the layers that passed it on.
pub fn quote(message: &str) -> String {
    // CRI-O passes on the runtime's log line, and Multus adds its own configuration.
    let logged = message
        .rsplit_once(" msg=\"")
        .map(|(_, text)| text.trim_end().trim_end_matches(": unknown"));
    let unescaped = logged.map(|text| text.strip_suffix('"').unwrap_or(text).replace("\\\"", "\""));
    let mut cause = unescaped.as_deref().unwrap_or(message);
    if let Some((before, _)) = cause.split_once(": StdinData: ") {
        cause = before.trim_end_matches('\'');
    }
    for wrapper in WRAPPERS {
        if let Some((_, rest)) = cause.rsplit_once(wrapper) {
            cause = rest
                .split_once("desc = ")
                .map_or(rest, |(_, description)| description);
        }
    }
    let words = cause
        .trim_start_matches("Error: ")
        .trim_start_matches(':')
        .split_whitespace();
    let line = words.collect::<Vec<_>>().join(" ");
    without_middle(line.trim_end_matches(": unknown").trim_end_matches('.'))
}

/// Each layer puts its own words in front, so the cause is at the end.
fn without_middle(line: &str) -> String {
    const START: usize = 150;
    const END: usize = 450;
    if line.len() <= START + END {
        return line.into();
    }
    let end = (line.len() - END..).find_map(|at| line.get(at..));
    format!("{} {}", clip(line, START), end.unwrap_or_default())
}
