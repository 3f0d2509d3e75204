//! What keeps a policy from wiring a pod: a plan's requirements as CEL, each with its reason.

use super::cel::{self, Variables};
use super::probe::ProbeSlot;
use super::target::{CelTarget, is_mounted_at, references, refers, tokens};
use crate::base::wording::listing;
use crate::tool::k8s::{Mount, READ_ONLY_VOLUMES};
use crate::tool::wiring::layout::{IMAGE_VOLUME, NAME, WRAPPERS};
use crate::tool::wiring::{Change, Requirement};

const AGAIN: &str = "make the policy again";

pub struct Obstacle {
    /// A CEL expression that is true of a pod with this obstacle.
    pub condition: String,
    pub reason: String,
}

pub fn missing(target: &CelTarget) -> Obstacle {
    Obstacle {
        condition: format!("{} < 0", target.index),
        reason: format!(
            "it has no container {}; if that was renamed, {AGAIN} with the new name",
            target.plan.name
        ),
    }
}

/// The obstacles in a container that is there, and has no wiring yet.
pub fn in_container(target: &CelTarget, variables: &mut Variables) -> Vec<Obstacle> {
    let mut found: Vec<Obstacle> = unknown_command(target).into_iter().collect();
    for requirement in &target.plan.requirements {
        found.extend(of_requirement(requirement, target, variables));
    }
    found
        .into_iter()
        .map(|obstacle| obstacle.within(target))
        .collect()
}

/// A pod that the mutation did not reach, or whose template holds the remains of other wiring.
/// A later webhook may have put a wrapper of its own around the command.
pub fn not_wired(target: &CelTarget, is_wired: &str) -> Obstacle {
    let wrappers = cel::strings(WRAPPERS);
    let mut takes_output = format!(
        "{}.exists(w, {wrappers}.exists(p, w.contains(p))) || {}.exists(e, e.?valueFrom.?fileKeyRef.?volumeName.orValue('') == '{NAME}')",
        target.words(),
        target.list("env"),
    );
    let hands_over = target
        .plan
        .changes
        .iter()
        .any(|change| matches!(change, Change::PrependToCommand(_) | Change::SetEnv(_)));
    if !hands_over {
        takes_output = format!(
            "{}.exists(m, m.name == '{NAME}')",
            target.list("volumeMounts")
        );
    }
    let mut obstacle = Obstacle {
        condition: format!("!({is_wired} && ({takes_output}))"),
        reason: "was not wired; the MutatingAdmissionPolicy of this name is missing or not active yet, or the pod's template has other podinit wiring".into(),
    };
    let mounts_image = |change: &Change| matches!(change, Change::AddMount(mount) if Mount(mount).volume() == IMAGE_VOLUME);
    if target.plan.changes.iter().any(mounts_image) {
        obstacle.reason +=
            ", or this API server drops image volumes, as it lacks the ImageVolume feature";
    }
    obstacle.within(target)
}

impl Obstacle {
    fn within(self, target: &CelTarget) -> Self {
        Self {
            condition: format!("{} >= 0 && ({})", target.index, self.condition),
            reason: format!("container {} {}", target.plan.name, self.reason),
        }
    }
}

/// A wrapper needs a command to go before.
fn unknown_command(target: &CelTarget) -> Option<Obstacle> {
    let container = &target.container;
    for change in &target.plan.changes {
        match change {
            Change::UseImageCommand {
                is_inspected: false,
                ..
            } => return None,
            Change::UseImageCommand { image, .. } => {
                return Some(Obstacle {
                    condition: format!(
                        "!has({container}.command) && {container}.image != {}",
                        cel::string(image)
                    ),
                    reason: format!(
                        "has no command, and the policy knows only the entrypoint of {image}; {AGAIN}, or use --via env-file"
                    ),
                });
            }
            Change::PrependToCommand(_) => {
                return Some(Obstacle {
                    condition: format!("!has({container}.command)"),
                    reason: format!(
                        "no longer has a command; {AGAIN} with --inspect-image or --via env-file"
                    ),
                });
            }
            _ => {}
        }
    }
    None
}

