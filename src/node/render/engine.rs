//! Running one template.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::{Arc, Mutex};

use minijinja::{AutoEscape, Environment, Error, ErrorKind, OutputSpanKind, UndefinedBehavior};

use super::Template;
use super::config_marks::{self, ConfigMarks};
use super::env::{BareNames, Unset, Variables};
use super::errors::{bad_template, bad_value};
use super::facts::Facts;
use super::lock::lock;
use super::marks::{self, Marks};
use super::prepare::prepare;
use super::refusal::Refusal;
use super::shell::{self, ShellCause};
use super::{
    OUTPUT_LIMIT, comparisons, config, diagnose, filters, guard, literals, source, undefined,
};
use crate::base::diagnostic::{Context, Diagnostic, Result, failure};
use crate::base::input::MIB;

/// One unit is an instruction, or 64 bytes of data. Building a text of 5,000 long lines by adding
/// to it copies about 1.5 GB, and must fit.
const FUEL: u64 = 25_000_000;

#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub template: &'a Template,
    pub facts: &'a Arc<Facts>,
    pub variables: &'a Variables,
}

/// How one run of a template treats undefined values.
///
/// Only an environment variable that is not set may be tested for truth, and nothing undefined may be used otherwise.
/// minijinja has no such mode, but these two together amount to it.
#[derive(Clone, Copy)]
enum Pass<'u> {
    /// Any use of an undefined value is an error, but a variable that is not set is accepted everywhere.
    FindUndefinedNames(&'u Arc<Unset>),
    /// Any undefined value may be tested for truth, and that is all.
    FindUnsetVariables,
}

/// Checks a template's syntax.
pub fn compile(template: &Template) -> Result<()> {
    let source = prepare(&template.origin, &template.text)?;
    let _guard = guard::arm(&template.origin);
    let env = Environment::empty();
    let compiled = env.template_from_named_str(&template.origin, &source);
    compiled
        .map(drop)
        .map_err(|error| diagnose::explain(&error, template, &env))
}

impl Template {
    pub fn engine<'a>(&'a self, facts: &'a Arc<Facts>, variables: &'a Variables) -> Engine<'a> {
        Engine {
            template: self,
            facts,
            variables,
        }
    }
}

impl<'a> Engine<'a> {
    #[cfg(feature = "manifests")]
    pub fn with_template(self, template: &'a Template) -> Self {
        Self { template, ..self }
    }

    /// Renders with every value as it is, to learn whether the template runs.
    #[cfg(feature = "manifests")]
    pub fn unquoted(&self, room: usize) -> Result<String, Error> {
        self.plain(&Marks::none(self.template.format), room)
    }

    /// Renders at most `room` bytes.
    pub fn render(&self, room: usize) -> Result<String> {
        let Template {
            origin, is_file, ..
        } = self.template;
        let _guard = guard::arm(origin);
        let marks = Marks::none(self.template.format);
        let mut text = self
            .plain(&marks, room)
            .map_err(|error| self.explain(&error))?;
        self.facts.check_binary_files().context(origin)?;
        if !is_file {
            let may_have_password =
                marks.are_needed() && text.contains("://") && text.contains('@');
            return if may_have_password {
                self.escaped(text, room)
            } else {
                Ok(text)
            };
        }
        if self.is_script(&text) {
            text = self.quoted(text, room)?;
        } else if marks.are_needed() {
            text = self.escaped(text, room)?;
        }
        text.drain(..above_shebang(&text));
        Ok(text)
    }

    /// The output with no value quoted. Most templates read no variable that is not set, and need one pass.
    fn plain(&self, marks: &Arc<Marks>, room: usize) -> Result<String, Error> {
        let unset = Arc::new(Unset::default());
        let first = self.run(Pass::FindUndefinedNames(&unset), marks, room);
        if !unset.was_read() {
            return first;
        }
        let first = first.map(drop);
        let text = self.run(Pass::FindUnsetVariables, marks, room)?;
        first.map(|()| text)
    }

