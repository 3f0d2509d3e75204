//! `podinit check` on the text of `kubectl describe` and `kubectl get events`, and on live objects.

use serde_json::Value;

use crate::fixtures::data;
use crate::support::Sandbox;

fn stored(name: &str) -> String {
    std::fs::read_to_string(data(&format!("failing/{name}"))).unwrap()
}

/// Each finding as `OBJECT RULE: MESSAGE`.
fn found(text: impl AsRef<[u8]>) -> Vec<String> {
    let ran = Sandbox::new()
        .write("in", text)
        .run("podinit check --format json <in");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(ran.status, i32::from(!findings.is_empty()), "{ran:?}");
    let line = |finding: &Value| {
        let [object, rule, message] =
            ["object", "rule", "message"].map(|key| finding[key].as_str().unwrap());
        format!("{object} {rule}: {message}")
    };
    findings.iter().map(line).collect()
}

fn description_of(pod: &str) -> String {
    let all = stored("describe.txt");
    let mut descriptions = all
        .split("\n\n\nName:")
        .map(|text| format!("Name:{}\n", text.trim_start_matches("Name:")));
    descriptions
        .find(|text| text.split_whitespace().nth(1) == Some(pod))
        .unwrap()
}

#[test]
fn each_described_pod_gets_the_finding_that_its_annotations_name() {
    let findings = found(stored("describe.txt"));
    let mut wanted = 0;
    for line in stored("pods.yaml").lines() {
        let Some((name, rest)) = line
            .strip_prefix("metadata: {name: ")
            .and_then(|rest| rest.split_once(", annotations: {rule: "))
        else {
            continue;
        };
        let start = format!("Pod/{name} {}: ", rest.split(',').next().unwrap());
        assert!(
            findings.iter().any(|finding| finding.starts_with(&start)),
            "{start}: {findings:#?}"
        );
        wanted += 1;
    }
    assert_eq!(findings.len(), wanted, "{findings:#?}");
    assert!(!findings.concat().contains("hunter2"));
    let never_created = r#"Pod/no-secret pod-failing: container app cannot be created: CreateContainerConfigError: secret "db" not found"#;
    assert!(
        findings.iter().any(|finding| finding == never_created),
        "{findings:#?}"
    );
}

#[test]
fn text_as_people_paste_it_gives_the_same_findings() {
    for file in ["describe.txt", "events.txt"] {
        let clean = stored(file);
        let wanted = found(&clean);
        assert!(wanted.len() > 8);
        let each_line = |before: &str| {
            clean
                .lines()
                .map(|line| format!("{before}{line}\n"))
                .collect::<String>()
        };
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let pasted: [Vec<u8>; 9] = [
            each_line("\x1b[1;33m").replace('\n', "\x1b[0m\n").into(),
            each_line("    ").into(),
            each_line("\t").trim_start().into(),
            each_line("> ").into(),
            format!("My pods fail: what now?\n\n```console\n$ kubectl describe pods\n{clean}```\nThanks!").into(),
            clean.replace("  ", "\u{a0} ").into(),
            clean.replace('\n', "\n\n").into(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.into(),
        ];
        for (n, text) in pasted.iter().enumerate() {
            assert_eq!(found(text), wanted, "{file}, paste {n}");
        }
    }
}

#[test]
fn a_part_of_a_description_is_enough() {
    let cases = [
        ("no-program", "Events:", "", "Pod/no-program start-error"),
        ("no-secret", "Events:", "", "Pod/no-secret pod-failing"),
        (
            "no-podinit-image",
            "Events:",
            "",
            "Pod/no-podinit-image podinit-wiring",
        ),
        (
            "no-program",
            "Containers:",
            "Conditions:",
            "Pod/NAME start-error",
        ),
        (
            "no-command",
            "    State:",
            "Environment:",
            "Pod/NAME no-command",
        ),
    ];
    for (pod, from, to, wanted) in cases {
        let whole = description_of(pod);
        let part = &whole[whole.find(from).unwrap()..whole.rfind(to).unwrap()];
        let findings = found(part);
        assert!(
            findings.len() == 1 && findings[0].starts_with(wanted),
            "{part}\n{findings:#?}"
        );
    }
    for pod in ["healthy", "completed", "recovered"] {
        let whole = description_of(pod);
        assert_eq!(found(&whole[whole.find("Events:").unwrap()..]), [""; 0]);
    }
}

#[test]
fn a_finding_names_the_object_for_a_pipe_and_the_line_for_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", format!("\n\n{}", description_of("crashing")));
    let piped = sandbox.run("podinit check <in.txt").stdout;
    assert!(
        piped.starts_with("Pod/crashing in test-") && piped.contains("`kubectl logs "),
        "{piped}"
    );
    assert!(
        sandbox
            .run("podinit check in.txt")
            .stdout
            .starts_with("in.txt:3: pod-failing: Pod/crashing: ")
    );
    sandbox
        .run("podinit check in.txt --fix")
        .fails(2, &["pod-failing", "--fix cannot fix the text", "-o yaml"]);
}

#[test]
fn one_pod_keeps_its_events_under_the_workload_flag() {
    let sandbox = Sandbox::new();
    for file in ["describe.txt", "events.txt"] {
        let ran = sandbox
            .write("in", stored(file))
            .run("podinit check in --workload no-volume");
        assert!(
            ran.status == 1
                && ran.stdout.lines().count() == 2
                && ran.stdout.contains("FailedMount"),
            "{ran:?}"
        );
    }
}

#[test]
fn other_text_is_told_what_to_run() {
    let texts = [
        "NAME   READY   STATUS             RESTARTS\napp    0/1     CrashLoopBackOff   4\n",
        "Error from server (NotFound): pods \"a\" not found: a: b\n",
        "Name:  node-a\nRoles:  <none>\nEvents:\n  Normal  Starting  5m  kubelet  Starting kubelet.\n",
    ];
    for text in texts {
        Sandbox::new()
            .write("in", text)
            .run("podinit check in")
            .fails(2, &["kubectl describe pod NAME | podinit check"]);
    }
}

#[test]
fn each_text_gives_the_finding_that_its_case_names() {
    crate::fixtures::each_case("described.toml", |case| {
        let mut text = case["text"].as_str().unwrap_or_default().to_owned();
        for event in crate::fixtures::strings(&case["events"]) {
            text += &format!("\n  {event}");
        }
        let ran = Sandbox::new().write("in", text).run("podinit check in");
        let words = crate::fixtures::strings(&case["finds"]);
        let wanted_status = case["exit"]
            .as_i64()
            .unwrap_or(i64::from(!words.is_empty()));
        let said = format!("{}{}", ran.stdout, ran.stderr);
        assert!(
            wanted_status == i64::from(ran.status) && ran.stdout.lines().count() <= 2,
            "{ran:#?}"
        );
        assert!(words.iter().all(|word| said.contains(word)), "{said}");
        assert!(
            crate::fixtures::strings(&case["lacks"])
                .iter()
                .all(|word| !said.contains(word)),
            "{said}"
        );
    });
}
