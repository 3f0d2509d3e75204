//! The trial of a pod's templates: what `--emit preview` shows, and what it and `patch` refuse.

use serde_json::Value;

use crate::fixtures::{each_case, judge, strings, with_node};
use crate::support::Sandbox;

const PATCH: &str = "podinit patch in --image i --nic ens33";

fn with_workload(app: &str, volume: &str) -> Sandbox {
    let sandbox = with_node();
    sandbox.write("in", format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: creds}}, data: {{password: aHVudGVyMg==}}}}
---
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings}}, data: {{level: debug}}}}
---
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: templates}}, data: {{app.conf: '{{{{ ip }}}}'}}}}
---
{{apiVersion: v1, kind: Service, metadata: {{name: store}}, spec: {{selector: {{app: a}}}}}}
---
{{apiVersion: v1, kind: Service, metadata: {{name: other}}, spec: {{selector: {{app: b}}}}}}
---
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: scripts}}, data: {{start: \"export IP=$(hostname -i)\\nserve $IP\"}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {{name: a}}
spec: {{template: {{metadata: {{labels: {{app: a}}}}, spec: {{hostNetwork: true, containers: [{{name: app, image: a, command: [/app], {app}}}], volumes: [{{name: v, {volume}}}]}}}}}}
"));
    sandbox
}

fn text<'c>(case: &'c Value, key: &str, default: &'c str) -> &'c str {
    case[key].as_str().unwrap_or(default)
}

#[test]
fn each_template_is_shown_or_refused() {
    each_case("trials.toml", |case| {
        let sandbox = with_workload(text(case, "app", ""), text(case, "volume", ""));
        let name = text(case, "name", "t");
        sandbox
            .write(name, text(case, "t", ""))
            .write("_p", text(case, "partial", ""));
        let flags = format!(
            "{} {}",
            text(case, "source", &format!("--template {name}")),
            text(case, "args", "")
        );
        let preview = sandbox.run(&format!("{PATCH} {flags} --emit preview --from node.json"));
        let patched = sandbox.run(&format!(
            "{PATCH} {} --emit manifest",
            flags.replace("--show-secrets", "")
        ));
        if case["fails"].is_array() {
            judge(case, patched);
            return judge(case, preview);
        }
        assert_eq!(
            sandbox
                .write("wired", patched.ok())
                .run("podinit check wired")
                .ok(),
            ""
        );
        let shown = preview.ok();
        assert!(!shown.contains("Service/other"), "{shown}");
        for part in strings(&case["shows"]) {
            assert!(shown.contains(part), "no {part:?} in {shown}");
        }
    });
}

/// Every value is unknown here, so a template that renders with any values must be taken.
#[test]
fn no_template_that_renders_is_refused() {
    for file in ["templates.toml", "config-files.toml"] {
        each_case(file, |case| {
            let name = text(case, "name", "t.j2");
            let is_plain = case["args"].is_null()
                && case["files"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .all(|(name, _)| name.starts_with('_') && !name.contains('/'));
            if case["gives"].is_null() || !is_plain {
                return;
            }
            let sandbox = with_workload(
                "env: [{name: V, valueFrom: {secretKeyRef: {name: elsewhere, key: v}}}]",
                "",
            );
            sandbox
                .write(&format!("t/{name}"), text(case, "template", ""))
                .write("t/_part", text(case, "part", ""));
            for (name, content) in case["files"].as_object().into_iter().flatten() {
                sandbox.write(&format!("t/{name}"), content.as_str().unwrap());
            }
            sandbox
                .run(&format!(
                    "{PATCH} --template t --render each-start --emit preview"
                ))
                .ok();
        });
    }
}

#[test]
fn where_every_input_is_known_the_preview_is_what_render_gives() {
    each_case("config-files.toml", |case| {
        let (name, template) = (text(case, "name", ""), text(case, "template", ""));
        // A saved node has no routes, and the container has no file of the sandbox.
        if case["args"].is_string() || template.contains("gateway") || template.contains("file(") {
            return;
        }
        let value = text(case, "value", "");
        let variable = Value::from(value.replace('$', "$$"));
        let mut sandbox = with_workload(&format!("env: [{{name: V, value: {variable}}}]"), "");
        sandbox.env.insert("V".into(), value.into());
        sandbox
            .write(&format!("t/{name}"), template)
            .write("t/_part", text(case, "part", ""));
        let preview = sandbox.run(&format!(
            "{PATCH} --template t --emit preview --from node.json"
        ));
        let rendered = sandbox.run("podinit render --from node.json --nic ens33 --template t");
        if case["fails"].is_array() {
            // A branch on a variable that the image may set is never certain to be taken.
            let is_excused = template.contains("{% if") && preview.status == 0;
            assert!(preview.status == 1 || is_excused, "{preview:?}");
            return;
        }
        let shown = preview.ok();
        let (_, file) = shown.split_once(" in app\n").unwrap();
        assert_eq!(
            file.replace("\n\\ no line break at the end\n", ""),
            rendered.ok()
        );
    });
}

#[test]
fn no_secret_is_shown_unless_asked_for() {
    let app = "envFrom: [{secretRef: {name: creds}}], args: [$(X_NODE_IP)$(URL)], \
        env: [{name: PW, valueFrom: {secretKeyRef: {name: creds, key: password}}}, {name: URL, value: '$(X_NODE_IP)$(PW)'}]";
    let sandbox = with_workload(app, "");
    let show = |template: &str, flags: &str| {
        let flags = format!(
            "--template t --mount secret/creds=/s --set 'D={{{{ env.PW | upper }}}}' {flags}"
        );
        let ran = sandbox
            .write("t", template)
            .run(&format!("{PATCH} {flags} --emit preview"));
        (ran.stdout + &ran.stderr).to_lowercase()
    };
    let templates = [
        (
            "{{ file('/s/password') }} {{ env.URL }} {{ vars.D }}",
            "hunter2",
        ),
        ("{{ env.password | b64encode }}", "ahvudgvymg"),
        (
            "{{ env['P' ~ 'W'] | reverse }} {{ env | tojson }}",
            "2retnuh",
        ),
        ("{% for c in env.PW %}{{ c }}-{% endfor %}", "h-u-n"),
        (
            "{% if env.PW == 'hunt' ~ 'er2' %}{{ 'guessed' }}{% endif %}",
            "guessed",
        ),
        ("{{ file('/' ~ 's/password') | length * 1000 }}", "7000"),
    ];
    for (template, trace) in templates {
        assert!(
            show(template, "--show-secrets").contains(trace),
            "{template}"
        );
        let hidden = show(template, "");
        assert!(
            hidden.contains("«secret:creds/password»")
                && !hidden.contains(trace)
                && !hidden.contains("hunter2"),
            "{hidden}"
        );
    }
    for failing in [
        "{{ env.PW | int }}",
        "{{ fail(env.PW) }}",
        "{{ file('/s/' ~ env.PW) }}",
        "{{ find_ip(cidr=env.PW) }}",
        "{{ env[env.PW] }}",
    ] {
        assert!(!show(failing, "").contains("hunter2"), "{failing}");
    }
}

#[test]
fn nothing_of_the_workstation_gets_in() {
    let sandbox = with_workload("", "");
    sandbox.write("t", "{{ env.OWN | default('unset') }} {{ hostname }} {{ file('/etc/passwd') }} {{ file('own') }} {{ ip }}");
    let preview = format!("{PATCH} --template t --emit preview");
    let shown = sandbox
        .write("own", "a")
        .run(&format!("OWN=a {preview}"))
        .ok();
    assert!(
        shown.contains("unset «unknown:hostname» «unknown:/etc/passwd» «unknown:own» 192.0.2."),
        "{shown}"
    );
    assert!(shown.contains("(made up;"), "{shown}");
    assert_eq!(sandbox.run(&preview).ok(), shown);
}

#[test]
fn the_address_fits_the_selector_or_is_the_saved_nodes() {
    let sandbox = with_workload("", "");
    let preview = |flags: &str| {
        sandbox.run(&format!(
            "podinit patch in --image i {flags} --emit preview"
        ))
    };
    for (flags, start) in [
        ("--cidr 10.7.0.0/16", "=10.7.0."),
        ("--nic a --family 6", "=2001:db8::"),
        ("--default-route", "=192.0.2."),
    ] {
        assert!(preview(flags).ok().contains(start), "{flags}");
    }
    preview("--nic ens34 --from node.json").fails(1, &["did you mean ens33?"]);
    sandbox
        .run(&format!("{PATCH} --show-secrets"))
        .fails(2, &["only for --emit preview"]);
}

#[test]
fn check_sees_a_placed_file_whose_template_has_gone() {
    let sandbox = with_workload("", "");
    for flags in ["", "--render each-start"] {
        let patch = format!(
            "{PATCH} --configmap templates --place app.conf=/etc/app.conf {flags} --emit manifest"
        );
        let ran = sandbox.run(&format!(
            "{patch} | sed 's/{{app.conf:/{{other.conf:/' | podinit check"
        ));
        assert!(
            ran.status == 1
                && ran.stdout.contains("podinit-wiring")
                && ran.stdout.contains("app.conf is to be placed"),
            "{ran:?}"
        );
    }
}
