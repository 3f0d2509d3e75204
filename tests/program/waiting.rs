//! `--wait`. How soon it answers is the benchmark's business; which events wake it is a unit test's.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::fixtures::{Churn, Host};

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
    host.run("echo 6 >/proc/sys/net/ipv6/conf/san0/dad_transmits; ip addr add fd00::7/64 dev san0")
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
    host.run("echo 6 >/proc/sys/net/ipv6/conf/san0/dad_transmits")
        .ok();
    host.ip("addr add fd00:1::7/64 dev san0 nodad preferred_lft 0\naddr add fd00:2::7/64 dev san0");
    answers(
        &host,
        "ip --nic san0 --family 6",
        "tentative",
        &[],
        "fd00:2::7",
    );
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
fn for_a_lease_while_a_large_node_keeps_changing() {
    let Some(host) = Host::new(&["san0", "kube-ipvs0"]) else {
        return;
    };
    let services =
        (0..5000).map(|n| format!("addr add 10.96.{}.{}/32 dev kube-ipvs0\n", n / 250, n % 250));
    host.ip(&services.collect::<String>());
    let _churn = Churn::on(&host, "kube-ipvs0");
    // A lone /32 has to be held against every address on the node.
    for lease in ["10.91.0.7/24", "10.91.0.7/32"] {
        for (selector, awaits) in [
            ("--nic san0", "no IPv4"),
            ("--cidr 10.0.0.0/8", "no address fits"),
            ("--nic '*0'", "no IPv4"),
        ] {
            let step = format!("addr add {lease} dev san0\nroute add 10.91.0.1 dev san0");
            answers(
                &host,
                &format!("ip {selector}"),
                awaits,
                &[&step],
                "10.91.0.7",
            );
            host.ip("addr flush dev san0");
        }
    }
}

#[test]
fn for_each_kind_of_change_that_can_settle_the_answer() {
    let two_links = "addr add 192.0.2.7/24 dev san0\naddr add 198.51.100.7/24 dev san1";
    let cases = [
        (
            "--nic store",
            two_links,
            "link property add dev san0 altname store",
        ),
        (
            "--nic-regex 'sto.*'",
            two_links,
            "link property add dev san0 altname store",
        ),
        (
            "--mac 02:00:00:00:00:77",
            two_links,
            "link set san0 address 02:00:00:00:00:77",
        ),
        (
            "--nic san0:1",
            "link set lo up",
            "addr add 192.0.2.7/24 dev san0 label san0:1",
        ),
        ("--cidr 192.0.0.0/2", two_links, "addr flush dev san1"),
        (
            "--nic san0",
            "addr add 192.0.2.7/32 dev san0\nroute add 203.0.113.1 dev san0\naddr add 192.0.2.8/24 dev san1",
            "addr flush dev san1",
        ),
        (
            "--default-route",
            two_links,
            "route add default via 192.0.2.1",
        ),
        (
            "--route-to 10.1.2.3",
            "addr add 192.0.2.7/24 dev san0\nroute add default dev san0 table 7",
            "rule add to 10.0.0.0/8 lookup 7",
        ),
    ];
    for (selector, setup, step) in cases {
        let Some(host) = Host::new(&["san0", "san1"]) else {
            return;
        };
        host.ip(setup);
        // Without an event, the node would be read again only after ten seconds.
        let (child, _stderr) = waiting(
            &host,
            &format!("timeout 9 podinit ip {selector} --wait 1h"),
            "",
        );
        host.ip(step);
        assert_eq!(
            child.wait_with_output().unwrap().stdout,
            b"192.0.2.7\n",
            "{selector}"
        );
    }
}

#[test]
fn it_polls_where_it_cannot_subscribe() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    if !crate::support::prerequisite::runs("strace", &["strace", "-o", "/dev/null", "true"]) {
        return;
    }
    let without_bind = "strace -o calls -e trace=bind -e inject=bind:error=EPERM";
    let (child, _stderr) = waiting(
        &host,
        &format!("timeout 9 {without_bind} podinit ip --nic san0 --wait 1h"),
        "san0",
    );
    host.ip("addr add 192.0.2.7/24 dev san0");
    assert_eq!(child.wait_with_output().unwrap().stdout, b"192.0.2.7\n");
    assert!(host.read("calls").contains("INJECTED"));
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

#[test]
fn a_vip_that_is_alone_on_its_nic_is_passed_over_until_a_lease_or_a_route_comes() {
    let Some(host) = Host::new(&["san0", "san1"]) else {
        return;
    };
    let after = |change: &str| {
        let wait = "podinit ip --nic san0 --wait 60s 2>log";
        host.run(&format!("rm -f log; {wait} & until grep -qs waiting log; do sleep 0.05; done; ip {change}; wait $!")).ok()
    };
    host.ip("addr add 192.0.2.100/32 dev san0");
    host.run("podinit ip --nic san0")
        .fails(1, &["192.0.2.100", "no route leads", "--cidr 192.0.2.100"]);
    assert_eq!(
        host.run("podinit ip --cidr 192.0.2.100").ok(),
        "192.0.2.100\n"
    );
    let saved = "ip -d -j addr | podinit ip --nic san0 --from -";
    assert_eq!(host.run(saved).ok(), "192.0.2.100\n");

    assert_eq!(
        after("addr add 192.0.2.7/24 dev san0 valid_lft 60 preferred_lft 60"),
        "192.0.2.7\n"
    );
    host.ip("addr del 192.0.2.7/24 dev san0");
    assert_eq!(
        after("route add 198.51.100.1 dev san0 table 7"),
        "192.0.2.100\n"
    );
    host.ip("route flush table 7\naddr add 192.0.2.100/32 dev san1");
    assert_eq!(host.run("podinit ip --nic san0").ok(), "192.0.2.100\n");
}
