//! `podinit render`: templates, hand-over files, and writing them.

use std::os::unix::fs::PermissionsExt;

use crate::fixtures::{Host, each_case, judge, with_node};
use crate::support::Sandbox;

/// The current options would name a user from outside the namespace.
const REMOUNT: &str = "mount --options-mode ignore -o remount";
const RENDER: &str = "podinit render --from node.json --nic ens33";

fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    sandbox.path(name).metadata().unwrap().permissions().mode() & 0o7777
}

#[test]
fn template_cases() {
    each_case("templates.toml", |case| {
        let sandbox = with_node();
        sandbox
            .write("t.j2", case["template"].as_str().unwrap())
            .write("secret.txt", "hunter2\n");
        for (name, text) in case["files"].as_object().into_iter().flatten() {
            sandbox.write(name, text.as_str().unwrap());
        }
        let args = case["args"].as_str().unwrap_or("--nic ens33");
        let ran = sandbox.run(&format!(
            "SECRET=hunter2 podinit render --from node.json {args} --template t.j2"
        ));
        assert!(!ran.stderr.to_lowercase().contains("hunter2"), "{ran:?}");
        judge(case, ran);
    });
}

/// Each is ordinary for its size, and must pass on any processor.
#[test]
fn large_templates_pass() {
    let sandbox = with_node();
    let count = "{{ file('big') | fromjson | length }}";
    let list_of = |item: &str| {
        let items = ((1 << 20) - 2) / (item.len() + 1);
        (
            format!("[{}]", vec![item; items].join(",")),
            count,
            items.to_string(),
        )
    };
    let lines = "key=value\n".repeat(104_857);
    let cases = [
        list_of(r#"{"ip":"10.1.0.1"}"#),
        list_of("0"),
        list_of("[[]]"),
        list_of(r#"{"a":0}"#),
        (
            list_of(r#"{"n":"a","ip":"10.1.0.1"}"#).0,
            "{% for e in file('big') | fromjson %}{{ e.ip if loop.last }}{% endfor %}",
            "10.1.0.1".into(),
        ),
        (
            lines.clone(),
            r"{{ file('big') | regex_replace('(\\w+)=(\\w+)', '$2 = $1') | length }}",
            (12 * 104_857).to_string(),
        ),
        (
            lines,
            "{{ file('big') | b64encode | b64decode | length }}",
            "1048570".into(),
        ),
        (
            "x".repeat(79) + "\n",
            "{% set ns = namespace(s='') %}{% for i in range(5000) %}{% set ns.s = ns.s ~ file('big') %}{% endfor %}{{ ns.s | length }}",
            "400000".into(),
        ),
    ];
    for (content, template, wanted) in cases {
        sandbox.write("big", content).write("t", template);
        assert_eq!(
            sandbox.run(&format!("{RENDER} --template t")).ok().trim(),
            wanted,
            "{template}"
        );
    }
}

#[test]
fn a_binary_file_can_be_encoded_or_copied_and_is_never_text() {
    let sandbox = with_node();
    let binary = b"\xfe\xed\0{{\r\n\xff";
    sandbox
        .write("t/store.jks", binary)
        .write("t/a.j2", "{{ file('t/store.jks') | b64encode }}");
    sandbox.run(&format!("{RENDER} --template t --output-dir out; cmp t/store.jks out/store.jks; base64 -d out/a | cmp - t/store.jks")).ok();

    for misuse in ["", "~ ''", "| trim", "| tojson"] {
        sandbox.write("t/a.j2", format!("{{{{ file('t/store.jks') {misuse} }}}}"));
        sandbox
            .run(&format!("{RENDER} --template t/a.j2"))
            .fails(1, &["not UTF-8", "b64encode"]);
    }
    // A template in another encoding is not a binary file.
    sandbox
        .write("u/a.conf", b"caf\xe9 {{ ip }}")
        .run(&format!("{RENDER} --template u --output-dir out"))
        .fails(1, &["UTF-8"]);
}

#[test]
fn the_script_exports_the_values_and_becomes_the_command() {
    let sandbox = with_node();
    let ran = sandbox.run(&format!(
        "{RENDER} --set \"NOTE=it's private\" --output-dir out --report report"
    ));
    assert_eq!(
        ran.stderr,
        "podinit: 10.91.0.11 on ens33; wrote out/entrypoint.sh\n"
    );
    assert_eq!(sandbox.read("report"), ran.stderr);
    let script = r#"echo $$; exec out/entrypoint.sh sh -c 'echo $$; printf "[%s]" "$X_NODE_IP" "$NOTE" "$@"' sh 'a b' ''"#;
    let printed = sandbox.run(script).ok();
    let lines: Vec<&str> = printed.lines().collect();
    assert_eq!(lines[1..], [lines[0], "[10.91.0.11][it's private][a b][]"]);
    sandbox.run("out/entrypoint.sh").fails(2, &["no command"]);
}

#[test]
fn the_shipped_templates_give_the_built_in_files() {
    let render = "podinit render --from node.json --nic ens33 --set 'in=a \"b\" $c'";
    for (via, file) in [
        ("script", "entrypoint.sh.j2"),
        ("env-file", "env.j2"),
        ("env-file-1.34", "env-1.34.j2"),
    ] {
        let sandbox = with_node();
        let built_in = sandbox.run(&format!("{render} --via {via}")).ok();
        let copied = sandbox.run(&format!("{render} --template \"$REPO/templates/{file}\""));
        assert!(built_in.contains("a \"b\" $c"), "{built_in}");
        assert_eq!(copied.ok(), built_in);
    }
}

#[test]
fn templates_as_people_save_them_give_one_script() {
    let sandbox = with_node();
    let clean = "#!/bin/sh\n# café\necho {{ 'a b' }} é\n";
    let saved = [
        clean.into(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.trim_end().into(),
        format!("\u{feff}{{# Owned by\r\nstorage #}}\r\n\r\n{clean}"),
    ];
    for template in saved {
        sandbox
            .write("t", &template)
            .run(&format!("{RENDER} --template t --output out"))
            .ok();
        assert_eq!(
            (sandbox.read("out").as_str(), mode(&sandbox, "out")),
            ("#!/bin/sh\n# café\necho 'a b' é\n", 0o755),
            "{template:?}"
        );
    }
    sandbox.write(
        "t",
        format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!(
        sandbox.run(&format!("{RENDER} --template t")).ok(),
        sandbox.read("out")
    );
    sandbox
        .run(&format!("tail -c +3 t | {RENDER} --template -"))
        .fails(1, &["UTF-16", "UTF-8"]);
    sandbox
        .write("t", b"\n# caf\xe9")
        .run(&format!("{RENDER} --template t"))
        .fails(1, &["line 2", "UTF-8"]);
    sandbox
        .write("t", "x".repeat((1 << 20) + 1))
        .run(&format!("{RENDER} --template t"))
        .fails(1, &["1 MiB"]);
}

#[test]
fn a_script_is_known_by_its_own_name_or_its_outputs() {
    let sandbox = with_node();
    sandbox
        .write("a.sh.j2", "x={{ 'a b' }}")
        .write("plain", "x={{ 'a b' }}");
    assert_eq!(
        sandbox.run(&format!("{RENDER} --template a.sh.j2")).ok(),
        "x='a b'\n"
    );
    assert_eq!(
        sandbox
            .run(&format!(
                "{RENDER} --template - --output b.sh <plain; cat b.sh"
            ))
            .ok(),
        "x='a b'\n"
    );
}

#[test]
fn a_mounted_config_map_renders_all_or_nothing() {
    let sandbox = with_node();
    sandbox
        .write("map/..2026/a.conf.j2", "{% include '_part' %}")
        .write("map/..2026/_part", "{{ ip }}")
        .write("map/..2026/.env", "{{ env.B }}");
    sandbox
        .run("cd map; ln -s ..2026 ..data; ln -s ..data/{a.conf.j2,_part,.env} .")
        .ok();
    sandbox
        .run(&format!(
            "umask 077; B=old {RENDER} --template map --output-dir out/deep"
        ))
        .ok();
    assert_eq!(
        sandbox.run("ls -A out/deep").ok(),
        ".env\n.rendered-by-podinit\na.conf\nentrypoint.sh\n"
    );
    assert_eq!(
        [
            "out",
            "out/deep",
            "out/deep/a.conf",
            "out/deep/entrypoint.sh"
        ]
        .map(|name| mode(&sandbox, name)),
        [0o755, 0o755, 0o644, 0o755]
    );

    sandbox
        .run("podinit render --from node.json --nic eth0 --template map --output-dir out/deep")
        .fails(1, &["env.B is undefined"]);
    assert_eq!(sandbox.read("out/deep/a.conf"), "10.91.0.11\n");

    let empty = sandbox.write("entrypoint.sh.j2", "").run(&format!(
        "{RENDER} --template entrypoint.sh.j2 --output-dir out/deep"
    ));
    empty.fails(1, &["renders to nothing"]);
    sandbox.write("entrypoint.sh.j2", "#!/bin/sh\n# mine");
    sandbox
        .run(&format!("B=new {RENDER} --template map --template entrypoint.sh.j2 --output-dir out/deep --mode 0440"))
        .ok();
    assert_eq!(
        (
            sandbox.read("out/deep/entrypoint.sh").as_str(),
            mode(&sandbox, "out/deep/.env")
        ),
        ("#!/bin/sh\n# mine\n", 0o440)
    );
}

#[test]
fn a_link_that_points_back_up_is_refused() {
    let sandbox = with_node();
    sandbox
        .write("map/inner/a", "")
        .run("ln -s .. map/inner/up")
        .ok();
    sandbox
        .run(&format!("{RENDER} --template map --output-dir out"))
        .fails(1, &["loop", "map/inner/up"]);
}

#[test]
fn bad_usage_is_refused_before_any_work() {
    let sandbox = with_node();
    sandbox.write("a", "").write("b", "");
    let cases = [
        ("--template a --template b", "--output-dir"),
        ("--var 1A", "not a variable's name"),
        ("--var a.b", "--via exec"),
        ("--var A --set A=1", "twice"),
        ("--set A", "NAME=TEMPLATE"),
        ("--mode 999", "octal"),
        ("--template - --output-dir out", "no name"),
    ];
    for (flags, word) in cases {
        sandbox.run(&format!("{RENDER} {flags}")).fails(2, &[word]);
    }
    sandbox
        .run("podinit render --output-dir out")
        .fails(2, &["--nic"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn env_files_hold_only_what_kubelet_reads_back() {
    let sandbox = with_node();
    let render = |via: &str, value: &str| {
        sandbox.run(&format!(
            "V={value} {RENDER} --via {via} --set 'a.b={{{{ env.V }}}}'"
        ))
    };
    assert_eq!(
        render("env-file", r#"$' "a"\n$b\\'"#).ok(),
        "X_NODE_IP='10.91.0.11'\na.b=' \"a\"\n$b\\'\n"
    );
    assert_eq!(
        render("env-file-1.34", r#""it's = #1""#).ok(),
        "X_NODE_IP=10.91.0.11\na.b=it's = #1\n"
    );
    let refused = [
        ("env-file", "", "empty"),
        ("env-file", "\"hunter'2\"", "single quote"),
        ("env-file", r"$'hunter\r\n2'", "CRLF"),
        ("env-file", "$(printf %070000d 1)", "64 KiB"),
        ("env-file-1.34", r"$'hunter\n2'", "line break"),
        ("env-file-1.34", "' hunter'", "white space"),
        ("env-file-1.34", r"'hunter\'", "backslash"),
    ];
    for (via, value, word) in refused {
        assert!(
            !render(via, value)
                .fails(1, &["a.b", word])
                .contains("hunter")
        );
    }
}

#[test]
fn a_folder_that_cannot_take_the_file_leaves_the_old_one() {
    let Some(host) = Host::new(&["ens33"]) else {
        return;
    };
    host.ip("addr add 10.91.0.11/24 dev ens33");
    host.run("mkdir out; mount -t tmpfs -o size=16k,noexec none out; echo old >out/entrypoint.sh")
        .ok();
    let render = "podinit render --nic ens33 --output-dir out";
    host.run(&format!(
        "{REMOUNT},size=200m,noexec out; {render} --via exec"
    ))
    .fails(1, &["noexec", "--via script"]);
    host.run(&format!("{REMOUNT},size=4k out; {render}"))
        .fails(1, &["out/entrypoint.sh", "No space left", "sizeLimit"]);
    host.run(&format!(
        "{REMOUNT},size=16k out; {render} --report no/report"
    ))
    .fails(1, &["no/report"]);
    host.run(&format!("{REMOUNT},ro out; {render}"))
        .fails(1, &["Read-only", "emptyDir"]);
    assert_eq!(
        host.run("ls -A out; cat out/*").ok(),
        "entrypoint.sh\nold\n"
    );
}

#[test]
fn a_pipe_is_written_to_and_a_closed_one_ends_quietly() {
    let sandbox = with_node();
    assert!(
        sandbox
            .run(&format!(
                "mkfifo pipe; cat pipe & {RENDER} --output pipe; wait; test -p pipe"
            ))
            .ok()
            .contains("10.91.0.11")
    );
    let ran = sandbox
        .write("big", "{{ 'x' * 1000000 }}")
        .run(&format!("{RENDER} --template big | head -c 1"));
    assert_eq!((ran.status, ran.stderr.lines().count()), (0, 1), "{ran:?}");
}

/// strace kills it at each system call that has a part in replacing the file.
#[test]
fn killing_it_never_leaves_part_of_a_file() {
    if !crate::support::prerequisite::runs("strace", &["strace", "-o", "/dev/null", "true"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("t", "new");
    for (call, nth, wanted) in [
        ("write", 1, "old\n"),
        ("fchmod", 1, "old\n"),
        ("fsync", 1, "old\n"),
        ("/rename", 1, "old\n"),
        ("fsync", 2, "new\n"),
    ] {
        let kill = format!("strace -o /dev/null -e inject={call}:signal=KILL:when={nth}");
        let ran = sandbox.write("out", "old\n").run(&format!(
            "{kill} podinit render --template t --output out || echo $?"
        ));
        assert_eq!(ran.ok(), "137\n", "{call}");
        assert_eq!(sandbox.read("out"), wanted, "{call}");
    }
}

#[test]
fn rendering_over_files_that_are_running_disturbs_neither() {
    let sandbox = with_node();
    sandbox.write(
        "slow.sh",
        "#!/bin/sh\necho >started; read _ <go\n{{ '#' * 20000 }}=1 2>/dev/null\necho {{ ip }}",
    );
    let render =
        "podinit render --from node.json --via exec --template slow.sh --output-dir out --nic";
    let script = format!(
        "mkfifo go started hold; {render} ens33
         out/slow.sh & out/podinit ip --nic lo --from hold & read _ <started; exec 3>hold
         {render} eth0
         echo >go; wait %1; cat node.json >&3; exec 3>&-; wait; tail -n 1 out/slow.sh; cmp out/podinit \"$(command -v podinit)\""
    );
    assert_eq!(
        sandbox.run(&script).ok(),
        "10.91.0.11\n127.0.0.1\necho 10.90.0.11\n"
    );
}

#[test]
fn a_script_near_the_output_limit_is_rendered() {
    let sandbox = Sandbox::new();
    sandbox.write("part", "a b ".repeat(250_000)).write(
        "t.sh",
        "{% for _ in range(8) %}: {{ file('part') }}\n{% endfor %}",
    );
    assert_eq!(
        sandbox.run("podinit render --template t.sh").ok().len(),
        8 * 1_000_005 + 1
    );
    sandbox
        .write("part", "'".repeat(1_000_000))
        .run("podinit render --template t.sh")
        .fails(1, &["8 MiB"]);
}

#[test]
fn the_report_says_whether_a_fallback_was_taken() {
    let report = |nic: &str| {
        let set = format!("IP={{{{ find_ip(nic=\"{nic}\", optional=true) or env.HOST_IP }}}}");
        let ran = with_node().run(&format!(
            "HOST_IP=10.90.0.11 podinit render --from node.json --set '{set}'"
        ));
        (ran.stderr.clone(), ran.ok())
    };
    let (said, script) = report("ens34");
    assert!(
        said.ends_with("; fallback taken, as nothing fits --nic ens34\n"),
        "{said}"
    );
    assert!(script.contains("10.90.0.11"));
    let (said, script) = report("ens33");
    assert!(said.ends_with("; found 10.91.0.11 on ens33\n"), "{said}");
    assert!(script.contains("10.91.0.11"));
}

#[test]
fn files_are_synced_before_they_are_renamed() {
    if !crate::support::prerequisite::runs("strace", &["strace", "-o", "/dev/null", "true"]) {
        return;
    }
    let sandbox = with_node();
    let render = "podinit render --from node.json --nic ens33 --output-dir out";
    sandbox
        .run(&format!(
            "strace -qq -o calls -e trace=fsync,/rename {render}"
        ))
        .ok();
    let calls = sandbox.read("calls");
    let calls: Vec<&str> = calls.lines().map(|line| &line[..5]).collect();
    assert_eq!(calls, ["fsync", "renam", "fsync"]);
}

#[test]
fn variables_that_were_copied_from_a_target_select_nothing() {
    let render = "echo '{{ ip is defined }} {{ env.PODINIT_NIC }}' | PODINIT_NIC=ens33 podinit render --from node.json --template -";
    assert_eq!(with_node().run(render).ok(), "True ens33\n");
    let copied = format!("export PODINIT_FLAGS_ONLY=true; {render}");
    assert_eq!(with_node().run(&copied).ok(), "False ens33\n");
}

#[test]
fn placeholders_of_other_tools_get_a_warning() {
    for (name, text, shown) in [
        (
            "a.conf",
            "{{ ip }} ${X_NODE_IP}",
            Some("{{ vars.X_NODE_IP }}"),
        ),
        (
            "a.conf",
            "${USER} ${X_NODE_IP:-a}",
            Some("{{ vars.X_NODE_IP }}"),
        ),
        ("a.conf", "${DB_USER}", Some("{{ env.DB_USER }}")),
        ("a.conf", "{{ ip }} ${DB_USER}", None),
        ("a.conf", "${catalina.home} ${host}", None),
        ("a.conf", "{% raw %}${X_NODE_IP}{% endraw %}", None),
        ("a.sh", "echo ${X_NODE_IP}", None),
        ("a", "#!/bin/sh\necho ${X_NODE_IP}", None),
    ] {
        let render = format!("podinit render --from node.json --nic ens33 --template {name}");
        let ran = with_node().write(name, text).run(&render);
        assert_eq!(
            ran.stderr.contains("warning"),
            shown.is_some(),
            "{text}: {ran:?}"
        );
        assert!(ran.stderr.contains(shown.unwrap_or_default()), "{ran:?}");
        ran.ok();
    }
}
