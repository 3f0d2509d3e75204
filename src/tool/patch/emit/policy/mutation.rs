//! A plan as the CEL expression of a JSON patch. It does to any pod what `patch::apply` does to one.
//!
//! Each function gives expressions for lists of operations. They insert and replace single items, and
//! never copy a part of the pod, so fields that a later Kubernetes adds are kept.

use serde_json::{Value, json};

use super::cel::{self, Variables};
use super::copied_env;
use super::probe::ProbeSlot;
use super::target::{CelTarget, is_mounted_at, references, refers, tokens};
use crate::node::run::stop::{GRACE_PERIOD, STOP_SIGNAL, USUAL_GRACE};
use crate::tool::k8s::{Mount, name_of};
use crate::tool::wiring::layout::{IMAGE_USER, NAME, SAFE_TO_EVICT};
use crate::tool::wiring::{ANNOTATION, Change, Plan, Prober};

/// A map in the pod.
pub struct Owner<'a> {
    /// The CEL expression for it.
    value: &'a str,
    /// The CEL expression for its JSON pointer.
    path: &'a str,
}

const METADATA: Owner = Owner {
    value: "object.metadata",
    path: "'/metadata'",
};
pub const SPEC: Owner = Owner {
    value: "object.spec",
    path: "'/spec'",
};

pub fn expression(
    plan: &Plan,
    targets: &[CelTarget],
    record: &str,
    variables: &mut Variables,
) -> String {
    let mut groups = Vec::new();
    for target in targets {
        groups.push(in_container(target, variables));
    }
    groups.push(in_pod(plan, record));
    // This comes last, because the new init container moves those after it.
    if let Some(init) = &plan.init_container {
        groups.extend(add_init_container(plan, init, targets, variables));
    }
    // The brackets keep the expression shallow, as the API server limits its depth.
    let groups = groups
        .iter()
        .map(|lists| format!("({})", lists.join("\n + ")));
    Vec::from_iter(groups).join("\n+ ")
}

pub fn operation(op: &str, path: &str, value: &str) -> String {
    format!("JSONPatch{{op: '{op}', path: {path}, value: {value}}}")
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

    fn items(&self, field: &str) -> String {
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

fn in_pod(plan: &Plan, record: &str) -> Vec<String> {
    let annotation = |key: &str| METADATA.field(&format!("annotations/{}", key.replace('/', "~1")));
    let mut lists = vec![
        METADATA.set_if_absent("annotations", "{}"),
        add(&annotation(ANNOTATION), &cel::string(record)),
        SPEC.set_if_absent("volumes", "[]"),
    ];
    if plan.is_evictable {
        let listed = format!(
            "object.metadata.?annotations[?'{SAFE_TO_EVICT}'].optMap(v, v + ',').orValue('')"
        );
        lists.push(add(
            &annotation(SAFE_TO_EVICT),
            &format!("{listed} + '{NAME}'"),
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

fn add_init_container(
    plan: &Plan,
    container: &Value,
    targets: &[CelTarget],
    variables: &mut Variables,
) -> Vec<Vec<String>> {
    let init_targets = targets.iter().filter(|target| target.plan.is_init);
    let end = format!("size({})", SPEC.items("initContainers"));
    let positions = cel::list(init_targets.map(|one| one.index.clone()).chain([end]));
    let init = variables.define(
        "init",
        SPEC.item("initContainers", &format!("{positions}.min()")),
    );
    let owner = targets.first().filter(|_| plan.shares_user);
    let mut groups = vec![
        vec![
            SPEC.set_if_absent("initContainers", "[]"),
            add(&init, &cel::literal(container)),
        ],
        set_user(&init, owner, variables),
    ];
    if let Some(copy) = &plan.env_copy {
        let source = targets.iter().find(|one| one.plan.name == copy.container);
        groups.extend(source.map(|source| copied_env::operations(copy, source, &init, variables)));
    }
    groups
}

/// `owner` is the target whose user the init container shares.
fn set_user(init: &str, owner: Option<&CelTarget>, variables: &mut Variables) -> Vec<String> {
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

fn in_container(target: &CelTarget, variables: &mut Variables) -> Vec<String> {
    let container = Owner {
        value: &target.container,
        path: &target.path,
    };
    let mut lists = Vec::new();
    let mut env_entries = Vec::new();
    let mut mounts = Vec::new();
    for change in &target.plan.changes {
        match change {
            Change::DeferReferences(names) => lists.extend(defer_references(&container, names)),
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
            Change::FollowProbes(prober) => lists.extend(follow_probes(target, &container, prober)),
            Change::SetEnv(entry) => env_entries.push(entry),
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
    lists.extend(set_env(&container, &env_entries, variables));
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

fn follow_probes(target: &CelTarget, container: &Owner, prober: &Prober) -> Vec<String> {
    let mut lists = Vec::new();
    for probe in ProbeSlot::all_of(target, &["httpGet", "tcpSocket"]) {
        let old = container.field(&format!("{}/{}", probe.field, probe.kind));
        let new = container.field(&format!("{}/exec", probe.field));
        let handler = format!("{{'command': {}}}", probe.command(prober));
        let operations = [
            format!("JSONPatch{{op: 'remove', path: {old}}}"),
            operation("add", &new, &handler),
        ];
        lists.push(when(&probe.goes_to_pod_ip(), &cel::list(operations)));
    }
    lists
}

fn defer_references(container: &Owner, names: &[String]) -> [String; 2] {
    let (tokens, ours) = (tokens("w"), references(names));
    let deferred = format!("{tokens}.map(t, t in {ours} ? '$' + t : t).join('')");
    ["command", "args"].map(|field| {
        let replace = operation("replace", &container.item(field, "i"), &deferred);
        format!("{}.transformList(i, w, {replace})", container.items(field))
    })
}

/// All replacements go first, while the positions are still those of the pod as it came.
fn set_env(container: &Owner, entries: &[&Value], variables: &mut Variables) -> Vec<String> {
    let env = container.items("env");
    let mut replacements = Vec::new();
    let mut insertions = Vec::new();
    let mut earlier_names = Vec::new();
    let mut earlier_positions = Vec::new();
    for entry in entries {
        let name = name_of(entry).to_owned();
        let has_name = format!("e.name == {}", cel::string(&name));
        replacements.push(container.replace("env", "e", &has_name, entry));

        let uses_it = format!(
            "has(e.value) && !(e.name in {}) && {}",
            cel::strings(&earlier_names),
            refers("e.value", &references(std::slice::from_ref(&name)))
        );
        let position = variables.define(
            "position",
            format!("{env}.exists(e, {has_name}) ? -1 : ({env}.transformList(i, e, {uses_it}, i) + [size({env})])[0]"),
        );
        let mut index = position.clone();
        if !earlier_positions.is_empty() {
            let earlier = cel::list(earlier_positions.clone());
            index += &format!(" + size({earlier}.filter(p, p >= 0 && p <= {position}))");
        }
        let insert = add(&container.item("env", &index), &cel::literal(entry));
        insertions.push(when(&format!("{position} >= 0"), &insert));
        earlier_names.push(name);
        earlier_positions.push(position);
    }
    replacements.extend(insertions);
    replacements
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
