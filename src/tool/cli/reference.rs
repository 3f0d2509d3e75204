//! docs/reference.md, written from the same definitions as `--help`.

use clap::{Arg, Command};

use crate::node::net::{Arity, KEYS};

const INTRODUCTION: &str = "# Reference

`UPDATE_REFERENCE=1 cargo test reference` writes this page from the program's own definitions.

Data goes to stdout, and messages to stderr. Unless a command says otherwise, the exit status is 0 for done,
1 for could not be done, and 2 for bad usage. An error fits the 2,048 bytes and 80 lines that kubelet copies
into a pod's status.

The slim image has `render`, `exec`, `env`, `ip`, `probe` and `require-env`.
";

#[test]
fn the_reference_is_current() {
    assert_current("reference.md", &page());
}

pub fn assert_current(name: &str, text: &str) {
    let path = format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    assert!(
        stored == text,
        "run UPDATE_REFERENCE=1 cargo test reference"
    );
}

fn page() -> String {
    let mut cli = super::definition();
    cli.clone().debug_assert();
    cli.build();
    let mut page = String::from(INTRODUCTION);
    page += &selectors(cli.find_subcommand("ip").unwrap());
    for command in cli.get_subcommands() {
        if !command.is_hide_set() && command.get_name() != "help" {
            page += &section(command);
        }
    }
    page
}

fn is_selector(arg: &Arg) -> bool {
    arg.get_id() == "wait" || KEYS.iter().any(|key| arg.get_id() == key.flag)
}

fn selectors(command: &Command) -> String {
    let mut text = String::from(
        "\n## Selectors\n\nThe variables are read only if no flag selects an address, and `PODINIT_FLAGS_ONLY` is not set. A switch's variable is `true` or `false`. In `find_ip()`, a flag is a keyword with `_` for `-`.\n\n\
         | Flag | Variable | Meaning |\n|---|---|---|\n",
    );
    for arg in command.get_arguments().filter(|arg| is_selector(arg)) {
        let long = arg.get_long().unwrap();
        let key = KEYS.iter().find(|key| key.flag == long);
        let variable = format!("PODINIT_{}", long.replace('-', "_").to_uppercase());
        assert!(key.is_none_or(|key| key.variable() == variable));
        assert!(key.is_none_or(|key| key.keyword == long.replace('-', "_")));
        let repeats = if key.is_some_and(|key| key.arity == Arity::Many) {
            "; repeatable"
        } else {
            ""
        };
        text += &format!(
            "| {} | `{variable}` | {}{repeats} |\n",
            usage(arg),
            meaning(arg)
        );
    }
    text
}

fn section(command: &Command) -> String {
    let mut text = format!(
        "\n## podinit {command}\n\n{}.",
        command.get_about().unwrap()
    );
    if command.get_arguments().any(is_selector) {
        text += " It also takes [the selectors](#selectors).";
    }
    text += "\n\n| Flag | Meaning |\n|---|---|\n";
    for arg in command
        .get_arguments()
        .filter(|arg| !is_selector(arg) && arg.get_id() != "help")
    {
        text += &format!("| {} | {} |\n", usage(arg), meaning(arg));
    }
    let after_help = command.get_after_help().unwrap().to_string();
    if let Some(at) = after_help.find("Exit status:") {
        text += &format!("\n{}\n", &after_help[at..]);
    }
    text
}

fn usage(arg: &Arg) -> String {
    format!("`{arg}`")
        .replace(['<', '>'], "")
        .replace('|', "\\|")
}

fn meaning(arg: &Arg) -> String {
    let mut text = arg.get_help().unwrap().to_string();
    if arg.get_action().takes_values() {
        if let [default] = arg.get_default_values() {
            text += &format!(" [default: {}]", default.display());
        }
        let values: Vec<String> = arg
            .get_possible_values()
            .iter()
            .map(|value| format!("`{}`", value.get_name()))
            .collect();
        if !values.is_empty() {
            text += &format!(". One of {}", values.join(", "));
        }
    }
    text.replace('|', "\\|")
}
