//! What `kubectl describe` prints about one pod or workload.
//!
//! ```text
//! Name:         demo-7xk2p
//! Node:         node-a/10.90.0.11
//! Containers:
//!   app:
//!     Image:          busybox:1.37
//!     State:          Waiting
//!       Reason:       CrashLoopBackOff
//!     Restart Count:  4
//! Conditions:
//!   Ready             False
//! Events:       <none>
//! ```

use serde_json::{Value, json};

use super::described::{Described, UNNAMED};
use super::events::{EventRow, last_start};
use super::lines::{Line, Lines};
use super::workload;
use crate::tool::k8s::event::Involved;
use crate::tool::k8s::value::{field_mut, push, set, text};

#[derive(Default, Clone, Copy, PartialEq)]
enum Section {
    #[default]
    Top,
    InitContainers,
    Containers,
    Conditions,
    Volumes,
    Events,
    Other,
}

#[derive(Default)]
pub struct Description {
    first_line: Option<usize>,
    section: Section,
    pod: Value,
    /// Other kinds of object have a name and events too, but no node and no container's state.
    is_pod: bool,
    /// The object is a Service or an autoscaler, which `kubectl describe all` prints too.
    is_harmless: bool,
    /// The description says that there are none, where a part of a description may only lack them.
    has_no_events: bool,
    containers: Vec<DescribedContainer>,
    pub events: Vec<EventRow>,
}

#[derive(Default)]
struct DescribedContainer {
    is_init: bool,
    spec: Value,
    status: Value,
    /// The JSON pointer, in `status`, of the state that the next `Reason` belongs to.
    state: String,
}

impl Description {
    /// Whether `line` begins the description of another object.
    pub fn ends_before(&self, line: &Line, lines: &Lines) -> bool {
        match line.key() {
            // A ConfigMap volume has a `Name` too.
            "Name" => self.section != Section::Volumes || lines.next_key() == "Namespace",
            "Events" => self.section == Section::Events,
            _ => false,
        }
    }

    pub fn is_in_events(&self) -> bool {
        self.section == Section::Events
    }

    pub fn read(&mut self, line: &Line, lines: &mut Lines) {
        let (key, value) = line.field();
        self.section = match key {
            "Init Containers" => Section::InitContainers,
            "Containers" => Section::Containers,
            "Conditions" => Section::Conditions,
            "Volumes" => Section::Volumes,
            "Events" => Section::Events,
            "Ephemeral Containers" | "Readiness Gates" | "QoS Class" => Section::Other,
            // A pasted part may begin anywhere.
            "Container ID" | "State" if self.section == Section::Top => Section::Containers,
            _ => self.section,
        };
        // A container's name stands alone, above its first field.
        let names_container = value.is_empty()
            && key != "Container ID"
            && matches!(lines.next_key(), "Container ID" | "Image");
        match self.section {
            Section::Other => {}
            Section::Events => self.has_no_events |= (key, value) == ("Events", "<none>"),
            Section::Conditions => self.read_condition(line),
            Section::Volumes => self.read_volume(key, value, lines),
            _ if names_container => self.begin_container(key, line),
            Section::Top => self.read_top(line, lines),
            Section::InitContainers | Section::Containers => {
                if self.containers.is_empty() && matches!(key, "Container ID" | "Image" | "State") {
                    self.begin_container(UNNAMED, line);
                }
                self.is_pod |=
                    key == "State" && matches!(value, "Waiting" | "Running" | "Terminated");
                if let Some(container) = self.containers.last_mut() {
                    container.read(line, lines);
                }
            }
        }
    }

    fn set(&mut self, part: &str, field: &str, value: impl Into<Value>) {
        set(field_mut(&mut self.pod, part), field, value);
    }

    fn push(&mut self, part: &str, list: &str, item: Value) {
        push(field_mut(&mut self.pod, part), list, item);
    }

