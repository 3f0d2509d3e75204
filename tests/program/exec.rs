//! `podinit exec`

use crate::fixtures::with_node;

const EXEC: &str = "podinit exec --from node.json --nic ens33";

#[test]
fn it_becomes_the_command_with_the_values_set() {
    let printed = with_node()
        .run(&format!(
            "echo $$; X_NODE_IP=old exec {EXEC} -- sh -c 'echo $$; echo $X_NODE_IP'"
        ))
        .ok();
    let lines: Vec<&str> = printed.lines().collect();
    assert_eq!(lines[1..], [lines[0], "10.91.0.11"]);
}

#[test]
fn only_its_own_names_are_replaced_and_only_once() {
    let ran = with_node().run(&format!(
        "{EXEC} --var IP --set 'a.b=$(IP)' -- printf '[%s]' 'x=$(IP):$(IP)' '$(a.b)' '$(PATH)' '$$ $(' ''"
    ));
    assert_eq!(
        ran.ok(),
        "[x=10.91.0.11:10.91.0.11][$(IP)][$(PATH)][$$ $(][]"
    );
}

#[test]
fn the_command_inherits_no_changed_signal() {
    let sandbox = with_node();
    let signals = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
    assert_eq!(
        sandbox.run(&format!("{EXEC} --set A=1 -- {signals}")).ok(),
        sandbox.run(signals).ok()
    );
}

#[test]
fn exit_statuses_are_a_shells() {
    let sandbox = with_node();
    sandbox
        .run(&format!("{EXEC} -- no-such-program"))
        .fails(127, &["no-such-program"]);
    sandbox
        .run(&format!("{EXEC} -- ./node.json"))
        .fails(126, &["execute bit"]);
    assert_eq!(sandbox.run(&format!("{EXEC} -- sh -c 'exit 7'")).status, 7);
    sandbox
        .run("podinit exec --from node.json --nic ens34 -- echo ran")
        .fails(1, &["ens34"]);
    sandbox.run(EXEC).fails(2, &["COMMAND"]);
}
