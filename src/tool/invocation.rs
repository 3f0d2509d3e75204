//! Printing an [`Invocation`] into a pod, and reading it back with the parser that runs it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use clap::{FromArgMatches, Subcommand};

use crate::base::diagnostic::{Result, bail};
use crate::node::cli::{Invocation, WORKSTATION_COMMANDS, pairs};
use crate::node::net::{Environment, Query, SelectArgs};
use crate::node::render::{ValueArgs, Values};
use crate::node::run::Probe;

impl Invocation {
    /// Reads the words after the program's name. Returns `None` for `--help` and for a workstation's commands.
    pub fn parse(words: &[String]) -> Result<Option<Self>> {
        // A cluster has thousands of pods with the same arguments.
        thread_local! {
            static PARSED: RefCell<HashMap<Vec<String>, Result<Option<Invocation>>>> = RefCell::default();
        }
        PARSED.with_borrow_mut(|parsed| {
            parsed
                .entry(words.into())
                .or_insert_with(|| Self::parse_anew(words))
                .clone()
        })
    }

    fn parse_anew(words: &[String]) -> Result<Option<Self>> {
        let Some(first) = words.first() else {
            bail!("no command is given")
        };
        if WORKSTATION_COMMANDS.contains(&first.as_str()) || first == "help" {
            return Ok(None);
        }
        let parser = clap::Command::new("podinit").version(env!("CARGO_PKG_VERSION"));
        let parser = Self::augment_subcommands(parser).no_binary_name(true);
        let matches = parser.try_get_matches_from(words);
        matches.iter().try_for_each(pairs::refuse)?;
        let error = match matches.and_then(|matches| Self::from_arg_matches(&matches)) {
            Ok(invocation) => return Ok(Some(invocation)),
            Err(help) if !help.use_stderr() => return Ok(None),
            Err(error) => error,
        };
        // Such a word may be part of a value, so it is not repeated.
        let word = error.get(ContextKind::InvalidArg).map(ToString::to_string);
        if error.kind() == ErrorKind::UnknownArgument && !word.is_some_and(|w| w.starts_with('-')) {
            bail!(
                "a word is neither a flag nor a flag's value; each argument needs a list item of its own"
            );
        }
        let text = error.to_string();
        let paragraphs = text.trim_start_matches("error: ").split("\n\n");
        let cause = paragraphs
            .take_while(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
        let words: Vec<&str> = cause.flat_map(str::split_whitespace).collect();
        bail!("{}", words.join(" ").replace(" tip:", ";"))
    }

    /// Finds what the command would refuse before it reads a file or the kernel.
    pub fn check(&self, environment: Environment) -> Result<()> {
        let select = match self {
            Self::Render(spec) => return spec.resolve(environment).map(drop),
            Self::Exec(spec) => return spec.resolve(environment).map(drop),
            Self::Env(_) | Self::RequireEnv(_) => return Ok(()),
            Self::Ip(spec) => &spec.select,
            Self::Probe(spec) if spec.record.is_some() => return Probe::new(spec).map(drop),
            Self::Probe(spec) => Probe::new(spec).map(|_| &spec.select)?,
        };
        select.resolve(environment)?.required_selector().map(drop)
    }

    /// The words that [`Self::parse`] reads as this value, for the flags that podinit puts into pods.
    /// The command line. The words of `exec` and `env` end at their `--`.
    pub fn to_words(&self) -> Vec<String> {
        let mut words = Words::default();
        match self {
            Self::Render(spec) => {
                words.begin("render", &spec.select, &spec.values);
                words.each("--mode", spec.files.mode.map(|mode| format!("{mode:04o}")));
                words.paths("--template", &spec.files.templates);
                words.paths("--copy-templates", &spec.files.copy_templates);
                words.each("--expect", &spec.files.expect);
                words.paths("--reserve", &spec.reserve);
                words.switch("--plain-script", spec.plain_script);
                words.switch("--placeholders", spec.placeholders);
                words.each("--via", [spec.via]);
                words.paths("--output-dir", &spec.files.output_dir);
                words.paths("--record", &spec.record);
                words.paths("--copy-podinit", &spec.copy_podinit);
                words.paths("--report", &spec.report);
            }
            Self::Exec(spec) => {
                words.begin("exec", &spec.select, &spec.values);
                words.each("--mode", spec.files.mode.map(|mode| format!("{mode:04o}")));
                words.paths("--template", &spec.files.templates);
                words.paths("--copy-templates", &spec.files.copy_templates);
                words.paths("--output-dir", &spec.files.output_dir);
                words.each("--expect", &spec.files.expect);
                words.switch("--watch", spec.watch);
                words.paths("--record", &spec.record);
                words.paths("--agree-with", &spec.agree_with);
                words.paths("--through", &spec.through);
                words.switch("--placeholders", spec.placeholders);
                words.0.push("--".into());
            }
            Self::Env(_) => {
                words.0.push("env".into());
                words.0.push("--".into());
            }
            Self::RequireEnv(spec) => {
                words.0.push("require-env".into());
                words.each("--via", [spec.via]);
                words.0.extend_from_slice(&spec.names);
            }
            Self::Ip(spec) => {
                words.begin("ip", &spec.select, &ValueArgs::default());
                words.switch("--watch", spec.watch);
                words.paths("--report", &spec.report);
            }
            Self::Probe(spec) => {
                words.begin("probe", &spec.select, &ValueArgs::default());
                words.paths("--record", &spec.record);
                words.each("--port", [spec.port]);
                if !spec.hook {
                    words.each("--timeout", [&spec.timeout]);
                }
                words.switch("--https", spec.https);
                words.switch("--hook", spec.hook);
                // The next three values come from the workload, and may begin with a dash.
                words
                    .0
                    .extend(spec.path.iter().map(|path| format!("--path={path}")));
                words
                    .0
                    .extend(spec.grpc.iter().map(|service| format!("--grpc={service}")));
                words
                    .0
                    .extend(spec.headers.iter().map(|text| format!("--header={text}")));
            }
        }
        words.0
    }
}

impl Query {
    /// The flags that look these values up, without waiting.
    pub fn flags_with(&self, values: &Values) -> Vec<String> {
        let mut words = Words::default();
        words.begin("", &self.without_wait(), &values.to_args());
        words.0.split_off(1)
    }