fn of_requirement(
    requirement: &Requirement,
    target: &CelTarget,
    variables: &mut Variables,
) -> Option<Obstacle> {
    let (mounts, words) = (target.list("volumeMounts"), target.words());
    let (condition, reason) = match requirement {
        Requirement::DirectoryFree(directory) => (
            format!("{mounts}.exists(m, (m.mountPath + '/').startsWith('{directory}/'))"),
            format!(
                "mounts a volume at or below {directory}, which podinit needs; mount it elsewhere"
            ),
        ),
        Requirement::InputPathFree(path) => (
            format!("{mounts}.exists(m, {})", is_mounted_at(path)),
            format!("already mounts {path}; {AGAIN} with another directory for --mount"),
        ),
        Requirement::NotInsideReadOnlyVolume(path) => (
            inside_read_only_volume(target, path, variables),
            format!(
                "has a ConfigMap or Secret around {path}, where nothing can be mounted; {AGAIN} with --place DIR"
            ),
        ),
        Requirement::NothingMountedBelow(path) => (
            format!(
                "{mounts}.exists(m, !({}) && m.mountPath.startsWith({}))",
                is_mounted_at(path),
                cel::string(&format!("{path}/"))
            ),
            format!("has a mount inside {path}; {AGAIN} with --place NAME=PATH"),
        ),
        Requirement::ProbesCanFollow => {
            let probes = ProbeSlot::all_of(target, &["httpGet", "tcpSocket", "grpc"]);
            let faults: Vec<String> = probes.iter().map(ProbeSlot::cannot_follow).collect();
            (
                faults.join(" || "),
                format!(
                    "has a probe with HTTPS, gRPC or an unknown port, which podinit cannot send; {AGAIN} without --probes follow"
                ),
            )
        }
        Requirement::NoReference(names)
        | Requirement::NoIndirectReference(names)
        | Requirement::NoLiteralReference(names)
        | Requirement::SetsNone(names)
            if names.is_empty() =>
        {
            return None;
        }
        Requirement::SetsNone(names) => (
            format!(
                "{}.exists(e, e.name in {})",
                target.list("env"),
                cel::strings(names)
            ),
            format!(
                "sets one of {}, which templates read and would not see; {AGAIN} with --env-from",
                listing(names)
            ),
        ),
        Requirement::NoReference(names) => (
            format!("{words}.exists(w, {})", refers("w", &references(names))),
            format!(
                "uses $(...) of {} in its arguments, which kubelet expands before the script runs; {AGAIN} with --via exec or env-file",
                listing(names)
            ),
        ),
        Requirement::NoIndirectReference(names) => (
            uses_stale_entry(target, names, variables),
            format!(
                "uses an env entry in its arguments that kubelet builds from the old {}; {AGAIN} with --via env-file",
                listing(names)
            ),
        ),
        Requirement::NoNewStaleEntry {
            variables: names,
            known,
        } => (
            format!(
                "{}.exists(r, !(r in {}))",
                target.stale_entries(names, variables).0,
                references(known)
            ),
            format!(
                "has a new env entry that kubelet builds from the old {}; {AGAIN} with --via env-file",
                listing(names)
            ),
        ),
        Requirement::NoLiteralReference(names) => (
            format!(
                "{words}.exists(w, {}.exists(r, {}.map(t, t == '$$' ? '$' : t.startsWith('$(') ? '' : t).join('').contains(r)))",
                references(names),
                tokens("w"),
            ),
            format!(
                "holds $$(...) of {} as plain text, which podinit exec would replace; {AGAIN} with --via script or env-file",
                listing(names)
            ),
        ),
    };
    Some(Obstacle { condition, reason })
}

/// Only the innermost mount around the path counts.
fn inside_read_only_volume(target: &CelTarget, path: &str, variables: &mut Variables) -> String {
    let mounts = target.list("volumeMounts");
    let inside = cel::string(&format!("{path}/"));
    let around = variables.define(
        "around",
        format!("{mounts}.filter(m, {inside}.startsWith((m.mountPath + '/').replace('//', '/')))"),
    );
    let is_read_only = READ_ONLY_VOLUMES
        .map(|kind| format!("has(v.{kind})"))
        .join(" || ");
    format!(
        "{around}.exists(m, !({}) && {around}.all(o, size(o.mountPath) <= size(m.mountPath)) && {}.exists(v, v.name == m.name && ({is_read_only})))",
        is_mounted_at(path),
        cel::items(target.spec, "volumes"),
    )
}

fn uses_stale_entry(target: &CelTarget, names: &[String], variables: &mut Variables) -> String {
    let (stale, goes_on) = target.stale_entries(names, variables);
    // A chain that goes on past the limit may end in the arguments, so it counts as if it did.
    format!(
        "{goes_on} || {}.exists(w, {})",
        target.words(),
        refers("w", &stale)
    )
}
