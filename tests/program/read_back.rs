//! A value arrives whole in a config file, as a real reader of that format reads it, or is refused.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Sandbox, prerequisite, repository};

/// Each place's file name, its template with `V` for the value, and what must be read back around the value.
/// Each template gives the key `k`, and then the key `z`, which shows that the structure has held.
const PLACES: &[(&str, &str, &str)] = &[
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
    ("a.yaml", "k:\n  V\nz: end", "V"),
    ("a.yaml", "k: a\n  V\nz: end", "a V"),
    ("a.yaml", "k:\n  V\n  b\nz: end", "V b"),
    ("a.yaml", "k: [\n  V\n]\nz: end", "[V]"),
    ("a.yaml", "a: |\n  b\n{{ 'k' }}: V\nz: end", "V"),
    (
        "a.xml",
        "<?xml version='1.0' encoding='ISO-8859-1'?><r><k>V</k><z>end</z></r>",
        "V",
    ),
    ("a.env", "k=V\nz=end", "LINE"),
    ("a.env", "k='V'\nz=end", "V"),
    ("a.env", "k=\"<V>\"\nz=end", "<V>"),
    ("a.redis", "masterauth \"V\"", "V"),
    ("a.redis", "masterauth 'V'", "V"),
    ("a.nginx", "return 200 \"<V>\";", "<V>"),
    ("a.postgres", "my.k = 'V'", "V"),
    ("a.hcl", "k = \"V\"\nz = \"end\"", "V"),
];

/// A way for the variable `A` to get to a place, and what it has become by then.
type Way = (&'static str, fn(&str) -> String);

const WAYS: &[Way] = &[
    ("{{ env.A }}", str::to_owned),
    ("{{ env.A | trim }}", |a| a.trim().into()),
    ("{{ env.A.upper() }}", str::to_uppercase),
    ("{{ 'p' ~ env.A }}", |a| format!("p{a}")),
    ("{{ env.UNSET | default(env.A) }}", str::to_owned),
    ("{{ 'pq' | replace('q', env.A) }}", |a| format!("p{a}")),
    ("{{ env.A | replace('a', '\"') }}", |a| a.replace('a', "\"")),
    ("{{ env.A.replace('7', '\\n') }}", |a| a.replace('7', "\n")),
    ("{{ env.A | regex_replace('a', ' #') }}", |a| {
        a.replace('a', " #")
    }),
    ("{{ env.A | b64encode | b64decode }}", str::to_owned),
    ("{{ ([env.A] | tojson | fromjson)[0] }}", str::to_owned),
    ("{{ ['p', 'q'] | join(env.A) }}", |a| format!("p{a}q")),
    ("{{ [env.A, env.A] | join('/') }}", |a| format!("{a}/{a}")),
    ("{{ ' '.join(['p', env.A, 'q']) }}", |a| format!("p {a} q")),
    ("{{ same(env.A) }}", str::to_owned),
    ("{{ same(env.A).strip() }}", |a| a.trim().into()),
    ("{{ same('q') | replace('q', env.A) }}", str::to_owned),
    ("{% set b %}{{ env.A }}{% endset %}{{ b | trim }}", |a| {
        a.trim().into()
    }),
    (
        "{% filter lower %}{{ env.A }}{% endfilter %}",
        str::to_lowercase,
    ),
    (
        "{% for one in [env.A] %}{{ one }}{% endfor %}",
        str::to_owned,
    ),
];
const MACROS: &str = "{% macro same(text) %}{{ text }}{% endmacro %}";

/// Whole templates whose filter or list says how to write the value. The first five are the manual's table.
const WRITTEN_BY_FILTER: &[(&str, &str, &str)] = &[
    ("a.redis", "masterauth {{ env.A | quote('redis') }}", "V"),
    (
        "a.nginx",
        "return 200 {{ ('<' ~ env.A) | quote('nginx') }};",
        "<V",
    ),
    ("a.env", "k={{ env.A | quote('dotenv') }}\nz='end'", "V"),
    ("a.hcl", "k = {{ env.A | quote('hcl') }}\nz = \"end\"", "V"),
    ("a.postgres", "my.k = {{ env.A | quote('postgres') }}", "V"),
    ("a.json", "{\"k\": {{ [env.A] }}, \"z\": \"end\"}", "[V]"),
    (
        "a.json",
        "{\"k\": [\"{{ [env.A] | join('\", \"') }}\"], \"z\": \"end\"}",
        "[V]",
    ),
    ("a.yaml", "k: {{ {env.A: 'b'} }}\nz: end", "{V}"),
    ("a.yaml", "k: {{ env.A | tojson }}\nz: end", "V"),
    ("a.yaml", "k: [{{ [env.A] | join(', ') }}]\nz: end", "[V]"),
    (
        "a.yaml",
        "k:\n- {{ [env.A] | join('\\n- ') }}\nz: end",
        "[V]",
    ),
    (
        "a.yaml",
        "k: |-\n  <{{ (env.A ~ '>') | indent(2) }}\nz: end",
        "<V>",
    ),
    ("a.toml", "k = {{ {env.A: 'b'} }}\nz = 'end'", "{V}"),
    ("a.toml", "k = {{ [env.A] | tojson }}\nz = 'end'", "[V]"),
];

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
    "it's: (a)\\n&<b>",
    "q7/Zx+k=",
    "*{p}[é]!@%",
];

