//! What keeps a policy from wiring a pod: a plan's requirements as CEL, each with its reason.

use super::cel::{self, CelVariables};
use super::probe;
use super::target::{CelTarget, expanded_texts, is_mounted_at, probe_words, refers};
use crate::base::wording::listing;
use crate::tool::k8s::{MULTUS_ANNOTATIONS, Mount, READ_ONLY_VOLUMES};
use crate::tool::wiring::layout::{IMAGE_VOLUME, NAME, WRAPPERS};
use crate::tool::wiring::{
    BEFORE_A_SCRIPT, Change, LOOPBACK, NetworkPlan, POD_FIELDS, Plan, Requirement,
};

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
pub fn in_container(target: &CelTarget, variables: &mut CelVariables) -> Vec<Obstacle> {
    let mut found: Vec<Obstacle> = unknown_command(target).into_iter().collect();
    found.extend(no_room_for_args(target));
    for requirement in &target.plan.requirements {
        found.extend(of_requirement(requirement, target, variables));
    }
    found
        .into_iter()
        .map(|obstacle| obstacle.within(target))
        .collect()
}

/// A pod whose network is not the one that the plan is for.
pub fn wrong_network(plan: &Plan, spec: &str) -> Option<Obstacle> {
    let owner = spec.strip_suffix(".spec").unwrap_or_default();
    let has_multus = MULTUS_ANNOTATIONS
        .map(|key| format!("{owner}.?metadata.?annotations[?'{key}'].orValue('') != ''"))
        .join(" || ");
    let (condition, reason) = match plan.network {
        NetworkPlan::Any => return None,
        NetworkPlan::MustShowOne => (
            format!(
                "!({has_multus} || size({}) > 0)",
                cel::items(spec, "resourceClaims")
            ),
            format!("it no longer has hostNetwork or a second network; {AGAIN} with --network"),
        ),
        NetworkPlan::TurnOnHost => {
            let moves_port = "p.?hostPort.orValue(0) != 0 && p.hostPort != p.containerPort";
            let conflicts = [
                has_multus,
                format!("!{spec}.?hostUsers.orValue(true)"),
                format!(
                    "{}.exists(s, s.name.matches('^net[./]'))",
                    cel::items(spec, "securityContext.?sysctls")
                ),
                format!(
                    "{spec}.containers.exists(c, c.?ports.orValue([]).exists(p, {moves_port}))"
                ),
            ];
            (
                format!("({})", conflicts.join(" || ")),
                "it cannot have hostNetwork beside Multus, hostUsers: false, a net sysctl, or a hostPort that is not its port; take that out".into(),
            )
        }
    };
    Some(Obstacle {
        condition: format!("!{spec}.?hostNetwork.orValue(false) && {condition}"),
        reason,
    })
}

/// A container that has begun to use a handed-over variable, and that the policy would leave on the old value.
pub fn unknown_user(plan: &Plan, spec: &str) -> Option<Obstacle> {
    let names = &plan.exclusive_variables;
    if names.is_empty() {
        return None;
    }
    let known = cel::strings(
        plan.targets
            .iter()
            .map(|target| &target.name)
            .chain(&plan.left_out),
    );
    let defines = format!(
        "{}.exists(e, e.name in {})",
        cel::items("c", "env"),
        cel::strings(names)
    );
    let is_unknown = format!(
        "!(c.name in {known}) && !{} && ({defines} || {})",
        has_loopback("c", names),
        refers(&expanded_texts("c"), names)
    );
    let lists = ["initContainers", "containers"]
        .map(|list| format!("{}.exists(c, {is_unknown})", cel::items(spec, list)));
    Some(Obstacle {
        condition: format!("({})", lists.join(" || ")),
        reason: format!(
            "another container now uses {}, and would keep the old value; {AGAIN}",
            listing(names)
        ),
    })
}

fn has_loopback(container: &str, names: &[String]) -> String {
    format!(
        "{}.exists(e, e.name in {} && e.?value.orValue('').matches({}))",
        cel::items(container, "env"),
        cel::strings(names),
        cel::string(LOOPBACK)
    )
}

