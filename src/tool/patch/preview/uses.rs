//! Where the input reads or assigns each handed-over variable.

use crate::base::wording::{clip, is_name_character};
use crate::node::render::Template;
use crate::tool::k8s::Container;
use crate::tool::k8s::inside::PodContext;
use crate::tool::patch::workload::Wiring;
use crate::tool::text::{has_word, split_at_reference};

/// A command, a variable's value or a file of a container.
struct Passage {
    /// Such as `the command of container app`.
    place: String,
    text: String,
}

/// `pod_context` has the wired pod.
pub fn describe(pod_context: PodContext, wiring: &Wiring) -> Vec<String> {
    let mut passages = Vec::new();
    for target in &wiring.plan.targets {
        let both = wiring
            .bare
            .pod()
            .container(&target.name)
            .zip(pod_context.pod.container(&target.name));
        if let Some((bare, wired)) = both {
            passages.extend(passages_of(pod_context, bare, wired));
        }
    }
    let each = |name: &String| about_variable(name, &passages, &wiring.templates);
    wiring.plan.variables.iter().flat_map(each).collect()
}

fn passages_of(pod_context: PodContext, bare: Container, wired: Container) -> Vec<Passage> {
    let mut passages = Vec::new();
    let mut add = |part: &str, text: String| {
        passages.push(Passage {
            place: format!("{part} of container {}", bare.name),
            text,
        });
    };
    // The wired args have each `--arg`, and the bare command lacks podinit's own words.
    let words = bare
        .command()
        .iter()
        .chain(wired.args())
        .filter_map(|word| word.as_str());
    add("the command", words.collect::<Vec<_>>().join("\n"));
    for entry in bare.env() {
        add(
            &format!("the variable {}", entry.name()),
            entry.value().unwrap_or_default().into(),
        );
    }
    for (handler, words) in bare.handlers() {
        add(&format!("the {}", handler.name()), words.join("\n"));
    }
    for mount in bare.mounts() {
        add(
            &format!("the mount at {}", mount.path()),
            mount.sub_path_expression().into(),
        );
    }
    let inside = pod_context.inside(wired, |_| None);
    for (path, bytes) in inside.files() {
        add(
            &format!("the file {path}"),
            String::from_utf8_lossy(bytes).into(),
        );
    }
    passages
}

fn about_variable(name: &str, passages: &[Passage], templates: &[Template]) -> Vec<String> {
    let places = |test: &dyn Fn(&str) -> bool| {
        let found = passages.iter().filter(|passage| test(&passage.text));
        found
            .map(|passage| passage.place.clone())
            .collect::<Vec<_>>()
    };
    let readers = places(&|text| split_at_reference(text, name).is_some());
    // A program's own syntax, such as `{{ env "NAME" }}`, shows as no more than the name.
    let mut mentions = places(&|text| has_word(text, name));
    let naming = templates
        .iter()
        .filter(|one| one.texts().any(|text| has_word(text, name)));
    mentions.extend(naming.map(|one| format!("the template {}", one.name)));

    let mut lines = vec![if !readers.is_empty() {
        format!("{name} is read in {}.", readers.join(", "))
    } else if !mentions.is_empty() {
        format!("{name} is named in {}.", mentions.join(", "))
    } else {
        format!(
            "The input shows no use of {name}, so it counts only if the program itself reads it."
        )
    }];
    for Passage { place, text } in passages {
        for line in text.lines().filter(|line| assigns(line, name)) {
            lines.push(format!(
                "{name} is assigned in {place}: {}",
                clip(line.trim(), 200)
            ));
        }
    }
    lines
}

/// Whether a line holds `NAME=`, as in `export NAME=$(hostname -i)`. `--NAME=` and `${NAME=default}` do not count.
fn assigns(line: &str, name: &str) -> bool {
    let continues_a_word = |c: char| is_name_character(c) || "-.${".contains(c);
    line.match_indices(&format!("{name}="))
        .any(|(at, _)| !line[..at].ends_with(continues_a_word))
}
