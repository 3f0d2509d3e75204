//! Choosing an address on the real kernel, with `ip -j` as the witness.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::fixtures::{Host, data, each_case, judge, strings, with_node};
use crate::support::Sandbox;
use crate::support::prerequisite;

/// Real `ip -j addr` output for each case of addresses.toml that needs no routes.
const STORED_NODES: &str = "address-nodes.jsonl";

fn host_of(case: &Value) -> Option<Host> {
    let host = Host::new(&strings(&case["links"]))?;
    for (key, value) in strings(&case["sysctl"])
        .iter()
        .filter_map(|setting| setting.split_once('='))
    {
        host.run(&format!("echo {value} >/proc/sys/net/{key}")).ok();
    }
    host.ip(&strings(&case["setup"]).join("\n"));
    Some(host)
}

/// What a case's node is made from.
fn recipe(case: &Value) -> Value {
    json!([case["links"], case["sysctl"], case["setup"]])
}

/// It needs no namespace, so the rules are tested on any machine.
#[test]
fn each_case_gives_its_answer_from_a_stored_node() {
    let stored = std::fs::read_to_string(data(STORED_NODES)).unwrap();
    let stored: Vec<Value> = stored
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    each_case("addresses.toml", |case| {
        if case["live"] == true {
            return;
        }
        let entry = stored.iter().find(|entry| entry["recipe"] == recipe(case));
        let entry = entry
            .expect("this case's node is not stored; run `cargo test -- --ignored store_nodes`");
        let sandbox = Sandbox::new();
        sandbox.write("node.json", entry["node"].to_string());
        judge(
            case,
            sandbox.run(&format!(
                "podinit ip {} --from node.json",
                case["args"].as_str().unwrap()
            )),
        );
    });
}

/// `tests/kernel/run` has stored each node, and after it the questions that it put there.
#[test]
fn each_kernel_case_gives_its_answer_from_a_stored_node() {
    // Plain `ip -j addr` shows neither a tunnel's kind nor the MAC that a virtual NIC had before its bond.
    const NEED_DETAILS: [&str; 2] = ["tunnel_in_a_subnet", "former_mac_of_a_member"];
    let sandbox = Sandbox::new();
    let mut asked = 0;
    for line in std::fs::read_to_string(data("kernel-nodes.jsonl"))
        .unwrap()
        .lines()
    {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        if let Some(links) = entry.as_array_mut() {
            for link in links {
                link.as_object_mut().unwrap().remove("linkinfo");
            }
            sandbox
                .write("details.json", line)
                .write("plain.json", entry.to_string());
            continue;
        }
        let ask = |file| {
            sandbox.run(&format!(
                "set -f; podinit ip {} --from {file}",
                entry["args"].as_str().unwrap()
            ))
        };
        judge(&entry, ask("details.json"));
        let plain = ask("plain.json");
        if !(NEED_DETAILS.iter().any(|&case| entry["case"] == case) && plain.status == 1) {
            judge(&entry, plain);
        }
        asked += 1;
    }
    assert!(asked > 60);
}

#[test]
#[ignore = "it is a tool: it writes the nodes that each_case_gives_its_answer_from_a_stored_node reads"]
fn store_nodes() {
    let lines = Mutex::new(BTreeMap::new());
    each_case("addresses.toml", |case| {
        if case["live"] != true {
            let node = host_of(case).unwrap().run("ip -j addr").json();
            let line = format!("{}\n", json!({ "recipe": recipe(case), "node": node }));
            lines.lock().unwrap().insert(recipe(case).to_string(), line);
        }
    });
    std::fs::write(
        data(STORED_NODES),
        lines
            .into_inner()
            .unwrap()
            .into_values()
            .collect::<String>(),
    )
    .unwrap();
}

