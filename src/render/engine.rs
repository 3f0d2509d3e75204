//! Running one template.

use std::io;
use std::sync::{Arc, Mutex};

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, UndefinedBehavior};

use super::diagnose::{self, certain, ours};
use super::facts::Facts;
use super::marks::{self, Marks, lock};
use super::prepare::prepare;
use super::shell::{self, Cause};
use super::source::Template;
use super::{OUTPUT_LIMIT, filters, guard, undefined};
use crate::diagnostic::{Context, Diagnostic, Result, failure};
use crate::input::MIB;

/// One unit is an instruction, or 64 bytes of data. Building a text of 5,000 long lines by adding
/// to it copies about 1.5 GB, and must fit.
const FUEL: u64 = 25_000_000;

pub struct Engine<'a> {
    template: &'a Template,
    facts: &'a Arc<Facts>,
    variables: &'a [(String, String)],
}

/// What a rendering does with undefined values.
#[derive(Clone, Copy, PartialEq)]
enum Undefined {
    Refused,
    /// Any of them may be tested for truth.
    FalseInTests,
    /// An environment variable that is not set is accepted everywhere, and any other is refused.
    RefusedUnlessUnset,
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

impl<'a> Engine<'a> {
    pub fn new(
        template: &'a Template,
        facts: &'a Arc<Facts>,
        variables: &'a [(String, String)],
    ) -> Self {
        Self {
            template,
            facts,
            variables,
        }
    }

    /// Renders at most `room` bytes.
    pub fn render(&self, room: usize) -> Result<String> {
        let _guard = guard::arm(&self.template.origin);
        let mut plain = self.plain(room)?;
        self.facts
            .check_binary_files()
            .context(&self.template.origin)?;
        if !self.template.is_file {
            return Ok(plain);
        }
        let blank = above_shebang(&plain);
        if self.template.is_script || shell::is_script(self.template.output_name(), &plain[blank..])
        {
            plain = self.escaped(plain, room)?;
        }
        plain.drain(..above_shebang(&plain));
        Ok(plain)
    }

    /// Only an unset variable may be tested for truth. minijinja has no such mode, so a template
    /// that does so must pass in two modes that together amount to it.
    fn plain(&self, room: usize) -> Result<String> {
        let env = self.environment(Undefined::Refused, None)?;
        match self.run(&env, room) {
            Err(error) if diagnose::is_undefined(&error) => {}
            other => return other.map_err(|error| diagnose::explain(&error, self.template, &env)),
        }
        let text = self.pass(None, room)?;
        let excusing = self.environment(Undefined::RefusedUnlessUnset, None)?;
        match self.run(&excusing, room) {
            Err(error) if diagnose::is_undefined(&error) => {
                Err(diagnose::explain(&error, self.template, &env))
            }
            _ => Ok(text),
        }
    }

    /// Renders with stand-ins, and reports only what real values could not mend.
    /// It gives no text if it met an error that real values might mend.
    pub fn dry_run(&self) -> Result<Option<String>> {
        let _guard = guard::arm(&self.template.origin);
        let env = self.environment(Undefined::Refused, None)?;
        match self.run(&env, OUTPUT_LIMIT) {
            Err(error) if diagnose::is_certain(&error, self.template) => {
                Err(diagnose::explain(&error, self.template, &env))
            }
            other => Ok(other.ok()),
        }
    }

    fn escaped(&self, plain: String, room: usize) -> Result<String> {
        let marks = Arc::new(Mutex::new(Marks::default()));
        let marked = self.pass(Some(&marks), usize::MAX)?;
        let named = self.template.is_script || shell::is_script(self.template.output_name(), "");
        if !named && !marked.trim_start().starts_with("#!") {
            // The shebang is part of a value: this copies a script rather than writing one.
            return Ok(plain);
        }
        let values = std::mem::take(&mut lock(&marks).values);
        let pieces =
            marks::pieces(&marked, &values, &plain).map_err(|offset| self.rewritten_at(offset))?;
        drop(plain);
        if shell::longest_result(&pieces) > room {
            return Err(too_long().context(&self.template.origin));
        }
        let refusal = match guard::paused(|| shell::assemble(&pieces)) {
            Ok(script) => return Ok(script),
            Err(refusal) => refusal,
        };
        let mut diagnostic = refusal.cause.diagnostic();
        if let Cause::AfterUnclear(offset) = refusal.cause
            && let Some((name, line)) = self.source_of_output(offset)
        {
            diagnostic = diagnostic.saw(format!("that syntax is at {name}:{line}"));
        }
        lock(&marks).refuse = Some((refusal.value, diagnostic.clone()));
        let located = self.pass(Some(&marks), usize::MAX).err();
        Err(located.unwrap_or_else(|| diagnostic.context(&self.template.origin)))
    }

