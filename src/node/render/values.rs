//! The variables to hand over: `--var` and `--set`.

use super::Template;
use crate::base::diagnostic::{Result, bail_usage};
use crate::base::wording::is_shell_name;
use crate::node::net::{Query, Selector};

const DEFAULT_VARIABLE: &str = "X_NODE_IP";

#[derive(clap::Args, Default, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[command(next_help_heading = "Values to hand over")]
pub struct ValueArgs {
    /// A variable that takes the selected address; repeatable [default: X_NODE_IP]
    #[arg(long = "var", value_name = "NAME")]
    pub vars: Vec<String>,
    /// Another variable, from a template; repeatable
    #[arg(long = "set", value_name = "NAME=TEMPLATE")]
    pub sets: Vec<String>,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// With none, the variable takes the selected address.
    pub template: Option<Template>,
}

/// The variables, in the order in which they get their values.
#[derive(Default, Clone)]
pub struct Values(pub Vec<Variable>);

impl Values {
    /// With a selector and no `--var`, the address goes to the default variable.
    pub fn new(args: &ValueArgs, query: &Query) -> Result<Self> {
        let ValueArgs { vars, sets } = args;
        let mut values = Self::default();
        for name in vars {
            if name.contains('=') {
                bail_usage!("--var takes a name only; for NAME=TEMPLATE use --set");
            }
            values.push("--var", name, None)?;
        }
        for set in sets {
            let Some((name, text)) = set.split_once('=') else {
                bail_usage!(
                    "--set wants NAME=TEMPLATE, such as 'MGMT_IP={{{{ find_ip(nic=\"eno1\") }}}}'"
                )
            };
            values.push("--set", name, Some(Template::value(name, text)))?;
        }
        if query.selector.is_some() && vars.is_empty() && !values.contains(DEFAULT_VARIABLE) {
            values.push("--var", DEFAULT_VARIABLE, None)?;
            values.0.rotate_right(1);
        }
        Ok(values)
    }

    /// For a run that has no other work. If it has no value either, it lacks a selector.
    pub fn require_any(&self) -> Result<()> {
        if self.0.is_empty() {
            Err(Selector::missing())
        } else {
            Ok(())
        }
    }

    fn push(&mut self, flag: &str, name: &str, template: Option<Template>) -> Result<()> {
        if !is_shell_name(&name.replace(['.', '-'], "_")) || name.starts_with('-') {
            bail_usage!(
                "{flag} '{name}' is not a variable's name; use letters, digits and _, and no digit first"
            );
        }
        if self.contains(name) {
            bail_usage!("the variable {name} is given twice; keep one --var or --set for it");
        }
        self.0.push(Variable {
            name: name.into(),
            template,
        });
        Ok(())
    }

    fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|variable| variable.name == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&Template>)> {
        self.0
            .iter()
            .map(|variable| (variable.name.as_str(), variable.template.as_ref()))
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.0
            .iter()
            .filter_map(|variable| variable.template.as_ref())
    }

    pub fn names(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|variable| variable.name.clone())
            .collect()
    }
}
