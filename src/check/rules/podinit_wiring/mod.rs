//! podinit's own wiring, as upgrades and edits have left it.

mod handover;
mod init;

use super::{Fault, Rule, Subject, Symptom};
use crate::k8s::Container;
use crate::wiring::invocation::podinit_args;
use crate::wiring::layout::{NAME, is_wrapper};
use crate::wiring::{ANNOTATION, Record};
use crate::wording::clip;

pub const RULE: Rule = Rule {
    name: "podinit-wiring",
    summary: "podinit's init container fails, or nothing takes over what it writes",
    check,
    diagnose,
};

const PATCH_AGAIN: &str = "run `podinit patch` again; through the Helm post-renderer, kustomize or --emit manifest it lasts";

fn check(subject: &Subject) -> Vec<Fault> {
    let mut faults = Vec::new();
    let record = match Record::read(subject.pod) {
        Ok(record) => record,
        Err(error) => {
            let pointer = format!("/metadata/annotations/{}", ANNOTATION.replace('/', "~1"));
            faults.push(Fault::new(
                pointer,
                error.message(),
                format!("`podinit patch --undo` needs {ANNOTATION}"),
            ));
            None
        }
    };
    let mut has_writer = false;
    for container in subject.pod.init_containers() {
        let Some(args) = podinit_args(container) else {
            continue;
        };
        // An init container that is itself a target runs `podinit exec`, and writes nothing.
        has_writer |= args.first() != Some(&"exec");
        faults.extend(init::check(subject, container, &args, record.as_ref()));
    }
    if !has_writer {
        faults.extend(
            subject
                .pod
                .containers()
                .filter_map(wrapper_that_nothing_writes),
        );
    }
    faults
}

fn wrapper_that_nothing_writes(container: Container) -> Option<Fault> {
    // The script may follow its interpreter and one option of that.
    let path = container.words().take(3).find(|word| is_wrapper(word))?;
    // Another volume at podinit's path may bring the file by itself.
    if container
        .mount_of(path)
        .is_some_and(|(mount, _)| mount["name"] != NAME)
    {
        return None;
    }
    let message = format!("runs {path}, but no podinit init container writes it");
    Some(Fault::in_container(
        container,
        "/command",
        message,
        PATCH_AGAIN,
    ))
}

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let (_, container) = symptom.source?;
    if !container.is_init || podinit_args(container).is_none() || symptom.exit_code? == 0 {
        return None;
    }
    // podinit's own errors hold no values, so they can be repeated.
    let (_, error) = symptom.message.rsplit_once("podinit: ")?;
    let mut lines = error.lines().map(str::trim);
    let mut cause = vec![lines.next().unwrap_or_default()];
    cause.extend(lines.clone().filter(|line| line.starts_with("seen:")));
    let advice = lines
        .find_map(|line| line.strip_prefix("try:"))
        .unwrap_or("see `kubectl logs -c podinit`");
    Some(symptom.fault(
        format!("failed: {}", clip(&cause.join("; "), 400)),
        advice.trim(),
    ))
}
