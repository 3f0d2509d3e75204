//! podinit's own wiring, as upgrades and edits have left it.

mod env_drift;
mod env_file;
mod handover;
mod image_volume;
mod init;
mod live;
mod references;

use super::{Fault, Rule, Subject, Symptom};
use crate::node::render::Via;
use crate::tool::k8s::Container;
use crate::tool::wiring::existing::Call;
use crate::tool::wiring::layout::{
    MOUNTED_PROGRAM, NAME, PLAIN_SCRIPT_PATH, handover_path, is_wrapper,
};
use crate::tool::wiring::{ANNOTATION, Record};

pub const RULE: Rule = Rule {
    name: "podinit-wiring",
    summary: "podinit's init container fails, or nothing takes over what it writes",
    check,
    diagnose: |symptom| image_volume::diagnose(symptom).or_else(|| live::diagnose(symptom)),
};

const NO_SHELL_REMEDY: &str = "run `podinit patch` again with --via exec, which needs no shell";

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
        let Some(args) = Call::from_command(container) else {
            continue;
        };
        // An init container that is itself a target runs `podinit exec`, and writes nothing.
        has_writer |= args
            .words
            .first()
            .is_none_or(|command| !["exec", "require-env"].contains(&command.as_str()));
        faults.extend(init::check(subject, container, &args, record.as_ref()));
    }
    for container in subject.pod.containers() {
        faults.extend(init::refused_arguments(container));
        faults.extend(init::exec_templates(subject, container));
        faults.extend(references::check(subject, container));
    }
    faults.extend(
        record
            .as_ref()
            .and_then(|record| lost_host_network(subject, record)),
    );
    faults.extend(image_volume::check(subject, record.as_ref()));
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

fn lost_host_network(subject: &Subject, record: &Record) -> Option<Fault> {
    if record.network.is_empty() || subject.pod.has_host_network() {
        return None;
    }
    let message = "no longer has the hostNetwork that podinit turned on, so podinit cannot see the node's NICs";
    Some(Fault::new("/spec/hostNetwork", message, PATCH_AGAIN))
}

/// The program that is to run podinit's script in this container, if it has that script before its command.
fn script_interpreter(container: Container<'_>) -> Option<&str> {
    let script = handover_path(Via::Script);
    match container
        .words()
        .take(3)
        .position(|word| word == script || word == PLAIN_SCRIPT_PATH)?
    {
        0 => Some("/bin/sh"),
        _ => container.words().next(),
    }
}

fn wrapper_that_nothing_writes(container: Container) -> Option<Fault> {
    // The script may follow its interpreter and one option of that.
    let path = container
        .words()
        .take(3)
        .find(|&word| is_wrapper(word) && word != MOUNTED_PROGRAM)?;
    // Another volume at podinit's path may bring the file by itself.
    if container
        .mount_of(path)
        .is_some_and(|(mount, _)| mount.volume() != NAME)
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
