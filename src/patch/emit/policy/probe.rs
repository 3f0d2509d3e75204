//! How a policy reads a container's probes. The API server has filled in their defaults by then.

use super::cel;
use super::target::CelTarget;
use crate::k8s::expansion;
use crate::k8s::probe::PROBE_FIELDS;
use crate::net::SelectArgs;
use crate::render::Via;
use crate::wiring::layout::handover_path;

/// One place where a container may have a probe.
pub struct ProbeSlot<'t> {
    target: &'t CelTarget<'t>,
    pub field: &'static str,
    pub kind: &'static str,
    /// The CEL expression for the value of `kind`.
    handler: String,
}

impl<'t> ProbeSlot<'t> {
    pub fn all_of(target: &'t CelTarget, kinds: &[&'static str]) -> Vec<Self> {
        let mut probes = Vec::new();
        for field in PROBE_FIELDS {
            for &kind in kinds {
                let handler = format!("{}.{field}.{kind}", target.container);
                probes.push(Self {
                    target,
                    field,
                    kind,
                    handler,
                });
            }
        }
        probes
    }

    pub fn goes_to_pod_ip(&self) -> String {
        let Self {
            target,
            field,
            kind,
            handler,
        } = self;
        format!(
            "{}.?{field}.?{kind}.hasValue() && {handler}.?host.orValue('') == ''",
            target.container
        )
    }

    /// Whether it is there, and cannot become `podinit probe`.
    pub fn cannot_follow(&self) -> String {
        let handler = &self.handler;
        let fault = match self.kind {
            "grpc" => "true".to_owned(),
            _ => format!(
                "{handler}.?scheme.orValue('') == 'HTTPS' || size({}) == 0",
                self.port_numbers()
            ),
        };
        format!("({} && ({fault}))", self.goes_to_pod_ip())
    }

    /// What `wiring::probe_command` gives.
    pub fn command(&self, select: &SelectArgs) -> String {
        let Self {
            target,
            field,
            kind,
            handler,
        } = self;
        let timeout = format!("string({}.{field}.timeoutSeconds) + 's'", target.container);
        let start = [handover_path(Via::Exec), "probe".into()].into_iter();
        let common = format!(
            "{} + ['--port', string({}[0]), '--timeout', {timeout}]",
            cel::strings(expansion::escape_all(
                start.chain(select.selectors.to_words())
            )),
            self.port_numbers()
        );
        if *kind != "httpGet" {
            return common;
        }
        let path = format!("['--path=' + string({handler}.path)]");
        let headers = format!(
            "{handler}.?httpHeaders.orValue([]).map(h, '--header=' + string(h.name) + ': ' + string(h.?value.orValue('')))"
        );
        format!("{common} + ({path} + {headers}).map(w, w.replace('$', '$$'))")
    }

    /// A list with the port's number, or an empty one for a name that the container does not list.
    fn port_numbers(&self) -> String {
        let port = format!("{}.port", self.handler);
        let ports = self.target.list("ports");
        format!(
            "(type({port}) == string ? {ports}.filter(p, p.?name.orValue('') == {port}).map(p, p.containerPort) : [{port}])"
        )
    }
}
