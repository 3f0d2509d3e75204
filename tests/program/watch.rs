//! `exec --watch` and `ip --watch`.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

use crate::fixtures::Host;

const EXEC: &str = "podinit exec --watch --nic san0 --";
const RENUMBER: &str = "addr flush dev san0\naddr add 192.0.2.8/24 dev san0";

fn host() -> Option<Host> {
    let host = Host::new(&["san0", "san1"])?;
    host.ip("addr add 192.0.2.7/24 dev san0 valid_lft 900 preferred_lft 900");
    Some(host)
}

struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    /// Its messages go to the file `log`.
    fn start(host: &Host, command: &str) -> Self {
        let mut shell = host.command("sh");
        shell
            .args(["-c", &format!("exec {command} 2>>log")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines }
    }

    fn line(&mut self) -> String {
        self.lines.next().unwrap().unwrap()
    }

    fn signal(&self, host: &Host, name: &str) {
        host.run(&format!("kill -{name} {}", self.child.id())).ok();
    }

    /// It keeps the input open meanwhile, as the commands here run until that ends.
    fn status(mut self) -> Option<i32> {
        let _input = self.child.stdin.take();
        self.child.wait().unwrap().code()
    }

    fn assert_still_runs(&mut self, host: &Host) {
        assert!(
            self.child.try_wait().unwrap().is_none(),
            "{}",
            host.read("log")
        );
    }
}

fn watching(host: &Host, selector: &str) -> Running {
    let command =
        format!("timeout 100 podinit exec --watch {selector} -- sh -c 'echo $X_NODE_IP; exec cat'");
    let mut running = Running::start(host, &command);
    assert_eq!(running.line(), "192.0.2.7");
    running
}

#[test]
fn a_new_address_ends_the_command() {
    let Some(host) = host() else { return };
    let running = watching(&host, "--nic san0");
    host.ip(RENUMBER);
    assert_eq!(running.status(), Some(75));
    assert!(
        host.read("log")
            .contains("from 192.0.2.7 to 192.0.2.8 on san0")
    );
}

#[test]
fn every_look_up_of_the_run_is_followed() {
    let six = "addr del fd00::7/64 dev san0\naddr add fd00::8/64 dev san0 nodad";
    let other = "addr add 198.51.100.7/24 dev san1";
    let cases = [
        (
            "find_ip(nic='san0', family=6)",
            six,
            "from fd00::7 to fd00::8",
        ),
        (
            "find_ip(nic='san0', family=6)",
            RENUMBER,
            "from 192.0.2.7 to 192.0.2.8",
        ),
        ("find_ips(nic='san*')", other, "198.51.100.7 on san1"),
        (
            "find_ip(cidr='198.51.100.0/24', optional=true) or 1",
            other,
            "from none to 198.51.100.7",
        ),
    ];
    let started = cases.map(|(look_up, change, said)| {
        let host = host()?;
        host.ip("addr add fd00::7/64 dev san0 nodad");
        let running = watching(
            &host,
            &format!("--nic san0 --set \"B={{{{ {look_up} }}}}\""),
        );
        host.ip(change);
        Some((host, running, said))
    });
    for (host, running, said) in started.into_iter().flatten() {
        assert_eq!(running.status(), Some(75));
        assert!(host.read("log").contains(said), "{}", host.read("log"));
    }
}

/// While the VIPs keep changing, hardly any reading is steady.
#[test]
fn an_unsteady_reading_does_not_start_the_wait_again() {
    let Some(host) = host() else { return };
    let vip = |n: usize| format!("10.77.{}.{}/32 dev san0\n", n / 250, n % 250 + 1);
    host.ip("addr add 10.77.255.1/16 dev san1");
    host.ip(&String::from_iter(
        (0..1500).map(|n| format!("addr add {}", vip(n))),
    ));
    let running = watching(&host, "--nic san0");
    host.ip("addr del 192.0.2.7/24 dev san0\naddr add 192.0.2.8/24 dev san0");
    let [del, add] = ["del", "add"]
        .map(|verb| String::from_iter((0..1500).map(|n| format!("addr {verb} {}", vip(n)))));
    host.write("churn", del + &add);
    let churn =
        "sleep 2; for _ in {1..2000}; do ip -batch churn; grep -q changed log && exit; done; false";
    host.run(churn).ok();
    assert_eq!(running.status(), Some(75));
}

#[test]
fn a_command_that_ignores_sigterm_is_killed() {
    let Some(host) = host() else { return };
    let mut running = Running::start(
        &host,
        &format!(
            "env PODINIT_GRACE_PERIOD=3 timeout -s KILL 25 {EXEC} sh -c 'trap \"\" TERM; echo up; exec cat'"
        ),
    );
    running.line();
    host.ip(RENUMBER);
    assert!(running.lines.next().is_none());
    assert_eq!(running.status(), Some(75));
    assert!(host.read("log").contains("after 3 seconds; killing it"));
}

