//! The rules of docs/architecture.md about which part of the code may know of which.

use std::collections::{BTreeMap, BTreeSet};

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

/// Which of a folder's modules each of them uses. A name that the folder's `mod.rs` passes on counts for its own module.
fn uses_within(
    folder: &[&str],
    sources: &[(Vec<String>, String)],
) -> BTreeMap<String, BTreeSet<String>> {
    let word = Regex::new(r"\w+").unwrap();
    let mut files: Vec<_> = sources.iter().collect();
    files.retain(|(module, _)| module.len() >= folder.len() && module[..folder.len()] == *folder);
    let mut owners = BTreeMap::new();
    for (module, text) in &files {
        if let Some(child) = module.get(folder.len()) {
            owners.insert(child.as_str(), child.as_str());
            continue;
        }
        let passed_on = Regex::new(r"(\w+)::(\w+|\{[^}]*\})").unwrap();
        for found in passed_on.captures_iter(text) {
            let [child, names] = found.extract().1;
            owners.extend(word.find_iter(names).map(|name| (name.as_str(), child)));
        }
    }
    let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (module, text) in files.iter().filter(|file| file.0.len() > folder.len()) {
        let (depth, path) = (module.len() - folder.len(), folder.join("::"));
        let named = format!(r"[^:](?:crate::{path}::|(?:super::){{{depth}}})(\w+|\{{[^;]*)");
        for found in Regex::new(&named).unwrap().captures_iter(text) {
            let names = word.find_iter(&found[1]);
            let used = names.filter_map(|name| owners.get(name.as_str()));
            let entry = uses.entry(module[folder.len()].clone()).or_default();
            entry.extend(used.map(|owner| owner.to_string()));
        }
    }
    uses
}

/// All that `start` uses, directly or not.
fn reached_from(start: &str, uses: &BTreeMap<String, BTreeSet<String>>) -> BTreeSet<String> {
    let (mut reached, mut next) = (BTreeSet::new(), vec![start]);
    while let Some(module) = next.pop() {
        for used in uses.get(module).into_iter().flatten() {
            if reached.insert(used.clone()) {
                next.push(used);
            }
        }
    }
    reached
}

#[test]
fn no_cycle_within_a_layer_has_more_than_two_files() {
    let (sources, mut edges) = (sources(), 0);
    for (layer, _) in LAYERS {
        let uses = uses_within(&layer.split("::").collect::<Vec<_>>(), &sources);
        edges += uses.values().flatten().count();
        for module in uses.keys() {
            let mut cycle = reached_from(module, &uses);
            cycle.retain(|other| reached_from(other, &uses).contains(module));
            assert!(cycle.len() <= 2, "in {layer}: {cycle:?}");
        }
    }
    assert!(edges > 300, "only {edges} uses were found");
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
