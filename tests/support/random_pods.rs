//! Seeded pods that use `IP` in every way, for the program's and the cluster's property tests.
//!
//! Every command prints its arguments and the variables of [`NAMES`].

use fastrand::Rng;
use serde_json::{Value, json};

use super::pods::{container, host_ip, named_pod, without_host_network};

pub const NAMES: [&str; 6] = ["IP", "A", "B", "C", "D", "E"];
pub const HANDLERS: [&str; 5] = [
    "/livenessProbe",
    "/readinessProbe",
    "/startupProbe",
    "/lifecycle/postStart",
    "/lifecycle/preStop",
];

/// printenv fails for a variable that is not set.
const PRINT: &str =
    r#"printf '%s\n' "$@"; for name in IP A B C D E; do printenv $name || echo -; done"#;

/// The name of each ConfigMap that a container may have in `envFrom`, with its `IP`.
pub const CONFIG_MAPS: [(&str, &str); 2] = [("shared", "old"), ("local", "127.0.0.1")];

/// Returns the pod, and flags for `patch` beside the image, a selector and `--var IP`. Its image's entrypoint is `env`.
pub fn random_pod(seed: u64) -> (Value, String) {
    let rng = &mut Rng::with_seed(seed);
    // Some pods leave it to their programs to read the variable, so that the script is enough.
    let names = if rng.u8(..3) == 0 {
        &NAMES[1..]
    } else {
        &NAMES[..]
    };
    let mut containers =
        Vec::from_iter((0..rng.usize(1..5)).map(|n| random_container(rng, n, names)));
    containers[0]["env"]
        .as_array_mut()
        .unwrap()
        .insert(0, host_ip("IP"));
    rng.shuffle(&mut containers);
    let mut init: Vec<Value> = containers.drain(..rng.usize(..containers.len())).collect();
    for container in &mut init {
        if rng.bool() {
            container["restartPolicy"] = "Always".into();
        } else {
            container
                .as_object_mut()
                .unwrap()
                .retain(|key, _| !key.ends_with("Probe") && key != "lifecycle");
        }
    }
    let mut spec = json!({ "hostNetwork": true, "containers": containers, "volumes": [{ "name": "v", "emptyDir": {} }] });
    if !init.is_empty() {
        spec["initContainers"] = init.into();
    }
    if rng.u8(..4) == 0 {
        spec["resources"] = json!({ "limits": { "cpu": "4", "memory": "8000M" } });
    }
    let ways = [
        "",
        "",
        "--via script",
        "--via script",
        "--container '*'",
        "--image-volume",
    ];
    let mut pod = named_pod(&format!("pod-{seed}"), spec);
    let mut flags = rng.choice(ways).unwrap().to_owned();
    if rng.u8(..3) == 0 {
        pod = without_host_network(pod);
        flags += " --network host";
    }
    if rng.u8(..4) == 0 {
        flags += " --arg '--new=$(IP)'";
    }
    (pod, flags)
}

fn random_container(rng: &mut Rng, number: usize, names: &[&str]) -> Value {
    let mut env = Vec::from_iter(
        NAMES[1..]
            .iter()
            .map(|name| json!({ "name": name, "value": text(rng, names) })),
    );
    rng.shuffle(&mut env);
    env.truncate(rng.usize(..6));
    let own = [
        host_ip("IP"),
        json!({ "name": "IP", "value": "old" }),
        json!({ "name": "IP", "value": "127.0.0.1" }),
    ];
    if let Some(entry) = own.get(rng.usize(..6)) {
        env.insert(rng.usize(..=env.len()), entry.clone());
    }
    let fields = json!({ "command": command(rng, names), "args": [text(rng, names)], "env": env });
    let mut container = container(&format!("c{number}"), fields);
    if rng.u8(..6) == 0 {
        let words = ["command", "args"].map(|list| container[list].as_array().unwrap().clone());
        container["args"] = words.concat().into();
        container.as_object_mut().unwrap().remove("command");
    }
    if let Some((name, _)) = CONFIG_MAPS.get(rng.usize(..7)) {
        container["envFrom"] = json!([{ "configMapRef": { "name": name } }]);
    }
    let amounts =
        json!({ "cpu": format!("{}m", rng.u8(1..)), "memory": format!("{}M", rng.u8(1..)) });
    match rng.u8(..4) {
        0 => container["resources"] = json!({ "requests": amounts }),
        1 | 2 => container["resources"] = json!({ "requests": amounts, "limits": amounts }),
        _ => {}
    }
    for pointer in HANDLERS {
        if rng.u8(..3) == 0 {
            let handler = pointer
                .split('/')
                .skip(1)
                .fold(&mut container, |owner, key| &mut owner[key]);
            *handler = json!({ "exec": { "command": command(rng, names) } });
        }
    }
    if rng.u8(..12) == 0 {
        let path = format!("$({})", rng.choice(names).unwrap());
        container["volumeMounts"] =
            json!([{ "name": "v", "mountPath": "/v", "subPathExpr": path }]);
    }
    container
}

fn command(rng: &mut Rng, names: &[&str]) -> Value {
    json!(["sh", "-c", PRINT, "sh", text(rng, names)])
}

fn text(rng: &mut Rng, names: &[&str]) -> String {
    let piece = |_| {
        let name = rng.choice(names).unwrap();
        match rng.u8(..8) {
            0 => format!("$$({name})"),
            1 => ["$$", ":80", " '", "<", "$("][rng.usize(..5)].into(),
            _ => format!("[$({name})]"),
        }
    };
    String::from_iter((0..3).map(piece))
}
