//! The rules of docs/architecture.md about which part of the code may know of which.

use std::collections::BTreeSet;

use regex_lite::Regex;
use walkdir::WalkDir;

use crate::support::repository;

/// Each layer, and those of its own half that it may use. All may use `base`, and `tool` may use `node`.
const LAYERS: [(&str, &str); 14] = [
    ("node::net", ""),
    ("node::render", "net"),
    ("node::run", "net render"),
    ("node::cli", "net render run"),
    ("tool::text", ""),
    ("tool::yaml", ""),
    ("tool::k8s", "text yaml"),
    ("tool::invocation", ""),
    ("tool::wiring", "text yaml k8s"),
    ("tool::trial", "text k8s wiring"),
    ("tool::patch", "text yaml k8s trial wiring"),
    ("tool::fleet", "text yaml k8s wiring"),
    ("tool::check", "text yaml k8s trial wiring patch"),
    ("tool::cli", "text yaml k8s wiring patch fleet check"),
];

/// The module path and text of each file below `src`, but for the crate's roots.
fn sources() -> Vec<(Vec<String>, String)> {
    let root = repository().join("src");
    let mut sources = Vec::new();
    for entry in WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let relative = entry.path().strip_prefix(&root).unwrap().with_extension("");
        let mut module: Vec<String> = relative
            .iter()
            .map(|part| part.display().to_string())
            .collect();
        module.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
        if entry.file_type().is_file() && !module.is_empty() {
            sources.push((module, std::fs::read_to_string(entry.path()).unwrap()));
        }
    }
    assert!(sources.len() > 100);
    sources
}

/// The half and the layer of each module that a file names. Imports must name both, and so cannot be grouped above that.
fn layers_used(text: &str, depth: usize) -> BTreeSet<(String, String)> {
    let too_high = format!(r"crate::(\w+::)?\{{|(super::){{{}}}", depth - 1);
    let found = Regex::new(&too_high).unwrap().find(text);
    assert!(found.is_none(), "{found:?} in {text}");
    let path = Regex::new(r"crate::(\w+)::(\w+)").unwrap();
    let all = path.captures_iter(text);
    all.map(|found| (found[1].into(), found[2].into()))
        .collect()
}

#[test]
fn each_layer_keeps_to_itself() {
    for (module, text) in sources() {
        let half = module[0].as_str();
        assert!(["base", "node", "tool"].contains(&half), "{module:?}");
        // The fuzz targets reach into every layer.
        let Some(layer) = module.get(1).filter(|&layer| layer != "fuzz") else {
            continue;
        };
        let name = format!("{half}::{layer}");
        let allowed = LAYERS.iter().find(|(known, _)| *known == name);
        assert!(allowed.is_some() || half == "base", "{name} is no layer");
        let mut allowed = Vec::from_iter(allowed.map_or("", |(_, list)| list).split(' '));
        allowed.push(layer);
        let knows_node = half == "tool" && !["yaml", "k8s"].contains(&layer.as_str());
        for (other_half, other) in layers_used(&text, module.len()) {
            let is_allowed = other_half == "base"
                || other_half == "node" && knows_node
                || other_half == half && allowed.contains(&other.as_str());
            assert!(is_allowed, "{module:?} uses {other_half}::{other}");
        }
    }
}

#[test]
fn yaml_knows_nothing_of_kubernetes_and_k8s_nothing_of_podinit() {
    for (module, text) in sources() {
        let foreign = match module.get(1).map_or("", String::as_str) {
            "yaml" => ["kube", "k8s", "podinit", "helm"].as_slice(),
            "k8s" => &[r"podinit\b"],
            _ => &[],
        };
        for word in foreign {
            let is_named = Regex::new(word).unwrap().is_match(&text.to_lowercase());
            assert!(!is_named, "{module:?}: {word}");
        }
    }
}

#[test]
fn only_k8s_indexes_an_object_by_a_string() {
    let look_up =
        Regex::new(r#"[\w\])?]\[&?("|format!)|\.(get|get_mut|pointer|pointer_mut)\(&?("|format!)"#)
            .unwrap();
    assert!(look_up.is_match(r#"pod.0["spec"]"#) && look_up.is_match(r#"a.pointer("/b")"#));
    for (module, text) in sources() {
        let is_test = ["merge_model", "random_edits", "reference", "schema"]
            .map(String::from)
            .contains(module.last().unwrap());
        let layer = module.get(1).map_or("", String::as_str);
        if ["trial", "wiring", "patch", "check", "fleet", "cli"].contains(&layer) && !is_test {
            let line = text
                .lines()
                .find(|line| look_up.is_match(line) && !line.contains("// "));
            assert_eq!(line, None, "{module:?}");
        }
    }
}