    fn is_script(&self, output: &str) -> bool {
        let output = &output[above_shebang(output)..];
        self.template.is_script || shell::is_script(self.template.output_name(), output)
    }

    fn quoted(&self, plain: String, room: usize) -> Result<String> {
        let marks = Arc::new(Marks::Script(Mutex::default()));
        let marked = self.marked(&marks)?;
        if !self.is_script("") && !marked.trim_start().starts_with("#!") {
            // The shebang is part of a value: this copies a script rather than writing one.
            return Ok(plain);
        }
        let values = match &*marks {
            Marks::Script(values) => std::mem::take(&mut *lock(values)),
            _ => Vec::new(),
        };
        let pieces = marks::pieces(&marked, &values, &plain)
            .map_err(|offset| self.rewritten_mark(offset))?;
        drop(plain);
        if shell::longest_result(&pieces) > room {
            return Err(too_long().context(&self.template.origin));
        }
        guard::paused(|| shell::assemble(&pieces)).map_err(|refusal| {
            let mut error = refusal.cause.diagnostic();
            if let ShellCause::AfterUnclear(offset) = refusal.cause
                && let Some((name, line)) = self.source_of_output(offset)
            {
                error = error.saw(format!("that syntax is at {name}:{line}"));
            }
            let before = pieces
                .iter()
                .take_while(|piece| piece.value != Some(refusal.value));
            self.at_output(before.map(|piece| piece.text.len()).sum(), error)
        })
    }

    /// The config file `plain`, with each value written for its place.
    fn escaped(&self, plain: String, room: usize) -> Result<String> {
        let format = self.template.format;
        // Only its hash is kept meanwhile, as the second rendering is where memory peaks.
        let hasher = RandomState::new();
        let hash = hasher.hash_one(plain);
        let marked = self.marked(&Arc::new(Marks::Config(ConfigMarks::new(format).into())))?;
        let mut plain = config_marks::without_marks(&marked);
        if hasher.hash_one(&plain) != hash {
            // `spans` finds where the two differ.
            plain = self
                .plain(&Marks::none(format), room)
                .map_err(|error| self.explain(&error))?;
        }
        let spans =
            config_marks::spans(&marked, &plain).map_err(|offset| self.rewritten_mark(offset))?;
        drop(marked);
        let is_file = |text: &str| self.facts.has_read(text);
        let text = config::assemble(format, &plain, &spans, &is_file).map_err(
            |Refusal { value, cause }| self.at_output(spans[value].range.start, cause.diagnostic()),
        )?;
        if text.len() > room {
            return Err(too_long().context(&self.template.origin));
        }
        Ok(text)
    }

    fn marked(&self, marks: &Arc<Marks>) -> Result<String> {
        self.run(Pass::FindUnsetVariables, marks, usize::MAX)
            .map_err(|error| self.explain(&error))
    }

    fn rewritten_mark(&self, offset: usize) -> Diagnostic {
        let error = failure!(
            "a filter or test works on the output of a block or macro that holds a value, so that value cannot be quoted"
        );
        let advice = "apply it to the value itself: {{ value | upper }}, {% set x = a ~ b %}";
        self.at_output(offset, error.advise(advice))
    }

    /// Gives an error the line that wrote the output at `offset`.
    fn at_output(&self, offset: usize, error: Diagnostic) -> Diagnostic {
        match self.source_of_output(offset) {
            Some((name, line)) => diagnose::located(error, self.template, &name, line),
            None => error.context(&self.template.origin),
        }
    }

