//! The process's ends: data to stdout, everything else to stderr, and signals.

use std::fs::File;
use std::io::{self, Write};
use std::sync::OnceLock;

use nix::libc;
use nix::sys::signal::{SigHandler, Signal, signal};

use crate::base::diagnostic::{Context, Diagnostic, Result};
use crate::base::wording::{clip, without_controls};

/// kubelet copies the last 2,048 bytes and 80 lines of a failed container's log into its status.
const ERROR_BYTES: usize = 2000;
const ERROR_LINES: usize = 70;

/// kubelet copies this file into the pod's status.
pub const TERMINATION_LOG: &str = "/dev/termination-log";

/// Once set, these files get a copy of all that goes to stderr.
pub static LOG_FILES: OnceLock<Vec<File>> = OnceLock::new();

/// Writes a line to stderr. If that is closed there is nobody to tell.
pub fn stderr(text: &str) {
    let line = format!("{text}\n");
    let _ = io::stderr().write_all(line.as_bytes());
    for mut file in LOG_FILES.get().into_iter().flatten() {
        let _ = file.write_all(line.as_bytes());
    }
}

pub fn say(text: &str) {
    stderr(&format!("podinit: {text}"));
}

pub fn warn(warning: impl AsRef<str>) {
    say(&format!("warning: {}", without_controls(warning.as_ref())));
}

/// For a parent that has signals to pass on, and so must not wait until someone reads its log.
#[cfg(target_os = "linux")]
pub fn say_unless_full(text: &str) {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    use std::os::fd::AsFd;

    let log = io::stderr();
    let mut writable = [PollFd::new(log.as_fd(), PollFlags::POLLOUT)];
    let is_full = poll(&mut writable, PollTimeout::ZERO) == Ok(0);
    if !is_full {
        say(text);
    }
}

pub fn report_error(error: &Diagnostic) {
    say(&shortened(error));
}

/// For another program's container, whose log kubelet does not copy. Outside a pod there is no such file.
pub fn leave_in_status(error: &Diagnostic) {
    if let Ok(mut file) = File::options()
        .write(true)
        .truncate(true)
        .open(TERMINATION_LOG)
    {
        let _ = writeln!(file, "podinit: {}", shortened(error));
    }
}

/// All of it then reaches the pod's status.
fn shortened(error: &Diagnostic) -> String {
    let whole = error.to_string();
    // Long lines are cut first, so that the advice at the end stays.
    for line_limit in [ERROR_BYTES, 600, 300, 150] {
        let lines: Vec<String> = whole
            .lines()
            .take(ERROR_LINES)
            .map(|line| clip(line, line_limit))
            .collect();
        let shortened = lines.join("\n");
        if shortened.len() <= ERROR_BYTES {
            return shortened;
        }
    }
    clip(&whole, ERROR_BYTES)
}

pub fn print(text: &str) -> Result<()> {
    print_with(|out| out.write_all(text.as_bytes()))
}

pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    offer(write).map(drop)
}

/// Returns whether anyone still reads.
#[cfg(target_os = "linux")]
pub fn print_line(line: &str) -> Result<bool> {
    offer(|out| writeln!(out, "{line}"))
}

/// A reader that has seen enough, as `head` has, is no error.
fn offer(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(error).context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&format!("{}\n", serde_json::to_string_pretty(value)?))
}

/// The kernel drops a signal to PID 1 unless it has a handler, and a container's program is PID 1.
#[allow(unsafe_code)]
pub fn end_on_signals() {
    extern "C" fn end(signal: libc::c_int) {
        // SAFETY: `_exit` may be called from a signal handler.
        unsafe { libc::_exit(128 + signal) }
    }
    if std::process::id() == 1 {
        for which in [Signal::SIGTERM, Signal::SIGINT] {
            // SAFETY: the handler does nothing but `_exit`, and `exec` resets it.
            let _ = unsafe { signal(which, SigHandler::Handler(end)) };
        }
    }
}
