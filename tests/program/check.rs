//! `podinit check`

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{data, files_in};
use crate::support::{Sandbox, prerequisite};

fn findings(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    let ran = sandbox.run(&format!("podinit check --format json {file}"));
    let findings = serde_json::from_str::<Value>(&ran.stdout).unwrap()["findings"]
        .as_array()
        .unwrap()
        .clone();
    assert_eq!(ran.status, i32::from(!findings.is_empty()), "{ran:?}");
    findings
}

/// A line that ends in `# finds: RULE, WORDS...` must be flagged, and no other may be.
#[test]
fn each_file_gives_the_findings_that_its_comments_name() {
    let sandbox = Sandbox::new();
    for file in files_in("check") {
        let text = fs::read_to_string(&file).unwrap();
        let wanted: Vec<_> = text
            .lines()
            .zip(1..)
            .filter_map(|(line, n)| Some((n, line.split_once("# finds: ")?.1)))
            .collect();
        let found = findings(sandbox.write("in.yaml", &text), "in.yaml");
        assert_eq!(found.len(), wanted.len(), "{file:?}: {found:#?}");
        for (finding, (line, words)) in found.iter().zip(wanted) {
            let said = ["rule", "message", "remedy"]
                .map(|field| finding[field].as_str().unwrap())
                .join(" ");
            assert!(
                finding["line"] == line && finding["fixable"] == words.contains("fixable"),
                "{file:?}:{line}: {finding:#}"
            );
            assert!(
                words
                    .split(", ")
                    .all(|word| word == "fixable" || said.contains(word)),
                "{file:?}:{line}: {said}"
            );
        }

        sandbox
            .run("fix() { podinit check --fix --emit manifest $1 || test $? = 1; }; fix in.yaml >once; fix once >twice")
            .ok();
        assert_eq!(sandbox.read("once"), sandbox.read("twice"), "{file:?}");
        assert_eq!(
            findings(&sandbox, "once").len(),
            found
                .iter()
                .filter(|finding| finding["fixable"] == false)
                .count(),
            "{file:?}"
        );
    }
}

#[test]
fn what_patch_makes_is_quiet() {
    let sandbox = Sandbox::new();
    for file in files_in("workloads") {
        for via in crate::patch::VIAS {
            let patch = format!(
                "podinit patch {} {} --via {via} --emit manifest",
                file.display(),
                crate::patch::FLAGS
            );
            assert_eq!(sandbox.run(&format!("{patch} | podinit check")).ok(), "");
        }
    }
}

#[test]
fn the_three_forms_of_a_fix_agree() {
    if !crate::patch::has_kubectl() {
        return;
    }
    let sandbox = Sandbox::new().with_examples();
    for example in ["busybox", "multus"] {
        let file = format!("examples/{example}/faulty.yaml");
        crate::patch::assert_forms_agree(&sandbox, &file, |emit| {
            format!("podinit check {file} --fix --emit {emit} || test $? = 1")
        });
    }
}

#[test]
fn a_patch_is_for_one_workload() {
    let sandbox = Sandbox::new().with_examples();
    let check = "podinit check examples/*/faulty.yaml --fix";
    assert!(
        sandbox
            .run(check)
            .stderr
            .contains("Deployment/test, DaemonSet/multus")
    );
    assert_eq!(
        sandbox.run(&format!("{check} --workload ds/multus")).stdout,
        sandbox.read("examples/multus/patch.yaml")
    );
    assert_eq!(
        sandbox
            .run(&format!(
                "({check} --emit manifest || true) | podinit check"
            ))
            .ok(),
        ""
    );
}

#[test]
fn an_unreadable_file_hides_no_other_findings() {
    let sandbox = Sandbox::new().with_examples();
    sandbox
        .write("in/a.yaml", "a: [")
        .write("in/values.yaml", "replicas: 2")
        .write("in/.git/x.yaml", "[")
        .write("in/notes.txt", "[");
    let ran = sandbox.run(
        "mkdir in/z; cp examples/busybox/faulty.yaml in/z/b.yml; podinit check in missing.yaml",
    );
    assert!(
        ran.status == 2 && ran.stdout.starts_with("in/z/b.yml:16: no-command: "),
        "{ran:?}"
    );
    assert!(
        ran.stderr.lines().count() == 2
            && ran.stderr.contains("in/a.yaml:")
            && ran.stderr.contains("missing.yaml"),
        "{ran:?}"
    );
    assert_eq!(
        sandbox.run("podinit check in/z --ignore no-command").ok(),
        ""
    );
    sandbox
        .run("podinit check in/z --ignore no-comand")
        .fails(2, &["no-command"]);
    sandbox
        .run("podinit check </dev/null")
        .fails(2, &["no Kubernetes object"]);
}

