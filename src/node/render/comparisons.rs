//! Refusing a comparison of text with a number, such as `env.PORT > 0` or `env.PORT in [80, 443]`.
//!
//! minijinja takes any text for greater than any number, and has no hook for its operators. So `a < b <= c` in a
//! template's source becomes `__compare(a, '<', b, '<=', c)`.

use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, State, Value, tests};

use super::env::Env;
use super::errors::bad_value;
use super::rewrite::TagRewrite;
use super::source::Tag;
use super::undefined::are_defined;
use crate::base::diagnostic::failure;

const FUNCTION: &str = "__compare";

/// Each operator, with the names of the same comparison as a test, for `select` and its like.
const OPERATORS: [(&str, &[&str]); 7] = [
    ("==", &["eq", "equalto", "=="]),
    ("!=", &["ne", "!="]),
    ("<=", &["le", "<="]),
    (">=", &["ge", ">="]),
    ("<", &["lt", "lessthan", "<"]),
    (">", &["gt", "greaterthan", ">"]),
    ("in", &["in"]),
];

pub fn install(env: &mut Environment) {
    env.add_function(FUNCTION, compare_chain);
    for (operator, names) in OPERATORS {
        for &name in names {
            env.add_test(
                name,
                move |state: &mut State, left: &Value, right: &Value| {
                    compare(state, left, operator, right)
                },
            );
        }
    }
}

/// The arguments are operands and operators in turn.
fn compare_chain(state: &mut State, chain: Rest<Value>) -> Result<bool, Error> {
    for link in chain.windows(3).step_by(2) {
        are_defined(state, link)?;
        let operator = link[1].as_str().unwrap_or_default();
        if !compare(state, &link[0], operator, &link[2])? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn compare(state: &mut State, left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    match operator {
        "in" => return contains(state, right, left),
        "not in" => return Ok(!contains(state, right, left)?),
        _ => {}
    }
    state.consume_fuel(left.len().min(right.len()).unwrap_or(0) as u64 / 64)?;
    refuse_text_with_number(left, operator, right)?;
    Ok(match operator {
        "==" => left == right,
        "!=" => left != right,
        "<=" => left <= right,
        ">=" => left >= right,
        "<" => left < right,
        _ => left > right,
    })
}

fn contains(state: &mut State, container: &Value, wanted: &Value) -> Result<bool, Error> {
    if container.downcast_object_ref::<Env>().is_some() {
        return Ok(!container.get_item(wanted)?.is_undefined());
    }
    if tests::is_in(state, wanted, container)? {
        return Ok(true);
    }
    if container.kind() != ValueKind::String {
        for item in container.try_iter()? {
            state.consume_fuel(1)?;
            refuse_text_with_number(wanted, "==", &item)?;
        }
    }
    Ok(false)
}

fn refuse_text_with_number(left: &Value, operator: &str, right: &Value) -> Result<(), Error> {
    let text = match (left.kind(), right.kind()) {
        (ValueKind::String, ValueKind::Number) => left.as_str(),
        (ValueKind::Number, ValueKind::String) => right.as_str(),
        _ => return Ok(()),
    };
    // Text that is no number is plainly not equal to one.
    let is_numeric = text.is_some_and(|text| text.trim().parse::<f64>().is_ok());
    if !is_numeric && matches!(operator, "==" | "!=") {
        return Ok(());
    }
    let error =
        failure!("this compares text with a number, and variables and files are always text");
    Err(bad_value(error.advise(
        "`| int` after the text, or quotes around the number",
    )))
}

/// What a token means for a comparison.
enum TokenRole {
    Operand,
    Operator,
    /// The `not` of `not in`.
    Negation,
    /// The token binds more loosely than a comparison, and so ends one.
    Boundary,
    OpeningBracket,
    ClosingBracket,
}

fn role_of(tag: &Tag, index: usize) -> TokenRole {
    let (previous, word) = (tag.word_before(index), tag.word(index));
    let follows_is_not = previous == "not" && tag.word_before(index - 1) == "is";
    let is_attribute_or_test = matches!(previous, "." | "is") || follows_is_not;
    let is_in_of_loop = || tag.keyword() == "for" && (0..index).all(|i| tag.word(i) != "in");
    match word {
        "(" | "[" | "{" => TokenRole::OpeningBracket,
        ")" | "]" | "}" => TokenRole::ClosingBracket,
        "==" | "!=" | "<=" | ">=" | "<" | ">" => TokenRole::Operator,
        "," | ":" | "=" => TokenRole::Boundary,
        _ if index == 0 && !tag.prints => TokenRole::Boundary,
        _ if is_attribute_or_test => TokenRole::Operand,
        "in" if is_in_of_loop() => TokenRole::Boundary,
        "in" => TokenRole::Operator,
        "not" if tag.word(index + 1) == "in" => TokenRole::Negation,
        "and" | "or" | "not" | "if" | "else" | "recursive" => TokenRole::Boundary,
        _ => TokenRole::Operand,
    }
}

/// The expression that is being read at one depth of brackets.
#[derive(Default)]
struct Expression {
    first_token: usize,
    is_comparison: bool,
}

impl Expression {
    /// Ends the expression before the token `end`, and begins the next one after it.
    fn end_at(&mut self, end: usize, rewrite: &mut TagRewrite) {
        if self.is_comparison {
            rewrite.call(FUNCTION, self.first_token, end - 1);
        }
        *self = Self {
            first_token: end + 1,
            is_comparison: false,
        };
    }
}

/// Puts a call in place of each comparison in a tag. If its brackets do not match, minijinja reports that.
pub fn wrap(rewrite: &mut TagRewrite) {
    let tag = rewrite.tag;
    let mut current = Expression::default();
    let mut enclosing = Vec::new();
    for index in 0..tag.tokens.len() {
        match role_of(tag, index) {
            TokenRole::Operand => {}
            TokenRole::Negation => rewrite.replace(index, String::new()),
            TokenRole::Operator => {
                let negation = if tag.word_before(index) == "not" {
                    "not "
                } else {
                    ""
                };
                // With no operand after the operator the call could still be valid, and hide a syntax error.
                let has_operand = index + 1 < tag.tokens.len()
                    && matches!(
                        role_of(tag, index + 1),
                        TokenRole::Operand | TokenRole::OpeningBracket
                    );
                if !has_operand {
                    continue;
                }
                rewrite.replace(index, format!(", '{negation}{}',", tag.word(index)));
                current.is_comparison = true;
            }
            TokenRole::Boundary => current.end_at(index, rewrite),
            TokenRole::OpeningBracket => {
                enclosing.push(std::mem::take(&mut current));
                current.first_token = index + 1;
            }
            TokenRole::ClosingBracket => {
                current.end_at(index, rewrite);
                current = enclosing.pop().unwrap_or_default();
            }
        }
    }
    current.end_at(tag.tokens.len(), rewrite);
}