    fn read_top(&mut self, line: &Line, lines: &mut Lines) {
        let (key, value) = line.field();
        match key {
            "Name" => {
                self.first_line = Some(line.number);
                self.set("metadata", "name", value);
            }
            "Namespace" => self.set("metadata", "namespace", value),
            "Node" => {
                self.is_pod = true;
                if let Some((node, _)) = value.split_once('/') {
                    self.set("spec", "nodeName", node);
                }
            }
            "Labels" | "Annotations" => {
                let mut entries = indented_below(line, lines);
                entries.push(value);
                if let Some(hash) = entries
                    .iter()
                    .find_map(|entry| entry.strip_prefix("pod-template-hash="))
                {
                    self.set("metadata", "labels", json!({ "pod-template-hash": hash }));
                }
            }
            "Status" if value.starts_with("Terminating") => {
                self.set("metadata", "deletionTimestamp", value)
            }
            "Status" => self.set("status", "phase", value),
            "Reason" => self.set("status", "reason", value),
            "Message" => self.set("status", "message", value),
            "Session Affinity" | "Max replicas" => self.is_harmless = true,
            "SchedulingGates" => self.push(
                "status",
                "conditions",
                json!({ "type": "PodScheduled", "status": "False", "reason": "SchedulingGated" }),
            ),
            "IP" => self.set("status", "podIP", value),
            "NominatedNodeName" => self.set("status", "nominatedNodeName", value),
            "Controlled By" => {
                let (kind, name) = value.split_once('/').unwrap_or_default();
                let owners = json!([{ "kind": kind, "name": name }]);
                self.set("metadata", "ownerReferences", owners);
            }
            _ => workload::read(&mut self.pod, key, value),
        }
    }

    fn begin_container(&mut self, name: &str, line: &Line) {
        self.first_line.get_or_insert(line.number);
        if self.section == Section::Top {
            self.section = Section::Containers;
        }
        self.containers.push(DescribedContainer {
            is_init: self.section == Section::InitContainers,
            spec: json!({ "name": name }),
            status: json!({ "name": name }),
            state: String::new(),
        });
    }

    fn read_condition(&mut self, line: &Line) {
        if workload::read_below_conditions(&mut self.pod, line) {
            self.first_line.get_or_insert(line.number);
        }
        if let [kind, status @ ("True" | "False"), ref reason @ ..] =
            line.text.split_whitespace().collect::<Vec<_>>()[..]
        {
            self.push(
                "status",
                "conditions",
                json!({ "type": kind, "status": status, "reason": reason.first() }),
            );
        }
    }

    /// Only ConfigMap and image volumes are kept.
    fn read_volume(&mut self, name: &str, value: &str, lines: &mut Lines) {
        if !value.is_empty() {
            return;
        }
        let types = lines.take_while(|next| next.key() == "Type");
        let has_type = |word| {
            types
                .iter()
                .any(|line| line.split_whitespace().nth(1) == Some(word))
        };
        let (source, field) = match lines.next_key() {
            "Name" if has_type("ConfigMap") => ("configMap", "name"),
            "Reference" if has_type("Image") => ("image", "reference"),
            _ => return,
        };
        if let Some(line) = lines.next() {
            self.push(
                "spec",
                "volumes",
                json!({ "name": name, source: { field: line.field().1 } }),
            );
        }
    }