#[test]
fn each_case_gives_the_same_answer_from_the_kernel_and_from_ip() {
    each_case("addresses.toml", |case| {
        let Some(host) = host_of(case) else { return };
        let command = format!("podinit ip {}", case["args"].as_str().unwrap());
        let ran = host.run(&command);
        if case["asks-for-nexthop"] == true && std::env::var_os("UNDER_QEMU").is_some() {
            // qemu does not pass this request on to the kernel, so podinit must refuse and not guess.
            ran.fails(1, &["next hop", "EOPNOTSUPP"]);
            return;
        }
        judge(case, ran);
        if case["live"] != true {
            judge(
                case,
                host.run(&format!(
                    "ip -j addr > saved.json; {command} --from saved.json"
                )),
            );
        }
    });
}

/// A fallback is for a node that lacks the NIC, never for one whose NIC is not ready.
#[test]
fn an_optional_look_up_gives_none_only_where_nothing_fits() {
    let Some(host) = Host::new(&["san0", "bare0", "cali1"]) else {
        return;
    };
    host.ip("addr add 192.0.2.7/24 dev san0\naddr add 169.254.0.7/16 dev san0\naddr add 198.51.100.7/24 dev cali1");
    for (selector, is_none) in [
        ("nic='bare0'", false),
        ("nic='bare*'", false),
        ("nic='bare*', exclude='bare0'", true),
        ("nic='cali*'", true),
        ("nic='cali1', family=6, exclude='fe80::/10'", true),
        ("cidr='198.51.100.0/24'", true),
        ("cidr='192.0.2.0/24', exclude='192.0.2.7'", true),
        ("cidr='169.254.0.0/17', exclude='san0'", true),
        ("cidr='203.0.113.0/24'", true),
    ] {
        let value = format!("{{{{ find_ip({selector}, optional=true) is none }}}}");
        let ran = host.run(&format!("podinit exec --set \"A={value}\" -- printenv A"));
        assert_eq!(ran.stdout == "True\n", is_none, "{ran:?}");
        assert_eq!(ran.stderr.contains("no usable"), !is_none, "{ran:?}");
    }
    host.ip("link set san0 down");
    let value = "{{ find_ip(cidr='192.0.2.0/24', optional=true) }}";
    host.run(&format!("podinit exec --set \"A={value}\" -- true"))
        .fails(1, &["down"]);
}

#[test]
fn a_routes_source_is_explained_on_the_routes_link_alone() {
    let Some(host) = Host::new(&["san0", "other0"]) else {
        return;
    };
    host.ip("addr add 192.0.2.7/24 dev san0\naddr add 192.0.2.7/32 dev other0\naddr add 198.51.100.7/24 dev other0\nroute add default via 192.0.2.1 src 192.0.2.7");
    let ran = host.run("podinit ip --default-route --explain");
    assert!(!ran.stderr.contains("other0"), "{ran:?}");
    assert_eq!(ran.ok(), "192.0.2.7\n");
}

#[test]
fn json_holds_what_ip_shows() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.ip("addr add 192.0.2.77/26 dev san0\nlink set san0 mtu 9000");
    let witness = host.run("ip -j addr show san0").json();
    let wanted = json!({
        "name": "san0", "ip": witness[0]["addr_info"][0]["local"], "prefix": 26, "cidr": "192.0.2.77/26",
        "network": "192.0.2.64/26", "mac": witness[0]["address"], "mtu": witness[0]["mtu"],
    });
    assert_eq!(host.run("podinit ip --nic san0 --json").json(), wanted);
    assert_eq!(
        host.run("podinit ip --nic san0 --json --all").json(),
        json!([wanted])
    );
}

#[test]
fn explain_gives_each_candidate_its_reason() {
    let ran = with_node().run("podinit ip --from node.json --nic ens33 --explain");
    assert!(
        ran.stderr.starts_with(
            "10.91.0.11/24 on ens33: chosen\n10.91.0.100/32 on ens33: unusable: a VIP"
        ),
        "{ran:?}"
    );
    assert_eq!(ran.ok(), "10.91.0.11\n");
}

