//! `--live`: the input comes from the user's own kubectl.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::base::diagnostic::{Diagnostic, Result, usage};
use crate::base::output;
use crate::base::wording::{clip, without_controls};

#[derive(clap::Args)]
pub struct LiveArgs {
    /// Run kubectl for all that is needed, in place of reading an input
    #[arg(long, conflicts_with = "paths")]
    pub live: bool,
    /// With --live: every namespace
    #[arg(long, short = 'A', requires = "live", conflicts_with = "namespace")]
    all_namespaces: bool,
    /// With --live: kubectl's context
    #[arg(long, value_name = "NAME", requires = "live")]
    context: Option<String>,
    /// With --live: kubectl's configuration
    #[arg(long, value_name = "FILE", requires = "live")]
    kubeconfig: Option<PathBuf>,
}

/// What kubectl has printed. It lists what it may even where it is refused the rest.
pub struct Listing {
    pub json: Vec<u8>,
    pub error: Option<Diagnostic>,
}

pub enum Scope<'a> {
    /// This namespace, or else what the flags and kubectl's context say.
    Chosen(Option<&'a str>),
    Everywhere,
}

impl LiveArgs {
    pub fn get(&self, scope: Scope, what: &[&str]) -> Result<Listing> {
        let mut command = Command::new("kubectl");
        command
            .arg("get")
            .args(what)
            .arg("--output=json")
            .stdin(Stdio::inherit());
        command.args(self.context.iter().map(|name| format!("--context={name}")));
        command.args(
            self.kubeconfig
                .iter()
                .map(|path| format!("--kubeconfig={}", path.display())),
        );
        match scope {
            Scope::Chosen(name) if !self.all_namespaces => {
                command.args(name.map(|name| format!("--namespace={name}")))
            }
            _ => command.arg("--all-namespaces"),
        };
        let ran = command.output().map_err(|error| match error.kind() {
            ErrorKind::NotFound => usage!("--live needs kubectl, and it is not on PATH")
                .advise("install it, or give podinit its saved output"),
            _ => usage!("cannot run kubectl: {error}"),
        })?;
        let error = (!ran.status.success()).then(|| {
            // Lines of kubectl's own log only repeat the cause.
            let said = String::from_utf8_lossy(&ran.stderr);
            let causes = said
                .lines()
                .filter(|line| !line.contains(".go:") && !line.trim().is_empty());
            let error = usage!("kubectl could not list all of {}", what[0]);
            causes.take(10).fold(error, |error, cause| {
                error.saw(clip(&without_controls(cause), 400))
            })
        });
        Ok(Listing {
            json: ran.stdout,
            error,
        })
    }

    /// For what helps, and lies outside the pods' own namespace or spec. A user who may not list it gets a warning.
    pub fn get_if_allowed(&self, scope: Scope, what: &[&str], loss: &str) -> Result<Vec<u8>> {
        let listing = self.get(scope, what)?;
        match listing.error {
            Some(error) if error.to_string().contains("(Forbidden)") => {
                let text = error.context(loss).to_string();
                output::warn(text.replace("\n  seen: ", "; "));
            }
            Some(error) => return Err(error),
            None => {}
        }
        Ok(listing.json)
    }
}
