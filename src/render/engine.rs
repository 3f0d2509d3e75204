//! Running one template.
//!
//! A shell script is rendered twice. The second time each value leaves a mark, and the marks are
//! then replaced by the values, quoted to suit their place. If putting the values back unquoted
//! does not give the first rendering, something rewrote a mark, and the template is refused.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, Output, State, UndefinedBehavior, Value};

use super::diagnose::{self, certain, ours};
use super::facts::Facts;
use super::prepare::prepare;
use super::shell::{self, Piece};
use super::source::Template;
use super::{OUTPUT_LIMIT, filters, guard};
use crate::diagnostic::{Diagnostic, Result, failure};
use crate::input::MIB;

/// One unit is an instruction, or 64 bytes of data.
const FUEL: u64 = 1_000_000;
/// No template holds this character, so it can stand on both sides of a value's number.
const MARK: char = '\0';

pub struct Engine<'a> {
    template: &'a Template,
    facts: &'a Arc<Facts>,
    variables: &'a [(String, String)],
}

#[derive(Default)]
struct Marks {
    values: Vec<String>,
    /// Fail on reaching this value, so that minijinja says where it stands.
    refuse: Option<shell::Refusal>,
}

fn lock(marks: &Mutex<Marks>) -> MutexGuard<'_, Marks> {
    marks
        .lock()
        .unwrap_or_else(|poisoned| poisoned.into_inner())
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
        let mut plain = self.pass(None, room)?;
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

    /// Renders with stand-ins, and reports only what real values could not mend.
    /// It gives no text if it met an error that real values might mend.
    pub fn dry_run(&self) -> Result<Option<String>> {
        let _guard = guard::arm(&self.template.origin);
        let env = self.environment(None)?;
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
        // What follows is linear in the output, and on a slow CPU must not pass for a runaway.
        let pieces = guard::paused(|| pieces(&marked, &values, &plain))
            .map_err(|offset| self.rewritten_at(offset))?;
        drop(plain);
        if guard::paused(|| shell::longest_result(&pieces)) > room {
            return Err(too_long().context(&self.template.origin));
        }
        match guard::paused(|| shell::assemble(&pieces)) {
            Ok(script) => Ok(script),
            Err(refusal) => {
                lock(&marks).refuse = Some(refusal);
                let located = self.pass(Some(&marks), usize::MAX).err();
                Err(located.unwrap_or_else(|| refusal.diagnostic().context(&self.template.origin)))
            }
        }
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
        let env = self.environment(None).ok()?;
        let (_, spans) = env
            .get_template(&self.template.origin)
            .ok()?
            .render_with_spans(())
            .ok()?;
        let span = spans
            .iter()
            .find(|span| span.output_range().end > offset)
            .or(spans.last())?;
        Some((span.name().to_owned(), span.line()))
    }

    fn pass(&self, marks: Option<&Arc<Mutex<Marks>>>, room: usize) -> Result<String> {
        let env = self.environment(marks.cloned())?;
        self.run(&env, room)
            .map_err(|error| diagnose::explain(&error, self.template, &env))
    }

    fn run(&self, env: &Environment, room: usize) -> Result<String, Error> {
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

    fn environment(&self, marks: Option<Arc<Mutex<Marks>>>) -> Result<Environment<'static>> {
        let mut env = Environment::new();
        env.set_syntax(
            SyntaxConfig::builder()
                .keep_trailing_newline(true)
                .build()?,
        );
        env.set_undefined_behavior(UndefinedBehavior::Strict);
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
        env.set_formatter(move |out, state, value| format(out, state, value, marks.as_deref()));
        filters::install(&mut env);
        super::undefined::install(&mut env);
        self.facts.install(&mut env, self.variables, false);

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

fn format(
    out: &mut Output,
    state: &mut State,
    value: &Value,
    marks: Option<&Mutex<Marks>>,
) -> Result<(), Error> {
    // An undefined that gets this far is an `x if false` with no else: nothing, not an empty word.
    if value.is_undefined() {
        return Ok(());
    }
    super::undefined::has_text(state, value)?;
    let (Some(marks), AutoEscape::Custom(_)) = (marks, state.auto_escape()) else {
        return minijinja::escape_formatter(out, state, value);
    };
    if value.is_safe() {
        return Ok(write!(out, "{value}")?);
    }
    let mut marks = lock(marks);
    let number = marks.values.len();
    if let Some(refusal) = marks.refuse
        && refusal.value == number
    {
        return Err(ours(refusal.diagnostic()));
    }
    marks.values.push(value.to_string());
    Ok(write!(out, "{MARK}{number}{MARK}")?)
}

/// Splits a marked rendering. Fails with the offset at which it departs from the plain one.
fn pieces<'a>(marked: &'a str, values: &'a [String], plain: &str) -> Result<Vec<Piece<'a>>, usize> {
    let mut pieces = Vec::new();
    let mut offset = 0;
    for (n, part) in marked.split(MARK).enumerate() {
        let value = if n % 2 == 0 {
            None
        } else {
            Some(part.parse::<usize>().map_err(|_| offset)?)
        };
        let text = value
            .map_or(Some(part), |number| values.get(number).map(String::as_str))
            .ok_or(offset)?;
        let same = plain
            .as_bytes()
            .iter()
            .skip(offset)
            .zip(text.as_bytes())
            .take_while(|(a, b)| a == b)
            .count();
        offset += same;
        if same < text.len() {
            return Err(offset);
        }
        pieces.push(Piece { text, value });
    }
    if offset == plain.len() {
        Ok(pieces)
    } else {
        Err(offset)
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
