//! What a run may write over, what it removes, and how it reads a folder of templates.

use crate::fixtures::{Host, with_node};

const SELECT: &str = "--from node.json --nic ens33";

#[test]
fn output_whose_template_has_gone_is_removed_and_nothing_else() {
    for (command, end) in [("render", ""), ("exec", "-- true")] {
        let sandbox = with_node();
        let run = |folder: &str| {
            let flags = format!("--template {folder} --output-dir out --copy-templates out/copy");
            sandbox
                .run(&format!("podinit {command} {SELECT} {flags} {end}"))
                .ok()
        };
        sandbox
            .write("t/old.j2", "{{ ip }}")
            .write("other/kept", "a")
            .write("out/own", "a");
        run("t");
        run("other");
        sandbox.run("mv t/old.j2 t/new.j2").ok();
        run("t");
        let listing = sandbox
            .run("cd out; echo * copy/* | sed 's/entrypoint.sh //'")
            .ok();
        assert_eq!(
            listing, "copy kept new own copy/kept copy/new\n",
            "{command}"
        );
    }
}

#[test]
fn a_file_that_someone_else_has_written_is_never_removed() {
    for by_hand in [
        "echo own > out/a",
        "echo own > new; mv new out/a",
        "rm out/a; echo own > out/a",
    ] {
        let sandbox = with_node();
        let render = format!("podinit render {SELECT} --template t --output-dir out");
        sandbox.write("t/a", "old").write("t/b", "b");
        sandbox
            .run(&format!(
                "{render}; sleep 0.02; {by_hand}; rm t/a; {render}"
            ))
            .ok();
        assert_eq!(sandbox.read("out/a"), "own\n", "{by_hand}");
    }
}

#[test]
fn a_placed_file_that_nothing_renders_stops_the_start() {
    let sandbox = with_node();
    sandbox.write("t/app.conf.j2", "a");
    for (command, end) in [("render", ""), ("exec", "-- echo ran")] {
        sandbox
            .run(&format!(
                "podinit {command} {SELECT} --template t --output-dir out --expect ap.conf {end}"
            ))
            .fails(1, &["ap.conf is to be placed", "did you mean app.conf?"]);
    }
}

#[test]
fn no_template_is_written_over() {
    let sandbox = with_node();
    sandbox.write("t/a", "{{ ip }}").run("ln -s t link").ok();
    let outputs = [
        "t --output-dir t",
        "t --output-dir t/out",
        "t --output-dir link",
        "t/a --output-dir t",
        "t --output-dir o --copy-templates t",
    ];
    for flags in outputs {
        for (command, end) in [("render", ""), ("exec", "-- true")] {
            sandbox
                .run(&format!(
                    "podinit {command} {SELECT} --template {flags} {end}"
                ))
                .fails(2, &["would be written"]);
        }
    }
    sandbox
        .run(&format!(
            "podinit render {SELECT} --template t/a --output link/a"
        ))
        .fails(2, &["written over t/a"]);
    assert_eq!(sandbox.run("ls -A t; cat t/a").ok(), "a\n{{ ip }}");
}

#[test]
fn neither_a_links_target_nor_podinit_itself_is_written_over() {
    let sandbox = with_node();
    sandbox
        .write("t/a", "new")
        .write("target", "old")
        .write("elsewhere/b", "old");
    let exec = format!("exec {SELECT} --template t --output-dir out -- true");
    sandbox
        .run(&format!(
            "chmod 400 target; mkdir out; ln -s ../target out/a; podinit {exec}"
        ))
        .ok();
    assert_eq!(
        sandbox.run("cat target out/a; stat -c %a target").ok(),
        "oldnew\n400\n"
    );

    sandbox
        .write("t/sub/b", "new")
        .run(&format!("ln -s ../elsewhere out/sub; podinit {exec}"))
        .fails(1, &["leads out"]);
    sandbox
        .write("t/podinit", "a")
        .run(&format!(
            "rm -r t/sub; cp -L .bin/podinit out; out/podinit {exec}"
        ))
        .fails(2, &["written over"]);
    sandbox
        .run(&format!(
            "podinit render {SELECT} --via exec --template t --output-dir out"
        ))
        .fails(1, &["over the copy of podinit"]);
    sandbox
        .run("cmp out/podinit .bin/podinit; test -x out/podinit; grep -q old elsewhere/b")
        .ok();
}

