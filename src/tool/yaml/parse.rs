//! One document's text to a tree, or to the likeliest reason that it is not YAML.

use granit_parser::{ErrorKind, Parser};

use super::build::{self, Builder};
use super::node::YamlNode;
use crate::base::diagnostic::{Diagnostic, failure};

/// A syntax error never quotes the input, which may hold secrets.
pub struct SyntaxError {
    line: usize,
    /// `None` if the text is a Go template that was not rendered.
    message: Option<String>,
}

impl SyntaxError {
    pub(super) fn new(line: usize, message: String) -> Self {
        Self {
            line,
            message: Some(message),
        }
    }

    /// What `{{` most likely means depends on the kind of file, so the caller has the words for that.
    pub fn located(&self, file: &str, if_template: &str) -> Diagnostic {
        let message = self.message.as_deref().unwrap_or(if_template);
        failure!("{file}:{}: {message}", self.line)
    }
}

/// The root of a document, or none if it is empty. Its aliases draw on `allowance`.
pub fn document<'t>(
    text: &'t str,
    first_line: usize,
    allowance: &mut usize,
) -> Result<Option<YamlNode<'t>>, SyntaxError> {
    let mut builder = Builder::new(text, first_line);
    for event in Parser::new_from_str(text) {
        let (line, message) = match event {
            Ok((event, span)) => match builder.take(event, &span, allowance) {
                Ok(()) => continue,
                Err(message) => (span.start.line(), message),
            },
            Err(error) if *error.kind() == ErrorKind::RecursionLimitExceeded => {
                (error.marker().line(), build::too_deep())
            }
            Err(error) => (
                error.marker().line(),
                format!("this is not valid YAML or JSON: {}", error.info()),
            ),
        };
        let (line, message) = likelier_cause(text, line).unwrap_or((line, Some(message)));
        return Err(SyntaxError {
            line: first_line + line.saturating_sub(1),
            message,
        });
    }
    Ok(builder.finish())
}

/// The parser fails some way after these mistakes, with a message that does not name them.
fn likelier_cause(text: &str, last_line: usize) -> Option<(usize, Option<String>)> {
    for (line, number) in text.lines().take(last_line).zip(1..) {
        if line.split("{{").skip(1).any(is_go_action) {
            return Some((number, None));
        }
        if line.trim_start_matches([' ', '-']).starts_with('\u{a0}') || line.contains(":\u{a0}") {
            let message = "this line has a no-break space, as text from a web page does; replace it with a plain one";
            return Some((number, Some(message.into())));
        }
        if line.starts_with("```") {
            return Some((
                number,
                Some("this is a Markdown code fence; remove it".into()),
            ));
        }
    }
    None
}

/// Whether the text after a `{{` reads as part of a Go template.
fn is_go_action(text: &str) -> bool {
    const STARTS: [&str; 9] = [
        ".",
        "$",
        "/*",
        "include ",
        "template ",
        "if ",
        "range ",
        "with ",
        "toYaml ",
    ];
    text.starts_with('-')
        || STARTS
            .iter()
            .any(|start| text.trim_start_matches(['-', ' ']).starts_with(start))
}
