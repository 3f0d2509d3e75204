//! How a policy finds a target container in a pod, and reads kubelet's `$(VAR)` in it.

use super::cel::{self, Variables};
use crate::tool::k8s::Part;
use crate::tool::wiring::TargetPlan;

/// CEL cannot loop until nothing changes, so env entries built from one another are followed this far.
const ENV_CHAIN_LIMIT: usize = 5;

/// Each field but `plan` is a CEL expression.
pub struct CelTarget<'p> {
    pub plan: &'p TargetPlan,
    /// The spec of its pod, or of its pod's template.
    pub spec: &'p str,
    /// Its position in its list, or -1 if the pod lacks it.
    pub index: String,
    pub container: String,
    /// Its JSON pointer.
    pub path: String,
}

impl<'p> CelTarget<'p> {
    pub fn new(plan: &'p TargetPlan, spec: &'p str, variables: &mut Variables) -> Self {
        let field = Part::containers(plan.is_init).key();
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

    /// The list of `$(NAME)` for each env entry that is built from one of `names`, and whether a
    /// chain of such entries goes on past the limit.
    pub fn stale_entries(&self, names: &[String], variables: &mut Variables) -> (String, String) {
        let (env, ours) = (self.list("env"), references(names));
        let mut stale = "[]".to_owned();
        let mut before = String::new();
        for _ in 0..ENV_CHAIN_LIMIT {
            let is_stale = refers("e.value", &format!("({ours} + {stale})"));
            let next = format!(
                "{env}.filter(e, has(e.value) && !(e.name in {}) && {is_stale}).map(e, '$(' + e.name + ')')",
                cel::strings(names)
            );
            before = std::mem::replace(&mut stale, variables.define("stale", next));
        }
        let goes_on = format!("size({stale}) != size({before})");
        (stale, goes_on)
    }

    /// Its command, then its args.
    pub fn words(&self) -> String {
        format!("({} + {})", self.list("command"), self.list("args"))
    }
}

/// The text cut up as kubelet reads it: each `$$`, each reference, and the stretches between them.
pub fn tokens(text: &str) -> String {
    format!(r"string({text}).findAll(r'\$\$|\$\([^)]*\)|[^$]+|\$')")
}

/// The list of `$(NAME)` for these names.
pub fn references(names: &[String]) -> String {
    cel::strings(names.iter().map(|name| format!("$({name})")))
}

/// Whether the text uses one of a list of references.
pub fn refers(text: &str, references: &str) -> String {
    format!("{}.exists(t, t in {references})", tokens(text))
}

/// Whether the mount `m` is at this path.
pub fn is_mounted_at(path: &str) -> String {
    format!(
        "m.mountPath in {}",
        cel::strings([path, &format!("{path}/")])
    )
}
