//! One table of pods and wirings goes through every form of `--emit`. The API server must store the same pod.

use serde_json::{Value, json};

use crate::harness::Space;
use crate::policy::{POLICY, admitted, demanding_pod};
use crate::support::pods::{named_pod, without_host_network};
use crate::support::random_pods::random_pod;

/// A pod that has none of the lists that wiring adds to.
fn plain_pod(name: &str) -> Value {
    let containers = ["bare", "app"].map(|name| json!({ "name": name, "image": "app" }));
    named_pod(
        name,
        json!({ "initContainers": [{ "name": "setup", "image": "app" }], "containers": containers }),
    )
}

fn wirings() -> Vec<String> {
    let values = r#"--var B --var A --var C --var D --set 'E="{{ env.NODE_NAME ~ env.POD_NAMESPACE ~ file("/s/a") }}" \n $(B) é + object.spec'"#;
    let all = format!(
        "--container app,bare,setup {values} --mount secret/s=/s --pull-secret own --pull-secret new"
    );
    let places = "--configmap t --place /etc/app --place a=/data/a --place b=/b";
    vec![
        format!("{all} --via script"),
        format!("{all} --via exec {places}"),
        format!("{all} --via env-file-1.34 --configmap t"),
        format!("--container '*' --via none {places}"),
        "--container app --via exec --var OTHER".into(),
        "--container app,bare --network host --var NEW --arg '--id=$(NEW)' --arg -v".into(),
        format!("{all} --via exec --watch --probes follow"),
        format!("{all} --via script --configmap t --env-from app --mode 0600"),
        "--container app --via env-file-1.34 --var C --configmap t".into(),
        format!(
            "--container app --via exec --watch --render each-start --mount secret/s=/s {places}"
        ),
        format!("{all} --via exec --image-volume --watch --probes follow"),
        "--container app --via exec --configmap t --set 'B={{ env.B or 1 }}' --set 'CORES={{ env.CORES or 1 }}' --set 'HOST_IP={{ env.HOST_IP }}'".into(),
    ]
}

/// The pod's spec and annotations as the server would store them, less the random name of its token's volume.
fn stored(pod: &Value) -> Value {
    let volumes = pod["spec"]["volumes"].as_array().unwrap();
    let token = volumes.last().unwrap()["name"].as_str().unwrap();
    let mut annotations = pod["metadata"]["annotations"].clone();
    // Only a kustomize patch has this one.
    annotations["kustomize.toolkit.fluxcd.io/substitute"] = Value::Null;
    let kept = json!([pod["spec"], annotations]);
    serde_json::from_str(&kept.to_string().replace(token, "token")).unwrap()
}

/// kustomize moves the items that a patch names to the front of their list.
fn in_any_order(value: &Value) -> Value {
    match value {
        Value::Array(items) if !items.iter().any(Value::is_string) => {
            let mut items: Vec<Value> = items.iter().map(in_any_order).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::Object(map) => Value::from_iter(map.iter().map(|(k, v)| (k, in_any_order(v)))),
        other => other.clone(),
    }
}

fn every_form_gives_the_same_pod(pod_named: fn(&str) -> Value) {
    let space = Space::new();
    space.write(
        "config.json",
        r#"{"config": {"Entrypoint": ["/run", "$(A)"], "Cmd": ["--serve"]}}"#,
    );
    space.write(
        "kustomization.yaml",
        "resources: [pod.json]\npatches: [{path: patch}]\n",
    );
    for (n, flags) in wirings().iter().enumerate() {
        let mut pod = pod_named(&format!("pod-{n}"));
        if flags.contains("--network host") {
            pod = without_host_network(pod);
        }
        space.write_pod(&pod);
        let patch = format!(
            "podinit patch pod.json --image $IMAGE --nic ens33 --image-config config.json {flags}"
        );
        let through = |form: &str, apply: &str| {
            let command = format!("{patch} --emit {form} > patch; {apply}");
            stored(&space.dry_run(&space.run(&command).ok()))
        };
        let wanted = through("manifest", "tee wired.json < patch");
        for form in ["strategic", "json"] {
            let apply = format!(
                "kubectl patch --local -f pod.json -o json --type {form} --patch-file patch"
            );
            assert_eq!(through(form, &apply), wanted, "{form}: {flags}");
        }
        assert_eq!(
            in_any_order(&through("kustomize", "kubectl kustomize")),
            in_any_order(&wanted),
            "kustomize: {flags}"
        );

        space
            .run(&format!("{patch} {POLICY} | kubectl create -f -"))
            .ok();
        assert_eq!(stored(&admitted(&space, "pod.json")), wanted, "{flags}");
        // A pod is never wired twice.
        assert_eq!(stored(&admitted(&space, "wired.json")), wanted, "{flags}");
    }
}

#[test]
fn every_form_gives_the_same_demanding_pod() {
    every_form_gives_the_same_pod(demanding_pod);
}

#[test]
fn a_policy_gives_each_random_pod_what_the_manifest_does() {
    let space = Space::new();
    let mut wanted = Vec::new();
    for seed in 0..40 {
        let (pod, flags) = random_pod(seed);
        // This cluster's kubelets take another form of the env file than the default one.
        let flags = format!("{flags} --entrypoint env");
        let patch =
            format!("podinit patch {seed}.json --image $IMAGE --nic ens33 --var IP {flags}");
        let policy = space
            .write(&format!("{seed}.json"), pod.to_string())
            .run(&format!("{patch} {POLICY}"));
        // tests/program/every_use.rs judges the refusals.
        if policy.status == 0 {
            space
                .write("policy", policy.stdout)
                .run("kubectl create -f policy")
                .ok();
            let manifest = space.run(&format!("{patch} --emit manifest")).ok();
            wanted.push((seed, space.dry_run(&manifest)));
        }
    }
    assert!(wanted.len() > 20);
    for (seed, wanted) in wanted {
        assert_eq!(
            stored(&admitted(&space, &format!("{seed}.json"))),
            stored(&wanted),
            "seed {seed}"
        );
    }
}

#[test]
fn every_form_gives_the_same_plain_pod() {
    every_form_gives_the_same_pod(plain_pod);
}
