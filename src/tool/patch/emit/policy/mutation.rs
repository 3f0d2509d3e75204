//! A plan as the CEL expression of a JSON patch. It does to any pod what `patch::apply` does to one.
//!
//! Each function gives expressions for lists of operations. They insert and replace single items, and
//! never copy a part of the pod, so fields that a later Kubernetes adds are kept.
//!
//! The API server limits the length of one expression, so each group of operations is a variable.

use serde_json::{Value, json};

use super::cel::{self, CelVariables};
use super::env::set_env;
use super::operations::{CelMap, add, operation, when};
use super::target::{CelTarget, is_mounted_at};
use super::{copied_env, probe};
use crate::node::run::stop::{GRACE_PERIOD, STOP_SIGNAL, USUAL_GRACE};
use crate::tool::k8s::{Handler, Mount, Part, QOS_RESOURCES};
use crate::tool::wiring::layout::{IMAGE_USER, SAFE_TO_EVICT};
use crate::tool::wiring::{ANNOTATION, Change, HandlerWrappers, NetworkPlan, Plan};

const METADATA: CelMap = CelMap {
    value: "object.metadata",
    path: "'/metadata'",
};
const SPEC: CelMap = CelMap {
    value: "object.spec",
    path: "'/spec'",
};

pub fn expression(plan: &Plan, targets: &[CelTarget], variables: &mut CelVariables) -> String {
    let mut groups = Vec::new();
    for target in targets {
        groups.push(in_container(target, variables));
    }
    groups.push(in_pod(plan));
    // The init containers come last, because a new one moves those after it.
    if !plan.init_containers.is_empty() {
        groups.extend(add_init_containers(plan, targets, variables));
    }
    groups.retain(|lists| !lists.is_empty());
    let names = groups
        .iter()
        .map(|lists| variables.define("operations", lists.join("\n+ ")));
    names.collect::<Vec<_>>().join(" + ")
}

/// Adds the undo record.
pub fn annotate(record: &str) -> String {
    let record = add(&annotation(ANNOTATION), &cel::string(record));
    format!("{} + {record}", METADATA.set_if_absent("annotations", "{}"))
}

fn annotation(key: &str) -> String {
    METADATA.field(&format!("annotations/{}", key.replace('/', "~1")))
}

fn in_pod(plan: &Plan) -> Vec<String> {
    let mut lists = vec![SPEC.set_if_absent("volumes", "[]")];
    if plan.network == NetworkPlan::TurnOnHost {
        // The API server has filled in the default `dnsPolicy` by now.
        let dns = when(
            "object.spec.dnsPolicy == 'ClusterFirst'",
            &add(&SPEC.field("dnsPolicy"), "'ClusterFirstWithHostNet'"),
        );
        let host = add(&SPEC.field("hostNetwork"), "true");
        lists.push(when(
            "!object.spec.?hostNetwork.orValue(false)",
            &format!("{host} + {dns}"),
        ));
    }
    if let Some(own) = &plan.evictable {
        let listed = format!(
            "object.metadata.?annotations[?'{SAFE_TO_EVICT}'].optMap(v, v + ',').orValue('')"
        );
        lists.push(add(
            &annotation(SAFE_TO_EVICT),
            &format!("{listed} + '{own}'"),
        ));
    }
    let end = SPEC.item("volumes", &SPEC.own_end("volumes"));
    for volume in plan.volumes.iter().rev() {
        lists.push(add(&end, &cel::literal(volume)));
    }
    if !plan.pull_secrets.is_empty() {
        lists.push(SPEC.set_if_absent("imagePullSecrets", "[]"));
    }
    for secret in &plan.pull_secrets {
        lists.push(SPEC.append_if_missing("imagePullSecrets", &json!({ "name": secret })));
    }
    lists
}

fn add_init_containers(
    plan: &Plan,
    targets: &[CelTarget],
    variables: &mut CelVariables,
) -> Vec<Vec<String>> {
    let named = |name: &String| targets.iter().find(|one| one.plan.name == *name);
    let init_targets = targets
        .iter()
        .filter(|target| target.plan.list == Part::InitContainers);
    let end = format!("size({})", SPEC.items("initContainers"));
    let positions = cel::list(init_targets.map(|one| one.index.clone()).chain([end]));
    let init = variables.define(
        "init",
        SPEC.item("initContainers", &format!("{positions}.min()")),
    );
    let mut groups = vec![vec![SPEC.set_if_absent("initContainers", "[]")]];
    // Each is inserted at the same position, the last one first.
    for container in plan.init_containers.iter().rev() {
        groups.push(vec![add(&init, &cel::literal(container))]);
        groups.extend(targets.first().map(|first| inherit(plan, first, &init)));
        groups.push(set_user(
            &init,
            plan.files_owner.as_ref().and_then(named),
            variables,
        ));
    }
    if let Some(copy) = &plan.env_copy {
        groups.extend(
            named(&copy.container).map(|source| copied_env::operations(copy, source, &init)),
        );
    }
    groups
}

/// Copies the settings of [`Plan::inherited`] from the pod's own first target.
fn inherit(plan: &Plan, first: &CelTarget, init: &str) -> Vec<String> {
    let copy = |outer: &str, inner: &str, test: &str| {
        let source = &first.container;
        let value = format!("{source}.{outer}.{inner}.transformMap(k, v, {test}, v)");
        let set = add(&format!("{init} + '/{outer}/{inner}'"), &value);
        when(&format!("{source}.?{outer}.?{inner}.hasValue()"), &set)
    };
    let mut lists = Vec::new();
    if plan.inherited.resources {
        let counts = format!("k in {}", cel::strings(QOS_RESOURCES));
        lists.extend(["requests", "limits"].map(|side| copy("resources", side, &counts)));
    }
    if plan.inherited.seccomp_profile {
        lists.push(copy("securityContext", "seccompProfile", "true"));
    }
    lists
}