#[test]
fn the_environment_selects_only_where_no_flag_does() {
    let sandbox = with_node();
    let ip =
        |env: &str, flags: &str| sandbox.run(&format!("{env} podinit ip --from node.json {flags}"));
    assert_eq!(ip("PODINIT_NIC=ens33", "").ok(), "10.91.0.11\n");
    assert_eq!(ip("PODINIT_NIC=ens33", "--family 6").ok(), "fd91::11\n");
    assert_eq!(
        ip(
            "PODINIT_CIDR=10.0.0.0/8 PODINIT_EXCLUDE=ens33 PODINIT_DEFAULT_ROUTE=false",
            ""
        )
        .ok(),
        "10.90.0.11\n"
    );
    assert_eq!(
        ip("PODINIT_CIDR=10.91.0.0/24 PODINIT_FAMILY=6", "--nic eth0").ok(),
        "10.90.0.11\n"
    );
    ip("PODINIT_NIC= PODINIT_CIDR=10.91.0.0/24", "").fails(2, &["PODINIT_NIC", "blank"]);
}

#[test]
fn a_pods_own_network_is_recognised() {
    let Some(host) = Host::new::<&str>(&[]) else {
        return;
    };
    host.ip("link add eth0 up type bridge\nlink add tap0 master eth0 type veth peer name tap1\naddr add 10.244.0.9/24 dev eth0");
    let ip = |env: &str| {
        host.run(&format!("{env} podinit ip --nic ens33"))
            .fails(1, &["ens33"])
    };
    assert!(ip("KUBERNETES_SERVICE_HOST=x HOST_IP=10.90.0.11").contains("hostNetwork"));
    assert!(!ip("KUBERNETES_SERVICE_HOST=x HOST_IP=10.244.0.9").contains("hostNetwork"));
    assert!(!ip("").contains("hostNetwork"));
}

#[test]
fn a_refusal_on_a_crowded_node_still_fits_a_pods_status() {
    let links: Vec<String> = (0..60).map(|n| format!("storage{n}")).collect();
    let Some(host) = Host::new(&links) else {
        return;
    };
    host.ip(&(0..60)
        .map(|n| format!("addr add 10.1.{n}.1/24 dev storage{n}\n"))
        .collect::<String>());
    host.run("podinit ip --cidr 10.0.0.0/8")
        .fails(1, &["60 addresses", "52 more", "--cidr"]);
    host.run("podinit ip --nic nothing").fails(1, &["48 more"]);
    host.run("podinit ip --nic $(printf 'name%d,' {1..900})x")
        .fails(1, &["try:"]);
}

/// Entries deleted ahead of a dump's position make it skip others, unless the dump is repeated.
#[test]
fn look_ups_stay_right_while_links_and_addresses_come_and_go() {
    let Some(host) = Host::new(&["kube-ipvs0", "san0"]) else {
        return;
    };
    let stable: Vec<String> = (0..1500)
        .map(|n| format!("10.{}.{}.1", 100 + n / 250, n % 250))
        .collect();
    host.ip(&stable
        .iter()
        .map(|ip| format!("addr add {ip}/24 dev san0\n"))
        .collect::<String>());
    // Addresses of narrower scope are listed first, so these shift all the others.
    let churn = "addr add 10.200.0.1/24 dev san0 scope link\naddr add 10.96.0.1/32 dev kube-ipvs0\nlink add cali1 type veth peer name cali2\n\
        addr del 10.200.0.1/24 dev san0\naddr del 10.96.0.1/32 dev kube-ipvs0\nlink del cali1\n";
    let ran = host.write("churn", churn).run(
        "(while [ ! -e stop ]; do ip -batch churn; echo >>rounds; done) &
         trap 'touch stop; wait' EXIT
         for _ in {1..25}; do
           podinit ip --all --nic san0 --exclude 10.200.0.1 | md5sum
           podinit ip --all --cidr 10.96.0.0/11 | md5sum
         done",
    );
    let wanted = host
        .write("wanted", stable.join("\n") + "\n")
        .run("md5sum <wanted")
        .ok();
    assert_eq!(ran.ok(), wanted.repeat(50));
    assert!(host.read("rounds").len() > 3);
}

