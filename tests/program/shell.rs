//! A value reaches a real shell byte for byte, or is refused with its line.

use std::ffi::OsStr;

use crate::support::{Ran, Sandbox, prerequisite};

/// Each prints `@`, which stands for the value, and nothing else.
const QUOTABLE: [&str; 27] = [
    "printf %s {{ ['', env.V] }}",
    "for v in {{ [env.V] }}; do printf %s \"$v\"; done",
    "set -- {{ [env.V, env.V, ''] }} {{ [] }}; test $# = 3 && printf %s \"$2\"",
    "v=$(printf %s {{ [env.V, '.'] }}); printf %s \"${v%.}\"",
    "e=; printf %s \"$e{{ '' }}@\"",
    "printf %s @",
    "printf %s \"@\"",
    "printf %s '@'",
    "v=@; printf %s \"$v\"",
    "export v=@; printf %s \"$v\"",
    "e=; printf %s $e@",
    "e=; printf %s \"$e@\"\"$e\"",
    "printf %s \"${e:-}@\"",
    "printf %s @>out; cat out",
    "v=\"$(printf %s. @)\"; printf %s \"${v%.}\"",
    "v=$(printf %s. \"@\"); printf %s \"${v%.}\"",
    "v=\"$( (printf %s. '@') )\"; printf %s \"${v%.}\"",
    "v=\"$(case a in a) printf %s. @;; (b) :;; esac)\"; printf %s \"${v%.}\"",
    "case @ in @) printf %s @;; esac",
    "for v in @; do printf %s \"$v\"; done",
    "f() { printf %s \"$1\"; }; f \\\n@",
    "printf %s {{ (env.V | tojson | fromjson) }}",
    "{% macro m(x) %}\"{{ x }}\"{% endmacro %}printf %s {{ m(env.V) }}",
    "{% set block %}@{% endset %}printf %s '{{ block }}'",
    "printf %s {{ ('' | safe) ~ env.V }}",
    "{% include '_part' %}",
    "printf %s \"$(: @)\"@",
];

/// Each prints the value too, unless a line of it begins like the delimiter, or with a tab that `<<-` removes.
const HEREDOCS: [&str; 8] = [
    "cat <<E | head -c -1\n@\nE",
    "cat <<'E' | head -c -1\n@\nE",
    "cat <<-E | head -c -1\n\t@\n\tE",
    "cat <<-'E' | head -c -1\n\t@\n\tE",
    "e=; cat <<E | head -c -1\n$e@$e\nE",
    "cat <<E | head -c -1\n$(: \"'\"\n)${unset:+\"}\"}`:`@\nE",
    "v=$(cat <<E\n@.\nE\n); printf %s \"${v%.}\"",
    "v=\"$(cat <<\"E\"\n@.\nE\n)\"; printf %s \"${v%.}\"",
];

/// Each prints the value too, where quoting cannot protect it.
const UNQUOTABLE: [&str; 10] = [
    "cat <<E | head -c -1\n${unset:-@}\nE",
    "e=; cat <<E | head -c -1\n$(printf %s $e@)\nE",
    "e=; printf %s \"${unset:-$e@}\"",
    "e=; printf %s \"`printf %s $e@`\"",
    "printf %s \"`printf %s '$e@' | tail -c +3`\"",
    "printf %s \"`printf %s @`\"",
    "printf %s \"${unset:-@}\"",
    "printf %s ${unset:-\"@\"}",
    "printf %s \\@",
    "printf %s @ # @",
];

/// What may stand before a value without changing how it is read. They print nothing.
const BEFORE: [&str; 21] = [
    ": <<E\n\\$(bar \\` \"\nE",
    ": <<E\nE_X (a)\nE",
    ": \"${e:-'$HOME'}\" \"${e:-'${HOME}'}\"",
    ": <<E\n$(: a\n: b)\nE",
    ": # it's a \"comment",
    ": a#b 'x\"' \"y'\" \\' \\\"",
    ": <<E\nit's \"$(: ')')\nE",
    ": <<'A' <<-B\n'\\\nA\n\t\"\n\tB",
    ": <<E \"a\nb\"\n'\nE",
    ": \"$(: \")\" ')' # )'\n)\"",
    ": \"$(case a in a) : \"'\";; esac)\"",
    ": $((1 << (2))) \"$(( ${#PATH} + 1 ))\"",
    ": \"${e:-\"}\"}\" ${e:-'}\"'} \"${e:-'a'}\"",
    ": `: \"'\"` \"`: '\\`'`\"",
    ": $# $$ \"$\" \"$'\" $\\\n(: ')')",
    ": 2>&1 >/dev/null </dev/null",
    "[ a = b ] || : [ab] x[0]",
    "if :; then (:) ; fi",
    ": {a,b} ~",
    ": \"$(: <<E\n)'\nE\n)\"",
    "",
];

