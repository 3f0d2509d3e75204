//! `podinit patch --config`

use crate::fixtures::{data, each_case, judge};
use crate::support::Sandbox;
use crate::workloads::write_chart;

const FROM_FILE: &str = "podinit patch in --config conf/wiring.yaml --emit manifest";

fn with_stored_file() -> Sandbox {
    let sandbox = Sandbox::new();
    write_chart(&sandbox);
    sandbox.write(
        "conf/wiring.yaml",
        std::fs::read(data("stored/wiring-v1.yaml")).unwrap(),
    );
    sandbox.write("conf/t/a.conf", "{{ ip }}");
    sandbox
}

/// The file is what users have stored, so neither it nor these flags ever change.
#[test]
fn version_1_means_the_same_as_these_flags() {
    let sandbox = with_stored_file();
    let patch = "podinit patch --emit manifest --image p:1 --wait 2m --pull-policy Never \
        --pull-secret a --pull-secret b --seccomp none";
    let kept = "--resources requests.memory=64Mi,cpu=200m --mount secret/db=/db";
    let by_flags = sandbox.run(&format!(
        "{patch} in {kept} --workload node --cidr 10.91.0.0/24 --cidr 10.92.0.0/24 --exclude 10.91.0.100 \
           --var A --var B --configmap t --mode 0440 |
         {patch} --workload 'etcd*' --nic-regex 'e.*' --mac 02:00:00:00:00:10 --family 6 --via exec \
           --resources none --set 'Z={{{{ ip | hostport(2380) }}}}' --set N=on |
         {patch} {kept} --workload test --default-route --via env-file --template conf/t/a.conf"
    ));
    assert_eq!(
        sandbox.run(&format!("PODINIT_NIC=unread {FROM_FILE}")).ok(),
        by_flags.ok()
    );
}

#[test]
fn a_file_wires_once_undoes_and_gives_way_to_the_image_flag() {
    let sandbox = with_stored_file();
    let (original, wired) = (sandbox.read("in"), sandbox.run(FROM_FILE).ok());
    sandbox.write("in", &wired);
    assert_eq!(sandbox.run(FROM_FILE).ok(), wired);
    assert_eq!(
        sandbox.run(&format!("{FROM_FILE} --image p:2")).ok(),
        wired.replace("p:1", "p:2")
    );
    assert_eq!(sandbox.run(&format!("{FROM_FILE} --undo")).ok(), original);
    for flag in ["--nic a", "--via script", "--workload node", "--var A"] {
        sandbox
            .run(&format!("{FROM_FILE} {flag}"))
            .fails(2, &["only wiring flag"]);
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_result() {
    let sandbox = with_stored_file();
    let (clean, wanted) = (
        sandbox.read("conf/wiring.yaml"),
        sandbox.run(FROM_FILE).ok(),
    );
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let saved = [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        format!("# storage\n---\n{clean}---\n").into_bytes(),
    ];
    for bytes in saved {
        assert_eq!(
            sandbox.write("conf/wiring.yaml", bytes).run(FROM_FILE).ok(),
            wanted
        );
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    each_case("wiring-refusals.toml", |case| {
        let sandbox = Sandbox::new();
        write_chart(&sandbox);
        let file = match case["spec"].as_str() {
            Some(spec) => format!(
                "apiVersion: podinit/v1\nkind: Wiring\nspec:\n  image: p:1\n  nic: ens33\n{spec}\n"
            ),
            None => case["file"].as_str().unwrap().to_owned(),
        };
        judge(
            case,
            sandbox
                .write("w.yaml", file)
                .run("podinit patch in --config w.yaml --emit manifest"),
        );
    });
}

#[test]
fn a_null_in_a_target_takes_any_default_away() {
    let sandbox = Sandbox::new();
    write_chart(&sandbox);
    let patched = |spec: &str| {
        let head =
            "apiVersion: podinit/v1\nkind: Wiring\nspec:\n  image: p:1\n  nic: a\n  via: exec";
        sandbox.write("w.yaml", format!("{head}\n{spec}"));
        sandbox.run("podinit patch in --config w.yaml").ok()
    };
    let plain = patched("  workload: node");
    for (key, default) in [
        ("watch", "true"),
        ("inspectImage", "yes"),
        ("noSlaac", "on"),
        ("pullPolicy", "Never"),
        ("resources", "{cpu: 1}"),
        ("set", "{A: b}"),
        ("pullSecret", "[a, b]"),
    ] {
        let spec = format!("  {key}: {default}\n  targets: [{{workload: node, {key}: null}}]");
        assert_eq!(patched(&spec), plain, "{key}");
    }
}

#[test]
fn the_schema_takes_every_wiring_file_and_no_misspelt_key() {
    let probe = ["/usr/bin/python3", "-c", "import jsonschema, yaml"];
    if !crate::support::prerequisite::runs("python3-jsonschema and python3-yaml", &probe) {
        return;
    }
    let sandbox = Sandbox::new();
    let validate = |source: &str| {
        sandbox.run(&format!(
            "{source} | /usr/bin/python3 -c 'import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)' >file.json
             /usr/bin/python3 -m jsonschema --instance file.json $REPO/docs/wiring.schema.json"
        ))
    };
    let files = sandbox
        .run("grep -rlx 'kind: Wiring' $REPO/{examples,tests/data/{stored,fuzz}}")
        .ok();
    assert!(files.lines().count() >= 7, "{files}");
    for file in files.lines() {
        validate(&format!("cat {file}")).ok();
    }
    validate("sed -nE '/^apiVersion: podinit/,/^```$/p' $REPO/docs/wiring-file.md | sed '$d'").ok();
    for (edit, word) in [
        ("s/cidr:/cdir:/", "cdir"),
        ("s/var:/vars:/", "vars"),
        ("s/var: NODE_IP/via: exce/", "exce"),
    ] {
        validate(&format!("sed '{edit}' $REPO/examples/demo/wiring.yaml")).fails(1, &[word]);
    }
}