#[test]
fn the_stop_signal_is_the_one_that_was_named() {
    let Some(host) = host() else { return };
    host.write("app", "for name in TERM USR1 37; do trap \"echo $name; exit\" $name; done; echo up; while sleep 0.1; do :; done");
    let cases = [
        ("SIGUSR1", "USR1"),
        ("usr1", "USR1"),
        ("10", "USR1"),
        ("SIGRTMIN+3", "37"),
        ("SIGRTMAX-27", "37"),
    ];
    let mut started = cases.map(|(name, _)| {
        Running::start(
            &host,
            &format!("env PODINIT_STOP_SIGNAL={name} timeout 60 {EXEC} bash app"),
        )
    });
    for running in &mut started {
        running.line();
    }
    host.ip(RENUMBER);
    for (mut running, (_, got)) in started.into_iter().zip(cases) {
        assert_eq!(running.line(), got);
        assert_eq!(running.status(), Some(75));
    }
    for name in ["PODINIT_STOP_SIGNAL", "PODINIT_GRACE_PERIOD"] {
        host.run(&format!("{name}=soon {EXEC} echo ran"))
            .fails(2, &[name]);
    }
}

#[test]
fn what_leaves_the_address_right_ends_nothing() {
    let cases = [
        ("--nic san0", "link set vethfar0 down"),
        (
            "--nic san0",
            "addr add 192.0.2.100/32 dev san0\naddr add 192.0.2.101/24 dev san0",
        ),
        ("--nic san0", "addr add 198.51.100.7/24 dev san0"),
        (
            "--nic san0",
            "addr change 192.0.2.7/24 dev san0 valid_lft 999 preferred_lft 999",
        ),
        ("--nic san0", "addr flush dev san0"),
        (
            "--nic 'san*'",
            "addr add 198.51.100.7/24 dev san1\nlink set vethfar0 down",
        ),
    ];
    let mut started = Vec::new();
    for (selector, change) in cases {
        let Some(host) = host() else { return };
        let running = watching(&host, selector);
        host.ip(change);
        started.push((running, host));
    }
    // A real change is made last. Once that has ended its command, the others have had their chance.
    let Some(control) = host() else { return };
    let running = watching(&control, "--nic san0");
    control.ip(RENUMBER);
    assert_eq!(running.status(), Some(75));
    for (running, host) in &mut started {
        running.assert_still_runs(host);
    }
    assert!(started[4].1.read("log").contains("gives no address now"));
}

#[test]
fn an_address_that_does_not_last_ends_nothing() {
    let Some(host) = host() else { return };
    let running = watching(&host, "--nic san0");
    let mut witness = Running::start(&host, "timeout 60 podinit ip --watch --nic san0");
    assert_eq!(witness.line(), "192.0.2.7");
    for address in ["192.0.2.8", "192.0.2.7", "192.0.2.9"] {
        host.ip(&RENUMBER.replace("192.0.2.8", address));
        assert_eq!(witness.line(), address);
    }
    assert_eq!(running.status(), Some(75));
    assert!(host.read("log").contains("from 192.0.2.7 to 192.0.2.9"));
    witness.signal(&host, "TERM");
    witness.status();
}

#[test]
fn signals_and_the_exit_status_are_passed_on() {
    let Some(host) = host() else { return };
    let names = ["HUP", "USR1", "USR2", "WINCH", "ALRM", "RTMIN+3"];
    let traps: String = names
        .iter()
        .map(|name| format!("trap 'echo {name}' {name}\n"))
        .collect();
    host.write(
        "app",
        traps + "trap 'exit 7' TERM; echo up; for _ in {1..600}; do sleep 0.1; done",
    );
    // bash cannot trap a signal that it inherits as ignored, as HUP is when the tests run under nohup.
    let mut running = Running::start(&host, &format!("env --default-signal {EXEC} bash app"));
    running.line();
    for name in names {
        running.signal(&host, name);
        assert_eq!(running.line(), name);
    }
    running.signal(&host, "TERM");
    assert_eq!(running.status(), Some(7));

    assert_eq!(
        host.run(&format!("{EXEC} sh -c 'kill -KILL $$'")).status,
        137
    );
    assert_eq!(
        host.run(&format!("trap '' CHLD; exec {EXEC} sh -c 'exit 3'"))
            .status,
        3
    );
    host.run(&format!("{EXEC} no-such-program"))
        .fails(127, &["no-such-program"]);
    let signals = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
    assert_eq!(
        host.run(&format!("{EXEC} {signals}")).ok(),
        host.run(signals).ok()
    );
}

#[test]
fn as_pid_1_it_reaps_orphans() {
    let Some(host) = host() else { return };
    // A zombie keeps its folder in /proc until its parent collects it.
    host.write("app", "orphan=$(sleep 0.1 >/dev/null & echo $!); while [ -e /proc/$orphan ]; do sleep 0.1; done; echo $PPID");
    let ran = host.run(&format!(
        "timeout -s KILL 60 unshare --pid --mount-proc --kill-child {EXEC} sh app"
    ));
    assert_eq!(ran.ok(), "1\n");
}

