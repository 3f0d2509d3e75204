//! Flux's `postBuild` substitution, which turns `$$` into `$` and blanks `${NAME}` in the objects that it applies.

use serde_json::Value;

use crate::tool::k8s::{Object, Workload};
use crate::tool::wiring::Record;
use crate::tool::wiring::layout::NAME;

/// The annotation with which Flux leaves an object alone.
pub const EXEMPTION: (&str, &str) = ("kustomize.toolkit.fluxcd.io/substitute", "disabled");

pub fn would_change(text: &str) -> bool {
    text.contains("$$") || text.contains("${")
}

/// The annotations for an object that is podinit's own.
pub fn annotations_for(content: &Value) -> Option<Value> {
    if would_change_any_string(content) {
        Some(Value::from_iter([EXEMPTION]))
    } else {
        None
    }
}

fn would_change_any_string(value: &Value) -> bool {
    match value {
        Value::String(text) => would_change(text),
        Value::Array(items) => items.iter().any(would_change_any_string),
        Value::Object(fields) => fields.values().any(would_change_any_string),
        _ => false,
    }
}

/// Exempts a workload whose wiring would be changed. If its own text may need the substitution, it gives a warning instead.
pub fn protect(object: Object, before: &Workload, after: &mut Workload) -> Option<String> {
    let pod = after.pod();
    // Each `$` that podinit adds is doubled. The record has the words that went into the targets.
    let record = Record::read(pod).ok().flatten().unwrap_or_default();
    let put_in = record
        .containers
        .iter()
        .flat_map(|wired| [&wired.wrapper, &wired.entrypoint, &wired.args]);
    let mut added: Vec<_> = put_in.flatten().map(String::as_str).collect();
    added.extend(
        pod.container(NAME)
            .into_iter()
            .flat_map(|init| init.words()),
    );
    let probes = pod.containers().flat_map(|one| one.handlers());
    let followed = probes.filter(
        |(_, words)| matches!(words[..], [program, "probe", ..] if program.ends_with(NAME)),
    );
    added.extend(followed.flat_map(|(_, words)| words));
    let (key, value) = EXEMPTION;
    // An `--arg` is the user's own text, in which no `$` is doubled.
    let mut appended = record.containers.iter().flat_map(|wired| &wired.appended);
    let is_at_risk =
        added.iter().any(|text| text.contains("$$")) || appended.any(|word| would_change(word));
    if !is_at_risk || before.metadata().annotation(key) == Some(value) {
        return None;
    }
    if would_change_any_string(before.value()) {
        return Some(format!(
            "if a Flux Kustomization with postBuild applies {object}, it will break the $$ in its wiring; annotate it with {key}: {value}"
        ));
    }
    after.annotate(key, value);
    None
}
