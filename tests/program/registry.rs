//! `--inspect-image`, with a real registry on loopback, and real crane and skopeo.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::pods::pod;
use crate::support::{Ran, Sandbox, prerequisite};

const TOOLS: [&str; 2] = ["crane", "skopeo"];

struct Registry {
    sandbox: Sandbox,
    server: Child,
    address: String,
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

/// A sandbox with a directory named after each tool that holds that tool alone.
fn with_tools() -> Option<Sandbox> {
    let probe = "crane version && skopeo --version && docker-registry --version";
    if !prerequisite::runs("crane, skopeo and docker-registry", &["sh", "-c", probe]) {
        return None;
    }
    let sandbox = Sandbox::new();
    sandbox
        .run("for tool in crane skopeo; do mkdir $tool; ln -s \"$(command -v $tool)\" $tool; done")
        .ok();
    Some(sandbox)
}

fn inspect(sandbox: &Sandbox, tool: &str, spec: &Value) -> Ran {
    let patch =
        "patch --image p:1 --nic a --via script --container '*' --inspect-image --emit manifest";
    sandbox.run(&format!(
        "PATH=$PWD/{tool} .bin/podinit {patch} <<'END'\n{}\nEND",
        pod(spec.clone())
    ))
}

impl Registry {
    fn start(settings: &str) -> Option<Self> {
        let sandbox = with_tools()?;
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let storage = sandbox.path("storage");
        let config = format!(
            "version: 0.1\nstorage: {{filesystem: {{rootdirectory: {}}}}}\nhttp: {{addr: '{address}'}}\n{settings}",
            storage.display()
        );
        let log = std::fs::File::create(sandbox.path("access.log")).unwrap();
        let mut command = sandbox
            .write("registry.yaml", config)
            .command("docker-registry");
        let server = command
            .args(["serve", "registry.yaml"])
            .stdout(log)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let registry = Self {
            sandbox,
            server,
            address,
        };
        for _ in 0..600 {
            if TcpStream::connect(&registry.address).is_ok() {
                return Some(registry);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("the registry did not start");
    }

    /// Pushes an image for each `PLATFORM=ENTRYPOINT`, and an index of them as `name`.
    fn push(&self, name: &str, builds: &[&str]) -> String {
        let image = format!("{}/{name}", self.address);
        let mut script =
            format!("tar -cf layer.tar registry.yaml; crane append -f layer.tar -t {image}:base\n");
        let mut index = format!("crane index append -t {image}:1");
        for (n, (platform, entrypoint)) in builds
            .iter()
            .filter_map(|build| build.split_once('='))
            .enumerate()
        {
            script += &format!(
                "crane mutate {image}:base --set-platform {platform} --entrypoint {entrypoint} --cmd serve -t {image}:b{n}\n"
            );
            index += &format!(" -m {image}:b{n}");
        }
        self.sandbox.run(&(script + &index)).ok();
        image
    }
}

fn one(image: &str) -> Value {
    json!({ "containers": [{ "name": "app", "image": image }] })
}

#[test]
fn each_image_gives_its_own_command_and_is_asked_about_once() {
    let Some(registry) = Registry::start("") else {
        return;
    };
    let builds = [
        "linux/amd64=/a",
        "linux/arm/v7=/a",
        "windows/amd64=a.exe",
        "unknown/unknown=none",
    ];
    let (a, b) = (
        registry.push("aa", &builds),
        registry.push("bb", &["linux/arm64=/b"]),
    );
    let digest = registry.sandbox.run(&format!("crane digest {b}:1")).ok();
    let spec = json!({ "containers": [
        { "name": "index", "image": format!("{a}:1") },
        { "name": "again", "image": format!("{a}:1"), "args": ["own"] },
        { "name": "single", "image": format!("{b}:b0") },
        { "name": "pinned", "image": format!("{b}:other@{}", digest.trim()) },
        { "name": "unasked", "image": format!("{a}:absent"), "command": ["/c"] },
    ] });
    for tool in TOOLS {
        let asked = || {
            registry
                .sandbox
                .read("access.log")
                .matches("GET /v2/aa/manifests/1 ")
                .count()
        };
        let before = asked();
        let wired = inspect(&registry.sandbox, tool, &spec).json();
        let containers = wired["spec"]["containers"].as_array().unwrap().iter();
        let runs: Value = containers
            .map(|container| json!([container["command"][2], container["args"][0]]))
            .collect();
        assert_eq!(
            runs,
            json!([
                ["/a", "serve"],
                ["/a", "own"],
                ["/b", "serve"],
                ["/b", "serve"],
                ["/c", null]
            ])
        );
        assert_eq!(asked(), before + 1, "{tool}");
    }
}

#[test]
fn platforms_that_disagree_are_refused_unless_the_pod_keeps_to_one() {
    let Some(registry) = Registry::start("") else {
        return;
    };
    let image = registry.push("aa", &["linux/amd64=/intel", "linux/arm64=/arm"]);
    for tool in TOOLS {
        let mut spec = one(&format!("{image}:1"));
        inspect(&registry.sandbox, tool, &spec)
            .fails(1, &["different entrypoints", "linux/arm64 runs", "/intel"]);
        spec["nodeSelector"] = json!({ "kubernetes.io/arch": "arm64" });
        assert_eq!(
            inspect(&registry.sandbox, tool, &spec).json()["spec"]["containers"][0]["command"][2],
            "/arm"
        );
        spec["nodeSelector"] = json!({ "kubernetes.io/arch": "s390x" });
        inspect(&registry.sandbox, tool, &spec).fails(1, &["no Linux platform", "linux/amd64"]);
    }
}

#[test]
fn an_index_inside_an_index_gives_the_pods_own_platform() {
    let Some(registry) = Registry::start("") else {
        return;
    };
    let image = registry.push("aa", &["linux/amd64=/intel", "linux/arm64=/arm"]);
    let nest = format!("crane index append --flatten=false -m {image}:1 -t {image}:outer");
    registry.sandbox.run(&nest).ok();
    let mut spec = one(&format!("{image}:outer"));
    spec["nodeSelector"] = json!({ "kubernetes.io/arch": "arm64" });
    for tool in TOOLS {
        let wired = inspect(&registry.sandbox, tool, &spec).json();
        assert_eq!(wired["spec"]["containers"][0]["command"][2], "/arm");
    }
}

#[test]
fn platforms_may_differ_in_cmd_where_args_replace_it() {
    let Some(registry) = Registry::start("") else {
        return;
    };
    let image = registry.push("aa", &["linux/amd64=/a", "linux/arm64=/a"]);
    let differ = format!(
        "crane mutate {image}:b1 --cmd other -t {image}:b1; crane index append -m {image}:b0 -m {image}:b1 -t {image}:2"
    );
    registry.sandbox.run(&differ).ok();
    let mut spec = one(&format!("{image}:2"));
    inspect(&registry.sandbox, "crane", &spec).fails(1, &["other", "serve"]);
    spec["containers"][0]["args"] = json!(["own"]);
    let wired = inspect(&registry.sandbox, "crane", &spec).json();
    assert_eq!(wired["spec"]["containers"][0]["command"][2], "/a");
}

#[test]
fn an_unknown_image_and_a_missing_tool_are_named() {
    let Some(registry) = Registry::start("") else {
        return;
    };
    let spec = one(&format!("{}/absent:1", registry.address));
    for tool in TOOLS {
        inspect(&registry.sandbox, tool, &spec).fails(1, &["absent:1", "no such image", tool]);
    }
    inspect(&registry.sandbox, "neither", &spec).fails(1, &["crane or skopeo", "--via env-file"]);
    inspect(&registry.sandbox, "crane", &one("--help")).fails(1, &["not the name of an image"]);
}

#[test]
fn a_refused_login_is_named() {
    let Some(registry) = Registry::start("auth: {htpasswd: {realm: test, path: users}}") else {
        return;
    };
    for tool in TOOLS {
        let spec = one(&format!("{}/aa:1", registry.address));
        inspect(&registry.sandbox, tool, &spec).fails(1, &["refused the login", "login REGISTRY"]);
    }
}

#[test]
fn a_registry_that_hangs_meets_the_deadline() {
    let Some(sandbox) = with_tools() else { return };
    // The kernel accepts its connections, and nothing ever reads them.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let spec = one(&format!("{}/aa:1", silent.local_addr().unwrap()));
    std::thread::scope(|scope| {
        for tool in TOOLS {
            scope.spawn(|| inspect(&sandbox, tool, &spec).fails(1, &["did not answer", "20 s"]));
        }
    });
}

#[test]
fn a_policy_that_pins_an_image_says_so() {
    let Some(registry) = Registry::start("") else {
        return;
    };
    let image = format!("{}:1", registry.push("aa", &["linux/amd64=/a"]));
    let workload = pod(json!({ "containers": [{ "name": "app", "image": image }] }));
    registry.sandbox.write("pod", workload.to_string());
    for (flag, pins) in [("--inspect-image", true), ("--entrypoint /a", false)] {
        let ran = registry.sandbox.run(&format!(
            "podinit patch pod --image p:1 --nic a {flag} --emit policy -n ns"
        ));
        assert_eq!(
            ran.stderr
                .contains("next upgrade of that image will be denied"),
            pins,
            "{ran:?}"
        );
        ran.ok();
    }
}