#[test]
fn as_pid_1_it_passes_stop_signals_on() {
    let Some(host) = host() else { return };
    let app = "for name in TSTP TTIN TTOU; do
          got=; trap got=$name $name; kill -$name 1
          for _ in {1..100}; do [ $got ] || sleep 0.1; done; echo $got
        done";
    let ran = host.write("app", app).run(&format!(
        "unshare --pid --kill-child env --default-signal {EXEC} bash app"
    ));
    assert_eq!(ran.ok(), "TSTP\nTTIN\nTTOU\n");
}

#[test]
fn a_full_log_holds_up_nothing() {
    let Some(host) = host() else { return };
    // The command fills the pipe, which nobody reads, and only then changes the address.
    let app = "dd if=/dev/zero of=log bs=4096 oflag=nonblock 2>/dev/null; ip -batch renumber; exec sleep 60";
    host.write("app", app).write("renumber", RENUMBER);
    let ran = host.run(&format!(
        "mkfifo log; timeout -s KILL 30 {EXEC} sh app 2<>log >/dev/null"
    ));
    assert_eq!(ran.status, 75);
}

#[test]
fn a_vip_stays_one_when_the_lease_lapses() {
    let Some(host) = host() else { return };
    // With a route through the NIC, only the watcher's memory shows the VIP.
    host.ip("addr add 192.0.2.100/32 dev san0\nroute add 203.0.113.1 dev san0");
    let mut running = Running::start(&host, "timeout 20 podinit ip --watch --nic san0");
    assert_eq!(running.line(), "192.0.2.7");
    host.ip("addr del 192.0.2.7/24 dev san0");
    host.run("timeout 10 sh -c 'until grep -q \"192.0.2.100 is a VIP\" log; do sleep 0.1; done'")
        .ok();
    host.ip("addr add 192.0.2.8/24 dev san0");
    assert_eq!(running.line(), "192.0.2.8");
    running.signal(&host, "TERM");
    running.status();
}

#[test]
fn a_report_is_kept_current_across_restarts() {
    let Some(host) = host() else { return };
    let watch = "rm -f last; timeout 60 podinit ip --watch --nic san0 --report last --report kept";
    host.run(watch).fails(1, &["render --report"]);
    host.run("podinit render --nic san0 --report first --report kept; cmp first kept")
        .ok();

    let renumber =
        "until grep -qs 192.0.2.7 last; do sleep 0.1; done; sleep 0.5; ip -batch renumber";
    let ran = host
        .write("renumber", RENUMBER)
        .run(&format!("{watch} & timeout 60 sh -c '{renumber}'; wait $!"));
    assert_eq!(ran.status, 75);
    let reports = |pattern: &str| {
        host.run(&format!("grep -x 'podinit: {pattern}' last; cmp last kept"))
            .ok()
    };
    reports("192.0.2.8 on san0; wrote report; since 20[-0-9T:]*Z");

    host.ip(&RENUMBER.replace(".8/", ".9/"));
    assert_eq!(host.run(watch).status, 75);
    let report = reports("192.0.2.9 on san0; wrote report; since 20[-0-9T:]*Z");

    // A loss is reported too. Once the address is back, the survey vouches for all that it did before.
    host.run(&format!(
        "({watch}) & sleep 1; ip address flush dev san0; wait $! || test $? = 75"
    ))
    .ok();
    reports("no address now, as .*; wrote report; since 20[-0-9T:]*Z; lost 192.0.2.9");
    host.run("ip address add 192.0.2.9/24 dev san0").ok();
    assert_eq!(host.run(watch).status, 75);
    assert_eq!(host.read("last"), report);

    // A `timeout` that has only just forked ends without passing a signal on, so its whole group gets this one.
    host.run(&format!(
        "{watch} & timeout 60 sh -c 'until test -s last; do sleep 0.1; done'; kill -- -$!"
    ))
    .ok();
    assert_eq!(host.read("last"), report);
}

#[test]
fn ip_prints_each_change() {
    let Some(host) = host() else { return };
    let mut running = Running::start(&host, "timeout 60 podinit ip --watch --nic san0");
    assert_eq!(running.line(), "192.0.2.7");
    host.ip("addr add 192.0.2.100/32 dev san0\naddr del 192.0.2.100/32 dev san0");
    host.ip(RENUMBER);
    assert_eq!(running.line(), "192.0.2.8");
    let Running { mut child, lines } = running;
    drop(lines);
    host.ip(&RENUMBER.replace(".8/", ".9/"));
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn it_needs_a_selector_and_the_kernel() {
    let sandbox = crate::fixtures::with_node();
    sandbox
        .run("podinit exec --watch --set A=1 -- true")
        .fails(2, &["nothing to watch"]);
    sandbox
        .run("podinit ip --watch --nic ens33 --from node.json")
        .fails(2, &["--from"]);
}
