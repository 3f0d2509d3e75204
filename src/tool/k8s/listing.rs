//! The live pods and Nodes of an input, one at a time. kubectl's JSON list is never in memory as a whole.

use std::fmt;
use std::io::{BufReader, Read};

use regex_lite::Regex;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Value, json};

use super::value::{items, text};
use super::{Manifest, Workload, kind};
use crate::base::diagnostic::{Context, Result, failure};
use crate::base::input;

/// How kubectl's list begins.
const LIST: &str = r#"^\s*\{\s*"apiVersion":\s*"v1",\s*"items":\s*\["#;

pub enum Listed {
    Pod(Workload),
    /// With nothing but its `metadata`.
    Node(Value),
}

type Visit<'a> = &'a mut dyn FnMut(Listed);

pub fn read(name: &str, mut reader: impl Read, visit: Visit) -> Result<()> {
    let cannot_read = format!("cannot read {name}");
    let mut start = Vec::new();
    (&mut reader)
        .take(100)
        .read_to_end(&mut start)
        .context(&cannot_read)?;
    let is_list = Regex::new(LIST)?.is_match(&String::from_utf8_lossy(&start));
    let mut reader = BufReader::with_capacity(1 << 16, start.as_slice().chain(reader));
    if is_list {
        let list = serde_json::Deserializer::from_reader(&mut reader).deserialize_map(List(visit));
        // serde's own message may quote the input.
        list.map_err(|error| {
            failure!(
                "{name}:{}: this is not valid JSON, or it is cut short",
                error.line()
            )
        })?;
    }
    let rest = input::read_document_from(reader).context(&cannot_read)?;
    if is_list && rest.data.trim().is_empty() {
        return Ok(());
    }
    Manifest::visit(name, &rest, |object| {
        if matches!(object.kind, "Pod" | "Node") {
            show(object.kind, object.value(), visit);
        }
    })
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

/// Reads the list, and then as a seed its `items`.
struct List<'a>(Visit<'a>);

impl<'de> DeserializeSeed<'de> for List<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, items: D) -> Result<(), D::Error> {
        items.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for List<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(key) = list.next_key::<String>()? {
            match key.as_str() {
                "items" => list.next_value_seed(List(self.0))?,
                _ => drop(list.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Value>()? {
            let kind = text(&item["kind"]).to_owned();
            show(&kind, item, self.0);
        }
        Ok(())
    }
}
