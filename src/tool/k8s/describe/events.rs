//! A row of an events table.
//!
//! `kubectl describe` prints `TYPE REASON AGE FROM MESSAGE`. `kubectl get events` and `kubectl events`
//! print `[NAMESPACE] AGE TYPE REASON KIND/NAME MESSAGE`.
//!
//! ```text
//! Warning  BackOff  5s (x3 over 40s)  kubelet  Back-off restarting failed container app
//! 5s  Warning  BackOff  pod/demo-7xk2p  Back-off restarting failed container app
//! ```

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::described::{Described, UNNAMED};
use super::lines::{Line, Lines};
use crate::tool::k8s::clock::EPOCH_TO_DESCRIPTIONS;
use crate::tool::k8s::event::Involved;
use crate::tool::k8s::kind::{is_spelling_of, workload_kinds};

/// How long the API server keeps an event.
const EVENT_LIFE: Duration = Duration::from_secs(3600);

pub struct EventRow {
    line: usize,
    pub about: Option<Involved>,
    kind: String,
    reason: String,
    age: Age,
    /// Such as `spec.containers{app}`.
    field_path: Option<String>,
    message: String,
}

/// `5s`, or `5s (x3 over 40s)`.
#[derive(Default)]
struct Age {
    last: Duration,
    first: Duration,
    count: u64,
}

impl EventRow {
    /// Takes the further lines of its message from `lines`.
    pub fn read(line: &Line, lines: &mut Lines) -> Option<Self> {
        let mut row = Self::parse(line)?;
        let mut last_number = line.number;
        let more = lines.take_while(|next| {
            last_number += 1;
            next.number == last_number
                && !matches!(next.key(), "Name" | "Events")
                && !next.text.starts_with(['$', '~'])
                && !next.text.starts_with("Warning  ")
                && Self::parse(next).is_none()
        });
        for text in more {
            row.message += " ";
            row.message += text;
        }
        Some(row)
    }

    fn parse(line: &Line) -> Option<Self> {
        let words: Vec<&str> = line.text.split_whitespace().collect();
        let at = words
            .iter()
            .take(6)
            .position(|word| matches!(*word, "Normal" | "Warning"))?;
        let (before, [kind, reason, after @ ..]) = words.split_at(at) else {
            return None;
        };
        let (about, age, message) = if before.is_empty() {
            let (age, rest) = Age::parse(after)?;
            // Older releases print the source as `kubelet, NODE`.
            let source_words = if rest.first()?.ends_with(',') { 2 } else { 1 };
            (None, age, rest.get(source_words..)?)
        } else {
            let (namespace, age) = match (Age::parse(before), before) {
                (Some((age, [])), _) => ("", age),
                (_, [namespace, age @ ..]) => (*namespace, Age::parse(age)?.0),
                (_, []) => return None,
            };
            let (object, message) = after.split_first()?;
            (Some(involved(namespace, object)?), age, message)
        };
        let (field_path, message) = match message {
            [first, rest @ ..] if first.starts_with("spec.") && first.ends_with("}:") => {
                (first.strip_suffix(':'), rest)
            }
            _ => (None, message),
        };
        Some(Self {
            line: line.number,
            about,
            kind: (*kind).into(),
            reason: (*reason).into(),
            age,
            field_path: field_path.map(String::from),
            message: message.join(" "),
        })
    }

    pub fn names_its_object(&self) -> bool {
        self.about.is_some()
    }

    /// The namespace and name of the pod, where the scheduler or kubelet mentions them.
    pub fn mentioned_pod(&self) -> Option<(&str, &str)> {
        if let Some(rest) = self.message.strip_prefix("Successfully assigned ") {
            return rest.split(' ').next()?.split_once('/');
        }
        let (_, rest) = self.message.split_once(" in pod ")?;
        let (name, namespace) = rest.split_once('(')?.0.split_once('_')?;
        Some((namespace, name))
    }

    pub fn into_object(self) -> Described {
        let mut about = match self.about {
            Some(about) => {
                json!({ "kind": about.kind, "name": about.name, "namespace": about.namespace })
            }
            None => json!({ "kind": "Pod", "name": UNNAMED }),
        };
        about["fieldPath"] = self.field_path.into();
        let value = json!({
            "kind": "Event",
            "involvedObject": about,
            "type": self.kind,
            "reason": self.reason,
            "message": self.message,
            "count": self.age.count,
            "firstTimestamp": timestamp(self.age.first),
            "lastTimestamp": timestamp(self.age.last),
        });
        Described {
            line: self.line,
            value,
        }
    }
}

/// A time by which a pod's latest container had started. `events` are all that its description lists.
pub fn last_start(events: &[EventRow]) -> Option<String> {
    if events.is_empty() {
        // Even the event of its start has expired.
        return Some(timestamp(EVENT_LIFE));
    }
    let starts = events.iter().filter(|row| row.reason == "Started");
    starts.map(|row| row.age.last).min().map(timestamp)
}

fn involved(namespace: &str, object: &str) -> Option<Involved> {
    let (spelling, name) = object.split_once('/')?;
    let kind = workload_kinds().find(|kind| is_spelling_of(spelling, kind));
    Some(Involved {
        kind: kind.unwrap_or(spelling).into(),
        name: name.into(),
        namespace: namespace.into(),
    })
}

fn timestamp(age: Duration) -> String {
    humantime::format_rfc3339(SystemTime::UNIX_EPOCH + EPOCH_TO_DESCRIPTIONS.saturating_sub(age))
        .to_string()
}

impl Age {
    /// The age at the start of `words`, and the words after it.
    fn parse<'w>(words: &'w [&'w str]) -> Option<(Self, &'w [&'w str])> {
        let (last, rest) = words.split_first()?;
        let last = duration(last)?;
        if let [times, "over", first, rest @ ..] = rest {
            let count = times.strip_prefix("(x")?.parse().ok()?;
            let first = duration(first.strip_suffix(')')?)?;
            return Some((Self { last, first, count }, rest));
        }
        Some((
            Self {
                last,
                first: last,
                count: 1,
            },
            rest,
        ))
    }
}

fn duration(word: &str) -> Option<Duration> {
    match word {
        // The event has no time. In practice it is the scheduler's, which come first.
        "<unknown>" => Some(EPOCH_TO_DESCRIPTIONS),
        // The node's clock is ahead.
        "<invalid>" => Some(Duration::ZERO),
        _ => humantime::parse_duration(word).ok(),
    }
}