    /// The template and line that wrote the output at `offset`.
    fn source_of_output(&self, offset: usize) -> Option<(String, usize)> {
        let env = self.environment(Pass::FindUnsetVariables, &Marks::none(self.template.format));
        let template = env.get_template(&self.template.origin).ok()?;
        let (output, spans) = template.render_with_spans(()).ok()?;
        let span = spans
            .iter()
            .find(|span| span.output_range().end > offset)
            .or(spans.last())?;
        // The author's text can run over many lines. A value's own line breaks do not count.
        let further_lines = match output.get(span.output_range().start..offset) {
            Some(before) if span.kind() != OutputSpanKind::Expression => {
                before.matches('\n').count()
            }
            _ => 0,
        };
        Some((span.name().to_owned(), span.line() + further_lines))
    }

    pub fn explain(&self, error: &Error) -> Diagnostic {
        diagnose::explain(
            error,
            self.template,
            &self.environment(Pass::FindUnsetVariables, &Marks::none(self.template.format)),
        )
    }

    fn run(&self, pass: Pass, marks: &Arc<Marks>, room: usize) -> Result<String, Error> {
        guard::restart_clock();
        let mut output = Bounded {
            bytes: Vec::new(),
            room,
        };
        let env = self.environment(pass, marks);
        let template = env.get_template(&self.template.origin)?;
        match template.render_captured_to(BareNames::context(&env), &mut output) {
            Err(error) if error.kind() == ErrorKind::WriteFailure => Err(bad_template(too_long())),
            Err(error) => Err(error),
            Ok(_) => String::from_utf8(output.bytes)
                .map_err(|_| bad_value(failure!("the output is not UTF-8 text"))),
        }
    }

    fn environment(&self, pass: Pass, marks: &Arc<Marks>) -> Environment<'static> {
        let mut env = Environment::new();
        env.set_syntax(source::syntax());
        env.set_undefined_behavior(match pass {
            Pass::FindUndefinedNames(_) => UndefinedBehavior::Strict,
            Pass::FindUnsetVariables => UndefinedBehavior::SemiStrict,
        });
        // Debug mode names what is undefined. Its dump of variables is never printed.
        env.set_debug(true);
        env.remove_global("debug");
        env.set_fuel(Some(FUEL));
        undefined::install(&mut env);
        comparisons::install(&mut env);
        literals::install(&mut env);
        let config_marks = match &**marks {
            Marks::Config(marks) => Some(marks),
            _ => None,
        };
        filters::install(&mut env, self.template.format, config_marks);
        let unset = match pass {
            Pass::FindUndefinedNames(unset) => Some(unset.clone()),
            Pass::FindUnsetVariables => None,
        };
        self.facts.install(&mut env, self.variables, unset);
        let escape = match **marks {
            Marks::None(..) => AutoEscape::None,
            _ => AutoEscape::Custom("marks".into()),
        };
        env.set_auto_escape_callback(move |_| escape.clone());
        let marks = marks.clone();
        env.set_formatter(move |out, state, value| marks.write(out, state, value));
        let template = self.template.clone();
        env.set_loader(move |name| {
            let text = template.source_of(name).map_err(bad_template)?;
            text.map(|text| prepare(name, &text).map_err(bad_template))
                .transpose()
        });
        env
    }
}

/// The length of the blank lines that a comment or `{% set %}` left above a shebang.
fn above_shebang(text: &str) -> usize {
    let trimmed = text.trim_start();
    if trimmed.starts_with("#!") {
        text.len() - trimmed.len()
    } else {
        0
    }
}

fn too_long() -> Diagnostic {
    failure!(
        "the rendered output passes the limit of {} MiB; look for a runaway loop",
        OUTPUT_LIMIT / MIB
    )
}

struct Bounded {
    bytes: Vec<u8>,
    room: usize,
}

impl io::Write for Bounded {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        let length = self.bytes.len() + more.len();
        if length > self.room {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if length > self.bytes.capacity() {
            // Doubles as usual, but never to more than may be written.
            self.bytes
                .reserve_exact(length.next_power_of_two().min(self.room) - self.bytes.len());
        }
        self.bytes.extend_from_slice(more);
        Ok(more.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
