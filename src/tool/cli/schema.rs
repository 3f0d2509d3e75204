//! docs/wiring.schema.json, written from the same definitions as `--help`.

use clap::{Arg, ArgAction};
use serde_json::{Map, Value, json};

use super::reference::assert_current;
use crate::node::net::KEYS;
use crate::tool::wiring::file::key_of;

#[test]
fn the_schema_beside_the_reference_is_current() {
    assert_current("wiring.schema.json", &format!("{:#}\n", schema()));
}

fn schema() -> Value {
    let mut cli = super::definition();
    cli.build();
    let flags = cli.find_subcommand("patch").unwrap().get_arguments();
    let keys: Map<_, _> = flags
        .filter_map(|flag| Some((key_of(flag)?, value_of(flag))))
        .collect();
    let mut defaults = Map::from_iter(keys.keys().map(|key| {
        (
            key.clone(),
            json!({ "$ref": format!("#/definitions/target/properties/{key}") }),
        )
    }));
    defaults.insert(
        "targets".into(),
        one_or_many(json!({ "$ref": "#/definitions/target" })),
    );
    let only =
        |keys| json!({ "type": "object", "additionalProperties": false, "properties": keys });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "podinit wiring file",
        "type": "object",
        "required": ["apiVersion", "kind", "spec"],
        "additionalProperties": false,
        "properties": {
            "apiVersion": { "const": "podinit/v1" },
            "kind": { "const": "Wiring" },
            "metadata": {},
            "spec": only(defaults),
        },
        "definitions": {
            // podinit takes a value as it is written, where a validator may see a number or a boolean.
            "text": { "type": ["string", "number", "boolean"] },
            "target": only(keys),
        },
    })
}

fn one_or_many(item: Value) -> Value {
    json!({ "anyOf": [item, { "type": "array", "items": item }] })
}

fn value_of(flag: &Arg) -> Value {
    let long = flag.get_long().unwrap();
    let text = json!({ "$ref": "#/definitions/text" });
    let choices: Vec<_> = flag
        .get_possible_values()
        .iter()
        .map(|choice| choice.get_name().to_owned())
        .collect();
    let forms = match flag.get_action() {
        ArgAction::SetTrue => vec![
            json!({ "type": "boolean" }),
            json!({ "enum": ["true", "false", "yes", "no", "on", "off", 1, 0] }),
        ],
        _ if long == "set" => vec![json!({ "type": "object", "additionalProperties": text })],
        _ if long == "resources" => vec![text, json!({ "type": "object" })],
        _ if KEYS.iter().any(|key| key.flag == long) => vec![one_or_many(text)],
        _ if !choices.is_empty() => vec![json!({ "enum": choices })],
        ArgAction::Append => vec![one_or_many(text)],
        _ => vec![text],
    };
    let forms = [forms, vec![json!({ "type": "null" })]].concat();
    json!({ "description": flag.get_help().unwrap().to_string(), "anyOf": forms })
}
