//! `--live`: the input comes from the user's own kubectl.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::kubectl::Kubectl;

#[derive(clap::Args)]
#[command(next_help_heading = "Asking the cluster; each of these implies --live")]
pub struct LiveArgs {
    /// Run kubectl for all that is needed, in place of reading an input
    #[arg(long, conflicts_with = "paths")]
    live: bool,
    /// Every namespace
    #[arg(long, short = 'A', conflicts_with_all = ["namespace", "paths"])]
    all_namespaces: bool,
    /// kubectl's context
    #[arg(long, value_name = "NAME", conflicts_with = "paths")]
    context: Option<String>,
    /// kubectl's configuration
    #[arg(long, value_name = "FILE", conflicts_with = "paths")]
    kubeconfig: Option<PathBuf>,
    /// The user for kubectl to act as
    #[arg(long = "as", value_name = "USER", conflicts_with = "paths")]
    user: Option<String>,
    /// How long kubectl waits for each answer, such as 10s
    #[arg(long, value_name = "TIME", conflicts_with = "paths")]
    request_timeout: Option<String>,
}

/// Whether the process was started as `kubectl podinit`.
pub fn is_plugin() -> bool {
    let program = std::env::args_os().next().unwrap_or_default();
    Path::new(&program)
        .file_name()
        .is_some_and(|name| name == "kubectl-podinit")
}

impl LiveArgs {
    /// Whether a command that has been given no file is to ask the cluster. `-n` is for the caller to judge.
    pub fn is_asked_for(&self) -> bool {
        self.live
            || self.all_namespaces
            || !self.flags().is_empty()
            || is_plugin() && io::stdin().is_terminal()
    }

    pub fn kubectl(&self, namespace: Option<&str>) -> Kubectl {
        let scope = match namespace {
            _ if self.all_namespaces => Some("--all-namespaces".into()),
            name => name.map(|name| format!("--namespace={name}")),
        };
        Kubectl::new(self.flags(), scope)
    }

    fn flags(&self) -> Vec<String> {
        let kubeconfig = self
            .kubeconfig
            .as_ref()
            .map(|path| path.display().to_string());
        let all = [
            ("context", &self.context),
            ("kubeconfig", &kubeconfig),
            ("as", &self.user),
            ("request-timeout", &self.request_timeout),
        ];
        let given =
            |(flag, value): (&str, &Option<String>)| Some(format!("--{flag}={}", value.as_ref()?));
        all.into_iter().filter_map(given).collect()
    }
}
