//! Probes of a server that listens on the handed-over address, where kubelet does not look.

use super::arguments::command_in_target;
use super::settings::Probes;
use super::{WiringSpec, placeholders};
use crate::base::wording::listing;
use crate::node::cli::Invocation;
use crate::node::net::SelectArgs;
use crate::node::render::placeholder::Syntax;
use crate::node::render::{Template, Via};
use crate::node::run::ProbeSpec;
use crate::tool::k8s::probe::{PodIpProbe, pod_ip_probes};
use crate::tool::k8s::{Container, expansion};
use crate::tool::text::split_at_reference;

/// What every `podinit probe` of one container has.
pub struct Prober {
    pub program: String,
    pub select: SelectArgs,
    /// The probes that stay as they are.
    pub kept: Vec<&'static str>,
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
            ..ProbeSpec::default()
        };
        command_in_target(&self.program, &Invocation::Probe(spec))
    }
}

/// Why a probe cannot become `podinit probe`.
fn obstacle(probe: &PodIpProbe) -> Option<&'static str> {
    if probe.kind == "grpc" {
        Some("uses gRPC, which podinit does not speak")
    } else if probe.is_https() {
        Some("uses HTTPS, and podinit has no TLS")
    } else {
        probe
            .port
            .is_none()
            .then_some("names a port that the container does not list")
    }
}

/// One of the container's probes that cannot become `podinit probe`, with the reason.
pub fn unfollowable(container: Container) -> Option<String> {
    let probes = pod_ip_probes(container);
    probes
        .iter()
        .find_map(|probe| Some(format!("{} {}", probe.field, obstacle(probe)?)))
}

/// The probes to turn into `podinit probe` under `exec`. By default, they are those that would fail at the pod's IP.
pub fn to_follow(spec: &WiringSpec, container: Container) -> Vec<&'static str> {
    let is_selected =
        |template: &Template| template.uses_selected_address() && !template.looks_up();
    let selected = spec
        .values
        .iter()
        .filter(|(_, template)| template.is_none_or(is_selected));
    let selected: Vec<&str> = selected.map(|(name, _)| name).collect();
    let is_wanted = |probe: &PodIpProbe| match spec.settings.probes {
        Some(given) => given == Probes::Follow,
        None => selected
            .iter()
            .any(|name| listens_on(container, name, probe.port)),
    };
    let probes = pod_ip_probes(container).into_iter();
    let followed = probes.filter(|probe| is_wanted(probe) && obstacle(probe).is_none());
    followed.map(|probe| probe.field).collect()
}

/// A warning, if the container seems to listen on an address at a port that kubelet will still probe at the pod's IP.
pub fn likely_to_fail(spec: &WiringSpec, container: Container) -> Option<String> {
    let mut probes = pod_ip_probes(container);
    if spec.via == Via::Exec {
        let followed = to_follow(spec, container);
        probes.retain(|probe| !followed.contains(&probe.field));
    }
    spec.address_variables().into_iter().find_map(|variable| {
        let affected = probes.iter().filter(|probe| listens_on(container, variable, probe.port));
        let reason = match obstacle(affected.clone().next()?) {
            Some(reason) => format!("podinit cannot follow a probe that {reason}"),
            None => "--via exec --probes follow probes the selected address".into(),
        };
        Some(format!(
            "container {} seems to listen on {variable}, but kubelet sends its {} to the pod's IP, where that \
             would fail; {reason}",
            container.name,
            listing(affected.map(|probe| probe.field))
        ))
    })
}

/// Whether the container's settings seem to make it listen on the address in `variable`, at `port`.
pub fn listens_on(container: Container, variable: &str, port: Option<u16>) -> bool {
    let variables = placeholders::spread(container, &[variable.into()], Syntax::Reference);
    let expand = |word| expansion::expand(word, |name| variables.get(name).cloned());
    let words = Vec::from_iter(container.words().map(expand));
    let mut settings: Vec<String> = Vec::new();
    let mut previous = "";
    for word in words.iter().flat_map(|word| word.split_whitespace()) {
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
    // The variable's own name, such as IP_ADDRESS, says nothing of its use.
    let others = variables.iter().filter(|(name, _)| *name != variable);
    settings.extend(others.map(|(name, value)| format!("{name}={value}")));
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

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}