/// A pod whose template holds the remains of other wiring.
/// A later webhook may have put a wrapper of its own around the command.
pub fn not_wired(target: &CelTarget, is_wired: &str) -> Obstacle {
    let wrappers = cel::strings(WRAPPERS);
    let mut takes_output = format!(
        "{}.exists(w, {wrappers}.exists(p, w.contains(p))) || {}.exists(e, e.?valueFrom.?fileKeyRef.?volumeName.orValue('') == '{NAME}')",
        target.words(),
        target.list("env"),
    );
    let hands_over = target.plan.changes.iter().any(|change| match change {
        Change::SetEnv(entries) => !entries.replacing.is_empty(),
        other => matches!(other, Change::PrependToCommand(_)),
    });
    if !hands_over {
        takes_output = format!(
            "{}.exists(m, m.name == '{NAME}')",
            target.list("volumeMounts")
        );
    }
    let mut obstacle = Obstacle {
        condition: format!("!({is_wired} && ({takes_output}))"),
        reason: "was not wired; the pod's template has the remains of other podinit wiring".into(),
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

/// What `wiring::new_args` refuses in a manifest.
fn no_room_for_args(target: &CelTarget) -> Option<Obstacle> {
    let has = |test: fn(&Change) -> bool| target.plan.changes.iter().any(test);
    if !has(|change| matches!(change, Change::AppendToArgs(_))) {
        return None;
    }
    let words = target.words();
    let mut condition = format!(
        "{words}.transformList(i, w, i < size({words}) - 1, string(w)).join(' ').matches({})",
        cel::string(BEFORE_A_SCRIPT)
    );
    if !has(|change| matches!(change, Change::UseImageCommand { .. })) {
        condition += &format!(" || size({words}) == 0");
    }
    Some(Obstacle {
        condition,
        reason: format!(
            "now runs a shell's script or its image's CMD, which takes no --arg; {AGAIN}"
        ),
    })
}

fn of_requirement(
    requirement: &Requirement,
    target: &CelTarget,
    variables: &mut CelVariables,
) -> Option<Obstacle> {
    let (mounts, container) = (target.list("volumeMounts"), &target.container);
    let (condition, reason) = match requirement {
        Requirement::DirectoryFree(directory) => (
            format!(
                "{mounts}.exists(m, m.name != '{NAME}' && (m.mountPath + '/').startsWith('{directory}/'))"
            ),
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
        Requirement::ProbesCanFollow => (
            probe::cannot_follow(target, variables),
            format!(
                "has a probe or hook with an unknown port or field, which podinit cannot send; {AGAIN} with --probes keep"
            ),
        ),
        Requirement::NoReference(names)
        | Requirement::NoReferenceInProbes(names)
        | Requirement::SetsNone(names)
        | Requirement::NoLoopback(names)
            if names.is_empty() =>
        {
            return None;
        }
        Requirement::SetsNone(names) => (
            format!(
                "{}.exists(e, e.name in {} && !([e.name, e.?valueFrom.?fieldRef.?fieldPath.orValue('')].join(' ') in {}))",
                target.list("env"),
                cel::strings(names),
                cel::strings(POD_FIELDS.map(|(name, path)| format!("{name} {path}")))
            ),
            format!(
                "sets one of {}, which templates read and would not see; {AGAIN} with --env-from",
                listing(names)
            ),
        ),
        Requirement::NoReference(names) => (
            refers(&expanded_texts(container), names),
            format!(
                "uses $(...) of {}, which kubelet expands before the script runs; {AGAIN} with --via exec",
                listing(names)
            ),
        ),
        Requirement::NoReferenceInProbes(names) => (
            refers(&probe_words(container), names),
            format!(
                "uses $(...) of {} in a probe, which an env file does not reach; {AGAIN} with --via exec",
                listing(names)
            ),
        ),
        // A path that is built from it by way of another variable gets the placeholder, and no wrong address.
        Requirement::NotInSubPath(names) => (
            refers(
                &format!("{mounts}.map(m, m.?subPathExpr.orValue(''))"),
                names,
            ),
            format!(
                "uses $(...) of {} in a subPathExpr; {AGAIN} with --via env-file",
                listing(names)
            ),
        ),
        Requirement::DefinedIfReferredTo(name) => (
            format!(
                "!{}.exists(e, e.name == {}) && {}",
                target.list("env"),
                cel::string(name),
                refers(&expanded_texts(container), std::slice::from_ref(name))
            ),
            format!("uses $({name}) and has no entry for that, which a --set reads; give it one"),
        ),
        Requirement::NoLoopback(names) => (
            has_loopback(container, names),
            format!(
                "now has a loopback address in {}, which --var never replaces; {AGAIN}",
                listing(names)
            ),
        ),
        Requirement::OnlyShellNames => (
            format!(
                "{}.exists(e, !e.name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))",
                target.list("env")
            ),
            format!("has a variable that a shell may drop; {AGAIN} with --via exec"),
        ),
    };
    Some(Obstacle { condition, reason })
}

/// Only the innermost mount around the path counts.
fn inside_read_only_volume(target: &CelTarget, path: &str, variables: &mut CelVariables) -> String {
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
