//! The flags with which `render` and `exec` write templates.

use std::path::PathBuf;

use super::expected::ExpectedFile;

#[derive(clap::Args, Default, Clone)]
pub struct FileArgs {
    /// A template: a file, or a folder such as a mounted ConfigMap; `render` also takes -; repeatable
    #[arg(long = "template", value_name = "PATH")]
    pub templates: Vec<PathBuf>,
    /// Write every template here; `render` adds the hand-over file
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,
    /// Write the templates here too, without the hand-over file
    #[arg(long, value_name = "DIR", requires = "output_dir")]
    pub copy_templates: Option<PathBuf>,
    /// Fail unless a file of this name is rendered. PATH is where the program reads it, which may tell its format; repeatable
    #[arg(long, value_name = "NAME[=PATH]", requires = "output_dir")]
    pub expect: Vec<ExpectedFile>,
    /// The files' mode [default: 0755 after #!, else 0644]
    #[arg(long, value_parser = parse_mode)]
    pub mode: Option<u32>,
}

pub fn parse_mode(text: &str) -> Result<u32, &'static str> {
    match u32::from_str_radix(text.strip_prefix("0o").unwrap_or(text), 8) {
        Ok(mode) if mode <= 0o777 => Ok(mode),
        _ => Err("wanted an octal mode up to 0777, such as 0640"),
    }
}
