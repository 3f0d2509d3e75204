//! `--nic A --var X --nic B --var Y`, which looks like two look-ups and would be one.

use clap::ArgMatches;

use crate::base::diagnostic::{Result, usage};
use crate::node::net::{Arity, KEYS};

/// Refuses a command line in which selectors and `--var` take turns. `matches` are the whole program's.
pub fn refuse(matches: &ArgMatches) -> Result<()> {
    let Some((_, matches)) = matches
        .subcommand()
        .filter(|(_, own)| own.ids().any(|id| id == "vars"))
    else {
        return Ok(());
    };
    // Each flag's position, its keyword in templates unless it is a `--var`, and its value.
    let mut flags = Vec::new();
    let selectors = KEYS.iter().map(|key| (key.flag, Some(key)));
    for (id, key) in selectors.chain([("vars", None)]) {
        let positions = matches.indices_of(id).into_iter().flatten();
        if key.is_none_or(|key| key.arity != Arity::Switch) {
            let values = matches.get_many::<String>(id).unwrap_or_default();
            flags.extend(
                positions
                    .zip(values)
                    .map(|(at, value)| (at, key, value.as_str())),
            );
        } else if matches.get_flag(id) {
            flags.extend(positions.map(|at| (at, key, "true")));
        }
    }
    flags.sort_by_key(|&(position, ..)| position);
    let groups: Vec<_> = flags
        .chunk_by(|a, b| a.1.is_some() == b.1.is_some())
        .collect();
    let [_, _, third, fourth, ..] = groups[..] else {
        return Ok(());
    };
    let (mut name, mut arguments) = ("", Vec::new());
    for &(_, key, value) in third.iter().chain(fourth) {
        match key {
            Some(key) => arguments.push(format!("{}={value:?}", key.keyword)),
            None => name = value,
        }
    }
    let arguments = arguments.join(", ");
    Err(usage!("selectors and --var do not go in pairs: all selectors together choose one address, for every --var")
        .advise(format!("for the second address, --set '{name}={{{{ find_ip({arguments}) }}}}'"))
        .advise("for one address in both variables, put all selectors before the first --var"))
}
