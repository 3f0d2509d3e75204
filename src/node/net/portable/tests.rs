//! The reading for other systems, against the one for Linux.

use std::process::Command;

use super::*;
use crate::base::diagnostic::Diagnostic;
use crate::node::net::netlink::Kernel;
use crate::node::net::{KEYS, Selector, WrittenSelector};

fn addresses(node: &Node) -> Vec<String> {
    let name = |index| {
        &node
            .links
            .iter()
            .find(|link| link.index == index)
            .unwrap()
            .name
    };
    let mut all: Vec<_> = node
        .addresses
        .iter()
        .map(|a| format!("{} {}", name(a.link), a.net))
        .collect();
    all.sort();
    all
}

/// Starts itself again inside a network namespace, where it does the comparison.
#[test]
fn agrees_with_netlink() {
    if std::env::var_os("IN_NAMESPACE").is_some() {
        let seen = addresses(&read().unwrap());
        let spec = WrittenSelector(vec![(&KEYS[0], "ens33".into())]);
        let node = Kernel::open()
            .unwrap()
            .whole_node(&Selector::new(spec).unwrap());
        assert_eq!(seen, addresses(&node.map_err(Diagnostic::from).unwrap()));
        assert!(
            seen.contains(&"ens33 10.9.0.6/24".into()) && seen.contains(&"ens33 fd00::5/64".into())
        );
        return;
    }
    if !crate::base::prerequisite::runs("a network namespace", &["unshare", "-Urn", "ip", "link"]) {
        return;
    }
    let script = "ip link set lo up && ip link add ens33 type veth && ip addr add 10.9.0.5/24 dev ens33 \
            && ip addr add 10.9.0.6/24 dev ens33 && ip addr add fd00::5/64 dev ens33 nodad && exec \"$@\"";
    let output = Command::new("unshare")
        .args(["-Urn", "sh", "-c", script, "sh"])
        .arg(std::env::current_exe().unwrap())
        .arg("agrees_with_netlink")
        .env("IN_NAMESPACE", "1")
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"),
        "{output:?}"
    );
}
