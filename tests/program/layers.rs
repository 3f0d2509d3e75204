//! The rules of docs/architecture.md about which part of the code may know of which.

use std::collections::BTreeSet;

use regex_lite::Regex;
use walkdir::WalkDir;

use crate::support::repository;

/// Each layer, and those that it may use besides the helpers.
const LAYERS: [(&str, &str); 11] = [
    ("net", ""),
    ("render", "net"),
    ("run", "net render"),
    ("invocation", "net render run"),
    ("yaml", ""),
    ("k8s", "yaml"),
    ("wiring", "net render run invocation yaml k8s"),
    ("patch", "net render run invocation yaml k8s wiring"),
    ("fleet", "net render run invocation yaml k8s wiring"),
    ("check", "net render run invocation yaml k8s wiring patch"),
    (
        "cli",
        "net render run invocation yaml k8s wiring patch fleet check",
    ),
];
const HELPERS: [&str; 4] = ["diagnostic", "input", "paths", "wording"];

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

/// The top-level modules that a file names, however its imports are grouped.
fn modules_used(text: &str, depth: usize) -> BTreeSet<String> {
    let root = Regex::new(&format!("crate::|(super::){{{depth}}}")).unwrap();
    let token = Regex::new(r"\w+|[{},;]").unwrap();
    let mut used = BTreeSet::new();
    for found in root.find_iter(text) {
        let (mut nesting, mut begins_path) = (0, true);
        for token in token
            .find_iter(&text[found.end()..])
            .map(|token| token.as_str())
        {
            match token {
                "{" => nesting += 1,
                "}" => nesting -= 1,
                "," => begins_path = nesting == 1,
                name if std::mem::take(&mut begins_path) => drop(used.insert(name.to_owned())),
                _ => {}
            }
            if nesting == 0 {
                break;
            }
        }
    }
    used
}

#[test]
fn grouped_and_relative_imports_are_seen() {
    let text =
        "use crate::{a::{x, y},\n b};\nuse super::super::c::z; use super::near; crate::d::f(e)";
    assert_eq!(Vec::from_iter(modules_used(text, 2)), ["a", "b", "c", "d"]);
}

#[test]
fn each_layer_keeps_to_itself() {
    for (module, text) in sources() {
        let layer = module[0].as_str();
        let allowed = LAYERS.iter().find(|(name, _)| *name == layer);
        assert!(
            allowed.is_some() || HELPERS.contains(&layer),
            "{layer} is in no layer"
        );
        let allowed = allowed.map_or("", |(_, allowed)| allowed).split(' ');
        let allowed: Vec<&str> = allowed.chain(HELPERS).chain([layer]).collect();
        for used in modules_used(&text, module.len()) {
            assert!(allowed.contains(&used.as_str()), "{module:?} uses {used}");
        }
    }
}

#[test]
fn yaml_knows_nothing_of_kubernetes_and_k8s_nothing_of_podinit() {
    for (module, text) in sources() {
        let foreign = match module[0].as_str() {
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
        if ["wiring", "patch", "check", "fleet", "cli"].contains(&module[0].as_str()) {
            let line = text.lines().find(|line| look_up.is_match(line));
            assert_eq!(line, None, "{module:?}");
        }
    }
}