fn arbitrary(rng: &mut fastrand::Rng) -> String {
    const PARTS: &str = "' \" ` \\ $ ( ) { } [ ] < > | & ; # ~ * ? ! = , - % \n \t \r \u{1} \u{7f} \u{81} é 日 a 1 2 E if esac \
        $(touch${IFS}ran) `touch${IFS}ran` ;touch${IFS}ran; \nE\n {{ }} '\\'' $'";
    let parts: Vec<&str> = PARTS.split(' ').chain([" ", "a", "1"]).collect();
    (0..rng.usize(..7))
        .map(|_| {
            if rng.u8(..12) == 0 {
                rng.char('\u{1}'..).to_string()
            } else {
                rng.choice(&parts).unwrap().to_string()
            }
        })
        .collect()
}

fn render(sandbox: &Sandbox, body: &str, value: &str) -> Ran {
    sandbox.write(
        "t",
        format!("#!/bin/sh\n{}", body.replace('@', "{{ env.V }}")),
    );
    Ran::new(
        body,
        sandbox
            .command("podinit")
            .args(["render", "--template", "t", "--output", "script"])
            .env("V", value)
            .output()
            .unwrap(),
    )
}

fn shells() -> Vec<&'static str> {
    let installed = |shell: &&str| {
        prerequisite::runs(
            shell,
            &shell.split(' ').chain(["-c", ":"]).collect::<Vec<_>>(),
        )
    };
    ["dash", "bash", "bash --posix", "busybox sh"]
        .into_iter()
        .filter(installed)
        .collect()
}

#[track_caller]
fn assert_prints(sandbox: &Sandbox, shells: &[&str], wanted: &str) {
    for shell in shells {
        let mut words = shell.split(' ').map(OsStr::new);
        let output = sandbox
            .command(words.next().unwrap().to_str().unwrap())
            .args(words)
            .arg("script")
            .output()
            .unwrap();
        assert!(
            output.stdout == wanted.as_bytes(),
            "{shell} on {wanted:?}: {output:?}\n{}",
            sandbox.read("script")
        );
        assert!(!sandbox.path("ran").exists(), "{shell} ran {wanted:?}");
    }
}

#[test]
fn arbitrary_strings_arrive_from_every_quoting_context_or_are_refused() {
    let (sandbox, shells) = (Sandbox::new(), shells());
    sandbox.write("_part", "printf %s \"{{ env.V }}\"");
    let mut rng =
        fastrand::Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let (mut refused, mut accepted) = (0, 0);
    for round in 0..30 {
        for context in QUOTABLE.iter().chain(&HEREDOCS).chain(&UNQUOTABLE) {
            let value = ["", "plain", "2", "E", "E日"]
                .get(round)
                .map_or_else(|| arbitrary(&mut rng), |value| value.to_string());
            let before = [0; 2].map(|_| rng.choice(BEFORE).unwrap()).join("\n");
            let ran = render(&sandbox, &format!("{before}\n{context}\n"), &value);
            let may_be_misread = value.split('\n').any(|line| line.starts_with(['E', '\t']));
            if ran.status != 0
                && (UNQUOTABLE.contains(context) || HEREDOCS.contains(context) && may_be_misread)
            {
                let line = 3
                    + before.matches('\n').count()
                    + context.split('@').next().unwrap().matches('\n').count();
                ran.fails(1, &[format!("t:{line}:")]);
                refused += 1;
                continue;
            }
            accepted += usize::from(UNQUOTABLE.contains(context));
            ran.ok();
            assert_prints(&sandbox, &shells, &value);
        }
    }
    assert!(
        refused > 50 && accepted > 15,
        "{refused} refused, {accepted} accepted"
    );
}

