//! `podinit exec`

use crate::fixtures::{Host, with_node};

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

#[test]
fn templates_are_rendered_in_place_before_the_program_starts() {
    let sandbox = crate::fixtures::with_node();
    sandbox.write("t/a.conf.j2", "{{ env.IP }}:{{ env.PORT }} {{ env.OLD }}");
    let reserve = "podinit render --from node.json --nic ens33 --output-dir out --reserve a.conf";
    assert_eq!(
        sandbox
            .run(&format!("{reserve}; stat -c '%a %s' out/a.conf"))
            .ok(),
        "666 0\n"
    );
    // Like a mount of the file, a second link sees only what is written in place.
    sandbox.run("ln out/a.conf placed").ok();
    let exec = "IP=old podinit exec --from node.json --nic ens33 --var IP --set 'OLD={{ env.IP }}' --template t --output-dir out --copy-templates copy --mode 0400 --";
    for port in ["7443", "1"] {
        let read = sandbox
            .run(&format!("PORT={port} {exec} cat placed copy/a.conf"))
            .ok();
        assert_eq!(read, format!("10.91.0.11:{port} old\n").repeat(2));
    }
    sandbox
        .run(&format!("{exec} touch ran"))
        .fails(1, &["env.PORT"]);
    let after = sandbox.run(&format!(
        "{reserve}; test ! -e ran; stat -c %a placed; cat placed"
    ));
    assert_eq!(after.ok(), "400\n10.91.0.11:1 old\n");
    sandbox
        .run("podinit exec --template t -- true")
        .fails(2, &["--output-dir"]);
    sandbox
        .run(&format!(
            "rm out/a.conf; mkfifo out/a.conf; PORT=1 {exec} true"
        ))
        .fails(1, &["out/a.conf", "not a plain file"]);
}

#[test]
fn a_refusal_reaches_the_termination_log_and_a_success_leaves_it_alone() {
    let Some(host) = crate::fixtures::Host::new::<&str>(&[]) else {
        return;
    };
    let exec = |nic: &str| {
        host.run(&format!(
            "podinit exec --nic {nic} -- true || true; cat /dev/termination-log"
        ))
    };
    host.run("mount -t tmpfs dev /dev").ok();
    assert!(exec("absent").stderr.contains("No such file"));
    host.run("touch /dev/termination-log").ok();
    assert_eq!(exec("lo").ok(), "");
    let refused = exec("absent");
    assert!(
        refused.stdout.contains("no usable") && refused.stdout == refused.stderr,
        "{refused:?}"
    );
}

const PLACEHOLDERS: &str = "IP='<podinit:IP>' URL='a://<podinit:IP>:1'";

#[test]
fn placeholders_are_filled_in_the_arguments_and_the_environment() {
    let ran = with_node().run(&format!(
        "{PLACEHOLDERS} OPTS='<podinit:OPTS>' PODINIT_OLD_OPTS='-b <podinit:IP>' podinit exec --from node.json \
         --nic ens33 --var IP --set 'OPTS={{{{ env.OPTS }}}} {{{{ env.URL }}}}' --placeholders -- \
         sh -c 'echo $IP $URL $OPTS \"$@\"; ! env | grep -e PODINIT_ -e .podinit:[A-Z]' - '[<podinit:IP>]' '$(IP)' '<podinit:OTHER>'"
    ));
    assert_eq!(
        ran.ok(),
        "10.91.0.11 a://10.91.0.11:1 -b 10.91.0.11 a://10.91.0.11:1 [10.91.0.11] $(IP) <podinit:OTHER>\n"
    );
}

#[test]
fn a_set_never_reads_a_placeholder() {
    with_node()
        .run("L='<podinit:B>' podinit exec --set 'A={{ env.L }}' --set B=b --placeholders -- true")
        .fails(1, &["built from B", "before"]);
}

#[test]
fn a_probe_or_hook_with_no_record_gets_the_address_in_use_and_never_a_placeholder() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    let env = |command: &str| {
        host.run(&format!(
            r#"{PLACEHOLDERS} PODINIT_VALUES='["--nic","san0","--var","IP"]' podinit env {command}"#
        ))
    };
    env("printenv URL").fails(1, &["no usable IPv4 address"]);

    host.ip("addr add 192.0.2.7/24 dev san0\nlink set vethfar0 down");
    let without_carrier = env("sh -c 'echo $URL $0' '<podinit:IP>'");
    assert_eq!(without_carrier.stderr, "");
    assert_eq!(without_carrier.ok(), "a://192.0.2.7:1 192.0.2.7\n");

    host.ip("link set vethfar0 up\naddr add 198.51.100.7/24 dev san0");
    for (held, status) in [("192.0.2.7", 0), ("198.51.100.7", 0), ("192.0.2.9", 1)] {
        assert_eq!(
            env(&format!("--probe -- test '<podinit:IP>' = {held}")).status,
            status
        );
    }
    env("printenv IP").fails(1, &["equally well"]);
}

#[test]
fn selectors_and_variables_in_pairs_are_refused_with_the_set_that_was_meant() {
    let sandbox = with_node();
    for (start, end) in [("render", ""), ("exec", "-- true")] {
        for pairs in [
            "--nic ens33 --var A --nic eth0 --var B",
            "--var A --nic ens33 --var B --nic eth0",
        ] {
            sandbox
                .run(&format!("podinit {start} {pairs} {end}"))
                .fails(2, &[r#"--set 'B={{ find_ip(nic="eth0") }}'"#]);
        }
    }
    let one_address =
        "podinit exec --from node.json --var A --nic ens33 --family 4 --var B -- printenv A B";
    assert_eq!(sandbox.run(one_address).ok(), "10.91.0.11\n10.91.0.11\n");
}

#[test]
fn an_empty_or_quoted_variable_of_an_env_file_stops_the_pod() {
    let require = |value: &str, via: &str| {
        with_node().run(&format!(
            "A=1 B={value} podinit require-env --via {via} A B"
        ))
    };
    require("10.0.0.1", "env-file").ok();
    require("\"'a'\"", "env-file-1.34").ok();
    require("1", "script").fails(2, &["env-file, env-file-1.34"]);
    require("", "env-file-1.34").fails(1, &["B is empty", "EnvFiles"]);
    require("\"'10.0.0.1'\"", "env-file").fails(1, &["B has kept its quotes", "env-file-1.34"]);
}