#[test]
fn each_workload_gets_the_verdict_of_its_own_template_also_after_a_runaway() {
    let sandbox = Sandbox::new().with_examples();
    let wired = sandbox
        .run("podinit patch examples/demo/daemonset.yaml --image i --set 'A=a b' --via script --emit manifest")
        .ok();
    let runaway = "{% set n = namespace(s='x') %}{% for a in range(40) %}{% set n.s = n.s ~ n.s %}{% endfor %}";
    let templates = ["{{ first }}", runaway, "fine", "{{ last }}"];
    for (index, template) in templates.iter().enumerate() {
        let text = wired.replace("A=a b", &format!("A={template}"));
        sandbox.write(&format!("{index}.yaml"), text);
    }
    let found = findings(&sandbox, "0.yaml 1.yaml 2.yaml 3.yaml");
    let wanted = [
        ("0.yaml", "first"),
        ("1.yaml", "limit on memory"),
        ("3.yaml", "last"),
    ];
    assert_eq!(found.len(), wanted.len(), "{found:?}");
    for (finding, (file, word)) in found.iter().zip(wanted) {
        assert_eq!(finding["file"], file);
        assert!(
            finding["message"].as_str().unwrap().contains(word),
            "{finding}"
        );
    }
}

#[test]
fn a_template_that_the_guard_must_stop_hides_no_other_findings() {
    let sandbox = Sandbox::new().with_examples();
    let nested = "{% set n = namespace(l=[]) %}{% for a in range(99999) %}{% set n.l = [n.l, 'x' * 500 ~ a] %}{% endfor %}";
    let wired = sandbox
        .run("podinit patch examples/demo/daemonset.yaml --image i --set 'A=a b' --via script --emit manifest")
        .ok();
    sandbox.write(
        "runaway.yaml",
        wired.replace("A=a b", &format!("A={nested}")),
    );
    let found = findings(&sandbox, "runaway.yaml examples/busybox/faulty.yaml");
    assert_eq!(
        [&found[0]["rule"], &found[1]["rule"]],
        ["podinit-wiring", "no-command"]
    );
    assert!(
        found[0]["message"]
            .as_str()
            .unwrap()
            .contains("--set A: the template passes the limit on memory")
    );

    let patch = format!(
        "podinit patch examples/demo/daemonset.yaml --image i --set \"A={nested}\" --log-file log"
    );
    assert_eq!(
        sandbox.run(&patch).fails(1, &["limit on memory"]),
        sandbox.read("log")
    );
}

#[test]
fn colour_is_for_a_terminal_without_no_color() {
    if !prerequisite::runs("script(1)", &["script", "--version"]) {
        return;
    }
    let sandbox = Sandbox::new().with_examples();
    let on_terminal = |env: &str| {
        sandbox
            .run(&format!(
                "{env} script -qc 'podinit check examples/busybox/faulty.yaml' /dev/null"
            ))
            .stdout
    };
    assert!(on_terminal("").contains("\x1b[1;31mno-command"));
    assert!(on_terminal("NO_COLOR=1").contains(": no-command: "));
}

#[test]
fn sarif_is_valid_against_its_schema() {
    let schema = std::env::var("SARIF_SCHEMA").unwrap_or_default();
    let probe = [
        "/usr/bin/python3",
        "-c",
        "import jsonschema, sys; open(sys.argv[1])",
        &schema,
    ];
    if !prerequisite::runs(
        "python3-jsonschema, and the schema's path in SARIF_SCHEMA",
        &probe,
    ) {
        return;
    }
    let sandbox = Sandbox::new();
    let check = format!(
        "cp -r {} 'my files'; podinit check --format sarif 'my files' missing >out || test $? = 2",
        data("check").display()
    );
    sandbox
        .run(&format!(
            "{check}; /usr/bin/python3 -m jsonschema --instance out {schema}"
        ))
        .ok();
    let run = &sandbox.run("cat out").json()["runs"][0];
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "my%20files/host-sysctl.yaml"
    );
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_workload_takes_in_its_pods_and_their_events() {
    let crashing = |name: &str, owner: &str| {
        json!({
            "kind": "Pod", "metadata": { "name": name, "ownerReferences": [{ "kind": "DaemonSet", "name": owner }] },
            "spec": { "containers": [{ "name": "a", "image": "a" }] },
            "status": { "containerStatuses": [{ "name": "a", "state": { "terminated": { "exitCode": 1 } } }] },
        })
    };
    let event = |pod: &str| {
        json!({
            "kind": "Event", "involvedObject": { "kind": "Pod", "name": pod }, "reason": "FailedScheduling", "message": "no node",
        })
    };
    let items = [
        crashing("one", "web"),
        crashing("web-x", "other"),
        event("web-6d4cf56db6-7xk2p"),
        event("web-api-7xk2p"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("in", json!({ "kind": "List", "items": items }).to_string());
    let ran = sandbox.run("podinit check in --workload web --format json");
    let found: Value = serde_json::from_str(&ran.stdout).unwrap();
    let objects = Vec::from_iter(
        found["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| &one["object"]),
    );
    assert_eq!(objects, ["Pod/one", "Pod/web-6d4cf56db6-7xk2p"]);
    sandbox
        .write("empty", "")
        .run("podinit check empty")
        .fails(2, &["holds no Kubernetes object"]);
}
