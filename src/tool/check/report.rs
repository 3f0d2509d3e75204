//! Findings as text, JSON or SARIF.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Finding, Outcome, RULES};
use crate::base::wording::without_controls;

/// The terminal's codes for the parts of a finding.
const BOLD: &str = "1";
const BOLD_RED: &str = "1;31";
const GREEN: &str = "32";

#[derive(Clone, Copy)]
pub enum Colour {
    On,
    Off,
}

pub fn text(findings: &[Finding], colour: Colour) -> String {
    let mut report = String::new();
    for finding in findings {
        let (place, message) = place_and_message(finding);
        let place = paint(&place, BOLD, colour);
        let rule = paint(finding.rule, BOLD_RED, colour);
        let message = without_controls(&message);
        let label = paint("remedy:", GREEN, colour);
        let remedy = without_controls(&finding.remedy);
        let fix = if finding.fixable {
            " (--fix does this)"
        } else {
            ""
        };
        report += &format!("{place}: {rule}: {message}\n  {label} {remedy}{fix}\n");
    }
    report
}

fn place_and_message(finding: &Finding) -> (String, String) {
    let (file, line) = (&finding.file, finding.line);
    let (object, message) = (&finding.object, &finding.message);
    match &finding.namespace {
        _ if !finding.is_piped_from_cluster => {
            (format!("{file}:{line}"), format!("{object}: {message}"))
        }
        Some(namespace) => (format!("{object} in {namespace}"), message.clone()),
        None => (object.clone(), message.clone()),
    }
}

fn paint(text: &str, code: &str, colour: Colour) -> String {
    let text = without_controls(text);
    match colour {
        Colour::On => format!("\x1b[{code}m{text}\x1b[0m"),
        Colour::Off => text,
    }
}

pub fn json(outcome: &Outcome) -> Value {
    json!({ "findings": outcome.findings, "errors": outcome.unreadable })
}

pub fn sarif(outcome: &Outcome) -> Value {
    let rules: Value = RULES
        .iter()
        .map(|rule| json!({ "id": rule.name, "shortDescription": { "text": rule.summary } }))
        .collect();
    let notifications: Value = outcome
        .unreadable
        .iter()
        .map(|input| json!({ "level": "error", "message": { "text": input.message } }))
        .collect();
    let driver = json!({ "name": "podinit", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    let invocation = json!({
        "executionSuccessful": outcome.unreadable.is_empty(),
        "toolExecutionNotifications": notifications,
    });
    let results: Value = outcome.findings.iter().map(sarif_result).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "invocations": [invocation], "results": results }],
    })
}

fn sarif_result(finding: &Finding) -> Value {
    let text = format!(
        "{}: {}. Remedy: {}",
        finding.object, finding.message, finding.remedy
    );
    let location = json!({ "artifactLocation": { "uri": uri(&finding.file) }, "region": { "startLine": finding.line } });
    json!({
        "ruleId": finding.rule,
        "level": "error",
        "message": { "text": text },
        "locations": [{ "physicalLocation": location }],
    })
}

fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_');
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let path = path.strip_prefix("./").unwrap_or(path);
    format!("{scheme}{}", utf8_percent_encode(path, ESCAPED))
}
