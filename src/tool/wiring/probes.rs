//! Probes of a server that listens on the handed-over address, where kubelet does not look.

use super::WiringSpec;
use super::arguments::command_in_target;
use crate::base::wording::{is_name_character, listing};
use crate::node::cli::Invocation;
use crate::node::net::SelectArgs;
use crate::node::run::ProbeSpec;
use crate::tool::k8s::Container;
use crate::tool::k8s::probe::{PodIpProbe, pod_ip_probes};

/// What every `podinit probe` of one container has.
pub struct Prober {
    pub program: String,
    pub select: SelectArgs,
}

impl Prober {
    /// The command that does what this probe does, at the selected address. A policy builds the same in CEL.
    pub fn command(&self, probe: &PodIpProbe) -> Vec<String> {
        let spec = ProbeSpec {
            port: probe.port.unwrap_or_default(),
            path: probe.path().map(String::from),
            headers: probe.headers(),
            timeout: format!("{}s", probe.timeout_seconds),
            select: self.select.clone(),
        };
        command_in_target(&self.program, &Invocation::Probe(spec))
    }
}

/// Why one of the container's probes cannot become `podinit probe`.
pub fn unfollowable(container: Container) -> Option<String> {
    pod_ip_probes(container).iter().find_map(|probe| {
        let reason = if probe.kind == "grpc" {
            "uses gRPC, which podinit does not speak"
        } else if probe.is_https() {
            "uses HTTPS, and podinit has no TLS"
        } else if probe.port.is_none() {
            "names a port that the container does not list"
        } else {
            return None;
        };
        Some(format!("{} {reason}", probe.field))
    })
}

/// A warning, if the container seems to listen on the address at a port that kubelet probes.
pub fn likely_to_fail(spec: &WiringSpec, container: Container) -> Option<String> {
    if spec.follows_probes() {
        return None;
    }
    let probes = pod_ip_probes(container);
    for variable in spec.address_variables() {
        let affected = probes
            .iter()
            .filter(|probe| listens_on(container, variable, probe.port));
        let fields: Vec<&str> = affected.map(|probe| probe.field).collect();
        if !fields.is_empty() {
            return Some(format!(
                "container {} seems to listen on {variable}, but kubelet sends its {} to the pod's IP, where that \
                 would fail; --via exec --probes follow probes the new address",
                container.name,
                listing(fields)
            ));
        }
    }
    None
}

/// Whether the container's settings seem to make it listen on the address in `variable`, at `port`.
pub fn listens_on(container: Container, variable: &str, port: Option<u16>) -> bool {
    let mut settings: Vec<String> = Vec::new();
    let mut previous = "";
    for word in container.words().flat_map(str::split_whitespace) {
        // A flag and its value may be two words.
        let is_value =
            previous.starts_with('-') && !previous.contains('=') && !word.starts_with('-');
        settings.push(if is_value {
            format!("{previous}={word}")
        } else {
            word.into()
        });
        previous = word;
    }
    for entry in container.env() {
        settings.push(format!(
            "{}={}",
            entry.name(),
            entry.value().unwrap_or_default()
        ));
    }
    mentions(variable, &["bind", "listen"])
        || settings
            .iter()
            .any(|setting| binds(setting, variable, port))
}

/// Whether a setting such as `--listen=$(IP):9100` makes a server listen on `variable` at `port`.
fn binds(setting: &str, variable: &str, port: Option<u16>) -> bool {
    let Some((before, after)) = split_at_reference(setting, variable) else {
        return false;
    };
    if mentions(before, &["advertis", "public", "external", "announce"]) {
        return false;
    }
    match after.trim_start_matches([']', '"']).strip_prefix(':') {
        Some(rest) => {
            let digits = rest
                .split(|c: char| !c.is_ascii_digit())
                .next()
                .unwrap_or_default();
            // A port that is not a number here may be any.
            digits.is_empty() || digits.parse().ok() == port
        }
        None => mentions(before, &["bind", "listen", "addr", "host="]),
    }
}

/// The text before and after `$(NAME)`, `${NAME}` or `$NAME`.
fn split_at_reference<'t>(setting: &'t str, name: &str) -> Option<(&'t str, &'t str)> {
    let closed = setting
        .split_once(&format!("$({name})"))
        .or(setting.split_once(&format!("${{{name}}}")));
    closed.or_else(|| {
        let (before, after) = setting.split_once(&format!("${name}"))?;
        (!after.starts_with(is_name_character)).then_some((before, after))
    })
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}
