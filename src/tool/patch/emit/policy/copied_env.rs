//! The init container's copy of a target's variables, read from each new pod. It does what `EnvCopy::apply` does.

use super::cel;
use super::env::set_env;
use super::operations::{CelMap, add, operation, when};
use super::target::CelTarget;
use crate::tool::k8s::named;
use crate::tool::wiring::env_copy::EnvCopy;
use crate::tool::wiring::layout::PROGRAM;

/// An env entry `e`, and an `envFrom` source `s`, rebuilt as CEL's own maps.
/// From Kubernetes 1.37, a part of `object` cannot be a patch's value as it is.
const ENTRY: &str = "e.transformMap(k, v, k == 'valueFrom' ? dyn(v.transformMap(k2, v2, v2.transformMap(k3, v3, v3))) : v)";
const SOURCE: &str = "s.transformMap(k, v, type(v) == map ? dyn(v.transformMap(k2, v2, v2)) : v)";

/// `init` is the JSON pointer of the init container, which has only podinit's own variables so far.
pub fn operations(copy: &EnvCopy, source: &CelTarget, init: &str) -> Vec<String> {
    let (env, env_from) = (source.list("env"), source.list("envFrom"));
    let each = |test: &str, field: &str, value: &str| {
        let set = operation(
            "add",
            &format!("{init} + '/env/' + string(i) + '{field}'"),
            value,
        );
        format!("{env}.transformList(i, e, {test}, {set})")
    };
    let has_no_container = "e.?valueFrom.?resourceFieldRef.hasValue() && !has(e.valueFrom.resourceFieldRef.containerName)";
    let mut lists = vec![
        each("true", "", ENTRY),
        each(
            has_no_container,
            "/valueFrom/resourceFieldRef/containerName",
            &cel::string(&copy.container),
        ),
    ];
    // The copy's entries now have the positions that they have in the target.
    lists.extend(set_env(
        &CelMap {
            value: &source.container,
            path: init,
        },
        &copy.placeholders,
    ));

    let has_env_from = format!("size({env_from}) > 0");
    let sources = format!("{env_from}.map(s, {SOURCE})");
    lists.push(when(
        &has_env_from,
        &add(&format!("{init} + '/envFrom'"), &sources),
    ));
    let gets_path = named(&copy.placeholders.replacing, "PATH").is_some();
    let may_set_path =
        format!("{gets_path} || {has_env_from} || {env}.exists(e, e.name == 'PATH')");
    lists.push(when(
        &may_set_path,
        &add(&format!("{init} + '/command'"), &cel::strings([PROGRAM])),
    ));

    lists
}
