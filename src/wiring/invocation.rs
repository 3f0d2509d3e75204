//! Reading the arguments of a container that runs podinit, without running it.

use super::layout::NAME;
use crate::diagnostic::{Result, bail, failure};
use crate::k8s::Container;
use crate::k8s::image::Image;
use crate::net::{Arity, KEYS};
use crate::paths::basename;
use crate::render::{RenderSpec, parse_mode};
use crate::wording::suggestion;

type Flags = &'static [(&'static str, Arity)];

/// The commands that run on a node, each with its flags other than the selectors.
/// A test in `cli` holds this to the real definitions.
pub const NODE_COMMANDS: &[(&str, Flags)] = &[
    (
        "render",
        &[
            ("template", Arity::Many),
            ("via", Arity::One),
            ("output", Arity::One),
            ("output-dir", Arity::One),
            ("copy-templates", Arity::One),
            ("mode", Arity::One),
            ("report", Arity::One),
            ("from", Arity::One),
            ("wait", Arity::One),
            ("var", Arity::Many),
            ("set", Arity::Many),
        ],
    ),
    (
        "exec",
        &[
            ("watch", Arity::Switch),
            ("from", Arity::One),
            ("wait", Arity::One),
            ("var", Arity::Many),
            ("set", Arity::Many),
        ],
    ),
    (
        "probe",
        &[
            ("port", Arity::One),
            ("path", Arity::One),
            ("header", Arity::Many),
            ("timeout", Arity::One),
            ("wait", Arity::One),
        ],
    ),
    (
        "ip",
        &[
            ("all", Arity::Switch),
            ("json", Arity::Switch),
            ("explain", Arity::Switch),
            ("watch", Arity::Switch),
            ("from", Arity::Many),
            ("wait", Arity::One),
        ],
    ),
];

/// These are valid too, but nothing about a pod depends on their arguments.
pub const OTHER_COMMANDS: &[&str] = &[
    "patch",
    "check",
    "survey",
    "status",
    "help",
    "--help",
    "-h",
    "--version",
    "-V",
];

/// The arguments of a container that runs podinit. It is none for any other container.
pub fn podinit_args(container: Container<'_>) -> Option<Vec<&str>> {
    let mut words = container.words();
    let is_podinit = if container.command().is_empty() {
        container.name == NAME || Image::parse(container.image()).name() == NAME
    } else {
        words.next().map(basename) == Some(NAME)
    };
    is_podinit.then(|| words.collect())
}

/// What the arguments ask `render` to do. It is none for valid arguments of another command.
pub fn parse_render(args: &[String]) -> Result<Option<RenderSpec>> {
    let Some((command, words)) = args.split_first() else {
        bail!("no command is given")
    };
    if OTHER_COMMANDS.contains(&command.as_str())
        || words.iter().any(|word| word == "--help" || word == "-h")
    {
        return Ok(None);
    }
    let Some((_, flags)) = NODE_COMMANDS.iter().find(|(name, _)| name == command) else {
        bail!(
            "there is no command '{command}'{}",
            suggestion(command, NODE_COMMANDS.iter().map(|(name, _)| *name))
        )
    };
    let given = read_flags(words, flags, command != "render")?;
    if command != "render" {
        return Ok(None);
    }
    let mut spec = RenderSpec::default();
    for (flag, value) in given {
        set_flag(&mut spec, flag, value)?;
    }
    if spec.output.is_some() && spec.output_dir.is_some() {
        bail!("--output cannot be used with --output-dir");
    }
    Ok(Some(spec))
}

/// Each flag with its value. With `takes_operands`, it stops at the first word that is no flag.
fn read_flags(
    words: &[String],
    own: Flags,
    takes_operands: bool,
) -> Result<Vec<(&'static str, &str)>> {
    let known: Vec<(&str, Arity)> = own
        .iter()
        .copied()
        .chain(KEYS.iter().map(|key| (key.flag, key.arity)))
        .collect();
    let mut given = Vec::new();
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let long = match word.strip_prefix("--") {
            None | Some("") if takes_operands => break,
            Some("") => continue,
            // The word may be part of a value, so it is not repeated.
            None => bail!(
                "a word is neither a flag nor a flag's value; each argument needs a list item of its own"
            ),
            Some(long) => long,
        };
        let (name, joined) = match long.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (long, None),
        };
        let Some(&(flag, arity)) = known.iter().find(|(flag, _)| *flag == name) else {
            bail!(
                "unexpected argument '--{name}'{}",
                suggestion(name, known.iter().map(|(flag, _)| *flag))
            )
        };
        if arity != Arity::Many && given.iter().any(|(earlier, _)| *earlier == flag) {
            bail!("--{flag} is given twice");
        }
        let value = match (arity, joined) {
            (Arity::Switch, None) => "",
            (Arity::Switch, Some(_)) => bail!("--{flag} takes no value"),
            (_, Some(value)) => value,
            (_, None) => match words.next() {
                Some(value) if value == "-" || !value.starts_with('-') => value,
                _ => bail!("--{flag} needs a value"),
            },
        };
        given.push((flag, value));
    }
    Ok(given)
}

fn set_flag(spec: &mut RenderSpec, flag: &str, value: &str) -> Result<()> {
    match flag {
        "template" => spec.template.push(value.into()),
        "via" => {
            spec.via = value
                .parse()
                .map_err(|wanted| failure!("--via {value}: {wanted}"))?
        }
        "output" => spec.output = Some(value.into()),
        "output-dir" => spec.output_dir = Some(value.into()),
        "copy-templates" => spec.copy_templates = Some(value.into()),
        "mode" => {
            spec.mode =
                Some(parse_mode(value).map_err(|wanted| failure!("--mode {value}: {wanted}"))?)
        }
        "report" => spec.report = Some(value.into()),
        "from" => spec.from = Some(value.into()),
        "wait" => spec.wait = Some(value.into()),
        "var" => spec.var.push(value.into()),
        "set" => spec.set.push(value.into()),
        _ => {
            if let Some(key) = KEYS.iter().find(|key| key.flag == flag) {
                spec.selectors.set(key, value)?;
            }
        }
    }
    Ok(())
}