    /// The text does not show the pod's `restartPolicy`. Only under `Always` is a container run again after exit 0.
    fn restart_policy(&self) -> &'static str {
        let owner = text(&self.pod["metadata"]["ownerReferences"][0]["kind"]);
        let reran_after_success = self.containers.iter().any(|container| {
            !container.is_init && container.status["lastState"]["terminated"]["exitCode"] == 0
        });
        if reran_after_success || matches!(owner, "ReplicaSet" | "DaemonSet" | "StatefulSet") {
            "Always"
        } else {
            "OnFailure"
        }
    }

    /// The object that is described. Returns `None` if it has a name, and nothing shows it to be a pod or workload.
    fn subject(&self) -> Option<Involved> {
        let metadata = &self.pod["metadata"];
        let kind = if self.is_pod {
            Some("Pod")
        } else {
            self.pod["kind"].as_str()
        };
        let mentioned = self.events.iter().find_map(EventRow::mentioned_pod);
        let (namespace, name) = match metadata["name"].as_str() {
            Some(_) if kind.is_none() && mentioned.is_none() => return None,
            Some(name) => (text(&metadata["namespace"]), name),
            None => mentioned.unwrap_or(("", UNNAMED)),
        };
        Some(Involved {
            kind: kind.unwrap_or("Pod").into(),
            name: name.into(),
            namespace: namespace.into(),
        })
    }

    pub fn into_objects(mut self) -> Vec<Described> {
        let Some(about) = self.subject() else {
            return match self.first_line {
                Some(line) if !self.is_harmless => vec![Described::unread(line)],
                _ => Vec::new(),
            };
        };
        let lists_events = !self.events.is_empty() || self.has_no_events;
        let started = if lists_events {
            last_start(&self.events)
        } else {
            None
        };
        for container in self.containers.iter_mut().filter(|one| one.is_init) {
            if let Some(running) = container.status.pointer_mut("/state/running") {
                set(running, "startedAt", started.clone());
            }
        }

        let mut objects = Vec::new();
        for mut row in std::mem::take(&mut self.events) {
            row.about = Some(about.clone());
            objects.push(row.into_object());
        }
        if self.is_pod || about.kind != "Pod" {
            objects.push(self.into_object(about));
        }
        objects
    }

    fn into_object(mut self, about: Involved) -> Described {
        set(&mut self.pod, "kind", about.kind);
        self.set("metadata", "name", about.name);
        self.set("metadata", "namespace", about.namespace);
        // A resourceVersion marks the object as live.
        self.set("metadata", "resourceVersion", "0");
        self.set("spec", "restartPolicy", self.restart_policy());
        if !self.is_pod {
            self.containers.clear();
        }
        for container in std::mem::take(&mut self.containers) {
            let (specs, statuses) = if container.is_init {
                ("initContainers", "initContainerStatuses")
            } else {
                ("containers", "containerStatuses")
            };
            self.push("spec", specs, container.spec);
            self.push("status", statuses, container.status);
        }
        Described {
            line: self.first_line.unwrap_or(1),
            value: self.pod,
        }
    }
}

impl DescribedContainer {
    fn read(&mut self, line: &Line, lines: &mut Lines) {
        let (key, value) = line.field();
        match key {
            "Image" => set(&mut self.spec, "image", value),
            "Command" | "Args" => set(
                &mut self.spec,
                &key.to_lowercase(),
                indented_below(line, lines),
            ),
            // A variable may have any name, `State` too.
            "Environment" => drop(indented_below(line, lines)),
            "Mounts" => {
                let mounts: Value = indented_below(line, lines)
                    .into_iter()
                    .filter_map(mount)
                    .collect();
                set(&mut self.spec, "volumeMounts", mounts);
            }
            // Of init containers, only a sidecar can have a probe.
            "Liveness" | "Readiness" | "Startup" if self.is_init => {
                set(&mut self.spec, "restartPolicy", "Always")
            }
            "State" => self.begin_state("state", value),
            "Last State" => self.begin_state("lastState", value),
            "Reason" => self.set_in_state("reason", value.into()),
            "Message" => {
                // kubectl prints a message's further lines with no indentation of its own.
                let mut message = vec![value];
                message.extend(lines.take_while(|next| {
                    !matches!(next.key(), "Exit Code" | "Last State" | "Ready")
                }));
                self.set_in_state("message", message.join("\n").into());
            }
            "Exit Code" => self.set_in_state("exitCode", value.parse::<i64>().ok().into()),
            "Ready" => set(&mut self.status, "ready", value == "True"),
            "Restart Count" => set(&mut self.status, "restartCount", value.parse::<u64>().ok()),
            _ => {}
        }
    }

    fn begin_state(&mut self, field: &str, value: &str) {
        let state = match value {
            "Running" => "running",
            "Terminated" => "terminated",
            _ => "waiting",
        };
        self.state = format!("/{field}/{state}");
        set(&mut self.status, field, json!({ state: {} }));
    }

    fn set_in_state(&mut self, field: &str, value: Value) {
        if let Some(state) = self.status.pointer_mut(&self.state) {
            set(state, field, value);
        }
    }
}

fn indented_below<'t>(line: &Line, lines: &mut Lines<'t>) -> Vec<&'t str> {
    lines.take_while(|next| next.indent > line.indent)
}

/// `/etc/a.conf from config (ro,path="a.conf")`
fn mount(text: &str) -> Option<Value> {
    let (path, rest) = text.rsplit_once(" from ")?;
    let (volume, options) = rest.split_once(' ')?;
    Some(json!({ "name": volume, "mountPath": path, "subPath": options.split('"').nth(1) }))
}
