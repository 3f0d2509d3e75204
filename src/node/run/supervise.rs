//! `exec --watch`: staying as the program's parent, and ending it when the address changes.

// Real-time signals, which an init system passes on like any other, have no safe interface.
#![allow(unsafe_code)]

use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};

use super::Program;
use super::stop::Stop;
use crate::base::diagnostic::{Context, ExitStatus, Result};
use crate::node::net::{HOLD, LookUp, Watcher};

/// How long a killed program may take to go, as when it waits for a disk.
const AFTER_KILL: Duration = Duration::from_secs(30);

/// Runs the program, and returns the status to exit with.
pub fn supervise(program: Program, look_ups: &[LookUp], stop: &Stop, say: fn(&str)) -> Result<i32> {
    let mut watcher = Watcher::new(look_ups, HOLD, say)?;
    let child = Child::start(program)?;
    let change = loop {
        if let Some(status) = child.handle_signals()? {
            return Ok(status);
        }
        if let Some(change) = watcher.next_change(Some(child.signals.as_fd()))? {
            break change;
        }
    };
    say(&format!(
        "{change}; ending the command, so that it starts again with that"
    ));
    child.send(stop.signal);
    if !child.ends_within(stop.grace)? {
        say(&format!(
            "the command still runs after {} seconds; killing it",
            stop.grace.as_secs()
        ));
        child.send(libc::SIGKILL);
        child.ends_within(AFTER_KILL)?;
    }
    Ok(ExitStatus::AddressChanged as i32)
}

struct Child {
    pid: libc::pid_t,
    /// The signals that this process gets, among them word of its children's ends.
    signals: SignalFd,
}

impl Child {
    fn start(mut program: Program) -> Result<Self> {
        let mut taken = SigSet::all();
        // A shell's job control expects parent and child to stop together. Nothing can stop PID 1.
        if std::process::id() != 1 {
            for stop in [Signal::SIGTSTP, Signal::SIGTTIN, Signal::SIGTTOU] {
                taken.remove(stop);
            }
        }
        // The signals are blocked before the program starts, so that none is lost. Even PID 1 gets a blocked signal.
        let inherited = taken.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let signals = SignalFd::with_flags(&taken, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)
            .context("cannot listen for signals")?;
        // SAFETY: the default action runs none of our code. If it were left ignored, the kernel
        // would discard the program's exit status.
        unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        // SAFETY: setting the signal mask allocates nothing, and so is safe between fork and exec.
        unsafe {
            program
                .command
                .pre_exec(move || Ok(inherited.thread_set_mask()?))
        };
        Ok(Self {
            pid: program.spawn()?.try_into()?,
            signals,
        })
    }

    fn send(&self, signal: libc::c_int) {
        // SAFETY: it takes no pointers. The child has not been reaped, so the ID is still its own.
        unsafe { libc::kill(self.pid, signal) };
    }

    /// Passes on the signals that have come, and returns the program's status if it has ended.
    fn handle_signals(&self) -> Result<Option<i32>> {
        while let Some(info) = self.signals.read_signal()? {
            if is_for_the_program(&info) {
                self.send(info.ssi_signo.try_into()?);
            }
        }
        Ok(self.reap())
    }

    /// Collects every child that has ended. As PID 1, that includes the container's orphans.
    fn reap(&self) -> Option<i32> {
        let mut own_status = None;
        loop {
            let mut status = 0;
            // SAFETY: the pointer is to a live integer.
            let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
            if pid <= 0 {
                return own_status;
            }
            if pid == self.pid && libc::WIFSIGNALED(status) {
                own_status = Some(128 + libc::WTERMSIG(status));
            } else if pid == self.pid {
                own_status = Some(libc::WEXITSTATUS(status));
            }
        }
    }

    fn ends_within(&self, limit: Duration) -> Result<bool> {
        let started = Instant::now();
        while self.handle_signals()?.is_none() {
            let Some(left) = limit.checked_sub(started.elapsed()) else {
                return Ok(false);
            };
            let timeout = PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX);
            match poll(
                &mut [PollFd::new(self.signals.as_fd(), PollFlags::POLLIN)],
                timeout,
            ) {
                Ok(_) | Err(Errno::EINTR) => {}
                Err(error) => return Err(error).context("cannot wait for the command"),
            }
        }
        Ok(true)
    }
}

fn is_for_the_program(info: &siginfo) -> bool {
    match info.ssi_signo as libc::c_int {
        libc::SIGCHLD => false,
        // The signal comes from our own write to a closed log.
        libc::SIGPIPE if info.ssi_pid == std::process::id() => false,
        // A terminal has sent these to the program already.
        libc::SIGINT | libc::SIGQUIT | libc::SIGWINCH => info.ssi_code != libc::SI_KERNEL,
        _ => true,
    }
}
