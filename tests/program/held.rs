//! A container holds one address: its probes and hooks get that, whatever has become of the node.

use crate::fixtures::Host;

/// `program` stands for a container's, and `hook` runs a command beside it. `started` waits until the program runs.
const CONTAINER: &str = r#"
SET='OTHER={{ find_ip(nic="none", optional=true) or "-" }} {{ nic.prefix }} {{ nic.gateway }} {{ env.SECRET }}'
export SECRET=hunter2 IP='<podinit:IP>'
export PODINIT_VALUES='["--nic", "san0", "--var", "IP", "--set", "'${SET//\"/\\\"}'", "--record", "app.json"]'
program() { rm -f started; exec podinit exec --nic san0 --var IP --set "$SET" --record app.json --placeholders "$@" -- sh -c 'touch started; exec sleep 60'; }
started() { until test -e started; do sleep 0.02; done; }
hook() { podinit env -- "$@"; }
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
"#;

fn host() -> Option<Host> {
    let host = Host::new(&["san0", "eth0"])?;
    host.ip("addr add 192.0.2.7/24 dev san0\nroute add default via 192.0.2.1\naddr add 198.51.100.7/24 dev eth0");
    Some(host)
}

#[test]
fn a_hook_gets_the_programs_address_after_that_has_changed_or_gone() {
    let Some(host) = host() else { return };
    let script = "program & started
        ip addr flush dev san0; hook printenv IP OTHER
        ip addr add 192.0.2.8/25 dev san0; hook echo '<podinit:IP>'";
    let printed = host.run(&format!("{CONTAINER}{script}")).ok();
    assert_eq!(printed, "192.0.2.7\n- 24 192.0.2.1 hunter2\n192.0.2.7\n");
    assert!(!host.read("app.json").contains("hunter2"));
}

#[test]
fn a_hook_that_starts_first_waits_for_the_address_of_this_start() {
    let Some(host) = host() else { return };
    let script = "program & started; kill $!; wait $! || true
        ip addr flush dev san0
        hook printenv IP & hook=$!
        sleep 0.2; ip addr add 192.0.2.8/24 dev san0; ip route add default via 192.0.2.1
        program & wait $hook";
    assert_eq!(
        host.run(&format!("{CONTAINER}{script}")).ok(),
        "192.0.2.8\n"
    );
}

#[test]
fn a_container_refuses_another_address_than_its_files_were_made_with() {
    let Some(host) = host() else { return };
    let start = "podinit exec --nic san0 --agree-with setup.json -- printenv X_NODE_IP";
    host.run(start).fails(
        1,
        &["init container setup has left no record", "replace the pod"],
    );
    for init in [
        "render --nic san0 --record setup.json",
        "exec --nic san0 --record setup.json -- true",
    ] {
        host.ip("addr flush dev san0\naddr add 192.0.2.7/24 dev san0");
        host.run(&format!("podinit {init}")).ok();
        assert_eq!(host.run(start).ok(), "192.0.2.7\n");
        host.ip("addr flush dev san0\naddr add 192.0.2.8/24 dev san0");
        host.run(start).fails(
            1,
            &[
                "now has 192.0.2.8",
                "setup made its files with 192.0.2.7",
                "replace the pod",
            ],
        );
    }
}

#[test]
fn a_probe_finds_its_server_at_the_pods_ip_or_at_the_held_address() {
    let Some(host) = host() else { return };
    host.write("good/health", "ok")
        .write("bad/other", "")
        .run("podinit render --nic san0 --record pod.json")
        .ok();
    let probe = "PODINIT_PROBE_HOST=198.51.100.7 podinit probe --record pod.json --port 80 --path /health --timeout 20";
    let with = |servers: &[(&str, &str)], command: &str| {
        let mut script = String::from("trap 'kill $(jobs -p); wait' EXIT\n");
        for (address, folder) in servers {
            script += &format!(
                "busybox httpd -f -h {folder} -p {address}:80 & until ss -ltn | grep -q {address}:80; do sleep 0.02; done\n"
            );
        }
        host.run(&(script + command))
    };
    for address in ["192.0.2.7", "198.51.100.7", "0.0.0.0"] {
        with(&[(address, "good")], &format!("{probe}; {probe} --hook")).ok();
    }
    with(&[("198.51.100.7", "bad"), ("192.0.2.7", "good")], probe).ok();
    with(&[("192.0.2.7", "bad")], probe).fails(
        1,
        &[
            "198.51.100.7:80: Connection refused",
            "192.0.2.7:80: HTTP status 404",
        ],
    );
    with(&[("192.0.2.7", "bad")], &format!("{probe} --hook")).ok();
    host.ip("addr flush dev san0\naddr add 192.0.2.8/24 dev san0");
    with(&[("192.0.2.8", "good")], probe)
        .fails(1, &["192.0.2.7:80: the node no longer has this address"]);
}
