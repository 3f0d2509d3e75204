//! A test that cannot run says so; in CI it fails.

use std::io::Write;
use std::process::{Command, Stdio};

/// Whether `probe` succeeds, which shows that the machine has `what`.
pub fn runs(what: &str, probe: &[&str]) -> bool {
    let status = Command::new(probe[0])
        .args(&probe[1..])
        .stdin(Stdio::null())
        .output();
    if status.is_ok_and(|output| output.status.success()) {
        return true;
    }
    assert!(std::env::var_os("CI").is_none(), "this test needs {what}");
    // Straight to stderr, as the harness hides what a passing test prints.
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr()
        .write_all(format!("SKIPPED {test}: it needs {what}\n").as_bytes())
        .unwrap();
    false
}
