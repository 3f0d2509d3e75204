//! A plan as the CEL expression of a JSON patch. It does to any pod what `patch::apply` does to one.
//!
//! Each function gives expressions for lists of operations. They insert and replace single items, and
//! never copy a part of the pod, so fields that a later Kubernetes adds are kept.
//!
//! The API server limits the length of one expression, so each group of operations is a variable. A variable cannot
//! hold a `JSONPatch`, so an operation is a plain map until [`as_json_patch`] converts it.

use serde_json::{Value, json};

use super::cel::{self, CelVariables};
use super::target::{CelTarget, is_mounted_at};
use super::{copied_env, probe};
use crate::node::render::placeholder::{REPLACED_PREFIX, Syntax};
use crate::node::run::stop::{GRACE_PERIOD, STOP_SIGNAL, USUAL_GRACE};
use crate::tool::k8s::{Handler, Mount, Part, QOS_RESOURCES, name_of};
use crate::tool::wiring::layout::{IMAGE_USER, SAFE_TO_EVICT};
use crate::tool::wiring::placeholders::NewEntries;
use crate::tool::wiring::{ANNOTATION, Change, HandlerWrappers, NetworkPlan, Plan};

/// A map in the pod.
pub struct Owner<'a> {
    /// The CEL expression for it.
    pub value: &'a str,
    /// The CEL expression for its JSON pointer.
    pub path: &'a str,
}

const METADATA: Owner = Owner {
    value: "object.metadata",
    path: "'/metadata'",
};
const SPEC: Owner = Owner {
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
    Vec::from_iter(names).join(" + ")
}

pub fn as_json_patch(operations: &str) -> String {
    let with_value = "JSONPatch{op: string(o.op), path: string(o.path), value: o.value}";
    let without = "JSONPatch{op: string(o.op), path: string(o.path)}";
    format!("({operations})\n.map(o, has(o.value) ? {with_value} : {without})\n")
}

pub fn operation(op: &str, path: &str, value: &str) -> String {
    format!("{{'op': dyn('{op}'), 'path': dyn({path}), 'value': dyn({value})}}")
}

pub fn add(path: &str, value: &str) -> String {
    format!("[{}]", operation("add", path, value))
}

pub fn when(condition: &str, operations: &str) -> String {
    format!("({condition} ? {operations} : [])")
}

impl Owner<'_> {
    fn field(&self, field: &str) -> String {
        format!("{} + '/{field}'", self.path)
    }

    pub fn item(&self, field: &str, index: &str) -> String {
        format!("{} + '/{field}/' + string({index})", self.path)
    }

    pub fn items(&self, field: &str) -> String {
        cel::items(self.value, field)
    }

    fn set_if_absent(&self, field: &str, value: &str) -> String {
        let is_absent = format!("!has({}.{field})", self.value);
        when(&is_absent, &add(&self.field(field), value))
    }

    fn append_if_missing(&self, field: &str, item: &Value) -> String {
        self.append_unless_named(field, name_of(item), &cel::literal(item))
    }

    fn append_unless_named(&self, field: &str, name: &str, item: &str) -> String {
        let (list, name) = (self.items(field), cel::string(name));
        let is_missing = format!("!{list}.exists(e, e.?name.orValue('') == {name})");
        when(&is_missing, &add(&self.field(&format!("{field}/-")), item))
    }

    /// Puts `new` in place of each item of the list that passes a test. `name` is what the test calls the item.
    fn replace(&self, field: &str, name: &str, test: &str, new: &Value) -> String {
        let replace = operation("replace", &self.item(field, "i"), &cel::literal(new));
        let list = self.items(field);
        format!("{list}.transformList(i, {name}, {test}, {replace})")
    }

    /// The end of a list as the workload wrote it. The service account's token has been added by now.
    pub fn own_end(&self, field: &str) -> String {
        let list = self.items(field);
        format!("size({list}.filter(e, !e.name.startsWith('kube-api-access-')))")
    }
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
    let container = Owner {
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

fn pass_on_stop(container: &Owner, image_signal: Option<&str>) -> [String; 2] {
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

fn wrap_handlers(container: &Owner, wrappers: &HandlerWrappers) -> [String; 5] {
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

/// What [`NewEntries::apply`] does. Replacements go first, while the positions are those of the pod as it came.
pub fn set_env(container: &Owner, entries: &NewEntries) -> Vec<String> {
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
fn shadow_entries(container: &Owner, names: &[String]) -> [String; 2] {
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

/// New mounts are inserted at one position, last first, so that no position depends on another mount.
fn set_mounts(container: &Owner, mounts: &[&Value]) -> Vec<String> {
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
