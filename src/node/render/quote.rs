//! `| quote("redis")`: a value with its quotes, for a program whose format podinit cannot tell from a file's name.

use minijinja::Error;

use super::errors::{bad_template, bad_value};
use crate::base::diagnostic::failure;

pub fn quote(text: String, dialect: Option<&str>) -> Result<String, Error> {
    let cannot_hold = |what: &str| {
        let error = failure!("the value has {what}, which this format cannot hold");
        Err(bad_value(error.advise(
            "another value, or hand it over in a variable or a file of its own",
        )))
    };
    if text.contains('\0') {
        return cannot_hold("a NUL byte");
    }
    match dialect {
        Some("redis") => Ok(double_quoted(&text)),
        Some("nginx") if text.contains('$') => cannot_hold("a $"),
        Some("nginx") => Ok(double_quoted(&text)),
        Some("hcl") => Ok(hcl(&text)),
        Some("postgres") => Ok(format!("'{}'", with_backslashes(&text).replace('\'', "''"))),
        // Readers of `.env` agree on single quotes that need no escape, and else on double quotes with no variable.
        Some("dotenv") if text.contains("${") => cannot_hold("a ${"),
        Some("dotenv") if !text.contains(['\'', '\\', '\n', '\r']) => Ok(format!("'{text}'")),
        Some("dotenv") if text.ends_with('\\') => cannot_hold("a backslash at its end"),
        Some("dotenv") if text.contains(['$', '`']) => cannot_hold("a $ or a backtick together with a ', a backslash or a line break"),
        Some("dotenv") => Ok(double_quoted(&text)),
        _ => Err(bad_template(
            failure!("quote wants one of \"redis\", \"nginx\", \"dotenv\", \"hcl\" and \"postgres\"")
                .advise("leave it out in a shell script, YAML, JSON, TOML, XML or properties, which podinit quotes by itself"),
        )),
    }
}

fn with_backslashes(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('\n', "\\n")
        .replace('\r', "\\r")
}

fn double_quoted(text: &str) -> String {
    format!("\"{}\"", with_backslashes(text).replace('"', "\\\""))
}

/// `${` and `%{` begin a template there. An escape for the first character holds whatever stands before it.
fn hcl(text: &str) -> String {
    double_quoted(text)
        .replace("${", "\\u0024{")
        .replace("%{", "\\u0025{")
}
