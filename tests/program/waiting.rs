//! `--wait`. How soon it answers is the benchmark's business; here only an event can end the hour.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::fixtures::Host;

/// How long a wrong answer gets to show itself before the next change. A slow machine cannot make this fail.
const TIME_TO_ANSWER: Duration = Duration::from_millis(300);

/// Starts `command`, and returns once it has said what it awaits.
fn waiting(host: &Host, command: &str, awaits: &str) -> (Child, impl Read + use<>) {
    let mut child = host
        .command("sh")
        .args(["-c", &format!("exec {command}")])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    let mut line = String::new();
    stderr.read_line(&mut line).unwrap();
    assert!(
        line.contains("waiting up to 1h") && line.contains(awaits),
        "{line}"
    );
    (child, stderr)
}

fn answers(host: &Host, flags: &str, awaits: &str, steps: &[&str], answer: &str) {
    let (mut child, mut stderr) = waiting(
        host,
        &format!("timeout 60 podinit {flags} --wait 1h"),
        awaits,
    );
    for step in steps {
        std::thread::sleep(TIME_TO_ANSWER);
        assert!(
            child.try_wait().unwrap().is_none(),
            "it answered before {step}"
        );
        host.ip(step);
    }
    let output = child.wait_with_output().unwrap();
    let mut rest = String::new();
    stderr.read_to_string(&mut rest).unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout).trim(),
        answer,
        "{rest}"
    );
    assert!(
        output.status.success() && !rest.contains("waiting"),
        "{rest}"
    );
}

#[test]
fn for_a_link_then_its_carrier_then_its_lease() {
    let Some(host) = Host::new::<&str>(&[]) else {
        return;
    };
    let steps = [
        "link add san0 up type veth peer name far",
        "addr add 169.254.3.3/16 dev san0",
        "link set far up",
        "addr add 192.0.2.7/24 dev san0",
    ];
    answers(
        &host,
        "ip --nic san0",
        "no link matches",
        &steps,
        "192.0.2.7",
    );
}

#[test]
fn for_the_carrier_alone() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.ip("addr add 192.0.2.7/24 dev san0\nlink set vethfar0 down");
    answers(
        &host,
        "ip --cidr 192.0.2.0/24",
        "no carrier",
        &["link set vethfar0 up"],
        "192.0.2.7",
    );
}

#[test]
fn for_duplicate_address_detection() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.run("echo 3 >/proc/sys/net/ipv6/conf/san0/dad_transmits; ip addr add fd00::7/64 dev san0")
        .ok();
    answers(
        &host,
        "ip --nic san0 --family 6",
        "tentative",
        &[],
        "fd00::7",
    );
    assert!(
        !host
            .run("ip addr show san0 scope global")
            .ok()
            .contains("tentative")
    );
}

#[test]
fn for_a_tentative_address_that_would_win() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.run("echo 2 >/proc/sys/net/ipv6/conf/san0/dad_transmits").ok();
    host.ip("addr add fd00:1::7/64 dev san0 nodad preferred_lft 0\naddr add fd00:2::7/64 dev san0");
    answers(&host, "ip --nic san0 --family 6", "tentative", &[], "fd00:2::7");
}

#[test]
fn for_a_route() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.ip("addr add 192.0.2.7/24 dev san0");
    answers(
        &host,
        "ip --route-to 10.1.2.3",
        "no route",
        &["route add 10.0.0.0/8 via 192.0.2.1"],
        "192.0.2.7",
    );
}

#[test]
fn for_a_look_up_inside_a_template() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.write("t", "{{ find_ip(nic='san0') }}");
    answers(
        &host,
        "render --template t",
        "--nic san0",
        &["addr add 192.0.2.7/24 dev san0"],
        "192.0.2.7",
    );
}

#[test]
fn a_timeout_gives_the_last_state() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.ip("link set san0 down");
    host.run("podinit ip --nic san0 --wait 100ms")
        .fails(1, &["timed out after 100ms", "seen: san0 is down"]);
}

#[test]
fn sigterm_ends_it_even_as_pid_1() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    let (mut child, _stderr) = waiting(
        &host,
        "timeout -s KILL 60 unshare --pid --fork --kill-child podinit ip --nic san0 --wait 1h",
        "san0",
    );
    let child_of = |pid: &str| {
        std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"))
            .unwrap()
            .trim()
            .to_owned()
    };
    let pid = child_of(&child_of(&child.id().to_string()));
    assert!(
        std::fs::read_to_string(format!("/proc/{pid}/status"))
            .unwrap()
            .lines()
            .any(|l| l.starts_with("NSpid") && l.ends_with("\t1"))
    );
    host.run(&format!("kill -TERM {pid}")).ok();
    assert_eq!(child.wait().unwrap().code(), Some(143));
}
