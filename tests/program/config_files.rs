//! What each template of `tests/data/config-files.toml` gives, and where its format comes from.

use crate::fixtures::{each_case, judge, with_node};
use crate::support::Sandbox;

#[test]
fn each_template_gives_its_file_or_its_refusal() {
    each_case("config-files.toml", |case| {
        let mut sandbox = with_node();
        let text = |key: &str| case[key].as_str().unwrap_or_default();
        sandbox.env.insert("V".into(), text("value").into());
        sandbox
            .write(text("name"), text("template"))
            .write("file", text("value"))
            .write("_part", text("part"));
        let ran = sandbox.run(&format!(
            "podinit render --from node.json --nic ens33 {} --template {}",
            text("args"),
            text("name")
        ));
        assert!(
            text("value").len() < 6 || !ran.stderr.contains(text("value").trim()),
            "{ran:?}"
        );
        judge(case, ran);
    });
}

#[test]
fn the_format_follows_from_the_outputs_name_and_a_refusal_leaves_the_old_file() {
    let sandbox = Sandbox::new();
    let render = "podinit render --template t.j2 --output out.yaml";
    sandbox
        .write("t.j2", "a: {{ env.V }}\nb: x{{ env.W }}")
        .run(&format!("V='a #b' W=1 {render}"))
        .ok();
    sandbox
        .run(&format!("V=a W=' #b' {render}"))
        .fails(1, &["t.j2:2:", "tojson"]);
    assert_eq!(sandbox.read("out.yaml"), "a: \"a #b\"\nb: x1\n");
}
