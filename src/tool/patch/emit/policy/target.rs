//! How a policy finds a target container in a pod, and reads kubelet's `$(VAR)` in it.

use super::cel::{self, CelVariables};
use crate::tool::k8s::PROBE_FIELDS;
use crate::tool::wiring::TargetPlan;

/// Each field but `plan` is a CEL expression.
pub struct CelTarget<'p> {
    pub plan: &'p TargetPlan,
    /// The spec of its pod, or of its pod's template.
    pub spec: &'p str,
    /// The container's position in its list, or -1 if the pod lacks it.
    pub index: String,
    pub container: String,
    /// The container's JSON pointer.
    pub path: String,
}

impl<'p> CelTarget<'p> {
    pub fn new(plan: &'p TargetPlan, spec: &'p str, variables: &mut CelVariables) -> Self {
        let field = plan.list.key();
        let list = cel::items(spec, field);
        let name = cel::string(&plan.name);
        let index = variables.define("index", format!("{list}.map(c, c.name).indexOf({name})"));
        Self {
            plan,
            spec,
            container: variables.define("container", format!("{spec}.{field}[{index}]")),
            path: format!("'/spec/{field}/' + string({index})"),
            index,
        }
    }

    pub fn list(&self, field: &str) -> String {
        cel::items(&self.container, field)
    }

    /// The container's command, then its args.
    pub fn words(&self) -> String {
        format!("({} + {})", self.list("command"), self.list("args"))
    }
}

/// The list of the words in a container's probes' commands.
pub fn probe_words(container: &str) -> String {
    let each = PROBE_FIELDS.map(|field| format!("{container}.?{field}.?exec.?command.orValue([])"));
    format!("({})", each.join(" + "))
}

/// The list of a container's command, args, env values and probes' commands.
pub fn expanded_texts(container: &str) -> String {
    let [command, args, env] = ["command", "args", "env"].map(|field| cel::items(container, field));
    format!(
        "({command} + {args} + {env}.map(e, e.?value.orValue('')) + {})",
        probe_words(container)
    )
}

/// Whether one of a list of texts refers to one of these variables.
pub fn refers(texts: &str, names: &[String]) -> String {
    let references = cel::strings(names.iter().map(|name| format!("$({name})")));
    // The pattern finds what kubelet does: each `$$`, and each reference.
    format!(
        r"{texts}.exists(t, string(t).findAll(r'\$\$|\$\([^)]*\)').exists(r, r in {references}))"
    )
}

/// Whether the mount `m` is at this path.
pub fn is_mounted_at(path: &str) -> String {
    format!(
        "m.mountPath in {}",
        cel::strings([path, &format!("{path}/")])
    )
}
