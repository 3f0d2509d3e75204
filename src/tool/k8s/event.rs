//! Events, and whether what they report is over.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::status::{Stage, is_start_failure};
use super::value::text;
use super::{Object, clock};

/// A warning that goes on is repeated within this time.
const CURRENT: Duration = Duration::from_secs(600);
/// Each reboot of a node makes a pod's sandbox once more, so it takes this many to show a loop.
const SANDBOXES_OF_A_LOOP: u64 = 5;
/// kubelet gives these for as long as a pod or node runs, and they stop nothing.
const HARMLESS: [&str; 5] = [
    "DNSConfigForming",
    "MissingClusterDNS",
    "FailedToRetrieveImagePullSecret",
    "InvalidDiskCapacity",
    "CgroupV1",
];

/// The object that an event is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Involved {
    pub kind: String,
    pub name: String,
    /// Empty where the input does not say.
    pub namespace: String,
}

impl Involved {
    pub fn from_object(object: Object) -> Self {
        Self {
            kind: object.kind.into(),
            name: object.name().into(),
            namespace: object.namespace().into(),
        }
    }

    /// Whose history its events are part of. A Deployment's next ReplicaSet carries on the story of the last one.
    pub fn story(mut self) -> Self {
        if let ("ReplicaSet", Some((deployment, _))) =
            (self.kind.as_str(), self.name.rsplit_once('-'))
        {
            (self.kind, self.name) = ("Deployment".into(), deployment.into());
        }
        self
    }
}

pub struct Event<'m> {
    pub source: Object<'m>,
    pub about: Involved,
    /// The uid of the object that the event is about.
    pub uid: String,
    /// `None` if the event is about the whole pod, or does not say.
    pub container: Option<String>,
    pub reason: String,
    pub message: String,
    /// The name of the field that holds the message.
    pub message_field: &'static str,
    is_normal: bool,
    pub count: u64,
    first_seen: Option<SystemTime>,
    pub last_seen: Option<SystemTime>,
}

impl<'m> Event<'m> {
    /// The core API and events.k8s.io have different names for the same fields.
    pub fn read(source: Object<'m>) -> Option<Self> {
        let event = source.value();
        let about = first_of(&event, &["/involvedObject", "/regarding"]);
        let message_field = ["message", "note"]
            .into_iter()
            .find(|field| event[field].is_string())?;
        let time = |pointers| super::timestamp::parse(text(first_of(&event, pointers)));
        Some(Self {
            source,
            about: Involved {
                kind: about["kind"].as_str()?.into(),
                name: text(&about["name"]).into(),
                namespace: text(&about["namespace"]).into(),
            },
            uid: text(&about["uid"]).into(),
            container: text(&about["fieldPath"])
                .strip_suffix('}')
                .and_then(|path| Some(path.split_once('{')?.1.into())),
            reason: text(&event["reason"]).into(),
            message: text(&event[message_field]).into(),
            message_field,
            is_normal: event["type"] == "Normal",
            count: first_of(&event, &["/series/count", "/count", "/deprecatedCount"])
                .as_u64()
                .unwrap_or(1),
            first_seen: time(&["/firstTimestamp", "/deprecatedFirstTimestamp", "/eventTime"]),
            last_seen: time(&[
                "/series/lastObservedTime",
                "/lastTimestamp",
                "/deprecatedLastTimestamp",
                "/eventTime",
            ]),
        })
    }

    /// The time from the event's first occurrence to its last.
    pub fn duration(&self) -> Duration {
        let times = self.first_seen.zip(self.last_seen);
        times
            .and_then(|(first, last)| last.duration_since(first).ok())
            .unwrap_or_default()
    }

    /// The stage that it reports a failure in. Returns `None` for news of progress.
    pub fn failed_stage(&self) -> Option<Stage> {
        let is_about_image = [
            "pull image",
            "pulling image",
            "ErrImage",
            "ImagePull",
            "ImageName",
        ]
        .iter()
        .any(|words| self.message.contains(words));
        Some(match self.reason.as_str() {
            "FailedCreate" => Stage::Creation,
            "FailedScheduling" => Stage::Scheduling,
            // kubelet often starts a pod before it has caught up with its ConfigMaps and Secrets.
            "FailedMount" if self.message.contains("failed to sync") && self.count < 5 => {
                return None;
            }
            "FailedCreatePodSandBox"
            | "FailedCreatePodContainer"
            | "NetworkNotReady"
            | "FailedMount"
            | "FailedAttachVolume"
            | "FailedMapVolume"
            | "FailedPrepareDynamicResources" => Stage::Sandbox,
            "ErrImageNeverPull" | "InspectFailed" => Stage::Image,
            "Failed" if is_start_failure(&self.message) => Stage::Start,
            "Failed" | "BackOff" if is_about_image => Stage::Image,
            "Failed" => Stage::Setup,
            "BackOff" | "FailedPostStartHook" => Stage::Exit,
            "Unhealthy" => Stage::Probe,
            "Evicted"
            | "UnexpectedAdmissionError"
            | "OutOfcpu"
            | "OutOfmemory"
            | "OutOfpods"
            | "NodePorts" => Stage::Ended,
            _ if self.is_sandbox_loop() => Stage::Sandbox,
            reason if self.is_normal || HARMLESS.contains(&reason) => return None,
            _ => Stage::Unknown,
        })
    }

