//! The live pods and Nodes of an input, one at a time. kubectl's JSON list is never in memory as a whole.

use std::io::{self, Read};

use regex_lite::Regex;
use serde_json::{Deserializer, Value, json};

use super::value::{items, text};
use super::{Manifest, Workload, kind};
use crate::base::diagnostic::{Context, Result};
use crate::base::input::{self, MIB};

/// How kubectl's list begins.
const LIST: &str = r#"^\s*\{\s*"apiVersion":\s*"v1",\s*"items":\s*\["#;

/// How much of a list is in memory at once. From an item that is larger, the list is read as a whole.
const WINDOW: usize = 4 * MIB;

pub enum Listed {
    Pod(Workload),
    /// With nothing but its `metadata`.
    Node(Value),
}

type Visit<'a> = &'a mut dyn FnMut(Listed);

pub fn read(name: &str, mut reader: impl Read, visit: Visit) -> Result<()> {
    let rest = take_items(&mut reader, visit)
        .and_then(|start| input::read_document_from(start.as_slice().chain(reader)))
        .with_context(|| format!("cannot read {name}"))?;
    Manifest::visit(name, &rest, |object| {
        if matches!(object.kind, "Pod" | "Node") {
            show(object.kind, object.value(), visit);
        }
    })
}

/// Shows the items of kubectl's list for as long as each is followed by a comma. Returns all else that it has read,
/// with empty lines in place of those items, so that the usual reader can go on and name the line of any error.
///
/// The items are parsed from a window because `serde_json::from_reader` takes three times as long.
fn take_items(reader: &mut impl Read, visit: Visit) -> Result<Vec<u8>> {
    let mut window = Vec::new();
    fill(&mut window, reader)?;
    let start = String::from_utf8_lossy(&window[..window.len().min(100)]);
    let Some(head_end) = Regex::new(LIST)?.find(&start).map(|head| head.end()) else {
        return Ok(window);
    };
    let mut left: Vec<_> = window.drain(..head_end).collect();
    loop {
        let mut rest = window.as_slice();
        while let Some((item, after)) = item_before_comma(rest) {
            let kind = text(&item["kind"]).to_owned();
            show(&kind, item, visit);
            rest = after;
        }
        let used = window.len() - rest.len();
        if used == 0 {
            return Ok([left, window].concat());
        }
        left.extend(window[..used].iter().filter(|&&byte| byte == b'\n'));
        window.drain(..used);
        fill(&mut window, reader)?;
    }
}

fn fill(window: &mut Vec<u8>, reader: &mut impl Read) -> io::Result<usize> {
    let room = WINDOW - window.len();
    reader.take(room as u64).read_to_end(window)
}

/// The JSON value that `bytes` start with, and the bytes after its comma.
fn item_before_comma(bytes: &[u8]) -> Option<(Value, &[u8])> {
    let mut values = Deserializer::from_slice(bytes).into_iter();
    let item = values.next()?.ok()?;
    let after = bytes[values.byte_offset()..].trim_ascii_start();
    Some((item, after.strip_prefix(b",")?))
}

/// The items of a `PodList` have no kind of their own.
fn show(kind: &str, object: Value, visit: Visit) {
    match kind {
        _ if !kind::is_built_in(text(&object["apiVersion"])) => {}
        "Pod" | ""
            if object["status"].is_object()
                && (kind == "Pod" || object["spec"]["containers"].is_array()) =>
        {
            visit(Listed::Pod(Workload::from_pod(object)))
        }
        "Node" => visit(Listed::Node(json!({ "metadata": object["metadata"] }))),
        _ => items(&object["items"])
            .iter()
            .for_each(|item| show(text(&item["kind"]), item.clone(), visit)),
    }
}
