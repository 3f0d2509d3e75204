//! A wired pod behaves as the owner's own would if its variable held the new address.

use std::collections::BTreeMap;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use crate::fixtures::{Host, strings};
use crate::support::pods::{self, container};
use crate::support::random_pods::{HANDLERS, random_pod};

const NEW: &str = "192.0.2.7";
const PATCH: &str = "podinit patch in --image p:1 --nic san0 --emit manifest";

type Env = BTreeMap<String, String>;

fn host() -> Option<Host> {
    let host = Host::new(&["san0"])?;
    host.ip(&format!("addr add {NEW}/24 dev san0"));
    host.run("for folder in volume image/usr/local/bin; do mkdir -p $folder; ln -s $PWD/.bin/podinit $folder; done").ok();
    Some(host)
}

/// kubelet's `$(VAR)`, written apart from podinit's own reading of it.
fn expand(text: &str, env: &Env) -> String {
    let syntax = Regex::new(r"\$\$|\$\(([^)]*)\)").unwrap();
    let replace = |found: &Captures| match found.get(1) {
        Some(name) => env.get(name.as_str()).cloned().unwrap_or(found[0].into()),
        None => "$".into(),
    };
    syntax.replace_all(text, replace).into()
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    let lists = ["initContainers", "containers"].map(|list| pod["spec"][list].as_array());
    lists.into_iter().flatten().flatten()
}

/// Runs each command of a pod as kubelet would, and returns what each printed. podinit's volumes are folders here.
fn run_pod(host: &Host, pod: &Value) -> BTreeMap<String, String> {
    let mut printed = BTreeMap::new();
    for container in containers(pod) {
        // A probe's words are expanded from the entries as they are written.
        let (mut env, mut written) = (Env::new(), Env::new());
        for entry in container["env"].as_array().into_iter().flatten() {
            let (name, value) = (entry["name"].as_str().unwrap(), entry["value"].as_str());
            env.insert(
                name.into(),
                value.map_or("10.90.0.11".into(), |value| expand(value, &env)),
            );
            written.insert(name.into(), value.unwrap_or_default().into());
        }
        let name = container["name"].as_str().unwrap();
        let program = if name == "podinit" {
            vec!["podinit"]
        } else {
            strings(&container["command"])
        };
        let words = [program, strings(&container["args"])].concat();
        let mut commands = vec![(
            "",
            Vec::from_iter(words.iter().map(|word| expand(word, &env))),
        )];
        for pointer in HANDLERS {
            if let Some(handler) = container.pointer(pointer) {
                let words = strings(&handler["exec"]["command"]).into_iter();
                let word = |word: &str| {
                    if pointer.ends_with("Probe") {
                        expand(word, &written)
                    } else {
                        word.into()
                    }
                };
                commands.push((pointer, words.map(word).collect()));
            }
        }
        for (pointer, words) in commands {
            let here = |word: &String| match word.strip_prefix("/podinit-image") {
                Some(rest) => format!("image{rest}"),
                None if word == "/dev/termination-log" => "report".into(),
                None => word
                    .strip_prefix("/podinit")
                    .map_or(word.clone(), |rest| format!("volume{rest}")),
            };
            let words = Vec::from_iter(words.iter().map(here));
            // The volume has a link to podinit already, which spares copying a large debug build each time.
            let words = match words
                .iter()
                .position(|word| word == "--via")
                .filter(|&at| words[at + 1] == "exec")
            {
                Some(at) => [&words[..at + 1], &["script".into()], &words[at + 2..]].concat(),
                None => words,
            };
            let output = host
                .command(&words[0])
                .args(&words[1..])
                .envs(&env)
                .output()
                .unwrap();
            assert!(output.status.success(), "{words:?}: {output:?}");
            if name != "podinit" {
                printed.insert(
                    format!("{name}{pointer}"),
                    String::from_utf8(output.stdout).unwrap(),
                );
            }
        }
    }
    printed
}

