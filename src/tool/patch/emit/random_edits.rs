//! Random edits for the editor's property test and its fuzz target.

use serde_json::{Value, json};

use super::merge_model::check_strategic_patch;
use super::{EditedManifest, json_patch};
use crate::base::input::decode;
use crate::tool::k8s::Manifest;

/// A source of choices: each call gives a number below its argument.
pub type Choose<'a> = &'a mut dyn FnMut(usize) -> usize;

const WORDS: [&str; 20] = [
    "name",
    "env",
    "a",
    "b",
    "on",
    "0644",
    "",
    "two words",
    "é",
    "a: b",
    "#x",
    "- x",
    "x\ny\n",
    "\"q\"",
    "it's",
    "$(A)",
    "[",
    "<<",
    "podinit",
    "\u{85}",
];

pub fn random_value(choose: Choose, depth: usize) -> Value {
    match choose(if depth == 0 { 4 } else { 8 }) {
        0 => [json!(null), json!(true), json!(420), json!(-1.5)][choose(4)].clone(),
        1..4 => WORDS[choose(WORDS.len())].into(),
        4 | 5 => (0..choose(4))
            .map(|_| random_value(choose, depth - 1))
            .collect(),
        _ => (0..choose(4))
            .map(|_| (WORDS[choose(WORDS.len())], random_value(choose, depth - 1)))
            .collect(),
    }
}

fn mutate(value: &mut Value, choose: Choose) {
    match (value, choose(8)) {
        (Value::Array(items), 0) => items.insert(choose(items.len() + 1), random_value(choose, 2)),
        (Value::Array(items), 1) if !items.is_empty() => {
            items.remove(choose(items.len()));
        }
        (Value::Array(items), 3..) if !items.is_empty() => {
            let index = choose(items.len());
            mutate(&mut items[index], choose);
        }
        (Value::Object(map), 0) => {
            map.insert(WORDS[choose(WORDS.len())].into(), random_value(choose, 2));
        }
        (Value::Object(map), step @ (1 | 3..)) if !map.is_empty() => {
            let key = map
                .keys()
                .nth(choose(map.len()))
                .cloned()
                .unwrap_or_default();
            if step == 1 {
                map.shift_remove(&key);
            } else {
                mutate(&mut map[&key], choose);
            }
        }
        (value, _) => *value = random_value(choose, 2),
    }
}

/// Edits the `spec` of the first object in `text`. Panics if the result is wrong; a refusal is an `Err`.
pub fn edit_at_random(text: &str, choose: Choose) -> crate::base::diagnostic::Result<String> {
    let input = decode(text.as_bytes())?;
    let manifest = Manifest::parse("trial", &input)?;
    let Some(object) = manifest.objects().next() else {
        crate::base::diagnostic::bail!("no object")
    };
    let mut after = object.value();
    for _ in 0..=choose(5) {
        mutate(&mut after["spec"], choose);
    }
    assert_eq!(
        json_patch(object, &after) == "[]\n",
        object.value() == after
    );
    check_strategic_patch(object, &after);

    let mut rewrite = EditedManifest::new(&manifest);
    rewrite.change(object, after.clone());
    let edited = rewrite.finish()?;
    let output = decode(edited.as_bytes())?;
    let reread =
        Manifest::parse("edited", &output).unwrap_or_else(|error| panic!("{error}\n{edited}"));
    let others = manifest.objects().skip(1).map(|other| other.value());
    assert!(
        reread
            .objects()
            .map(|object| object.value())
            .eq([after].into_iter().chain(others)),
        "{edited}"
    );
    Ok(edited)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tool::yaml::YamlStyle;

    /// `value` after a key's colon, in a random mix of block and flow style, with comments.
    fn write(value: &Value, column: usize, format: &YamlStyle, choose: Choose) -> String {
        let inner = column
            + if value.is_array() {
                format.list_indent
            } else {
                format.map_indent
            };
        let mut text = String::new();
        match value {
            Value::Object(map) if !map.is_empty() && choose(4) > 0 => {
                for (key, value) in map {
                    let comment = if choose(4) == 0 {
                        format.line(choose(8)) + "# note"
                    } else {
                        String::new()
                    };
                    let key = format.block(&key.as_str().into(), 0);
                    text += &format!(
                        "{comment}{}{key}:{}",
                        format.line(inner),
                        write(value, inner, format, choose)
                    );
                }
            }
            Value::Array(items) if !items.is_empty() && choose(4) > 0 => {
                for item in items {
                    text += &format.line(inner);
                    text += &match choose(2) {
                        0 => format.item(item, inner),
                        _ => format!("-{}", write(item, inner + 1, format, choose)),
                    };
                }
            }
            Value::String(_) => {
                text = YamlStyle {
                    literals: true,
                    ..*format
                }
                .after_colon(value, column + 8)
            }
            Value::Null if choose(2) == 0 => {}
            _ => {
                let indent = " ".repeat(column + 1);
                text = format!(
                    " {}{}",
                    format.flow(value, [None, Some(&*indent)][choose(2)]),
                    ["", "  # why", " "][choose(3)]
                );
            }
        }
        text
    }

    #[test]
    fn any_edit_of_any_layout_succeeds_and_leaves_the_rest_alone() {
        for seed in 0..6000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let choose = &mut |below: usize| rng.usize(..below);
            let newline = ["\n", "\r\n"][choose(2)];
            let format = YamlStyle {
                newline,
                map_indent: 1 + choose(4),
                list_indent: choose(4),
                ..YamlStyle::default()
            };
            let spec = json!({ "a": random_value(choose, 3), "env": [random_value(choose, 2), random_value(choose, 2)] });
            let (head, body, tail) = match choose(5) {
                0 => {
                    let json = YamlStyle {
                        json: true,
                        ..format
                    };
                    (
                        "{\"kind\": \"Pod\", \"spec\": ".to_owned(),
                        json.flow(&spec, [None, Some("")][choose(2)]),
                        "}".to_owned(),
                    )
                }
                _ => (
                    format!(
                        "{}kind: Role\n---\n# head\nkind: 'Pod'\nspec:",
                        ["", "\u{feff}"][choose(2)]
                    )
                    .replace('\n', newline),
                    write(&spec, 0, &format, choose),
                    ["", "\nstatus: {x: 0644}\n---\nkind:   Pod # other\n"][choose(2)]
                        .replace('\n', newline),
                ),
            };
            let text = format!("{head}{body}{tail}");
            let input = decode(text.as_bytes()).unwrap();
            let manifest = Manifest::parse("generated", &input)
                .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
            assert_eq!(
                manifest.objects().next().unwrap().value()["spec"],
                spec,
                "seed {seed}\n{text}"
            );

            let edited = edit_at_random(&text, choose)
                .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
            assert!(
                edited.starts_with(&head) && edited.ends_with(&tail),
                "seed {seed}\n{edited}"
            );
            assert_eq!(
                edited.matches("\r\n").count(),
                if newline == "\n" {
                    0
                } else {
                    edited.matches('\n').count()
                }
            );
        }
    }
}