    fn rewritten_at(&self, offset: usize) -> Diagnostic {
        let (name, line) = self
            .source_of_output(offset)
            .unwrap_or_else(|| (self.template.origin.clone(), 1));
        let diagnostic = failure!(
            "a filter or test works on the output of a block or macro that holds a value, \
             so that value cannot be quoted for the shell"
        )
        .advise("apply it to the value itself: {{ value | upper }}, {% set x = a ~ b %}");
        diagnose::located(diagnostic, self.template, &name, line)
    }

    /// The template and line that wrote the output at `offset`.
    fn source_of_output(&self, offset: usize) -> Option<(String, usize)> {
        let env = self.environment(Undefined::FalseInTests, None).ok()?;
        let (output, spans) = env
            .get_template(&self.template.origin)
            .ok()?
            .render_with_spans(())
            .ok()?;
        let span = spans
            .iter()
            .find(|span| span.output_range().end > offset)
            .or(spans.last())?;
        // The author's text can run over many lines. A value's own line breaks do not count.
        let before = output
            .get(span.output_range().start..offset)
            .unwrap_or_default();
        let is_literal = env
            .get_template(span.name())
            .ok()?
            .source()
            .contains(before);
        let further_lines = if is_literal {
            before.matches('\n').count()
        } else {
            0
        };
        Some((span.name().to_owned(), span.line() + further_lines))
    }

    fn pass(&self, marks: Option<&Arc<Mutex<Marks>>>, room: usize) -> Result<String> {
        let env = self.environment(Undefined::FalseInTests, marks.cloned())?;
        self.run(&env, room)
            .map_err(|error| diagnose::explain(&error, self.template, &env))
    }

    fn run(&self, env: &Environment, room: usize) -> Result<String, Error> {
        guard::restart_clock();
        let mut output = Bounded {
            bytes: Vec::new(),
            room,
            full: false,
        };
        match env
            .get_template(&self.template.origin)?
            .render_captured_to((), &mut output)
        {
            Err(_) if output.full => Err(certain(too_long())),
            Err(error) => Err(error),
            Ok(_) => String::from_utf8(output.bytes)
                .map_err(|_| ours(failure!("the output is not UTF-8 text"))),
        }
    }

    fn environment(
        &self,
        undefined: Undefined,
        marks: Option<Arc<Mutex<Marks>>>,
    ) -> Result<Environment<'static>> {
        let mut env = Environment::new();
        env.set_syntax(
            SyntaxConfig::builder()
                .keep_trailing_newline(true)
                .build()?,
        );
        env.set_undefined_behavior(match undefined {
            Undefined::FalseInTests => UndefinedBehavior::SemiStrict,
            Undefined::Refused | Undefined::RefusedUnlessUnset => UndefinedBehavior::Strict,
        });
        // Debug mode names what is undefined. Its dump of variables is never printed.
        env.set_debug(true);
        env.remove_global("debug");
        env.set_fuel(Some(FUEL));
        let escape = if marks.is_some() {
            AutoEscape::Custom("shell".into())
        } else {
            AutoEscape::None
        };
        env.set_auto_escape_callback(move |_| escape.clone());
        env.set_formatter(move |out, state, value| {
            marks::format(out, state, value, marks.as_deref())
        });
        undefined::install(&mut env);
        filters::install(&mut env);
        self.facts.install(
            &mut env,
            self.variables,
            undefined == Undefined::RefusedUnlessUnset,
        );

        let Template {
            origin,
            text,
            neighbours,
            ..
        } = self.template;
        let (own_name, own_source, neighbours) =
            (origin.clone(), prepare(origin, text)?, neighbours.clone());
        env.set_loader(move |name| {
            if name == own_name {
                return Ok(Some(own_source.clone()));
            }
            neighbours
                .read(name)
                .and_then(|text| text.map(|text| prepare(name, &text)).transpose())
                .map_err(certain)
        });
        Ok(env)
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
    full: bool,
}

impl io::Write for Bounded {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        let length = self.bytes.len() + more.len();
        if length > self.room {
            self.full = true;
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
