//! A value arrives whole in a config file, as a real parser of that format reads it, or is refused.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::fixtures::{each_case, judge, with_node};
use crate::support::{Sandbox, prerequisite};

/// Each place's file name, its template with `V` for the value, and what must be read back around the value.
/// Each template gives the key `k`, and then the key `z`, which shows that the structure has held.
const PLACES: [(&str, &str, &str); 33] = [
    ("a.json", r#"{"k": "V", "z": "end"}"#, "V"),
    (
        "a.json",
        "{\"a\\\"\": \"//\",\n \"k\": \"<V>V\", \"z\": \"end\"}",
        "<V>V",
    ),
    ("a.json", r#"{"k": "ftp://u:V@h/", "z": "end"}"#, "URL"),
    ("a.yaml", "k: \"V\"\nz: end", "V"),
    (
        "a.yaml",
        "a: it's # \"\nb: |\n  \"'\nk: \"<V>\"\nz: end",
        "<V>",
    ),
    ("a.yaml", "a: one\n  'two\nk: 'V'\nz: end", "V"),
    ("a.yaml", "k: V\nz: end", "V"),
    ("a.yaml", "---\nk: &a V # why\nz: end", "V"),
    ("a.yaml", "k: a-V\nz: end", "a-V"),
    ("a.yaml", "k: V/b\nz: end", "V/b"),
    ("a.yaml", "k: xVV\nz: end", "xVV"),
    ("a.yaml", "k: a V b\nz: end", "a V b"),
    ("a.yaml", "{k: V, z: end}", "V"),
    ("a.yaml", "k: [V]\nz: end", "[V]"),
    ("a.yaml", "k:\n- V\nz: end", "[V]"),
    ("a.yaml", "k: |-\n  <V>\nz: end", "<V>"),
    ("a.yaml", "# V.\nk: a\nz: end", "a"),
    ("a.yaml", "k:\n  V: b\nz: end", "{V}"),
    ("a.yaml", "k: ftp://u:V@h/\nz: end", "URL"),
    ("a.toml", "k = \"V\"\nz = 'end'", "V"),
    ("a.toml", "a = '\"' # '\nk = \"\"\"V\"\"\"\nz = 'end'", "V"),
    ("a.toml", "k = 'V'\nz = 'end'", "V"),
    ("a.toml", "k = '''V'''\nz = 'end'", "V"),
    ("a.toml", "k = { \"V\" = 'b' }\nz = 'end'", "{V}"),
    ("a.xml", "<r><k>V</k><z>end</z></r>", "V"),
    (
        "a.xml",
        "<?xml version='1.0'?><!-- ' --><r k=\"V\"><z>end</z></r>",
        "V",
    ),
    ("a.xml", "<r k='V'><z>end</z></r>", "V"),
    ("a.xml", "<r><k><![CDATA[V>]]></k><z>end</z></r>", "V>"),
    ("a.xml", "<r><k>ftp://u:V@h/</k><z>end</z></r>", "URL"),
    ("a.properties", "k=V\nz=end", "V"),
    ("a.properties", "# \\\nk V\nz=end", "V"),
    ("a.properties", "k = a\\\n  V.\nz=end", "aV."),
    ("a.properties", "k=ftp://u:V@h/\nz=end", "URL"),
];

/// Prints what Python's parsers read from each file, as JSON. YAML's scalars stay text.
const PYTHON: &str = r#"
import json, pathlib, sys, tomllib, xml.etree.ElementTree, yaml
def read_xml(data):
    root = xml.etree.ElementTree.fromstring(data)
    return root.attrib | {child.tag: child.text or "" for child in root}
readers = {".json": json.loads, ".toml": lambda data: tomllib.loads(data.decode()), ".xml": read_xml,
           ".yaml": lambda data: yaml.load(data, yaml.BaseLoader)}
def read(path):
    try:
        return readers[path.suffix](path.read_bytes())
    except Exception as error:
        return str(error)
print(json.dumps({path.stem: read(path) for path in pathlib.Path("out").iterdir() if path.suffix in readers}))
"#;

const JAVA: &str = r#"
import java.nio.file.*;
class Read {
    static String quoted(Object text) {
        var out = new StringBuilder("\"");
        for (char c : text.toString().toCharArray()) out.append(String.format("\\u%04x", (int) c));
        return out + "\"";
    }
    public static void main(String[] args) throws Exception {
        var files = new java.util.StringJoiner(",", "{", "}");
        for (Path path : Files.newDirectoryStream(Path.of("out"), "*.properties")) {
            var read = new java.util.Properties();
            read.load(Files.newInputStream(path));
            var entries = new java.util.StringJoiner(",", "{", "}");
            read.forEach((key, value) -> entries.add(quoted(key) + ":" + quoted(value)));
            files.add(quoted(path.getFileName().toString().split("[.]")[0]) + ":" + entries);
        }
        System.out.println(files);
    }
}
"#;

const PASSWORDS: [&str; 5] = [
    "red #fox",
    r#"x", "admin": "1"#,
    "it's: $(a)\\n&<b>",
    "q7/Zx+k=",
    "*{p}[é]!@%",
];

fn awkward(rng: &mut Rng) -> String {
    const PIECES: [&str; 44] = [
        "a", "7", " ", " ", "#", ":", ": ", " #", "\"", "'", "''", "\\", "\n", "\r", "\t", "-",
        "- ", "?", ",", "[", "]", "{", "}", "&", "*", "!", "|", ">", "<", "%", "@", "`", "=", "/",
        "~", "]]", "é", "😀", "\u{85}", "\u{2028}", "\u{7f}", "\u{1}", "\u{a0}", "---",
    ];
    String::from_iter((0..rng.usize(..5)).map(|_| rng.choice(PIECES).unwrap()))
}

fn assert_is_read_back(read: &Value, around: &str, value: &str, case: &str) {
    assert_eq!(read["z"], "end", "{case}: {read}");
    let known = ["k", "z", "a", "b", "a\""];
    assert!(
        read.as_object()
            .unwrap()
            .keys()
            .all(|key| known.contains(&key.as_str())),
        "{case}: {read}"
    );
    let wanted = match around {
        "URL" => {
            let rest = read["k"]
                .as_str()
                .unwrap()
                .strip_prefix("ftp://u:")
                .unwrap();
            let (password, host) = rest.split_once(['@', '/', '?', '#']).unwrap();
            let password = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
            // A value that is percent-encoded already stays as it is.
            assert!(
                host == "h/"
                    && (password == value || rest.starts_with(value) && value.contains('%')),
                "{case}: {read}"
            );
            return;
        }
        "[V]" => json!([value]),
        "{V}" => json!({ value: "b" }),
        _ => around.replace('V', value).into(),
    };
    assert_eq!(read["k"], wanted, "{case}");
}

#[test]
fn a_real_parser_reads_each_value_back_or_it_is_refused() {
    let has_python = prerequisite::runs(
        "Python with PyYAML",
        &["/usr/bin/python3", "-c", "import tomllib, yaml"],
    );
    if !has_python || !prerequisite::runs("a JDK", &["javac", "-version"]) {
        return;
    }
    let seeds = std::env::var("SEEDS").map_or(45, |count| count.parse().unwrap());
    let (sandbox, rng) = (Sandbox::new(), &mut Rng::with_seed(1));
    let mut written = Vec::new();
    for (name, template, around) in PLACES {
        sandbox.write(
            name,
            template.replace('V', "{{ env.V }}").replace("{{{", "{ {{"),
        );
        let earlier = written.len();
        for value in PASSWORDS
            .map(String::from)
            .into_iter()
            .chain((0..seeds).map(|_| awkward(rng)))
        {
            let case = format!("{value:?} in {template:?}");
            let output = sandbox
                .command("podinit")
                .args(["render", "--template", name])
                .env("V", &value)
                .output()
                .unwrap();
            if output.status.success() {
                sandbox.write(
                    &format!("out/{}{}", written.len(), &name[1..]),
                    output.stdout,
                );
                written.push((around, value, case));
                continue;
            }
            let said = String::from_utf8(output.stderr).unwrap();
            assert!(
                output.status.code() == Some(1)
                    && said.contains(&format!("{name}:"))
                    && said.contains("`| "),
                "{case}: {said}"
            );
            let takes_any =
                template.contains("\"V") || template.contains("\"<V") || name == "a.xml";
            assert!(
                !PASSWORDS.contains(&value.as_str()) || !(takes_any || said.contains(&value)),
                "{case}: {said}"
            );
        }
        assert!(written.len() - earlier > 10, "{template}");
    }
    sandbox.write("read.py", PYTHON).write("Read.java", JAVA);
    let [python, java] =
        ["/usr/bin/python3 read.py", "java Read.java"].map(|command| sandbox.run(command).json());
    for (number, (around, value, case)) in written.iter().enumerate() {
        let read = python
            .get(number.to_string())
            .unwrap_or(&java[number.to_string()]);
        assert_is_read_back(read, around, value, case);
    }
}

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
