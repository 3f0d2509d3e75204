//! Work in a child process. The guard stops a runaway template by ending its process, and the caller must get an error like any other.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult, Pid};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::diagnostic::{Context, Result, bail};

/// The result of `work` for each input. One child does them all, and a new one goes on after an input that has ended it.
pub fn run_each<I, T: Serialize + DeserializeOwned>(
    inputs: &[I],
    work: impl Fn(&I) -> T,
) -> impl Iterator<Item = Result<T>> {
    let mut running = None;
    (0..inputs.len()).map(move |index| {
        let mut child = match running.take() {
            Some(child) => child,
            None => TrialProcess::start(inputs[index..].iter().map(&work))?,
        };
        let result = child.next_result()?;
        running = Some(child);
        Ok(result)
    })
}

struct TrialProcess {
    /// `None` once it has been waited for.
    pid: Option<Pid>,
    pipe: BufReader<PipeReader>,
}

impl TrialProcess {
    #[allow(unsafe_code)]
    fn start<T: Serialize>(results: impl Iterator<Item = T>) -> Result<Self> {
        const CANNOT_START: &str = "cannot start a process to try the templates";
        let (reader, writer) = io::pipe().context(CANNOT_START)?;
        // SAFETY: podinit's only threads read from kubectl, and end with that call. So no lock can be held in the child by a thread that is not there.
        match unsafe { unistd::fork() }.context(CANNOT_START)? {
            ForkResult::Parent { child } => Ok(Self {
                pid: Some(child),
                pipe: BufReader::new(reader),
            }),
            ForkResult::Child => {
                drop(reader);
                // If this fails, the parent finds no result and says so.
                let _ = report(results, writer);
                // SAFETY: `_exit` only ends the process. Unlike `exit`, it does not flush the parent's buffers again.
                unsafe { nix::libc::_exit(0) }
            }
        }
    }

    fn next_result<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut said = String::new();
        self.pipe.read_line(&mut said)?;
        if let Ok(result) = serde_json::from_str(&said) {
            return Ok(result);
        }
        self.pipe.read_to_string(&mut said)?;
        match self.pid.take().map(|pid| waitpid(pid, None)) {
            Some(Ok(WaitStatus::Signaled(_, signal, _))) => {
                bail!("the process that tried the templates was ended by {signal}")
            }
            _ if said.is_empty() => bail!("the process that tried the templates gave no result"),
            _ => bail!("{}", said.trim_start_matches("podinit: ").trim_end()),
        }
    }
}

impl Drop for TrialProcess {
    fn drop(&mut self) {
        if let Some(pid) = self.pid {
            let _ = kill(pid, Signal::SIGKILL).and_then(|()| waitpid(pid, None));
        }
    }
}

/// Writes each result as a line of JSON. If the guard ends the process, its message goes the same way.
fn report<T: Serialize>(results: impl Iterator<Item = T>, mut pipe: PipeWriter) -> Result<()> {
    unistd::dup2_stderr(&pipe)?;
    for result in results {
        writeln!(pipe, "{}", serde_json::to_string(&result)?)?;
    }
    Ok(())
}
