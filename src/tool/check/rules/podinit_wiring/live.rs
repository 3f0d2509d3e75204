//! Failures in a cluster that come from podinit's wiring.

use super::{Fault, NO_SHELL_REMEDY, Subject, Symptom, script_interpreter};
use crate::tool::check::symptom::quote;
use crate::tool::k8s::Container;
use crate::tool::k8s::event::Event;
use crate::tool::k8s::image::Image;
use crate::tool::k8s::status::{self, Stage};
use crate::tool::wiring::existing::{
    LoggedError, has_own_image, mounted_image, podinit_args, reported_address,
};
use crate::tool::wiring::layout::{IMAGE_VOLUME, NAME};

pub fn diagnose(symptom: &Symptom) -> Option<Fault> {
    match symptom.stage {
        Stage::Creation => denied_by_policy(symptom),
        Stage::Image => image_not_pulled(symptom),
        Stage::Start => no_shell(symptom),
        Stage::Exit => init_failed(symptom).or_else(|| probed_at_pod_ip(symptom)),
        Stage::Probe => probed_at_pod_ip(symptom),
        _ => None,
    }
}

fn denied_by_policy(symptom: &Symptom) -> Option<Fault> {
    let at = symptom.message.find("podinit cannot wire this pod")?;
    Some(symptom.fault(
        format!("gets no new pods: {}", quote(&symptom.message[at..])),
        "run `podinit patch` again with --emit policy, on the workload as it is now, and apply the result",
    ))
}

fn image_not_pulled(symptom: &Symptom) -> Option<Fault> {
    // The message has the image in quotes, and it may be that of a volume.
    let named = symptom.message.split('"').nth(1);
    let volume = symptom
        .subject
        .and_then(|subject| subject.pod.volume(IMAGE_VOLUME)?.image());
    let is_podinit = symptom.container.is_some_and(has_own_image)
        || named.is_some_and(|image| Image::parse(image).name() == NAME || Some(image) == volume);
    if !is_podinit {
        return None;
    }
    Some(symptom.fault(
        format!("cannot get podinit's image: {}", symptom.said()),
        "push the image where the nodes can pull it, and run `podinit patch --image IMAGE`; for a private registry, patch again with --pull-secret NAME",
    ))
}

fn no_shell(symptom: &Symptom) -> Option<Fault> {
    let interpreter = script_interpreter(symptom.container?)?;
    let is_missing = ["no such file", "not found"]
        .iter()
        .any(|words| symptom.message.to_lowercase().contains(words));
    if !is_missing || !symptom.message.contains(interpreter) {
        return None;
    }
    Some(symptom.fault(
        format!(
            "has no {interpreter} in its image to run podinit's script: {}",
            symptom.said()
        ),
        NO_SHELL_REMEDY,
    ))
}

fn init_failed(symptom: &Symptom) -> Option<Fault> {
    let container = symptom
        .container
        .filter(|&one| podinit_args(one).is_some())?;
    if symptom.exit_code? == 0 || symptom.was_out_of_memory {
        return None;
    }
    let error = LoggedError::parse(container, &symptom.message)?;
    let logs = format!("`{}` shows the rest", symptom.logs_command());
    let remedy = match error.advice.as_slice() {
        [] => logs,
        advice => format!("{} ({logs})", advice.join("; or ")),
    };
    Some(symptom.fault(format!("failed: {}", error.cause), remedy))
}

fn probed_at_pod_ip(symptom: &Symptom) -> Option<Fault> {
    let subject = symptom.subject?;
    let pod = subject.pod;
    let is_mounted = pod
        .containers()
        .any(|one| mounted_image(pod, one).is_some());
    let address = match reported_address(pod) {
        Some(address) => address.to_string(),
        None if is_mounted => "the selected address".into(),
        None => return None,
    };
    let pod_ip = status::pod_ip(subject.pod);
    if pod_ip.is_empty() || pod_ip == address {
        return None;
    }
    let mut suspects = subject.pod.app_containers().filter(|container| {
        symptom
            .container
            .is_none_or(|failing| failing.name == container.name)
    });
    if !suspects.any(|container| refuses_probes_for_good(symptom, subject, container, pod_ip)) {
        return None;
    }
    Some(symptom.fault(
        format!(
            "was given {address}, and fails the probes that kubelet sends to the pod's IP, {pod_ip}"
        ),
        format!(
            "if it listens only on {address}, run `podinit patch` again, and without --probes keep"
        ),
    ))
}

/// A server that is still starting refuses probes too, so a refusal alone is not enough.
fn refuses_probes_for_good(
    symptom: &Symptom,
    subject: &Subject,
    container: Container,
    pod_ip: &str,
) -> bool {
    let is_wired = container.mounts_volume(NAME)
        || container.mounts_volume(IMAGE_VOLUME)
        || container.env().any(|entry| entry.reads_file_on(NAME));
    let is_refused = |event: &&Event| {
        event
            .container
            .as_deref()
            .is_none_or(|name| name == container.name)
            && is_refused_at(&event.message, pod_ip)
    };
    let was_killed = subject
        .events
        .iter()
        .any(|event| event.is_probe_kill(container.name));
    is_wired && subject.events.iter().any(is_refused) && (symptom.is_lasting() || was_killed)
}

/// Recognises kubelet's `dial tcp POD_IP:PORT: connect: connection refused`.
fn is_refused_at(message: &str, pod_ip: &str) -> bool {
    let refused_host = || {
        let (before, _) = message.split_once(": connect: connection refused")?;
        let (host, _port) = before.rsplit(' ').next()?.rsplit_once(':')?;
        Some(host.trim_matches(['[', ']']))
    };
    refused_host() == Some(pod_ip)
}
