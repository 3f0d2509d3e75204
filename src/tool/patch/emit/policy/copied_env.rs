//! The init container's copy of a target's variables, read from each new pod. It does what `EnvCopy::apply` does.

use super::cel::{self, Variables};
use super::mutation::{SPEC, add, operation, when};
use super::target::{CelTarget, tokens};
use crate::tool::wiring::env_copy::{EnvCopy, RENAMED};
use crate::tool::wiring::layout::{NAME, PROGRAM};
use crate::tool::wiring::{POD_FIELDS, empty_dir};

/// `init` is the JSON pointer of the init container, which has only podinit's own variables so far.
pub fn operations(
    copy: &EnvCopy,
    source: &CelTarget,
    init: &str,
    variables: &mut Variables,
) -> Vec<String> {
    let kept = kept_entries(copy, source, variables);
    let differs = |(name, field)| {
        format!("e.name == '{name}' && e.?valueFrom.?fieldRef.?fieldPath.orValue('') != '{field}'")
    };
    let differs = POD_FIELDS.map(differs).join(" || ");
    let renamed = variables.define(
        "renamed",
        format!("{kept}.filter(e, {differs}).map(e, '$(' + e.name + ')')"),
    );

    let mut lists = Vec::new();
    for (index, (name, _)) in POD_FIELDS.iter().enumerate().rev() {
        let is_in_copy =
            format!("{kept}.exists(e, e.name == '{name}') && !('$({name})' in {renamed})");
        let remove = format!("[JSONPatch{{op: 'remove', path: {init} + '/env/{index}'}}]");
        lists.push(when(&is_in_copy, &remove));
    }
    let each = |test: &str, field: &str, value: &str| {
        let set = operation(
            "add",
            &format!("{init} + '/env/' + string(i) + '{field}'"),
            value,
        );
        format!("{kept}.transformList(i, e, {test}, {set})")
    };
    let new_value = format!(
        "{}.map(t, t in {renamed} ? '$({RENAMED}' + t.substring(2) : t).join('')",
        tokens("e.value")
    );
    let has_no_container = "e.?valueFrom.?resourceFieldRef.hasValue() && !has(e.valueFrom.resourceFieldRef.containerName)";
    lists.extend([
        each("true", "", "e"),
        each(
            &format!("'$(' + e.name + ')' in {renamed}"),
            "/name",
            &format!("'{RENAMED}' + e.name"),
        ),
        each(
            &format!("has(e.value) && size({renamed}) > 0"),
            "/value",
            &new_value,
        ),
        each(
            has_no_container,
            "/valueFrom/resourceFieldRef/containerName",
            &cel::string(&copy.container),
        ),
    ]);

    let env_from = source.list("envFrom");
    let has_env_from = format!("size({env_from}) > 0");
    lists.push(when(
        &has_env_from,
        &add(&format!("{init} + '/envFrom'"), &env_from),
    ));
    let may_set_path = format!("{has_env_from} || {kept}.exists(e, e.name == 'PATH')");
    lists.push(when(
        &may_set_path,
        &add(&format!("{init} + '/command'"), &cel::strings([PROGRAM])),
    ));

    let takes_secret = format!(
        "{kept}.exists(e, e.?valueFrom.?secretKeyRef.hasValue()) || {env_from}.exists(s, has(s.secretRef))"
    );
    let volume = SPEC.item("volumes", &SPEC.own_end("volumes"));
    let in_memory = operation("replace", &volume, &cel::literal(&empty_dir(true)));
    lists.push(when(&takes_secret, &cel::list([in_memory])));
    lists
}

fn kept_entries(copy: &EnvCopy, source: &CelTarget, variables: &mut Variables) -> String {
    let mut is_kept = format!("e.?valueFrom.?fileKeyRef.?volumeName.orValue('') != '{NAME}'");
    if !copy.withheld.is_empty() {
        let (stale, _) = source.stale_entries(&copy.withheld, variables);
        let withheld = cel::strings(&copy.withheld);
        is_kept += &format!(" && !(e.name in {withheld}) && !('$(' + e.name + ')' in {stale})");
    }
    variables.define(
        "copied",
        format!("{}.filter(e, {is_kept})", source.list("env")),
    )
}
