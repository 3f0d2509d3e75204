//! The text of `kubectl describe` and `kubectl get events`, read back into objects.
//!
//! People paste it in part, indented, quoted, or with prose around it. So a line is known by its own
//! words, and indentation only says which lines belong to a list above them.

mod events;
mod pod;
mod workload;

use std::time::SystemTime;

use regex_lite::Regex;
use serde_json::{Value, json};

use events::EventRow;
use pod::Description;

/// Stands for a name that the text does not give. No object can have it.
pub const UNNAMED: &str = "NAME";

/// The time at which every description is taken to have been printed.
pub fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + events::NOW
}

/// The colour codes that kubecolor adds, and the characters of a container's log that a manifest cannot hold.
const NOISE: &str = "\x1b\\[[0-9;]*m|[\x7f-\u{9f}\u{feff}\u{fffe}\u{ffff}]";

/// The pods, workloads and events in `text` as JSON, each on the line where it began, so that line numbers carry
/// over. Returns `None` if the text holds none.
///
/// A pod has its status, but only a part of its spec. What is not understood becomes an object with no kind.
pub fn to_json(text: &str) -> Option<String> {
    let text = Regex::new(NOISE).ok()?.replace_all(text, "");
    let mut lines = Lines::new(&text);
    let mut objects = Vec::new();
    let mut description = Description::default();
    while let Some(line) = lines.next() {
        if description.ends_before(&line, &lines) {
            objects.extend(std::mem::take(&mut description).into_objects());
        }
        match EventRow::read(&line, &mut lines) {
            Some(row) if row.names_its_object() => objects.push(row.into_object()),
            Some(row) => description.events.push(row),
            None if line.text.starts_with("Warning ") && description.is_in_events() => {
                objects.push(Described::unread(line.number))
            }
            None => description.read(&line, &mut lines),
        }
    }
    objects.extend(description.into_objects());
    if objects.iter().all(|object| object.value["kind"].is_null()) {
        return None;
    }

    objects.sort_by_key(|object| object.line);
    let mut json = String::new();
    let mut current_line = 1;
    for Described { line, value } in objects {
        json += &"\n".repeat(line - current_line);
        json += &value.to_string();
        current_line = line;
    }
    Some(json)
}

struct Described {
    line: usize,
    value: Value,
}

impl Described {
    /// Stands for text that may show a fault, and is not understood.
    fn unread(line: usize) -> Self {
        Self {
            line,
            value: json!({ "unread": true }),
        }
    }
}

#[derive(Clone, Copy)]
struct Line<'t> {
    number: usize,
    indent: usize,
    /// The line's text, with no white space at either end.
    text: &'t str,
}

impl<'t> Line<'t> {
    /// The two sides of `Key:  value`. Both are empty for any other line.
    fn field(&self) -> (&'t str, &'t str) {
        let (key, value) = self.text.split_once(':').unwrap_or_default();
        (key, value.trim())
    }

    fn key(&self) -> &'t str {
        self.field().0
    }
}

struct Lines<'t> {
    /// Those not yet read, the next one last.
    rest: Vec<Line<'t>>,
}

impl<'t> Lines<'t> {
    fn new(text: &'t str) -> Self {
        let mut rest = Vec::new();
        for (index, whole) in text.lines().enumerate() {
            // `>` quotes a line in Markdown and in mail.
            let start =
                whole.trim_start_matches(|c: char| c.is_whitespace() || c == '>' || c == '`');
            let text = start.trim_end().trim_end_matches("```");
            let indent = whole[..whole.len() - start.len()].chars().count();
            if !text.is_empty() {
                rest.push(Line {
                    number: index + 1,
                    indent,
                    text,
                });
            }
        }
        rest.reverse();
        Self { rest }
    }

    fn next(&mut self) -> Option<Line<'t>> {
        self.rest.pop()
    }

    fn next_key(&self) -> &'t str {
        self.rest.last().map_or("", Line::key)
    }

    /// Takes lines for as long as `belongs` accepts them.
    fn take_while(&mut self, mut belongs: impl FnMut(&Line) -> bool) -> Vec<&'t str> {
        let mut taken = Vec::new();
        while let Some(line) = self.rest.pop_if(|line| belongs(line)) {
            taken.push(line.text);
        }
        taken
    }
}
