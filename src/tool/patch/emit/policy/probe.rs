//! How a policy reads a container's probes. The API server has filled in their defaults by then.

use super::cel;
use super::target::CelTarget;
use crate::tool::k8s::expansion::escape_all;
use crate::tool::k8s::probe::PROBE_FIELDS;
use crate::tool::wiring::Prober;

/// One place where a container may have a probe.
pub struct ProbeSlot<'t> {
    target: &'t CelTarget<'t>,
    pub field: &'static str,
    pub kind: &'static str,
}

impl<'t> ProbeSlot<'t> {
    pub fn all_of(target: &'t CelTarget, kinds: &[&'static str]) -> Vec<Self> {
        let of_field = |field| {
            kinds.iter().map(move |&kind| Self {
                target,
                field,
                kind,
            })
        };
        PROBE_FIELDS.into_iter().flat_map(of_field).collect()
    }

    /// The CEL expression for the value of `kind`.
    fn handler(&self) -> String {
        format!("{}.{}.{}", self.target.container, self.field, self.kind)
    }

    pub fn goes_to_pod_ip(&self) -> String {
        let (container, field, kind) = (&self.target.container, self.field, self.kind);
        let handler = self.handler();
        format!("{container}.?{field}.?{kind}.hasValue() && {handler}.?host.orValue('') == ''")
    }

    /// Whether it is there, and cannot become `podinit probe`.
    pub fn cannot_follow(&self) -> String {
        let (handler, ports) = (self.handler(), self.port_numbers());
        let fault = match self.kind {
            "grpc" => "true".to_owned(),
            _ => format!("{handler}.?scheme.orValue('') == 'HTTPS' || size({ports}) == 0"),
        };
        format!("({} && ({fault}))", self.goes_to_pod_ip())
    }

    /// What [`Prober::command`] gives.
    pub fn command(&self, prober: &Prober) -> String {
        let (handler, ports) = (self.handler(), self.port_numbers());
        let start = [prober.program.clone(), "probe".into()].into_iter();
        let start = cel::strings(escape_all(start.chain(prober.select.selectors.to_words())));
        let timeout = format!("{}.{}.timeoutSeconds", self.target.container, self.field);
        let common = format!(
            "{start} + ['--port', string({ports}[0]), '--timeout', string({timeout}) + 's']"
        );
        if self.kind != "httpGet" {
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
        let port = format!("{}.port", self.handler());
        let ports = self.target.list("ports");
        format!(
            "(type({port}) == string ? {ports}.filter(p, p.?name.orValue('') == {port}).map(p, p.containerPort) : [{port}])"
        )
    }
}