#[test]
fn a_mounted_config_map_and_a_secret_are_each_read_at_one_version() {
    let sandbox = with_node();
    for version in ["1", "2"] {
        for name in 0..40 {
            sandbox
                .write(&format!("t/..{version}/{name}"), version)
                .write(&format!("s/..{version}/{name}"), version);
        }
    }
    sandbox.write(
        "all",
        "{% for n in range(40) %}{{ file('s/' ~ n) }}\n{% endfor %}",
    );
    // As with kubelet, no version's name comes twice: a name that came back would hide the swaps in between.
    let ran = sandbox.run(
        "for v in t s; do ln -s ..1 $v/..data; for n in {0..39}; do ln -s ..data/$n $v/$n; done; done
         swap() { ln -s ..$(($2 % 2 + 1)) $1/..v$2; ln -s ..v$2 $1/..new; mv -T $1/..new $1/..data; }
         (for ((n = 1; ; n++)); do test ! -e stop || break; swap t $n; swap s $n; done) &
         trap 'touch stop; wait' EXIT
         for _ in {1..40}; do
           podinit exec --template t --template all --output-dir out -- sh -c 'sort -u out/[0-9]* | wc -l; sort -u out/all | grep -c .'
         done",
    );
    assert_eq!(ran.ok(), "1\n".repeat(80));
}

#[test]
fn a_huge_folder_and_a_pipe_are_refused() {
    let sandbox = with_node();
    let render = "timeout 20 podinit render --template t --output-dir out";
    sandbox
        .run(&format!(
            "mkdir t; for n in {{1..100}}; do truncate -s 1000000 t/$n; done; {render}"
        ))
        .fails(1, &["limit of 8 MiB"]);
    sandbox
        .run(&format!("rm t/*; mkfifo t/pipe; {render}"))
        .fails(1, &["pipe is a pipe"]);
}

#[test]
fn the_gateway_and_the_other_family_come_from_the_kernel() {
    let Some(host) = Host::new(&["eth0", "ens33", "six0"]) else {
        return;
    };
    host.ip("addr add 10.8.0.5/24 dev eth0\naddr add 10.9.0.5/24 dev ens33\naddr add fd09::5/64 dev six0 nodad");
    host.ip("route add default via 10.8.0.1\nroute add 10.77.0.0/16 via 10.9.0.254");
    host.ip("link set eth0 address 02:00:00:00:00:01");
    let render = |flags: &str, template: &str| {
        host.write("t", template)
            .run(&format!("podinit render {flags} --template t"))
    };
    let cases = [
        ("--default-route", "{{ nic.gateway }}", "10.8.0.1"),
        (
            "--nic eth0",
            "{{ nic.gateway }} {{ find_nic(route_to='10.77.0.9').gateway }}",
            "10.8.0.1 10.9.0.254",
        ),
        ("--route-to 10.8.0.9", "{{ nic.gateway }}", "10.8.0.1"),
        ("--nic ens33", "{{ nic.gateway or 'none' }}", "none"),
        (
            "--mac 02:00:00:00:00:09,02:00:00:00:00:01",
            "{{ ip }}",
            "10.8.0.5",
        ),
        (
            "",
            "{{ find_ip(nic='six0', optional=true) or find_ip(nic='six0', family=6) }}",
            "fd09::5",
        ),
        (
            "",
            "{{ find_ip(nic='ens33', family=6, optional=true) or 'none' }}",
            "none",
        ),
    ];
    for (flags, template, wanted) in cases {
        assert_eq!(
            render(flags, template).ok().trim_end(),
            wanted,
            "{template}"
        );
    }
    host.ip("addr flush dev six0 scope global");
    render("", "{{ find_ip(nic='six0', optional=true) or 1 }}").fails(1, &["no usable IPv4"]);
}
