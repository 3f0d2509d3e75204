//! `podinit survey`

use super::{output, process_env};
use crate::diagnostic::Result;
use crate::fleet::survey::Survey;
use crate::k8s::parse_object_name;
use crate::net::SelectArgs;
use crate::wiring::{PULL_POLICIES, Seccomp, parse_image};
use crate::yaml;

pub const EXAMPLE: &str = "Examples:
  podinit survey --image IMAGE --cidr 10.91.0.0/24 | kubectl apply -f -

Then `kubectl get pods -l app.kubernetes.io/name=podinit-survey -o yaml | podinit status` shows the
answers, and `kubectl delete daemonset podinit-survey` ends the survey.";

#[derive(clap::Args)]
pub struct Args {
    /// podinit's image
    #[arg(long, value_parser = parse_image)]
    image: String,
    /// The DaemonSet's namespace, which must allow hostNetwork [default: none, so kubectl's own]
    #[arg(long, value_name = "NAME", value_parser = parse_object_name)]
    namespace: Option<String>,
    /// The containers' imagePullPolicy
    #[arg(long, value_name = "POLICY", value_parser = PULL_POLICIES)]
    pull_policy: Option<String>,
    /// An imagePullSecret; repeatable
    #[arg(long = "pull-secret", value_name = "NAME", value_parser = parse_object_name)]
    pull_secrets: Vec<String>,
    /// The containers' seccomp profile: RuntimeDefault, or none to name no profile [default: RuntimeDefault]
    #[arg(long, value_name = "PROFILE")]
    seccomp: Option<Seccomp>,
    #[command(flatten)]
    select: SelectArgs,
}

pub fn run(args: Args) -> Result<()> {
    let mut query = args.select.resolve(&process_env)?;
    query.required_selector()?;
    query.wait.get_or_insert_default();
    let survey = Survey {
        image: args.image,
        select: query.to_args(),
        namespace: args.namespace,
        pull_policy: args.pull_policy,
        pull_secrets: args.pull_secrets,
        seccomp: args.seccomp.unwrap_or_default(),
    };
    output::print(&yaml::to_document(&survey.daemon_set()))
}