/// The address is the last entry of a full batch, and one that comes and goes before it pushes it over the edge.
#[test]
fn repeated_dumps_do_not_all_skip_the_same_address() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    if !prerequisite::runs("strace", &["strace", "-o", "/dev/null", "true"]) {
        return;
    }
    let vip = |n: usize| {
        format!(
            "addr add 10.9.{}.{}/32 dev san0\n",
            n / 250 + 1,
            n % 250 + 1
        )
    };
    host.ip(&String::from_iter((0..404).map(vip)));
    host.ip("addr add 10.9.0.5/16 dev san0");
    host.ip(&String::from_iter((404..440).map(vip)));
    let churn = "addr add 10.200.0.1/32 dev san0 scope link\naddr del 10.200.0.1/32 dev san0\n";
    let ran = host.write("churn", churn.repeat(300)).run(
        "(while [ ! -e stop ]; do ip -batch churn; done) &
         trap 'touch stop; wait' EXIT
         for _ in {1..250}; do
           strace -o /dev/null -e trace=recvfrom -e inject=recvfrom:delay_enter=500 podinit ip --nic san0 --cidr 10.9.0.0/16
         done",
    );
    assert_eq!(ran.ok(), "10.9.0.5\n".repeat(250));
}

#[test]
fn a_link_too_large_for_one_batch_fails_no_look_up() {
    let Some(host) = Host::new(&["odd0", "san0"]) else {
        return;
    };
    host.ip(&(0..400)
        .map(|n| format!("link property add dev odd0 altname n{n:0120}\n"))
        .collect::<String>());
    host.ip("addr add 192.0.2.7/24 dev san0\naddr add 198.51.100.7/24 dev odd0");
    assert_eq!(
        host.run("podinit ip --cidr 192.0.2.0/24; podinit ip --nic odd0")
            .ok(),
        "192.0.2.7\n198.51.100.7\n"
    );
}

#[test]
fn a_tunnels_address_is_no_vip_where_the_tunnel_was_named() {
    let sandbox = Sandbox::new();
    let link = |index: u32, name: &str, kind: &str, ip: &str, prefix: u8| {
        json!({
            "ifindex": index, "ifname": name, "flags": [kind, "UP", "LOWER_UP"],
            "addr_info": [{"family": "inet", "local": ip, "prefixlen": prefix, "scope": "global"}],
        })
    };
    let node = json!([
        link(2, "eth0", "BROADCAST", "100.64.0.7", 10),
        link(3, "wg0", "POINTOPOINT", "100.65.0.9", 32),
        link(4, "vip0", "BROADCAST", "100.66.0.9", 32),
    ]);
    sandbox.write("node.json", node.to_string());
    let ip = |flags: &str| sandbox.run(&format!("podinit ip --from node.json {flags}"));
    assert_eq!(ip("--nic wg0").ok(), "100.65.0.9\n");
    assert_eq!(ip("--cidr 100.64.0.0/10").ok(), "100.64.0.7\n");
    ip("--nic 'wg*'").fails(1, &["a VIP"]);
    ip("--nic vip0").fails(1, &["a VIP"]);
}

#[test]
fn an_ipv6_table_counts_only_while_it_is_for_the_destination() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.ip("addr add fd00:1::7/64 dev san0 nodad\nroute add ::/0 dev san0 table 7");
    let after_rule = |rule: &str| {
        host.run(&format!(
            "ip -6 rule add {rule} lookup 7; podinit ip --route-to fd77::1"
        ))
    };
    assert_eq!(after_rule("to fd77::/16").ok(), "fd00:1::7\n");
    after_rule("from all").fails(1, &["catch-all"]);
}