    pub fn is_sandbox_loop(&self) -> bool {
        self.reason == "SandboxChanged" && self.count >= SANDBOXES_OF_A_LOOP
    }

    /// Whether it is a warning whose end no other event would tell, and which has not come again.
    pub fn has_faded(&self, now: impl Fn() -> Option<SystemTime>) -> bool {
        let is_open_ended = match self.failed_stage() {
            Some(Stage::Probe) => true,
            stage => stage == Some(Stage::Unknown) && self.about.kind != "Pod",
        };
        is_open_ended && self.age(&now).is_some_and(|age| age > CURRENT)
    }

    /// The time since it was last seen.
    pub fn age(&self, now: &dyn Fn() -> Option<SystemTime>) -> Option<Duration> {
        let seen = self.last_seen?;
        // A description has ages, which count back from a time of its own.
        let described = clock::time_of_descriptions().duration_since(seen);
        described
            .or_else(|_| now().unwrap_or(seen).duration_since(seen))
            .ok()
    }

    /// Whether it shows that `failure` is over.
    fn ends(&self, failure: &Self, stage: Stage) -> bool {
        if failure.is_sandbox_loop() {
            // Each round of the loop starts the containers again.
            return failure
                .last_seen
                .zip(self.last_seen)
                .is_some_and(|(loop_seen, seen)| seen > loop_seen + CURRENT);
        }
        self.passes(stage) || stage == Stage::Unknown && self.is_normal && self.about.kind != "Pod"
    }

    /// Whether it shows that the pod has got past `stage`, or is gone.
    fn passes(&self, stage: Stage) -> bool {
        match self.reason.as_str() {
            "SuccessfulCreate" => stage == Stage::Creation,
            "Scheduled" => stage <= Stage::Scheduling,
            "Pulling" => stage <= Stage::Sandbox,
            "Pulled" => stage <= Stage::Image,
            "Created" => stage <= Stage::Setup,
            "Started" => stage != Stage::Probe,
            "Killing" => self.message.starts_with("Stopping container") && stage != Stage::Ended,
            _ => false,
        }
    }

    /// The pod that a controller says it has deleted.
    pub fn deleted_pod(&self) -> Option<&str> {
        self.message.strip_prefix("Deleted pod: ")
    }

    /// Whether kubelet ended a container because its liveness or startup probe failed.
    pub fn is_probe_kill(&self, container: &str) -> bool {
        self.reason == "Killing"
            && self
                .message
                .starts_with(&format!("Container {container} failed "))
    }
}

fn first_of<'v>(event: &'v Value, pointers: &[&str]) -> &'v Value {
    let mut fields = pointers.iter().filter_map(|pointer| event.pointer(pointer));
    fields
        .find(|field| !field.is_null())
        .unwrap_or(&Value::Null)
}

/// The events about each object, oldest first.
pub fn histories<'m>(
    objects: impl Iterator<Item = Object<'m>>,
) -> BTreeMap<Involved, Vec<Event<'m>>> {
    let mut histories: BTreeMap<Involved, Vec<Event>> = BTreeMap::new();
    for event in objects
        .filter(|object| object.kind == "Event")
        .filter_map(Event::read)
    {
        histories
            .entry(event.about.clone().story())
            .or_default()
            .push(event);
    }
    for history in histories.values_mut() {
        history.sort_by_key(|event| event.last_seen);
    }
    histories
}

/// The failures in a history that no later event shows to be over, by stage and then latest first.
pub fn unresolved<'h, 'm>(history: &[&'h Event<'m>]) -> Vec<(&'h Event<'m>, Stage)> {
    let mut open: BTreeMap<Stage, Vec<&Event>> = BTreeMap::new();
    for &event in history {
        match event.failed_stage() {
            Some(stage) => open.entry(stage).or_default().push(event),
            None => open.retain(|&stage, failures| {
                failures.retain(|failure| !event.ends(failure, stage));
                !failures.is_empty()
            }),
        }
    }
    let mut failures = Vec::new();
    for (stage, mut events) in open {
        events.sort_by_key(|event| Reverse(event.last_seen));
        failures.extend(events.into_iter().map(|event| (event, stage)));
    }
    failures
}
