//! On random nodes in real network namespaces, a narrowed reading gives what the whole node gives,
//! and no change of an answer goes unheard.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;

use super::events::{Events, matters};
use super::{Kernel, narrow};
use crate::base::diagnostic::Diagnostic;
use crate::node::net::node::{Family, Node};
use crate::node::net::select::select;
use crate::node::net::selector::{KEYS, Selector, WrittenSelector};

const NODES: u64 = 40;
const SELECTORS_PER_NODE: usize = 250;
const LINKS: [&str; 6] = ["eth0", "eth1", "ens33", "docker0", "kube-ipvs0", "lo"];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// One of a few addresses, so that they often meet.
fn some_ip(rng: &mut Rng, is_v6: bool) -> String {
    let (network, host) = (rng.u8(1..4), rng.u8(1..6));
    if is_v6 {
        format!("fd00:{network}::{host}")
    } else {
        format!("10.{network}.0.{host}")
    }
}

fn random_node(rng: &mut Rng) -> String {
    let mut commands = vec!["link set lo up".to_owned()];
    for (n, link) in LINKS[..5].iter().enumerate() {
        let state = pick(rng, &["up", "up", "up", "up", "up", "down"]);
        commands.push(format!(
            "link add {link} address 02:00:00:00:00:0{} up type veth peer name veth{n}",
            n % 4
        ));
        commands.push(format!("link set veth{n} {state}"));
    }
    commands.push("link property add dev ens33 altname enp2s0".into());
    if rng.bool() {
        commands.push("link del eth1".into());
        commands.push("link add eth1 link eth0 address 00:00:5e:00:01:01 up type macvlan".into());
    }
    // Enough links to be read by one dump rather than one by one.
    for n in 0..rng.usize(..2) * 20 {
        commands.push(format!(
            "link add many{n} up type veth peer name veth-many{n}"
        ));
        commands.push(format!("link set veth-many{n} up"));
    }
    let mut sources = Vec::new();
    for _ in 0..rng.usize(4..16) {
        let is_v6 = rng.u8(..3) == 0;
        let (ip, link) = (some_ip(rng, is_v6), pick(rng, &LINKS));
        let lifetime = pick(
            rng,
            &[
                "",
                "",
                "",
                "valid_lft 900 preferred_lft 900",
                "preferred_lft 0",
            ],
        );
        let (prefix, extra) = if is_v6 {
            (
                pick(rng, &["64", "128", "16"]),
                pick(rng, &["nodad", "nodad", ""]),
            )
        } else {
            let extras = [
                "",
                "",
                "",
                "",
                "scope link",
                "scope host",
                "label eth0:1",
                "label ens33",
                "label store",
            ];
            (
                pick(rng, &["24", "24", "32", "32", "8"]),
                pick(rng, &extras),
            )
        };
        commands.push(format!(
            "addr add {ip}/{prefix} dev {link} {lifetime} {extra}"
        ));
        sources.push(ip);
    }
    for _ in 0..rng.usize(1..7) {
        let source = &sources[rng.usize(..sources.len())];
        let family = if source.contains(':') {
            ["::/0", "fd77::/16"]
        } else {
            ["0.0.0.0/0", "172.16.0.0/16"]
        };
        let source = if rng.bool() {
            format!("src {source}")
        } else {
            String::new()
        };
        let (destination, link) = (pick(rng, &family), pick(rng, &LINKS[..4]));
        commands.push(format!(
            "route append {destination} dev {link} metric {} {source}",
            rng.u8(1..4)
        ));
    }
    commands.join("\n") + "\n"
}

fn random_selector(rng: &mut Rng) -> Option<Selector> {
    let names = [
        "eth0", "eth1", "ens33", "enp2s0", "docker0", "lo", "absent", "store", "eth0:1", "e*", "*",
        "d*", "st*", "*:1",
    ];
    let networks = [
        "10.0.0.0/8",
        "10.1.0.0/24",
        "10.2.0.3",
        "10.3.0.0/30",
        "fd00::/16",
        "fd00:1::/64",
        "fe80::/10",
    ];
    let mut written = WrittenSelector::default();
    for _ in 0..rng.usize(1..4) {
        let (keyword, value) = match rng.u8(..13) {
            0..4 => ("nic", pick(rng, &names)),
            4..6 => ("cidr", pick(rng, &networks)),
            6 => ("nic_regex", pick(rng, &["e.*", ".*", "docker0|eth1"])),
            7 => (
                "mac",
                pick(rng, &["02:00:00:00:00:00", "02:00:00:00:00:03"]),
            ),
            8 => ("default_route", ""),
            9 => (
                "route_to",
                pick(rng, &["172.16.0.1", "10.1.0.99", "fd77::1", "fd00:2::99"]),
            ),
            10 => ("exclude", pick(rng, &["eth0", "10.1.0.0/16", "eth0:1"])),
            11 => ("family", "6"),
            _ => ("no_slaac", ""),
        };
        let key = KEYS.iter().find(|key| key.keyword == keyword)?;
        written.0.push((key, value.into()));
    }
    Selector::new(written).ok()
}

/// All that a look-up takes from a selection, and whether there is an address.
fn outcome(node: &Node, selector: &Selector) -> (String, bool) {
    let selection = select(node, selector);
    let winner = selection.winner().map(|winner| winner.nic());
    let usable: Vec<_> = selection
        .usable()
        .iter()
        .map(|candidate| candidate.nic())
        .collect();
    let text = format!(
        "{winner:?} {usable:?} {:?} {}",
        selection.rival,
        selection.nothing_fits()
    );
    (text, winner.is_some())
}

