//! Today's code against what each release did, as `tools/record-release` stored it.

use serde_json::Value;

use crate::fixtures::files_in;
use crate::patch::{has_kubectl, read};
use crate::support::Sandbox;

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// A recorded command, after the steps that the changelog gives for keeping an earlier default.
fn with_upgrade_steps(script: &str) -> String {
    script
        .replace(
            "patch app.json --image i",
            "patch app.json --image i --via script --network pod",
        )
        .replace(
            "podinit patch app.json --config",
            "sed -i 's/{image: i,/& via: script, network: pod,/' wiring.yaml; podinit patch app.json --config",
        )
}

/// Runs `test` on each case in one list of every record, in a folder that holds the case's files.
fn each_recorded(list: &str, test: impl Fn(&Sandbox, &Value)) {
    for file in files_in("released") {
        let record: Value = serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        let cases = record[list].as_array().unwrap();
        assert!(!cases.is_empty());
        for case in cases {
            let sandbox = Sandbox::new();
            for files in [&record["files"], &case["files"]] {
                for (name, content) in files.as_object().into_iter().flatten() {
                    sandbox.write(name, text(content));
                }
            }
            test(&sandbox, case);
        }
    }
}

#[test]
fn every_flag_variable_and_template_gives_what_it_gave() {
    each_recorded("commands", |sandbox, case| {
        let mut ran = sandbox.run(&with_upgrade_steps(text(&case["script"])));
        // The changelog's step for a value or a list that an unknown format may misread: add `| safe`.
        let is_unknown_format = ["does not know this file's format", "is a list or a map"];
        if is_unknown_format
            .iter()
            .any(|words| ran.stderr.contains(words))
        {
            let with_safe = sandbox
                .read("t")
                .replace("{{ ", "{{ (")
                .replace(" }}", ") | safe }}");
            ran = sandbox.write("t", with_safe).run(&ran.script);
        }
        // This recorded pod has other wiring than the recorded file. The changelog has the step for that.
        if ran.script.starts_with("podinit status live.json --config") {
            return assert!(
                ran.status == 1 && ran.stdout.contains("10.91.0.11  ens33  drifted"),
                "{ran:#?}"
            );
        }
        // A list of the objects in a policy may grow at its end.
        let may_grow = ran.script.contains("--emit policy") && ran.script.contains("| grep");
        let added = ran.stdout.strip_prefix(text(&case["stdout"]));
        assert!(
            case["status"] == ran.status && added.is_some_and(|added| added.is_empty() || may_grow),
            "{case:#}\n{ran:#?}"
        );
    });
}

#[test]
fn what_it_patched_is_checked_undone_and_patched_again() {
    if !has_kubectl() {
        return;
    }
    each_recorded("patches", |sandbox, case| {
        let (original, flags) = (text(&case["file"]), text(&case["flags"]));
        sandbox.write("patched", text(&case["patched"]));
        assert_eq!(
            sandbox.run("podinit check patched").ok(),
            "",
            "{original} {flags}"
        );

        sandbox
            .run("podinit patch patched --undo --emit manifest >undone")
            .ok();
        assert_eq!(
            read(sandbox, "undone"),
            read(sandbox, original),
            "{original} {flags}"
        );
        assert!(
            !sandbox.read("undone").contains("podinit"),
            "{original} {flags}"
        );

        sandbox
            .run(&format!(
                "podinit patch patched {flags} --network pod --emit manifest >again"
            ))
            .ok();
        sandbox
            .run(&format!(
                "podinit patch {original} {flags} --network pod --emit manifest >fresh"
            ))
            .ok();
        assert_eq!(
            read(sandbox, "again"),
            read(sandbox, "fresh"),
            "{original} {flags}"
        );
    });
}

#[test]
fn a_command_that_lost_its_released_wrapper_is_found() {
    each_recorded("patches", |sandbox, case| {
        let flags = text(&case["flags"]);
        if case["file"] != "pod.json" || flags.contains("env-file") {
            return;
        }
        let mut pod: Value = serde_json::from_str(text(&case["patched"])).unwrap();
        let containers = pod["spec"]["containers"].as_array_mut().unwrap();
        containers
            .iter_mut()
            .find(|container| container["name"] == "app")
            .unwrap()["command"] = ["/v2"].into();
        let ran = sandbox
            .write("lost", pod.to_string())
            .run("podinit check lost");
        assert!(
            ran.status == 1 && ran.stdout.contains("podinit-wiring"),
            "{flags}: {ran:#?}"
        );
    });
}