#[test]
fn json_arrives_as_text() {
    let sandbox = Sandbox::new();
    render(
        &sandbox,
        "printf %s {{ {'k': env.V} | tojson }}",
        "$(touch ran) `x`",
    )
    .ok();
    assert_prints(&sandbox, &shells(), "{\"k\": \"$(touch ran) `x`\"}");
}

#[test]
fn places_that_a_shell_evaluates_refuse_special_characters() {
    let sandbox = Sandbox::new();
    let places = [
        ": $(( @ + 1 ))",
        "(( @ ))",
        ": $[@]",
        "a[@]=1",
        "a=([@]=1)",
        "[[ @ -eq 1 ]]",
        "[[ -v \"@\" ]]",
        "let x=@",
        ": >&@",
        ": $'@'",
        ": $@",
        ": \"$@\"",
        ": <<@",
        ": ${a[@]}",
        ": ${v:-$(: @)}",
        ": $'\\''; : @ '",
        ": \"unclosed @",
    ];
    for place in places {
        let message = render(&sandbox, place, "a[$(touch ran)]").fails(1, &["t:2:", "special"]);
        assert!(!message.contains("touch"));
        render(&sandbox, place, "1").ok();
    }
    sandbox.write("nul", "a\0b");
    render(&sandbox, ": {{ file('nul') }}", "").fails(1, &["t:2:", "NUL"]);
}

#[test]
fn bash_arrays_and_process_substitution_carry_values() {
    let sandbox = Sandbox::new();
    let value = "it's\ntouch ran\n';touch ran;'$(touch ran)";
    for context in [
        "x=(@); printf %s \"$x\"",
        "printf %s \"$(x=(@); printf %s \"$x\")\"",
        "cat <(printf %s @)",
    ] {
        render(&sandbox, context, value).ok();
        assert_prints(&sandbox, &["bash"], value);
    }
}

/// After each of these, one of the shells would run a line of a correctly quoted value.
#[test]
fn syntax_that_shells_read_differently_ends_the_quoting() {
    let sandbox = Sandbox::new();
    let scripts = [
        "x=(\\); : @",
        ": <(x=(#a))\n: @",
        ": <(x=(()) @",
        ": \"$(x=(\\'))\"\n: @",
        ": <<<()\n: @",
        ": \"$$(: @)\"",
        ": <<E<(:\nE\n)\n: @",
        ": <<E\n$(: <<E\nE\n)\n: @",
    ];
    for script in scripts {
        render(&sandbox, script, "\ntouch ran\n").fails(1, &["special"]);
    }
}

#[test]
fn a_value_never_joins_the_variable_before_it() {
    let (sandbox, shells) = (Sandbox::new(), shells());
    let cases = [
        ("cat <<E\n$H@\nE", "_a", "node_a\n"),
        ("cat <<E\n$H@_b $1@\nE", "", "node_b \n"),
        ("cat <<'E'\n$H@\nE", "_a", "$H_a\n"),
        (
            "echo ${U:-$H@} `echo $H@ \\$H@`",
            "_a",
            "node_a node_a node_a\n",
        ),
        ("N=1; echo $(($N@))", "0", "10\n"),
    ];
    for (script, value, wanted) in cases {
        render(&sandbox, &format!("H=node\n{script}"), value).ok();
        assert_prints(&sandbox, &shells, wanted);
    }
    render(&sandbox, "cat <<E\n$H\\\nX@\nE", "_a").fails(1, &["${NAME}"]);
}

#[test]
fn a_list_is_several_words_only_where_they_are_arguments() {
    let sandbox = Sandbox::new();
    let list = "{{ ['a', 'touch', 'ran'] }}";
    render(
        &sandbox,
        &format!(
            "printf %s. {list}; printf %s \"$({{{{ ['echo', 'a b'] | first }}}} {{{{ 'c  d' }}}})\""
        ),
        "",
    )
    .ok();
    assert_prints(&sandbox, &shells(), "a.touch.ran.c  d");
    for script in [
        format!("A={list}"),
        format!("> {list}"),
        format!(": {list}x"),
    ] {
        render(&sandbox, &script, "").ok();
        assert_prints(&sandbox, &shells(), "");
    }
}

#[test]
fn a_refusal_names_the_line_that_was_not_understood() {
    render(
        &Sandbox::new(),
        ": {{ 'a\\nb' }}\n:\n: $'it\\'s'\n:\n: @",
        "a b",
    )
    .fails(1, &["t:6:", "that syntax is at t:4"]);
}

