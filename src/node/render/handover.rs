//! The ways of handing variables over to the main container.

use std::fmt;

use clap::ValueEnum;

use super::Template;
use crate::base::diagnostic::{Result, bail};

/// kubelet reads an env file with a `bufio.Scanner`, which gives up on a longer line.
const LONGEST_ENV_LINE: usize = 64 * 1024 - 1;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Via {
    /// entrypoint.sh exports the values; the container needs /bin/sh
    #[default]
    Script,
    /// A copy of podinit looks the values up at every container start
    Exec,
    /// An env file for fileKeyRef, on Kubernetes 1.35 and later
    EnvFile,
    /// The same for Kubernetes 1.34 with the EnvFiles gate
    #[value(name = "env-file-1.34")]
    EnvFile134,
    /// No variable is handed over; only templates are rendered
    None,
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().unwrap_or_default().get_name())
    }
}

impl Via {
    /// Itself, if it has a hand-over file.
    pub fn with_file(self) -> Option<Self> {
        if self == Self::None { None } else { Some(self) }
    }

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Script => "entrypoint.sh",
            Self::Exec => "podinit",
            Self::EnvFile | Self::EnvFile134 => "env",
            Self::None => "",
        }
    }

    /// The template of its hand-over file, if that is text.
    pub(super) fn template(self) -> Option<Template> {
        let text = match self {
            Self::Script => include_str!("../../../templates/entrypoint.sh.j2"),
            Self::EnvFile => include_str!("../../../templates/env.j2"),
            Self::EnvFile134 => include_str!("../../../templates/env-1.34.j2"),
            Self::Exec | Self::None => return None,
        };
        let name = self.file_name();
        Some(Template::inline(name, format!("the built-in {name}"), text))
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
            _ if value
                .split('\n')
                .any(|line| name.len() + line.len() + 3 > LONGEST_ENV_LINE) =>
            {
                "has a line of over 64 KiB"
            }
            Self::EnvFile if value.contains('\'') => "holds a single quote",
            Self::EnvFile if value.contains("\r\n") => "holds a CRLF line end",
            Self::EnvFile134 if value.trim() != value => {
                "begins or ends with white space (`| trim` removes it)"
            }
            Self::EnvFile134 if value.contains('\n') => "holds a line break",
            Self::EnvFile134 if value.ends_with('\\') => "ends with a backslash",
            _ => return Ok(()),
        };
        bail!(
            "the value of {name} {fault}, which --via {self} cannot carry; use --via script or exec"
        )
    }
}