/// The pod with the new address written into each container that has `IP` once it is wired.
fn ideal(pod: &Value, wired: &Value) -> Value {
    let mut ideal = pod.clone();
    let new = json!({ "name": "IP", "value": NEW });
    for list in ["initContainers", "containers"] {
        for container in ideal["spec"]
            .get_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            let is_changed =
                containers(wired).any(|one| one["name"] == container["name"] && one != container);
            let is_referred_to = container.to_string().contains("$(IP)");
            let env = container["env"].as_array_mut().unwrap();
            let is_defined = env.iter().any(|entry| entry["name"] == "IP");
            for entry in env.iter_mut().filter(|entry| entry["name"] == "IP") {
                *entry = new.clone();
            }
            if !is_defined && (is_changed || is_referred_to) {
                env.insert(0, new.clone());
            }
        }
    }
    ideal
}

#[test]
fn every_command_of_a_random_pod_sees_only_the_new_address() {
    let Some(host) = host() else { return };
    let mut ways = BTreeMap::<&str, usize>::new();
    for seed in 0..80 {
        let (mut pod, flags) = random_pod(seed);
        let mut ran = host
            .write("in", pod.to_string())
            .run(&format!("{PATCH} --var IP {flags}"));
        // Each refusal names a way that works.
        if ran.stderr.contains("subPathExpr") {
            *ways.entry("sub-path").or_default() += 1;
            assert!(
                ran.fails(1, &["--via env-file", "a variable of its own"])
                    .contains("/v")
            );
            let text = Regex::new(r#""subPathExpr":"[^"]*""#)
                .unwrap()
                .replace_all(&pod.to_string(), r#""subPathExpr":"own""#)
                .into_owned();
            pod = serde_json::from_str(&text).unwrap();
            ran = host
                .write("in", text)
                .run(&format!("{PATCH} --var IP {flags}"));
        }
        if ran.status != 0 {
            *ways.entry("refused").or_default() += 1;
            assert_eq!(flags, "--via script", "seed {seed}: {ran:?}");
            ran.fails(1, &["--via exec"]);
            ran = host.run(&format!("{PATCH} --var IP --via exec"));
        }
        *ways
            .entry(if ran.stderr.contains("by script") {
                "script"
            } else {
                "exec"
            })
            .or_default() += 1;
        let wired = ran.json();
        assert_eq!(
            run_pod(&host, &wired),
            run_pod(&host, &ideal(&pod, &wired)),
            "seed {seed}: {wired}"
        );

        host.write("wired", wired.to_string());
        assert!(
            !host
                .run("podinit check wired")
                .stdout
                .contains("podinit-wiring"),
            "seed {seed}"
        );
        assert_eq!(
            host.run("podinit patch wired --undo --emit manifest")
                .json(),
            pod,
            "seed {seed}"
        );
    }
    assert!(
        ways.len() == 4 && ways.values().all(|&count| count > 2),
        "{ways:?}"
    );
}

#[test]
fn each_container_has_its_own_value_for_a_set_and_reads_the_one_that_it_replaces() {
    let Some(host) = host() else { return };
    let app = |name: &str| {
        let env = json!([{ "name": "PORT", "value": name }, { "name": "A", "value": "-p$(PORT)" }, { "name": "B", "value": "$(A)" }]);
        let hook = json!({ "preStop": { "exec": { "command": ["printenv", "A", "B"] } } });
        container(
            name,
            json!({ "command": ["printenv", "A", "B"], "env": env, "lifecycle": hook }),
        )
    };
    let pod = pods::pod(json!({ "containers": [app("80"), app("81")] }));
    let flags = "--nic-regex 's.*$' --set 'A={{ env.A }} {{ ip }}:{{ env.PORT }} $'";
    let wired = host
        .write("in", pod.to_string())
        .run(&format!("{PATCH} {flags}"))
        .json();
    let printed = run_pod(&host, &wired);
    assert_eq!(printed.len(), 4);
    for (command, text) in printed {
        let port = &command[..2];
        assert_eq!(
            text,
            format!("-p{port} {NEW}:{port} $\n").repeat(2),
            "{command}"
        );
    }
    assert_eq!(
        host.write("in", wired.to_string())
            .run("podinit patch in --undo --emit manifest")
            .json(),
        pod
    );
}