#[test]
fn plain_words_stay_bare_and_keywords_do_not() {
    let sandbox = Sandbox::new();
    for (script, value, wanted) in [
        ("@=1", "NAME", "NAME=1"),
        (": \"@\"", "a=1", ": \"a=1\""),
        ("@ x", "if", "'if' x"),
        ("@ x", "case", "'case' x"),
        (": # @", "[::1]:80", ": # [::1]:80"),
        (": $H@", "a", ": $H'a'"),
        (": <<E\n$1@ a@\nE", "x", ": <<E\n$1x ax\nE"),
    ] {
        render(&sandbox, script, value).ok();
        assert_eq!(sandbox.read("script"), format!("#!/bin/sh\n{wanted}\n"));
    }
}

#[test]
fn a_script_is_known_by_its_name_or_its_shell() {
    let sandbox = Sandbox::new();
    for (name, first_line, is_script) in [
        ("a.sh", "", true),
        ("a.bash", "", true),
        ("a", "#!/usr/bin/env -S bash-5.2 -e", true),
        ("a", "#!/usr/bin/python3", false),
        ("a.conf", "# sh", false),
    ] {
        sandbox.write(name, format!("{first_line}\n: {{{{ 'a b' }}}}"));
        let rendered = sandbox.run(&format!("podinit render --template {name}"));
        assert_eq!(rendered.ok().contains(": 'a b'"), is_script, "{name}");
    }
}

/// Inside `"$( )"`, a `)` that is misjudged leaves the value in the wrong quotes.
#[test]
fn the_end_of_a_case_is_found_as_a_shell_finds_it() {
    let (sandbox, shells) = (Sandbox::new(), shells());
    for inside in [
        "if :; then case a in a) printf %s @;; esac; fi",
        "case in in in) printf %s @;; esac",
        "case case in a) :;; *) printf %s @;; esac",
        "case a in esac; printf %s @",
        ": then; printf %s @",
    ] {
        render(&sandbox, &format!("printf %s \"$({inside})\""), "a  'b").ok();
        assert_prints(&sandbox, &shells, "a  'b");
    }
    for doubtful in [
        ": case",
        ": esac",
        ": then case a in a",
        "esac",
        "x=(case a in)",
        "[[ a && case a in ]]",
        "case a b",
        "case a in a) : esac",
        "case a in a|esac) :;; esac",
        "case a in (esac) :;; esac",
    ] {
        render(&sandbox, &format!(": \"$({doubtful})\" @"), "a b").fails(1, &["special"]);
    }
}

#[test]
fn the_end_of_a_here_document_is_found_as_a_shell_finds_it() {
    let (sandbox, shells) = (Sandbox::new(), shells());
    for before in [
        ": <<E-F\n'\nE-F",
        ": << E\n'\nE",
        ": <<'' \n'\n",
        ": <<\\'\n\"\n'",
        ": <<E\na\\\\\nE",
        ": <<E\na\\\nb\nE",
        ": <<E\nE)\nE",
    ] {
        render(&sandbox, &format!("{before}\nprintf %s @"), "a  'b").ok();
        assert_prints(&sandbox, &shells, "a  'b");
    }
    for doubtful in [
        ": <<$E\n$E",
        ": <<\"a\\b\"\na\\b",
        ": <<'a\nb'",
        ": <<a\\\nb\nab",
        ": <<E\na\\\nE\nE",
        ": <<EF\nE\\\nF\nEF",
        ": $(: <<E\nE)\nE\n)",
    ] {
        render(&sandbox, &format!("{doubtful}\n: @"), "a b").fails(1, &["special"]);
    }
}