/// The kernel refuses some of the commands, such as a second copy of an address.
fn ip(commands: &str) -> Result<(), Diagnostic> {
    let mut ip = Command::new("ip")
        .args(["-force", "-batch", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    ip.stdin.take().unwrap().write_all(commands.as_bytes())?;
    Ok(ip.wait().map(drop)?)
}

/// Returns how many selectors had an answer.
fn compare_readings(mut rng: Rng, commands: &str) -> Result<usize, Diagnostic> {
    let mut kernel = Kernel::open()?;
    let mut answered = 0;
    for _ in 0..SELECTORS_PER_NODE {
        let Some(selector) = random_selector(&mut rng) else {
            continue;
        };
        let before = outcome(&kernel.whole_node(&selector)?, &selector);
        let narrowed = outcome(&narrow::read(&mut kernel, &selector)?, &selector);
        // The kernel adds link-local addresses in its own time.
        if before == outcome(&kernel.whole_node(&selector)?, &selector) {
            assert_eq!(narrowed, before, "{selector} on\n{commands}");
            answered += usize::from(narrowed.1);
        }
    }
    Ok(answered)
}

/// The node is also read every ten seconds, which would hide a missed event from a test of the program.
/// Returns how many answers changed.
fn hear_changes(mut rng: Rng, commands: &str) -> Result<usize, Diagnostic> {
    let selectors = (0..60).filter_map(|_| random_selector(&mut rng));
    let selectors: Vec<Selector> = selectors.filter(|one| one.family == Family::V4).collect();
    let mut kernel = Kernel::open()?;
    let mut changed = 0;
    for _ in 0..8 {
        let mut listeners = Vec::new();
        for selector in &selectors {
            let events = Events::subscribe(selector).unwrap();
            listeners.push((selector, events, narrow::read(&mut kernel, selector)?));
        }
        let (address, link) = (some_ip(&mut rng, false), pick(&mut rng, &LINKS));
        let change = match rng.u8(..5) {
            0 => format!("-4 addr flush dev {link}"),
            1 => format!("route replace default dev {link} metric 1"),
            _ => format!(
                "addr add {address}/{} dev {link}",
                pick(&mut rng, &["24", "32"])
            ),
        };
        Command::new("ip").args(change.split(' ')).output()?;
        for (selector, events, before) in listeners {
            let after = narrow::read(&mut kernel, selector)?;
            if outcome(&before, selector) != outcome(&after, selector) {
                let is_heard = events.drain(&|event| matters(event, selector, &before));
                assert!(is_heard, "{selector} missed `{change}` on\n{commands}");
                changed += 1;
            }
        }
    }
    Ok(changed)
}

fn overflow(_: Rng, _: &str) -> Result<usize, Diagnostic> {
    let selector = Selector::new(WrittenSelector(vec![(&KEYS[0], "eth0".into())]))?;
    let events = Events::subscribe(&selector).unwrap();
    ip("addr add 10.96.255.1/32 dev eth1\n")?;
    assert!(!events.drain(&|_| false));
    let flood = (0..1500).map(|n| format!("addr add 10.96.{}.{}/32 dev eth1\n", n / 250, n % 250));
    ip(&flood.collect::<String>())?;
    Ok(usize::from(events.drain(&|_| false)))
}

/// The sum of `trial` over random nodes. The test starts itself again for each, in a new network namespace.
fn on_nodes(count: u64, trial: fn(Rng, &str) -> Result<usize, Diagnostic>) -> Option<usize> {
    if let Ok(seed) = std::env::var("NODE_SEED") {
        let mut rng = Rng::with_seed(seed.parse().unwrap());
        // Tentative addresses stay so for the whole test.
        std::fs::write("/proc/sys/net/ipv6/conf/default/dad_transmits", "900").unwrap();
        let commands = random_node(&mut rng);
        ip(&commands).unwrap();
        println!("\nresult {}", trial(rng, &commands).unwrap());
        return None;
    }
    if !crate::base::prerequisite::runs("a network namespace", &["unshare", "-Urn", "ip", "link"]) {
        return None;
    }
    let mut sum = 0;
    for seed in 0..count {
        let output = Command::new("unshare")
            .arg("-Urn")
            .arg(std::env::current_exe().unwrap())
            .args([std::thread::current().name().unwrap(), "--nocapture"])
            .env("NODE_SEED", seed.to_string())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "seed {seed}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let stdout = String::from_utf8_lossy(&output.stdout);
        let result = stdout.lines().find_map(|line| line.strip_prefix("result "));
        sum += result.unwrap().parse::<usize>().unwrap();
    }
    Some(sum)
}

#[test]
fn a_narrowed_reading_gives_the_same_answer() {
    if let Some(answered) = on_nodes(NODES, compare_readings) {
        assert!(answered > 500, "only {answered} selectors had an answer");
    }
}

#[test]
fn a_change_of_the_answer_is_heard() {
    if let Some(changed) = on_nodes(12, hear_changes) {
        assert!(changed > 100, "only {changed} answers changed");
    }
}

#[test]
fn lost_events_count_as_a_change() {
    assert_ne!(on_nodes(1, overflow), Some(0));
}
