//! A wired pod behaves as the owner's own would if its variable held the new address.

use std::collections::BTreeMap;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use crate::fixtures::{Host, strings};
use crate::support::pods::{self, container};
use crate::support::random_pods::{CONFIG_MAPS, HANDLERS, random_pod};

const NEW: &str = "192.0.2.7";
const PATCH: &str = "podinit patch in --image p:1 --nic san0 --emit manifest";

type Env = BTreeMap<String, String>;

fn host() -> Option<Host> {
    let host = Host::new(&["san0"])?;
    host.ip(&format!("addr add {NEW}/24 dev san0"));
    host.run("for folder in volume image/usr/local/bin; do mkdir -p $folder; ln -s $PWD/.bin/podinit $folder; done; mkdir volume-run").ok();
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

fn inherited_ip(container: &Value) -> Option<&'static str> {
    let source = &container["envFrom"][0]["configMapRef"]["name"];
    CONFIG_MAPS
        .into_iter()
        .find(|(name, _)| source == name)
        .map(|(_, ip)| ip)
}

fn is_on_loopback(container: &Value) -> bool {
    let mut env = container["env"].as_array().unwrap().iter();
    let own = env.rfind(|entry| entry["name"] == "IP");
    own.map_or(inherited_ip(container), |entry| entry["value"].as_str()) == Some("127.0.0.1")
}

/// The QoS class of a pod's containers, and their effective requests, by Kubernetes' rules.
fn reserved(pod: &Value) -> (bool, bool, [u64; 2]) {
    let resources = || containers(pod).map(|one| &one["resources"]);
    let is_guaranteed =
        resources().all(|one| one["limits"].is_object() && one["limits"] == one["requests"]);
    let is_best_effort =
        resources().all(|one| one["requests"].is_null() && one["limits"].is_null());
    let request = |name: &str| {
        let (mut running, mut peak) = (0, 0);
        let inits = pod["spec"]["initContainers"].as_array().map_or(0, Vec::len);
        for (position, container) in containers(pod).enumerate() {
            let text = container["resources"]["requests"][name]
                .as_str()
                .unwrap_or("0");
            let amount: u64 = text.trim_end_matches(['m', 'M']).parse().unwrap();
            peak = peak.max(running + amount);
            if position >= inits || container["restartPolicy"] == "Always" {
                running += amount;
            }
        }
        peak
    };
    (
        is_guaranteed,
        is_best_effort,
        ["cpu", "memory"].map(request),
    )
}

/// The same text, with folders of the sandbox for podinit's paths.
fn in_sandbox(text: &str) -> String {
    let text = text
        .replace("/dev/termination-log", "report")
        .replace("/dev/shm", "volume-run")
        .replace("=/podinit-run", "=volume-run");
    match text.strip_prefix("/podinit") {
        Some(rest) if rest.starts_with("-image") => rest[1..].into(),
        Some(rest) => format!("volume{rest}"),
        None => text,
    }
}

