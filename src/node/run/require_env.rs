//! `podinit require-env`: stops a pod whose kubelet has not read the env file as it was meant.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::base::diagnostic::{Result, failure};
use crate::node::net::Environment;
use crate::node::render::Via;

const EXAMPLE: &str = "Examples:
  NODE_IP=10.91.0.11 podinit require-env --via env-file NODE_IP";

#[derive(clap::Args, Clone)]
#[command(after_help = EXAMPLE)]
pub struct RequireEnvSpec {
    /// The format of the env file
    #[arg(long, value_name = "HOW", value_parser = env_file_format())]
    pub via: Via,
    /// The variables that come from it
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
}

fn env_file_format() -> impl TypedValueParser<Value = Via> {
    let formats = [Via::EnvFile, Via::EnvFile134];
    PossibleValuesParser::new(formats.iter().filter_map(Via::to_possible_value))
        .try_map(|name| Via::from_str(&name, false))
}

impl RequireEnvSpec {
    /// Neither format can carry an empty value, and `env-file` none with a quote. So both are kubelet's doing.
    pub fn run(&self, environment: Environment) -> Result<()> {
        for name in &self.names {
            let value = environment(name).unwrap_or_default();
            if value.is_empty() {
                return Err(failure!(
                    "{name} is empty, as this node's kubelet does not read env files"
                )
                .advise(
                    "run `podinit patch` again with --via exec and --inspect-image, or turn on the EnvFiles feature gate",
                ));
            }
            if self.via == Via::EnvFile && value.starts_with('\'') {
                return Err(
                    failure!("{name} has kept its quotes, as it does on Kubernetes 1.34").advise(
                        "run `podinit patch` again with --via env-file-1.34, or with --via exec and --inspect-image",
                    ),
                );
            }
        }
        Ok(())
    }
}