/// Never refused between quotes, or in an unknown format.
const HARMLESS: [&str; 6] = [
    "007",
    "q7/Zx+k==",
    "10.91.0.11",
    "[fd91::11]:80",
    "52:54:00:12:34:56",
    "db-1.example",
];

fn awkward(rng: &mut Rng) -> String {
    const PIECES: &[&str] = &[
        "a", "7", "0", ".", " ", " ", "#", ":", ": ", " #", "\"", "'", "''", "\\", "\n", "\r",
        "\t", "-", "- ", "?", ",", "[", "]", "{", "}", "&", "*", "!", "|", ">", "<", "%", "%41",
        "@", "`", "=", "/", "$", ";", "~", "]]", "é", "😀", "\u{85}", "\u{2028}", "\u{7f}",
        "\u{1}", "\u{a0}", "---",
    ];
    (0..rng.usize(..5))
        .map(|_| *rng.choice(PIECES).unwrap())
        .collect()
}

/// The files that podinit has written, to be read in one go.
struct Cases {
    sandbox: Sandbox,
    /// For each file, what must be around the value, the value, and the case in words.
    written: Vec<(&'static str, String, String)>,
}

impl Cases {
    fn new() -> Option<Self> {
        let python = ["/usr/bin/python3", "-c", "import dotenv, tomllib, yaml"];
        let are_there = prerequisite::runs("Python with PyYAML and python-dotenv", &python)
            && prerequisite::runs("a JDK", &["javac", "-version"])
            && prerequisite::runs("redis-server", &["redis-server", "--version"])
            && prerequisite::runs("nginx", &["nginx", "-v"])
            && prerequisite::runs("PostgreSQL", &["postgres", "--version"])
            && prerequisite::runs("hcl2json", &["hcl2json", "/dev/null"]);
        are_there.then(|| Self {
            sandbox: Sandbox::new(),
            written: Vec::new(),
        })
    }

