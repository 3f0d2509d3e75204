//! Each remedy of `check` that names a podinit command, followed. The cluster test follows those that need kubectl.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::pods::{host_ip, pod};

const FLAGS: &str = "--image p:1 --nic ens33 --var IP";

struct Case {
    /// The flags that the pod was wired with.
    wired: &'static str,
    /// A jq filter that does the damage.
    damage: &'static str,
    /// Words of the remedy.
    remedy: &'static str,
    /// Those words as a command, with the pod as its input.
    followed: &'static str,
    /// A jq filter that must hold for what that command prints.
    mended: &'static str,
}

const CASES: &[Case] = &[
    Case {
        wired: "",
        damage: ".spec.initContainers = []",
        remedy: "run `podinit patch` again;",
        followed: "podinit patch FLAGS --emit manifest",
        mended: r#".spec.initContainers[0].name == "podinit""#,
    },
    Case {
        wired: "--via script",
        damage: r#".spec.containers[0].args = ["$(IP)"]"#,
        remedy: "run `podinit patch` again without --via",
        followed: "podinit patch FLAGS --emit manifest",
        mended: r#".spec.containers[0].command[1] == "exec""#,
    },
    Case {
        wired: "--via script",
        damage: r#"stuck("containerStatuses"; "app"; "RunContainerError"; "exec: /bin/sh: no such file")"#,
        remedy: "run `podinit patch` again with --via exec",
        followed: "podinit patch FLAGS --via exec --emit manifest",
        mended: r#".spec.containers[0].command[1] == "exec""#,
    },
    Case {
        wired: "",
        damage: r#"stuck("initContainerStatuses"; "podinit"; "ErrImagePull"; "failed to pull \"podinit:1\"")"#,
        remedy: "run `podinit patch --image IMAGE`",
        followed: "podinit patch --image p:2 --emit manifest",
        mended: r#".spec.initContainers[0].image == "p:2""#,
    },
    Case {
        wired: "--image-volume",
        damage: r#"stuck("containerStatuses"; "app"; "CreateContainerError"; "failed to mkdir \"\": mkdir : no such file")"#,
        remedy: "run `podinit patch` again without --image-volume",
        followed: "podinit patch FLAGS --emit manifest",
        mended: r#"[.spec.volumes[].image | values] == []"#,
    },
    Case {
        wired: "--via env-file",
        damage: r#"{apiVersion: "v1", kind: "List", items: [., {apiVersion: "v1", kind: "Node", metadata: {name: "n"}, status: {nodeInfo: {kubeletVersion: "v1.34.0"}}}]}"#,
        remedy: "run `podinit patch` again with --via env-file-1.34",
        followed: "podinit patch FLAGS --via env-file-1.34 --emit manifest",
        mended: r#".items[0].spec.initContainers[0].args | index("env-file-1.34")"#,
    },
    Case {
        wired: "--probes keep",
        damage: r#".status = {podIP: "10.90.0.11",
              initContainerStatuses: [{name: "podinit", state: {terminated: {exitCode: 0, message: "podinit: 10.91.0.11 on ens33; wrote x"}}}],
              containerStatuses: [{name: "app", restartCount: 3, state: {waiting: {reason: "CrashLoopBackOff"}}, lastState: {terminated: {exitCode: 137}}}]}
            | {apiVersion: "v1", kind: "List", items: [.,
              event("Unhealthy"; "Liveness probe failed: dial tcp 10.90.0.11:80: connect: connection refused"),
              event("Killing"; "Container app failed liveness probe")]}"#,
        remedy: "run `podinit patch` again, and without --probes keep",
        followed: "podinit patch FLAGS --emit manifest",
        mended: r#".spec.containers[0].livenessProbe.exec.command[1] == "probe""#,
    },
    Case {
        wired: "",
        damage: r#"{apiVersion: "v1", kind: "List", items: [., (event("FailedCreate"; "denied: podinit cannot wire this pod") | .involvedObject.kind = "DaemonSet")]}"#,
        remedy: "run `podinit patch` again with --emit policy",
        followed: "podinit patch FLAGS --namespace n --emit policy | grep -c ^kind:",
        mended: ". == 4",
    },
    Case {
        wired: "",
        damage: r#".spec.initContainers[0].args += ["--nics"]"#,
        remedy: "`podinit help COMMAND`",
        followed: "podinit help render | grep -c -e '--nic '",
        mended: ". > 0",
    },
    Case {
        wired: "--set 'A={{ nic.name }}' --via script",
        damage: r#".spec.initContainers[0].args |= map(sub("nic.name"; "nic.nme"))"#,
        remedy: "`podinit patch` with the wiring's flags and --emit preview",
        followed: "podinit patch FLAGS --set 'A={{ nic.name }}' --emit preview | grep -c A=ens33",
        mended: ". == 1",
    },
];

const JQ_FUNCTIONS: &str = r#"
def stuck(list; name; reason; message): .status[list] = [{name: name, state: {waiting: {reason: reason, message: message}}}];
def event(reason; message): {apiVersion: "v1", kind: "Event", metadata: {name: reason}, type: "Warning", reason: reason, message: message,
    involvedObject: {kind: "Pod", name: .metadata.name}};
"#;

#[test]
fn each_remedy_that_names_podinit_works() {
    if !crate::support::prerequisite::runs("jq", &["jq", "--version"]) {
        return;
    }
    let probe = json!({ "tcpSocket": { "port": 80 } });
    let mut plain = pod(
        json!({ "containers": [{ "name": "app", "image": "a", "command": ["/a"], "env": [host_ip("IP")], "livenessProbe": probe }] }),
    );
    plain["metadata"]["labels"] = json!({ "app": "a" });
    for case in CASES {
        let sandbox = Sandbox::new();
        sandbox
            .write("plain", plain.to_string())
            .write("damage.jq", format!("{JQ_FUNCTIONS}{}", case.damage))
            .run(&format!(
                "podinit patch plain {FLAGS} {} --emit manifest | jq -f damage.jq >damaged",
                case.wired
            ))
            .ok();
        let found = sandbox.run("podinit check damaged").stdout;
        assert!(
            found.contains(case.remedy),
            "no {:?} in {found}",
            case.remedy
        );

        // A live pod cannot change, so the remedy is for its manifest.
        let damaged: Value = serde_json::from_str(&sandbox.read("damaged")).unwrap();
        let mut manifest = match &damaged["items"] {
            Value::Array(items) if items[1]["kind"] == "Event" => items[0].clone(),
            _ => damaged,
        };
        manifest.as_object_mut().unwrap().remove("status");
        let command = case.followed.replace("FLAGS", FLAGS);
        sandbox
            .write("manifest", manifest.to_string())
            .write("mended.jq", case.mended);
        sandbox
            .run(&format!(
                "({command}) <manifest >mended; jq -e -f mended.jq mended"
            ))
            .ok();
        if command.ends_with("--emit manifest") {
            assert_eq!(sandbox.run("podinit check mended").ok(), "");
        }
    }
}
