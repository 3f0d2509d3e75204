//! How a policy reads and changes a container's probes and hooks. The API server has filled in their defaults by then.

use super::cel::{self, CelVariables};
use super::operations::operation;
use super::target::CelTarget;
use crate::tool::k8s::Handler;
use crate::tool::k8s::probe::KNOWN_FIELDS;
use crate::tool::wiring::{Prober, SECONDS_TO_START};

/// The list of a target's requests to the pod's IP, as `k8s::probe::pod_ip_requests` finds them.
///
/// Each is a map: `at` is its path below the container, `whole` the probe or hook, `kind` such as `httpGet`,
/// `is` the value of that, and `ports` a list with the port's number, or an empty one for a name that is not listed.
fn requests(target: &CelTarget, variables: &mut CelVariables) -> String {
    let handlers = cel::list(Handler::ALL.map(|handler| {
        let whole = format!(
            "{}{}.orValue({{}})",
            target.container,
            handler.pointer.replace('/', ".?")
        );
        format!(
            "{{'at': dyn('{}'), 'whole': dyn({whole})}}",
            handler.pointer
        )
    }));
    let is_sent = "has(r.whole.httpGet) || r.at.endsWith('Probe') && (has(r.whole.tcpSocket) || has(r.whole.grpc))";
    let kind = "has(r.whole.httpGet) ? 'httpGet' : has(r.whole.grpc) ? 'grpc' : 'tcpSocket'";
    let request = "has(r.whole.httpGet) ? r.whole.httpGet : has(r.whole.grpc) ? r.whole.grpc : r.whole.tcpSocket";
    let named = format!(
        "{}.filter(p, p.?name.orValue('') == r.is.port).map(p, p.containerPort)",
        target.list("ports")
    );
    let ports = format!("type(r.is.port) == string ? {named} : [r.is.port]");
    let all = format!(
        "{handlers}\n.map(r, {is_sent}, {{'at': r.at, 'whole': r.whole, 'kind': dyn({kind}), 'is': dyn({request})}})\n\
        .map(r, r.is.?host.orValue('') == '', {{'at': r.at, 'whole': r.whole, 'kind': r.kind, 'is': r.is, 'ports': dyn({ports})}})"
    );
    variables.define("requests", all)
}

/// Whether one of them cannot become `podinit probe`.
pub fn cannot_follow(target: &CelTarget, variables: &mut CelVariables) -> String {
    format!(
        "{}.exists(r, size(r.ports) == 0 || [r.whole, r.is].exists(m, m.exists(k, !(k in {}))))",
        requests(target, variables),
        cel::strings(KNOWN_FIELDS)
    )
}

/// The lists of operations that turn each into what [`Prober::command`] gives.
pub fn follow(target: &CelTarget, prober: &Prober, variables: &mut CelVariables) -> [String; 3] {
    let requests = requests(target, variables);
    let is_probe = "r.at.endsWith('Probe')";
    let start = cel::strings([
        &prober.program,
        "probe",
        "--record",
        &prober.record.to_string_lossy(),
        "--port",
    ]);
    let words = [
        start,
        "[string(r.ports[0])]".into(),
        format!("({is_probe} ? ['--timeout', string(r.whole.timeoutSeconds) + 's'] : [])"),
        "(r.is.?scheme.orValue('') == 'HTTPS' ? ['--https'] : [])".into(),
        format!("({is_probe} ? [] : ['--hook'])"),
        "(r.kind == 'httpGet' ? ['--path=' + string(r.is.path)] : [])".into(),
        "(r.kind == 'grpc' ? ['--grpc=' + string(r.is.?service.orValue(''))] : [])".into(),
        "r.is.?httpHeaders.orValue([]).map(h, '--header=' + string(h.name) + ': ' + string(h.?value.orValue('')))".into(),
    ];
    let command = format!(
        "({}).map(w, {is_probe} ? w.replace('$', '$$') : w)",
        words.join(" + ")
    );
    let field = |name: &str| format!("{} + string(r.at) + '/' + {name}", target.path);
    let remove = format!(
        "{{'op': dyn('remove'), 'path': dyn({})}}",
        field("string(r.kind)")
    );
    let add = operation(
        "add",
        &field("'exec'"),
        &format!("{{'command': {command}}}"),
    );
    let seconds = format!("int(r.whole.timeoutSeconds) + {SECONDS_TO_START}");
    let raise = operation("add", &field("'timeoutSeconds'"), &seconds);
    [
        format!("{requests}.map(r, {remove})"),
        format!("{requests}.map(r, {add})"),
        format!("{requests}.map(r, {is_probe}, {raise})"),
    ]
}
