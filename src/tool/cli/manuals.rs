//! Man pages and shell completions, from the same definition as `--help`. Not in release builds.

use std::path::Path;

use clap_complete::Shell;

use crate::base::diagnostic::Result;

pub fn write(folder: &Path) -> Result<()> {
    let whole = super::definition();
    let mut command = clap::Command::new("podinit")
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .after_help(whole.get_after_help().cloned().unwrap_or_default())
        .subcommands(
            whole
                .get_subcommands()
                .filter(|command| !command.is_hide_set())
                .cloned(),
        );
    let (man, completions) = (folder.join("man"), folder.join("completions"));
    std::fs::create_dir_all(&man)?;
    std::fs::create_dir_all(&completions)?;
    clap_mangen::generate_to(command.clone(), man)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut command, "podinit", &completions)?;
    }
    Ok(())
}