/// `owner` is the target whose user the init container shares.
fn set_user(init: &str, owner: Option<&CelTarget>, variables: &mut CelVariables) -> Vec<String> {
    let of_pod = "object.spec.?securityContext.?runAsUser.orValue(-1)";
    let user = match owner {
        Some(owner) => format!(
            "{}.?securityContext.?runAsUser.orValue({of_pod})",
            owner.container
        ),
        None => format!("{of_pod} == 0 ? {IMAGE_USER} : -1"),
    };
    let user = variables.define("user", user);
    let set = |field, value: &str| add(&format!("{init} + '/securityContext/{field}'"), value);
    vec![
        when(&format!("{user} >= 0"), &set("runAsUser", &user)),
        when(&format!("{user} == 0"), &set("runAsNonRoot", "false")),
    ]
}

fn in_container(target: &CelTarget, variables: &mut CelVariables) -> Vec<String> {
    let container = CelMap {
        value: &target.container,
        path: &target.path,
    };
    let mut lists = Vec::new();
    let mut mounts = Vec::new();
    for change in &target.plan.changes {
        match change {
            Change::WrapHandlers(wrappers) => lists.extend(wrap_handlers(&container, wrappers)),
            Change::UseImageCommand {
                entrypoint, cmd, ..
            } => {
                if !cmd.is_empty() {
                    let has_no_command = format!("!has({}.command)", container.value);
                    let set_args = container.set_if_absent("args", &cel::strings(cmd));
                    lists.push(when(&has_no_command, &set_args));
                }
                lists.push(container.set_if_absent("command", &cel::strings(entrypoint)));
            }
            Change::PrependToCommand(words) => {
                let insert = operation("add", &container.item("command", "i"), "w");
                let words = cel::strings(words);
                lists.push(format!("{words}.transformList(i, w, {insert})"));
            }
            Change::AppendToArgs(words) => {
                // The empty list goes first, so that the image's `CMD` takes the place of the empty list.
                lists.insert(0, container.set_if_absent("args", "[]"));
                let append = operation("add", &container.field("args/-"), "w");
                lists.push(format!("{}.map(w, {append})", cel::strings(words)));
            }
            Change::FollowProbes(prober) => lists.extend(probe::follow(target, prober, variables)),
            Change::SetEnv(entries) => lists.extend(set_env(&container, entries)),
            Change::AddEnvIfMissing(entry) => lists.push(container.append_if_missing("env", entry)),
            Change::PassOnStop { image_signal, .. } => {
                lists.extend(pass_on_stop(&container, image_signal.as_deref()))
            }
            Change::AddMount(mount) | Change::PlaceMount(mount) => mounts.push(mount),
        }
    }
    let adds_env = |one: &Change| {
        matches!(
            one,
            Change::SetEnv(_) | Change::AddEnvIfMissing(_) | Change::PassOnStop { .. }
        )
    };
    if target.plan.changes.iter().any(adds_env) {
        lists.insert(0, container.set_if_absent("env", "[]"));
    }
    lists.extend(set_mounts(&container, &mounts));
    lists
}

fn pass_on_stop(container: &CelMap, image_signal: Option<&str>) -> [String; 2] {
    let grace =
        format!("string(object.spec.?terminationGracePeriodSeconds.orValue({USUAL_GRACE}))");
    let signal = format!(
        "string({}.?lifecycle.?stopSignal.orValue({}))",
        container.value,
        cel::string(image_signal.unwrap_or_default())
    );
    [
        (GRACE_PERIOD, grace, USUAL_GRACE.to_string()),
        (STOP_SIGNAL, signal, String::new()),
    ]
    .map(|(name, value, usual)| {
        let entry = format!("{{'name': '{name}', 'value': {value}}}");
        when(
            &format!("{value} != '{usual}'"),
            &container.append_unless_named("env", name, &entry),
        )
    })
}

fn wrap_handlers(container: &CelMap, wrappers: &HandlerWrappers) -> [String; 5] {
    Handler::ALL.map(|handler| {
        let field = format!("{}/exec/command", &handler.pointer[1..]);
        let has_command = format!("size({}) > 0", container.items(&field.replace('/', ".?")));
        let insert = operation("add", &container.item(&field, "i"), "w");
        let words = cel::strings(wrappers.before(handler));
        when(
            &has_command,
            &format!("{words}.transformList(i, w, {insert})"),
        )
    })
}

/// New mounts are inserted at one position, last first, so that no position depends on another mount.
fn set_mounts(container: &CelMap, mounts: &[&Value]) -> Vec<String> {
    const FIELD: &str = "volumeMounts";
    let mut lists = vec![container.set_if_absent(FIELD, "[]")];
    let end = container.item(FIELD, &container.own_end(FIELD));
    for mount in mounts.iter().rev() {
        let is_there = is_mounted_at(Mount(mount).path());
        lists.insert(1, container.replace(FIELD, "m", &is_there, mount));
        let is_missing = format!("!{}.exists(m, {is_there})", container.items(FIELD));
        lists.push(when(&is_missing, &add(&end, &cel::literal(mount))));
    }
    lists
}