    /// The flags that ask the same, wherever they are run.
    pub fn to_args(&self) -> SelectArgs {
        let wait = self.wait.map(|wait| match wait.subsec_nanos() {
            0 => format!("{}s", wait.as_secs()),
            _ => format!("{}ms", wait.as_millis()),
        });
        SelectArgs {
            wait,
            ..self.without_wait()
        }
    }

    /// The same, for a container that starts after another has done the waiting.
    pub fn without_wait(&self) -> SelectArgs {
        let selector = self.selector.as_ref();
        SelectArgs {
            selectors: selector.map(|s| s.written.clone()).unwrap_or_default(),
            wait: None,
        }
    }
}

impl Values {
    /// The flags that give the same values.
    pub fn to_args(&self) -> ValueArgs {
        let mut args = ValueArgs::default();
        for (name, template) in self.iter() {
            match template {
                None => args.vars.push(name.into()),
                Some(template) => args.sets.push(format!("{name}={}", template.text)),
            }
        }
        args
    }
}

#[derive(Default)]
struct Words(Vec<String>);

impl Words {
    fn begin(&mut self, command: &str, select: &SelectArgs, values: &ValueArgs) {
        self.0.push(command.into());
        self.0.extend(select.selectors.to_words());
        self.each("--var", &values.vars);
        self.each("--set", &values.sets);
        self.each("--wait", &select.wait);
    }

    fn switch(&mut self, flag: &str, is_on: bool) {
        if is_on {
            self.0.push(flag.into());
        }
    }

    fn each(&mut self, flag: &str, values: impl IntoIterator<Item = impl ToString>) {
        for value in values {
            self.0.extend([flag.into(), value.to_string()]);
        }
    }

    fn paths<'a>(&mut self, flag: &str, paths: impl IntoIterator<Item = &'a PathBuf>) {
        self.each(flag, paths.into_iter().map(|path| path.display()));
    }
}
