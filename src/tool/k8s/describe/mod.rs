//! The text of `kubectl describe` and `kubectl get events`, read back into objects.
//!
//! People paste it in part, indented, quoted, or with prose around it. So a line is known by its own
//! words, and indentation only says which lines belong to a list above them.

mod described;
mod events;
mod lines;
mod pod;
mod workload;

use regex_lite::Regex;

use described::Described;
pub use described::UNNAMED;
use events::EventRow;
use lines::Lines;
use pod::Description;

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
