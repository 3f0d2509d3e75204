//! `--arg`: words that go after a container's own.

use regex_lite::Regex;

use super::placeholders::NewEntries;
use super::{Usage, WiringSpec};
use crate::base::diagnostic::{Result, failure};
use crate::node::render::Via;
use crate::tool::k8s::expansion;

/// The words before a shell's script, joined by spaces, such as `/bin/bash -o pipefail -ec`. A policy tests the same pattern.
pub const BEFORE_A_SCRIPT: &str = r"(^|[ /])(ba|da|[akz])?sh( [-+][a-zA-Z]*[oO] \w+| [-+]\S*)* -[a-zA-Z]*c[a-zA-Z]*( [-+][a-zA-Z]*[oO] \w+| [-+]\S*)*$";

/// Refuses new words that would not reach the program. `command` is all that the container runs without them.
pub fn require_room(command: &[&str]) -> Result<()> {
    let Some((_, before_last)) = command.split_last() else {
        return Err(failure!(
            "it has no command or args, so an --arg would take the place of its image's CMD"
        )
        .advise("--inspect-image or --image-config, which keep that, and no --via"));
    };
    if Regex::new(BEFORE_A_SCRIPT)?.is_match(&before_last.join(" ")) {
        return Err(failure!(
            "its command ends in a shell's script, where an --arg would only become $0"
        )
        .advise("drop --arg, and give --var a variable that the script reads"));
    }
    Ok(())
}

/// Refuses a `$(NAME)` in the new words that would stay as it is written, or get the old value.
pub fn require_known_references(spec: &WiringSpec, usage: &Usage) -> Result<()> {
    let reaches_args = matches!(spec.via, Via::Exec | Via::EnvFile | Via::EnvFile134);
    // A variable that a `--set` both reads and replaces gets a placeholder only where it has an entry.
    let lacks_placeholder = |name: &String| {
        spec.via == Via::Exec
            && NewEntries::placeholders(&spec.values)
                .shadowed
                .contains(name)
            && usage.container.variable(name).is_none()
    };
    for name in spec
        .settings
        .args
        .iter()
        .flat_map(|word| expansion::references(word))
    {
        if !spec.values.names().contains(&name) {
            if !usage.defines(&name) && !usage.container.has_env_from() {
                return Err(failure!("an --arg uses $({name}), and it has no such variable")
                    .advise(format!("--var {name}, to give that the address; or $$({name}) for the plain text")));
            }
        } else if !reaches_args {
            return Err(failure!(
                "an --arg uses $({name}), which kubelet expands before --via {} can set it",
                spec.via
            )
            .advise("drop --via"));
        } else if lacks_placeholder(&name) {
            return Err(
                failure!("an --arg uses $({name}), which a --set both reads and replaces")
                    .advise("give the --set another name"),
            );
        }
    }
    Ok(())
}