/// Each of these must leave the lexer outside all quotes, and sure of that.
#[test]
fn the_end_of_each_construct_is_found_as_a_shell_finds_it() {
    let (sandbox, shells) = (Sandbox::new(), shells());
    let more = [
        ": \\a#'\n'",
        ": ${#}#'\n' $##'\n' \"$(: \"$#\")\"",
        ": $##'\n' $$#'\n' $_a'\n'",
        ": `: \\$a \\\\ \\a`",
        ": \"$'\" \"$a'\" \"'\" '\"' '\\' # \\",
        ": <<E\n$' \" '\nE",
        ": $(((1) + (2 * (3)))) $((1 << 2)) $((1 < 2))",
        ": ${a:-'\"'} ${a:-${b:-'`'}} \"${a:-'$b'}\" \"${a:-'#'}\"",
        ": \"$( (:); : ')' )\" \"$(:)\"",
        ": a=[ \"a\"[ $a[ 1[ ['\n'",
        ": 2>&1 <&0; : >/dev/null",
        ": <<A; : <<B\n'\nA\n\"\nB",
        &format!(": {}:{}", "\"$(".repeat(31), ")\"".repeat(31)).replace("$(", "$(: "),
    ];
    for before in BEFORE.into_iter().chain(more) {
        render(
            &sandbox,
            &format!("{before}\nprintf %s @ '@' \"@\""),
            "a  '$b",
        )
        .ok();
        assert_prints(&sandbox, &shells, &"a  '$b".repeat(3));
    }
    for before in [
        "((a = (1 < 2)))",
        "a[1+b[2]]=1",
        "a=([1]=2); : $[b[1]] $'\\\\' $'\"'",
        ": <<<'\n' <(: ')') >(: \")\")#'\n'",
        "a=(\\' '\n'); : \"$(: \\')\"",
        "let a=1; : 2>&1",
    ] {
        render(&sandbox, &format!("{before}\nprintf %s @"), "a  '$b").ok();
        assert_prints(&sandbox, &["bash"], "a  '$b");
    }
}

/// Where shells differ, a value that needs quotes is refused for that reason, and a plain one is not.
#[test]
fn each_doubtful_construct_is_named_as_the_cause() {
    let sandbox = Sandbox::new();
    for doubtful in [
        ": \"${a:-'$'}\"",
        ": \"${a:-'${b'}}\"",
        ": \"${a:-'\"'}\"",
        ": \"${a:-'}'}\"",
        ": $(( '(' ))",
        ": $$(a)",
        "((a) | b)",
        "((a # b))",
        "((a << b))",
        "a[#]=1",
        "a=([(]=1)",
        ": <<<<a",
        "a=(b;c)",
        ": \"$(a=(\\b))\"",
        ": <<E\n$(:\nE\n)",
        ": <<E\n$(: <<F\nF\n)\nE",
        ": $(: <<E)",
        ": <<E <(:)\nE",
        ": $(: <<E; a=(\nE\n))",
        &format!(": {}{}", "\"$(: ".repeat(32), ")\"".repeat(32)),
    ] {
        let script = format!("{doubtful}\n: @");
        render(&sandbox, &script, "a b").fails(1, &["shells read differently"]);
        render(&sandbox, &script, "a").ok();
    }
    // What is doubtful only after the last value does not matter, and what is left open does.
    render(&sandbox, ": @; : \"$$(", "a b").ok();
    render(&sandbox, "case a in a) : @", "a b").ok();
    render(&sandbox, "(: @", "a b").fails(1, &["unclosed"]);
}

#[test]
fn a_refusal_names_the_place() {
    let sandbox = Sandbox::new();
    for (script, place) in [
        (": \\@", "after a backslash"),
        (": $@", "after a $"),
        (": <<@", "delimiter"),
        (": # @", "in a comment"),
        (": `@`", "in backticks"),
        (": <<E\n$(@)\nE", "special"),
        (": <&@", "after >&"),
        ("let a @", "in arithmetic"),
        ("let a >b @", "in arithmetic"),
        ("a=([@]=1)", "subscript"),
    ] {
        render(&sandbox, script, "a b'\n").fails(1, &[place]);
    }
    // Backticks hold a script of their own, in which a name may or may not have begun.
    for (script, wanted) in [
        (": `: \\\\$H@`", ": `: \\\\$Ha`"),
        (": `: $H\\-@`", ": `: $H\\-a`"),
        (": `: $H@@` ${U:-$H@@}", ": `: ${H}aa` ${U:-${H}aa}"),
        (": `: \\'$H@`", ": `: \\'${H}a`"),
    ] {
        render(&sandbox, script, "a").ok();
        assert_eq!(sandbox.read("script"), format!("#!/bin/sh\n{wanted}\n"));
    }
    render(&sandbox, ": `: \\\"$H@`", "a").fails(1, &["${NAME}"]);
}
