//! The variables to hand over, and the ways of handing them over.

use super::source::Template;
use crate::diagnostic::{Result, bail, bail_usage};

const DEFAULT_VAR: &str = "X_NODE_IP";

/// kubelet reads an env file with a `bufio.Scanner`, which gives up on a longer line.
const LONGEST_ENV_LINE: usize = 64 * 1024 - 1;

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub enum Via {
    #[default]
    Script,
    Exec,
    EnvFile,
    EnvFile134,
}

impl Via {
    pub const ALL: &[Self] = &[Self::Script, Self::Exec, Self::EnvFile, Self::EnvFile134];

    pub fn name(self) -> &'static str {
        match self {
            Self::Script => "script",
            Self::Exec => "exec",
            Self::EnvFile => "env-file",
            Self::EnvFile134 => "env-file-1.34",
        }
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Script => "entrypoint.sh",
            Self::Exec => "podinit",
            Self::EnvFile | Self::EnvFile134 => "env",
        }
    }

    pub fn is_env_file(self) -> bool {
        matches!(self, Self::EnvFile | Self::EnvFile134)
    }

    pub(super) fn template(self) -> Option<Template> {
        let text = match self {
            Self::Script => include_str!("../../templates/entrypoint.sh.j2"),
            Self::Exec => return None,
            Self::EnvFile => include_str!("../../templates/env.j2"),
            Self::EnvFile134 => include_str!("../../templates/env-1.34.j2"),
        };
        Some(Template::inline(self.file_name(), format!("built-in {}", self.file_name()), text))
    }

    /// Refuses a value that would not arrive as it is. The env file rules are those of kubelet's
    /// parser (`pkg/kubelet/util/env`), which has no escapes in either version.
    pub fn check_value(self, name: &str, value: &str) -> Result<()> {
        let fault = match self {
            _ if value.contains('\0') => {
                bail!("the value of {name} holds a NUL byte, which no variable can; b64encode it")
            }
            Self::Script | Self::Exec => return Ok(()),
            _ if value.is_empty() => "is empty",
            _ if value.split('\n').any(|line| name.len() + line.len() + 3 > LONGEST_ENV_LINE) => {
                "has a line of over 64 KiB"
            }
            Self::EnvFile if value.contains('\'') => "holds a single quote",
            Self::EnvFile if value.contains("\r\n") => "holds a CRLF line end",
            Self::EnvFile134 if value.trim() != value => "begins or ends with white space (`| trim` removes it)",
            Self::EnvFile134 if value.contains('\n') => "holds a line break",
            Self::EnvFile134 if value.ends_with('\\') => "ends with a backslash",
            _ => return Ok(()),
        };
        bail!("the value of {name} {fault}, which --via {} cannot carry; use --via script or exec", self.name())
    }
}

pub fn is_shell_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// Variable names in order, each with its template, or none if it takes the selected address.
#[derive(Default)]
pub struct Values(Vec<(String, Option<Template>)>);

impl Values {
    /// `default` adds [`DEFAULT_VAR`] where no `--var` is given and no `--set` has that name.
    pub fn parse(vars: &[String], sets: &[String], default: bool) -> Result<Self> {
        let mut values = Self::default();
        for name in vars {
            if name.contains('=') {
                bail_usage!("--var takes a name only; for NAME=TEMPLATE use --set");
            }
            values.push("--var", name, None)?;
        }
        for set in sets {
            let Some((name, text)) = set.split_once('=') else {
                bail_usage!("--set wants NAME=TEMPLATE, such as 'MGMT_IP={{{{ find_ip(nic=\"eno1\") }}}}'")
            };
            values.push("--set", name, Some(Template::value(name, text)))?;
        }
        if default && vars.is_empty() && !values.contains(DEFAULT_VAR) {
            values.0.insert(0, (DEFAULT_VAR.into(), None));
        }
        Ok(values)
    }

    fn push(&mut self, flag: &str, name: &str, template: Option<Template>) -> Result<()> {
        if !is_shell_name(&name.replace(['.', '-'], "_")) || name.starts_with('-') {
            bail_usage!("{flag} '{name}' is not a variable's name; use letters, digits and _, and no digit first");
        }
        if self.contains(name) {
            bail_usage!("the variable {name} is given twice; keep one --var or --set for it");
        }
        self.0.push((name.into(), template));
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&Template>)> {
        self.0.iter().map(|(name, template)| (name.as_str(), template.as_ref()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names().any(|ours| ours == name)
    }

    /// The same values as command-line arguments.
    pub fn to_args(&self) -> Vec<String> {
        let words = |(name, template): (&str, Option<&Template>)| match template {
            None => ["--var".into(), name.into()],
            Some(template) => ["--set".into(), format!("{name}={}", template.text)],
        };
        self.iter().flat_map(words).collect()
    }
}
