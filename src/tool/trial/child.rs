//! Work in a child process. The guard stops a runaway template by ending its process, and the caller must get an error like any other.

use std::io::{self, PipeWriter, Read};

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::diagnostic::{Context, Diagnostic, Result, bail};

#[allow(unsafe_code)]
pub fn run<T: Serialize + DeserializeOwned>(work: impl FnOnce() -> T) -> Result<T> {
    const CANNOT_START: &str = "cannot start a process to try the templates";
    let (mut reader, writer) = io::pipe().context(CANNOT_START)?;
    // SAFETY: podinit starts no threads, so no lock can be held in the child by a thread that is not there.
    let child = match unsafe { unistd::fork() }.context(CANNOT_START)? {
        ForkResult::Parent { child } => child,
        ForkResult::Child => {
            report(work, &writer);
            // SAFETY: `_exit` only ends the process. Unlike `exit`, it does not flush the parent's buffers again.
            unsafe { nix::libc::_exit(0) }
        }
    };
    drop(writer);
    let mut said = String::new();
    reader.read_to_string(&mut said)?;
    match waitpid(child, None)? {
        WaitStatus::Exited(_, 0) => serde_json::from_str(&said)?,
        WaitStatus::Signaled(_, signal, _) => {
            bail!("the process that tried the templates was ended by {signal}")
        }
        _ => bail!("{}", said.trim_start_matches("podinit: ").trim_end()),
    }
}

/// Writes the result as JSON. If the guard ends the process first, its message goes the same way.
fn report<T: Serialize>(work: impl FnOnce() -> T, pipe: &PipeWriter) {
    let result = unistd::dup2_stderr(pipe)
        .map_err(Diagnostic::from)
        .map(|()| work());
    // If this fails, the parent finds no JSON and says so.
    let _ = serde_json::to_writer(io::BufWriter::new(pipe), &result);
}
