//! Refusing a comparison of text with a number, such as `env.PORT > 0`.
//!
//! minijinja takes any text for greater than any number, and has no hook for its operators. So `A > B` in a
//! template's source becomes a call of [`FUNCTION`].

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, State, Value};

use super::diagnose::bad_value;
use super::undefined::are_defined;
use crate::base::diagnostic::failure;
use crate::base::wording::is_name_character;

const FUNCTION: &str = "__compare";
const OPERATORS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];
/// What binds more loosely than a comparison, and so ends an operand.
const BOUNDARIES: [&str; 10] = [
    "and",
    "or",
    "not",
    "if",
    "else",
    "in",
    "recursive",
    ",",
    ":",
    "=",
];

pub fn install(env: &mut Environment) {
    env.add_function(FUNCTION, compare);
    // The same comparisons as tests, for `select` and its like.
    for (names, operator) in [
        "eq equalto ==",
        "ne !=",
        "le <=",
        "ge >=",
        "lt lessthan <",
        "gt greaterthan >",
    ]
    .into_iter()
    .zip(OPERATORS)
    {
        for name in names.split(' ') {
            env.add_test(name, move |left: &Value, right: &Value| {
                order(left, operator, right)
            });
        }
    }
}

fn compare(state: &mut State, left: Value, operator: &str, right: Value) -> Result<bool, Error> {
    are_defined(state, &[left.clone(), right.clone()])?;
    state.consume_fuel(left.len().min(right.len()).unwrap_or(0) as u64 / 64)?;
    order(&left, operator, &right)
}

fn order(left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    let text = match (left.kind(), right.kind()) {
        (ValueKind::String, ValueKind::Number) => left.as_str(),
        (ValueKind::Number, ValueKind::String) => right.as_str(),
        _ => None,
    };
    // Text that is no number is plainly not equal to one.
    if text.is_some_and(|text| operator.contains(['<', '>']) || text.trim().parse::<f64>().is_ok())
    {
        let error =
            failure!("this compares text with a number, and variables and files are always text");
        return Err(bad_value(
            error.advise("`| int` after the text, or quotes around the number"),
        ));
    }
    Ok(match operator {
        "==" => left == right,
        "!=" => left != right,
        "<=" => left <= right,
        ">=" => left >= right,
        "<" => left < right,
        _ => left > right,
    })
}

/// The expression that is being read at one depth of brackets.
#[derive(Default)]
struct Level {
    /// Where it begins in the output.
    start: usize,
    /// The position and length of each of its operators there.
    operators: Vec<(usize, usize)>,
}

impl Level {
    /// Rewrites the expression, which has reached the end of `output`. A chain becomes one call for each link.
    fn close(&mut self, output: &mut String) {
        let operators = std::mem::take(&mut self.operators);
        if operators.is_empty() {
            return;
        }
        let (mut calls, mut left_start) = (Vec::new(), self.start);
        for (index, &(at, length)) in operators.iter().enumerate() {
            let right_end = operators
                .get(index + 1)
                .map_or(output.len(), |&(next, _)| next);
            let [left, operator, right] = [left_start..at, at..at + length, at + length..right_end]
                .map(|range| &output[range]);
            calls.push(format!("{FUNCTION}({left}, '{operator}', {right})"));
            left_start = at + length;
        }
        output.replace_range(self.start.., &format!(" ({}) ", calls.join(" and ")));
    }
}

/// One `{{ … }}` or `{% … %}`, with calls in place of its comparisons. Its lines stay.
pub fn rewrite(tag: &str) -> String {
    let code = tag.get(2..tag.len().saturating_sub(2)).unwrap_or_default();
    let code = code.strip_prefix(['-', '+']).unwrap_or(code);
    let opener = &tag[..tag.len().saturating_sub(2) - code.len()];
    let code = code.strip_suffix(['-', '+']).unwrap_or(code);
    let (mut output, mut rest, mut previous) = (opener.to_owned(), code, "");
    let mut levels = vec![Level {
        start: output.len(),
        ..Level::default()
    }];
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_length(rest));
        let is_statement =
            previous.is_empty() && opener.starts_with("{%") && !token.trim().is_empty();
        let is_boundary = BOUNDARIES.contains(&token) && !matches!(previous, "." | "is");
        if let Some(level) = levels.last_mut() {
            if is_boundary || is_statement || ")]}".contains(token) {
                level.close(&mut output);
                level.start = output.len() + token.len();
            } else if OPERATORS.contains(&token) {
                level.operators.push((output.len(), token.len()));
            }
        }
        output += token;
        match token {
            "(" | "[" | "{" => levels.push(Level {
                start: output.len(),
                ..Level::default()
            }),
            ")" | "]" | "}" => drop(levels.pop()),
            _ => {}
        }
        previous = if token.trim().is_empty() {
            previous
        } else {
            token
        };
    }
    // If the brackets do not match, minijinja reports that.
    let [level] = levels.as_mut_slice() else {
        return tag.into();
    };
    level.close(&mut output);
    output + &tag[opener.len() + code.len()..]
}

fn token_length(code: &str) -> usize {
    let first = code.chars().next().unwrap_or_default();
    if let Some(operator) = OPERATORS
        .iter()
        .find(|operator| code.starts_with(*operator))
    {
        return operator.len();
    }
    if is_name_character(first) {
        return code.find(|c| !is_name_character(c)).unwrap_or(code.len());
    }
    if first != '"' && first != '\'' {
        return first.len_utf8();
    }
    let mut is_escaped = false;
    let mut inside = code.char_indices().skip(1);
    let end = inside.find(|&(_, c)| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        c == first && !was_escaped
    });
    end.map_or(code.len(), |(at, _)| at + 1)
}
