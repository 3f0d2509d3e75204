//! The commands in the docs and in `--help` work. Those that need a cluster run in the cluster test.

use std::fs;

use crate::fixtures::Host;
use crate::fleet::live;
use crate::support::{Sandbox, is_tooling, needs_cluster, prerequisite, repository, shell_blocks};

/// The node that the docs describe.
fn documented_node() -> Option<Host> {
    let host = Host::new(&["eth0", "ens33"])?;
    host.ip("addr add 10.90.0.11/24 dev eth0\naddr add 10.91.0.11/24 dev ens33\naddr add 10.91.0.100/32 dev ens33");
    host.ip("addr add fd91::11/64 dev ens33 nodad\nroute add default via 10.90.0.1");
    host.run("cp -r \"$REPO/examples\" .").ok();
    Some(host)
}

/// The cluster test follows these from top to bottom.
const CLUSTER_PAGES: [&str; 2] = ["docs/rollout.md", "docs/fleet.md"];

fn pages() -> Vec<String> {
    let docs = fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.chain(["README.md".into(), "SECURITY.md".into()])
        .collect()
}

/// A `text` block right after an `sh` block is what that prints. A block must exit 0 unless it says `# exits 1`.
#[test]
fn the_manuals_commands_run_and_print_what_it_says() {
    let Some(host) = documented_node() else {
        return;
    };
    let mut compared = 0;
    for page in pages()
        .iter()
        .filter(|page| !CLUSTER_PAGES.contains(&page.as_str()))
    {
        let text = fs::read_to_string(repository().join(page)).unwrap();
        for block in shell_blocks(page).iter().filter(|block| !is_tooling(block)) {
            assert!(
                !needs_cluster(block) || page == "README.md",
                "no test runs this, in {page}: {block}"
            );
            if needs_cluster(block) {
                continue;
            }
            let ran = host.run(&format!("exec 2>&1\n{block}"));
            assert_eq!(
                ran.status,
                i32::from(block.contains("# exits 1")),
                "{page}: {ran:#?}"
            );
            if let Some((_, rest)) = text.split_once(&format!("{block}```\n\n```text\n")) {
                assert_eq!(ran.stdout, rest.split("```").next().unwrap(), "{page}");
                compared += 1;
            }
        }
    }
    assert!(compared > 5, "only {compared} outputs were compared");
}

/// What SECURITY.md says that it never does.
#[test]
fn on_a_node_it_only_asks_the_kernel() {
    let Some(host) = documented_node() else {
        return;
    };
    if !prerequisite::runs("strace", &["strace", "-o", "/dev/null", "true"]) {
        return;
    }
    let render = "podinit render --default-route --wait 1s --via exec --output-dir out \
        --set 'A={{ find_ip(route_to=\"10.91.0.9\") }} {{ hostname }}'";
    host.run(&format!(
        "strace -f -X raw -o calls -e trace=%network,%file {render}"
    ))
    .ok();
    let calls = host.read("calls");
    let count = |words| calls.matches(words).count();
    // The last two bits of an rtnetlink request's type are 2 if it only reads, and AF_NETLINK is 0x10.
    let requests = calls.lines().filter(|call| call.contains(" sendto("));
    assert!(requests.clone().count() > 3, "{calls}");
    for request in requests {
        let (_, kind) = request.split_once("nlmsg_type=0x").unwrap();
        assert_eq!(
            u8::from_str_radix(&kind[..2], 16).unwrap() & 3,
            2,
            "{request}"
        );
    }
    assert_eq!(count(" socket("), count(" socket(0x10,"));
    assert_eq!((count(" execve("), count("/secrets")), (1, 0));
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in pages().into_iter().chain(["examples/README.md".into()]) {
        let path = repository().join(&page);
        let text = fs::read_to_string(&path).unwrap();
        for target in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
        {
            assert!(
                path.parent().unwrap().join(target).exists(),
                "{page} links to {target}"
            );
        }
    }
}

#[test]
fn each_commands_help_has_examples_that_run() {
    let Some(host) = documented_node() else {
        return;
    };
    if !prerequisite::runs("busybox", &["busybox", "true"]) {
        return;
    }
    host.run(
        "mkdir nodes templates deploy; ip -j addr >nodes/a.json; echo '{{ ip }}' >templates/a",
    )
    .ok();
    host.run("cp examples/isilon/daemonset.yaml .; cp daemonset.yaml deploy; cp daemonset.yaml multus.yaml").ok();
    host.write("healthz", "ok").write(
        "pods.json",
        live("a", "", "10.91.0.11 on ens33; wrote x").to_string(),
    );
    let mut server = host
        .command("busybox")
        .args(["httpd", "-f", "-p", "9100"])
        .spawn()
        .unwrap();
    host.run("for _ in {1..100}; do ss -ltn | grep -q :9100 && exit; sleep 0.1; done; false")
        .ok();
    for command in [
        "",
        "render",
        "exec",
        "env",
        "ip",
        "probe",
        "require-env",
        "patch",
        "check",
        "survey",
        "status",
    ] {
        let help = host.run(&format!("podinit {command} --help")).ok();
        let examples: Vec<&str> = help
            .split_once("\nExample")
            .unwrap()
            .1
            .lines()
            // The cluster test has `--live`.
            .filter(|line| line.starts_with("  ") && !line.contains("--live"))
            .collect();
        assert!(!examples.is_empty());
        for example in examples {
            host.run(&format!(
                "helm() {{ cat examples/demo/daemonset.yaml; }}; kubectl() {{ case $* in apply*) grep -q kind;; *-A*) cat pods.json;; *) cat daemonset.yaml;; esac; }}\n{}",
                example.replace(" /podinit", " out")
            ))
            .ok();
        }
    }
    server.kill().unwrap();
    server.wait().unwrap();
}

#[test]
fn the_examples_generated_files_are_current() {
    let sandbox = Sandbox::new().with_examples();
    let mut blocks = vec![("isilon", 7), ("busybox", 0), ("multus", 0)];
    if prerequisite::runs(
        "kustomize and helm",
        &["sh", "-c", "kustomize version && helm version"],
    ) {
        blocks.extend([("kustomize", 0), ("flux", 0)]);
    }
    for (folder, index) in blocks {
        let block = &shell_blocks(&format!("examples/{folder}/README.md"))[index];
        sandbox
            .run(&format!(
                "kubectl() {{ grep -q podinit/undo; }}; cd examples/{folder}\n{block}"
            ))
            .ok();
    }
    assert_eq!(sandbox.run("diff -r examples \"$REPO/examples\"").ok(), "");
}

#[test]
fn the_version_is_a_whole_line() {
    assert_eq!(
        Sandbox::new().run("podinit --version").ok(),
        concat!("podinit ", env!("CARGO_PKG_VERSION"), "\n")
    );
}

#[test]
fn the_readmes_cargo_run_works_on_a_machine_with_no_network() {
    let Some(host) = Host::new::<&str>(&[]) else {
        return;
    };
    let command = shell_blocks("README.md")[0]
        .lines()
        .next()
        .unwrap()
        .replace("cargo run --quiet --", "podinit");
    assert!(
        host.run(&command)
            .ok()
            .contains("export X_NODE_IP='127.0.0.1'")
    );
}