/// Runs each command of a pod as kubelet would, and returns what each printed. podinit's volumes are folders here.
fn run_pod(host: &Host, pod: &Value) -> BTreeMap<String, String> {
    let mut printed = BTreeMap::new();
    for container in containers(pod) {
        // A probe's words are expanded from the entries as they are written.
        let (mut env, mut written) = (Env::new(), Env::new());
        env.extend(inherited_ip(container).map(|value| ("IP".into(), value.into())));
        for entry in container["env"].as_array().into_iter().flatten() {
            let (name, value) = (entry["name"].as_str().unwrap(), entry["value"].as_str());
            let given = match (value, entry["valueFrom"]["fileKeyRef"]["path"].as_str()) {
                (Some(value), _) => expand(value, &env),
                (None, Some(file)) => host
                    .run(&format!(". volume/{file}; printf %s ${name}"))
                    .ok(),
                (None, None) => "10.90.0.11".into(),
            };
            env.insert(name.into(), in_sandbox(&given));
            written.insert(name.into(), value.unwrap_or_default().into());
        }
        let name = container["name"].as_str().unwrap();
        let is_podinit = name.starts_with("podinit");
        let program = match strings(&container["command"]) {
            _ if is_podinit => vec!["podinit"],
            command if command.is_empty() => vec!["env"],
            command => command,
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
            let words = Vec::from_iter(words.iter().map(|word| in_sandbox(word)));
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
            // The program has ended here, where a real one would run on. A record with no holder stays current.
            if pointer.is_empty() && words.contains(&"--record".into()) {
                host.run(r#"sed -i 's/"holder":{[^}]*}/"holder":null/' volume-run/*.json"#)
                    .ok();
            }
            if !is_podinit {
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
fn ideal(pod: &Value, wired: &Value, keeps_loopback: bool) -> Value {
    let mut ideal = pod.clone();
    let new = json!({ "name": "IP", "value": NEW });
    for list in ["initContainers", "containers"] {
        for container in ideal["spec"]
            .get_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if keeps_loopback && is_on_loopback(container) {
                continue;
            }
            let own = containers(wired)
                .find(|one| one["name"] == container["name"])
                .unwrap();
            let is_changed = own != container;
            let is_referred_to =
                container.to_string().contains("$(IP)") || inherited_ip(container).is_some();
            container["args"] = own["args"].clone();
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

/// The pod among its ConfigMaps.
fn listed(pod: &Value) -> Value {
    let config_map = |(name, ip)| json!({ "kind": "ConfigMap", "metadata": { "name": name }, "data": { "IP": ip } });
    let [shared, local] = CONFIG_MAPS.map(config_map);
    json!({ "kind": "List", "items": [pod, shared, local] })
}

/// Does what a refusal says, and returns its kind.
fn take_advice(refusal: &str, pod: &mut Value, flags: &mut String) -> &'static str {
    if refusal.contains("a variable of its own for that path") {
        let path = Regex::new(r#""subPathExpr":"[^"]*""#).unwrap();
        *pod = serde_json::from_str(&path.replace_all(&pod.to_string(), r#""subPathExpr":"own""#))
            .unwrap();
        "sub-path"
    } else if refusal.contains("--set 'IP={{ ip }}' in place of --var IP") {
        *flags = flags.replace("--var IP", "--set 'IP={{ ip }}'");
        "loopback"
    } else if refusal.contains("--container '*'") {
        *flags += " --container '*'";
        "several"
    } else if refusal.contains("--via exec") || refusal.contains("drop --via") {
        *flags = flags
            .replace("--via script", "")
            .replace("--entrypoint env", "")
            + " --entrypoint env";
        "way"
    } else if refusal.contains("--entrypoint") {
        *flags += " --entrypoint env";
        "entrypoint"
    } else {
        panic!("{refusal}")
    }
}

#[test]
fn every_command_of_a_random_pod_sees_only_the_new_address() {
    let Some(host) = host() else { return };
    let mut seen = BTreeMap::<&str, usize>::new();
    for seed in 0..120 {
        let (mut pod, flags) = random_pod(seed);
        let mut flags = format!("--var IP {flags}");
        let mut refusals = Vec::new();
        let ran = loop {
            let ran = host
                .write("in", listed(&pod).to_string())
                .run(&format!("{PATCH} {flags}"));
            if ran.status == 0 {
                break ran;
            }
            let kind = take_advice(&ran.stderr, &mut pod, &mut flags);
            assert!(
                !refusals.contains(&kind),
                "seed {seed}: the advice did not help: {ran:?}"
            );
            refusals.push(kind);
        };
        let outcomes = ["by script", "by exec", "by env-file", "left alone"];
        for kind in outcomes
            .into_iter()
            .filter(|words| ran.stderr.contains(words))
            .chain(refusals)
        {
            *seen.entry(kind).or_default() += 1;
        }
        let wired = ran.json()["items"][0].take();
        let ideal = ideal(&pod, &wired, flags.contains("--var IP"));
        assert_eq!(
            run_pod(&host, &wired),
            run_pod(&host, &ideal),
            "seed {seed}: {wired}"
        );
        assert_eq!(reserved(&wired), reserved(&pod), "seed {seed}");
        assert_eq!(wired["spec"]["hostNetwork"], true, "seed {seed}");
        let has_new_arg =
            containers(&wired).any(|one| strings(&one["args"]).last() == Some(&"--new=$(IP)"));
        assert_eq!(has_new_arg, flags.contains("--arg"), "seed {seed}");

        host.write("wired", listed(&wired).to_string());
        let found = host.run("podinit check wired").stdout;
        assert!(!found.contains("podinit-wiring"), "seed {seed}: {found}");
        let undone = host.run("podinit patch wired --undo --emit manifest");
        assert_eq!(undone.json(), listed(&pod), "seed {seed}");
    }
    assert!(
        seen.len() == 9 && seen.values().all(|&count| count > 1),
        "{seen:?}"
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