    /// Renders a template with `value` in `A`. Returns whether podinit has taken it.
    fn add(
        &mut self,
        (name, template, around): (&str, &str, &'static str),
        value: &str,
        wanted: String,
    ) -> bool {
        let case = format!("{value:?} in {name} {template:?}");
        let mut podinit = self
            .sandbox
            .write(name, format!("{MACROS}{template}"))
            .command("podinit");
        let output = podinit
            .args(["render", "--template", name])
            .env("A", value)
            .output()
            .unwrap();
        if output.status.success() {
            self.sandbox.write(
                &format!("out/{}{}", self.written.len(), &name[1..]),
                output.stdout,
            );
            self.written.push((around, wanted, case));
            return true;
        }
        let said = String::from_utf8(output.stderr).unwrap();
        let shows_value = PASSWORDS.contains(&value) && said.contains(value);
        let is_clear = said.contains(&format!("{name}:")) && said.contains("try:");
        assert!(
            output.status.code() == Some(1) && is_clear && !shows_value,
            "{case}: {said}"
        );
        false
    }

    fn read_back(self) {
        let script = repository().join("tests/program/read_back.py");
        let python = self
            .sandbox
            .run(&format!("/usr/bin/python3 '{}'", script.display()))
            .json();
        let java = self
            .sandbox
            .write("Read.java", JAVA)
            .run("java Read.java")
            .json();
        let mut wrong = Vec::new();
        for (number, (around, value, case)) in self.written.iter().enumerate() {
            let read = python
                .get(number.to_string())
                .unwrap_or(&java[number.to_string()]);
            if !is_read_back(read, around, value) {
                wrong.push(format!("{case}: {read}"));
            }
        }
        assert!(
            wrong.is_empty(),
            "{} of {}:\n{}",
            wrong.len(),
            self.written.len(),
            wrong.join("\n")
        );
    }
}

fn is_read_back(read: &Value, around: &str, value: &str) -> bool {
    let is_known = |key: &String| ["k", "z", "a", "b", "a\""].contains(&key.as_str());
    if read["z"] != "end" || !read.as_object().unwrap().keys().all(is_known) {
        return false;
    }
    match around {
        "URL" => {
            let password = read["k"]
                .as_str()
                .and_then(|url| url.strip_prefix("ftp://u:")?.strip_suffix("@h/"));
            password.is_some_and(|password| {
                !password.contains(['@', '/', '?', '#', '+'])
                    && percent_encoding::percent_decode_str(password).decode_utf8_lossy() == value
            })
        }
        // In an unknown format, a line break that ends the value may end its line.
        "LINE" => {
            read["k"]
                == value
                    .strip_suffix('\n')
                    .map_or(value, |line| line.trim_end_matches('\r'))
        }
        "[V]" => read["k"] == json!([value]),
        "{V}" => read["k"] == json!({ value: "b" }),
        // These have the value on a line of its own, and an empty line adds no space.
        "a V" | "V b" if value.is_empty() => read["k"] == around.replace('V', "").trim(),
        _ => read["k"] == around.replace('V', value),
    }
}

fn seeds(usual: usize) -> usize {
    std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn a_real_reader_gets_each_value_back_or_it_is_refused() {
    let Some(mut cases) = Cases::new() else {
        return;
    };
    let rng = &mut Rng::with_seed(1);
    for &(name, place, around) in PLACES {
        let with = |way: &str| place.replace("{V", "{ V").replace('V', way);
        let plain = with(WAYS[0].0);
        let has_double_quotes = place.contains("\"V") || place.contains("\"<V");
        let is_known = [".json", ".yaml", ".toml", ".xml", ".properties"]
            .iter()
            .any(|end| name.ends_with(end));
        for value in PASSWORDS {
            let is_taken = cases.add((name, &plain, around), value, value.into());
            assert!(
                is_taken || !(is_known && has_double_quotes),
                "{value:?} in {place:?}"
            );
        }
        for value in HARMLESS {
            let is_taken = cases.add((name, &plain, around), value, value.into());
            assert!(
                is_taken || is_known && !has_double_quotes && !place.contains("'V"),
                "{value:?} in {place:?}"
            );
        }
        for _ in 0..seeds(30) {
            let (value, (way, result)) = (awkward(rng), rng.choice(WAYS).unwrap());
            cases.add((name, &with(way), around), &value, result(&value));
        }
    }
    cases.read_back();
}

#[test]
fn each_filter_that_quotes_suits_its_real_reader() {
    let Some(mut cases) = Cases::new() else {
        return;
    };
    let rng = &mut Rng::with_seed(2);
    for &row in WRITTEN_BY_FILTER {
        for value in PASSWORDS {
            let may_be_items = row.1.contains("join(', ')") && value.contains(',');
            assert!(
                cases.add(row, value, value.into()) || may_be_items,
                "{value:?} in {row:?}"
            );
        }
        for value in (0..seeds(20)).map(|_| awkward(rng)) {
            cases.add(row, &value, value.clone());
        }
    }
    cases.read_back();
}
