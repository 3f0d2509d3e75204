//! What `patch` writes, warns of and refuses for one workload, and what `check` then says.

use serde_json::{Value, json};

use crate::fixtures::{each_case, judge, strings};
use crate::support::Sandbox;

fn input(case: &Value) -> String {
    let field = |key: &str| case[key].as_str().unwrap_or_default();
    let (app, others, pod) = (field("app"), field("others"), field("pod"));
    let network = case["network"].as_str().unwrap_or("hostNetwork: true,");
    let kind = case["kind"].as_str().unwrap_or("DaemonSet");
    format!(
        "apiVersion: apps/v1\nkind: {kind}\nmetadata: {{name: a, {}}}\nspec:\n  template:
    metadata: {{labels: {{app: a}}, {}}}
    spec: {{{network} containers: [{{name: app, image: a, command: [/app], {app}}}, {others}], {pod}}}\n---\n{}\n",
        field("metadata"),
        field("pod-metadata"),
        field("beside"),
    )
}

/// It must hold all of the words, or be empty if there are none.
#[track_caller]
fn assert_says(text: &str, words: &Value) {
    let words = strings(words);
    assert_eq!(text.is_empty(), words.is_empty(), "{text}");
    for word in words {
        assert!(text.contains(word), "no {word:?} in {text}");
    }
}

#[test]
fn each_wiring_gives_its_pod_and_its_warnings() {
    each_case("wirings.toml", |case| {
        let sandbox = Sandbox::new();
        sandbox.write("in", input(case));
        for (name, text) in case["files"].as_object().into_iter().flatten() {
            sandbox.write(name, text.as_str().unwrap());
        }
        let args = case["args"].as_str().unwrap_or("--nic ens33");
        let patch = format!("podinit patch --image p:1 {args} --emit manifest");
        let ran = sandbox.run(&format!("{patch} in"));
        if case["fails"].is_array() {
            return judge(case, ran);
        }
        assert!(!ran.stderr.contains("hunter2"), "{ran:?}");
        assert_says(&ran.warnings(), &case["warns"]);
        for word in strings(&case["says"]) {
            assert!(ran.stderr.contains(word), "no {word:?} in {}", ran.stderr);
        }
        let wired = ran.ok();
        let unquoted = wired.replace(['"', '\\'], "");
        for word in strings(&case["holds"]) {
            assert!(unquoted.contains(word), "no {word:?} in {unquoted}");
        }
        for word in strings(&case["lacks"]) {
            assert!(!unquoted.contains(word), "{word:?} in {unquoted}");
        }

        sandbox.write("wired", &wired);
        assert_eq!(sandbox.run(&format!("{patch} wired")).ok(), wired);
        let undone = sandbox.run("podinit patch wired --undo --emit manifest");
        assert_eq!(undone.stderr, "");
        let mentions = |text: String| text.matches("podinit").count();
        assert_eq!(mentions(undone.ok()), mentions(input(case)));
        let edit = case["then"].as_str().unwrap_or_default();
        let checked = sandbox.run(&format!("sed -z '{edit}' wired | podinit check"));
        assert_says(&checked.stdout, &case["finds"]);
        assert_eq!(checked.status, i32::from(case["finds"].is_array()));
    });
}

#[test]
fn a_changed_config_map_in_the_input_changes_the_pod_template() {
    let workload = |files: &str| {
        let beside = format!("{{kind: ConfigMap, metadata: {{name: t}}, {files}}}");
        let patch = "podinit patch in --image p:1 --nic a --configmap t --emit manifest";
        let sandbox = Sandbox::new();
        let wired = sandbox
            .write("in", input(&json!({ "beside": beside })))
            .run(patch)
            .ok();
        wired.split("---").next().unwrap().to_owned()
    };
    let first = workload("data: {a: '1'}, binaryData: {b: AA==}");
    assert_eq!(first, workload("binaryData: {b: AA==}, data: {a: '1'}"));
    assert_ne!(first, workload("data: {a: '2'}, binaryData: {b: AA==}"));
    assert_ne!(first, workload("data: {a: '1'}, binaryData: {b: AQ==}"));
}

#[test]
fn a_kustomize_patch_says_that_it_freezes_the_variables() {
    let patch =
        "podinit patch in --image p:1 --nic a --via script --set 'B={{ env.A }}' --emit kustomize";
    let workload = input(&json!({ "app": "env: [{name: A, value: a}]" }));
    let ran = Sandbox::new().write("in", workload).run(patch);
    assert_says(
        &ran.stderr,
        &json!(["copy of the variables of container app"]),
    );
}
