//! The operations that put podinit's entries into a container's `env`.

use super::cel;
use super::operations::{CelMap, add, operation, when};
use crate::node::render::placeholder::{REPLACED_PREFIX, Syntax};
use crate::tool::k8s::name_of;
use crate::tool::wiring::placeholders::NewEntries;

/// What [`NewEntries::apply`] does. Replacements go first, while the positions are those of the pod as it came.
pub fn set_env(container: &CelMap, entries: &NewEntries) -> Vec<String> {
    let env = container.items("env");
    let has_its_name = |entry| format!("e.name == {}", cel::string(name_of(entry)));
    let mut lists = Vec::new();
    for entry in &entries.replacing {
        lists.push(container.replace("env", "e", &has_its_name(entry), entry));
    }
    if !entries.shadowed.is_empty() {
        lists.extend(shadow_entries(container, &entries.shadowed));
    }
    // Each missing entry is inserted at the front, so the last one goes first.
    for entry in entries.replacing.iter().rev() {
        let is_missing = format!("!{env}.exists(e, {})", has_its_name(entry));
        let insert = add(&container.field("env/0"), &cel::literal(entry));
        lists.push(when(&is_missing, &insert));
    }
    lists
}

/// Turns each entry `IP=x` of these names into `PODINIT_OLD_IP=x`, followed by `IP=<podinit:IP>`.
/// In the CEL, `e` is such an entry and `i` its index.
fn shadow_entries(container: &CelMap, names: &[String]) -> [String; 2] {
    let (env, names) = (container.items("env"), cel::strings(names));
    let for_each_entry =
        |operation: String| format!("{env}.transformList(i, e, e.name in {names}, {operation})");

    let path_of_name = format!("{} + '/name'", container.item("env", "i"));
    let rename = operation(
        "replace",
        &path_of_name,
        &format!("'{REPLACED_PREFIX}' + e.name"),
    );

    // Each placeholder that has been inserted so far moves the next one along.
    let shadowed_so_far =
        format!("size({env}.transformList(j, f, j <= i && f.name in {names}, j))");
    let position = container.item("env", &format!("i + {shadowed_so_far}"));
    let placeholder = Syntax::Placeholder.write("' + e.name + '");
    let insert = operation(
        "add",
        &position,
        &format!("{{'name': string(e.name), 'value': '{placeholder}'}}"),
    );

    [for_each_entry(rename), for_each_entry(insert)]
}
