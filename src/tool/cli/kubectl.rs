//! Running the user's own kubectl.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Command, Stdio};
use std::sync::{Mutex, Once};
use std::thread;

use crate::base::diagnostic::{Diagnostic, Result, usage};
use crate::base::input::{LARGEST_DOCUMENT, MIB};
use crate::base::output;
use crate::node::render::lock;
use crate::tool::wiring::start_log::LogRequest;

/// Each kubectl takes about 50 MB.
const LOGS_AT_ONCE: usize = 12;
/// podinit's own lines at the start of a log fit in this.
const LOG_BYTES: usize = 8192;
/// How much of kubectl's stderr is kept, to tell a lack of rights from other failures.
const KEPT_STDERR: usize = 64 * 1024;

pub struct Kubectl {
    /// kubectl's flags for every call, such as `--context=NAME`.
    flags: Vec<String>,
    /// `--namespace=NAME` or `--all-namespaces`, unless kubectl's context decides.
    scope: Option<String>,
    refused_log_warning: Once,
}

/// What kubectl has printed. It lists what it may even where it is refused the rest.
pub struct Printed {
    pub stdout: Vec<u8>,
    pub end: End,
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Success,
    Forbidden,
    Failure,
    /// podinit has stopped it, at the limit on its output.
    TooLong,
}

pub fn cannot_list(kinds: &str) -> Diagnostic {
    usage!("kubectl could not list all of {kinds}; its own message is above")
}

impl Kubectl {
    pub fn new(flags: Vec<String>, scope: Option<String>) -> Self {
        Self {
            flags,
            scope,
            refused_log_warning: Once::new(),
        }
    }

    /// Lists in the chosen namespace, unless `more` has `--all-namespaces`. Only a lack of rights is no error.
    pub fn get(&self, kinds: &str, more: &[&str]) -> Result<Printed> {
        let mut args = [&["get", kinds, "--output=json"], more].concat();
        if !more.contains(&"--all-namespaces") {
            args.extend(self.scope.as_deref());
        }
        let printed = self.run(&args, Stdio::inherit(), LARGEST_DOCUMENT)?;
        match printed.end {
            End::Success | End::Forbidden => Ok(printed),
            End::Failure => Err(cannot_list(kinds)),
            End::TooLong => Err(usage!(
                "kubectl's list of {kinds} is larger than the limit of {} MiB",
                LARGEST_DOCUMENT / MIB
            )
            .advise("one namespace at a time, with -n")),
        }
    }

    /// For what helps, and lies outside the pods' own namespace or spec. A user who may not list it gets a warning.
    pub fn get_if_allowed(&self, kinds: &str, more: &[&str], loss: &str) -> Result<Vec<u8>> {
        let printed = self.get(kinds, more)?;
        if printed.end == End::Forbidden {
            output::warn(format!("{loss}, as you may not list all of {kinds}"));
        }
        Ok(printed.stdout)
    }

    /// The start of each log, in the order of the requests. One that cannot be read is empty.
    pub fn start_logs(&self, requests: &[LogRequest]) -> Vec<String> {
        let mut logs = vec![String::new(); requests.len()];
        let mut work = requests.iter().zip(&mut logs);
        // The first goes alone, so that a user who may read no log hears that once.
        if let Some((request, log)) = work.next() {
            let end;
            (*log, end) = self.start_log(request, Stdio::inherit());
            if end == End::Forbidden {
                let warning = "the address of a restarted container is not seen, as you may not read pods/log";
                self.refused_log_warning.call_once(|| output::warn(warning));
                return logs;
            }
        }
        let work = Mutex::new(work);
        let next = || lock(&work).next();
        thread::scope(|scope| {
            for _ in 1..requests.len().min(LOGS_AT_ONCE + 1) {
                scope.spawn(|| {
                    while let Some((request, log)) = next() {
                        (*log, _) = self.start_log(request, Stdio::null());
                    }
                });
            }
        });
        logs
    }

    fn start_log(&self, request: &LogRequest, stdin: Stdio) -> (String, End) {
        let args = [
            "logs",
            &request.pod,
            &format!("--namespace={}", request.namespace),
            &format!("--container={}", request.container),
            &format!("--limit-bytes={LOG_BYTES}"),
            "--timestamps",
        ];
        match self.run(&args, stdin, LOG_BYTES) {
            Ok(Printed { stdout, end }) => (String::from_utf8_lossy(&stdout).into(), end),
            Err(_) => (String::new(), End::Failure),
        }
    }

    /// Takes at most `limit` bytes. Its stderr is passed on as it comes, as a login prompt may be in it.
    fn run(&self, args: &[&str], stdin: Stdio, limit: usize) -> Result<Printed> {
        let mut command = Command::new("kubectl");
        command.args(args).args(&self.flags);
        command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => usage!("--live needs kubectl, and it is not on PATH")
                .advise("install it, or give podinit its saved output"),
            _ => usage!("cannot run kubectl: {error}"),
        })?;
        let (pipe, errors) = (child.stdout.take(), child.stderr.take());
        let mut stdout = Vec::new();
        let (read, said) = thread::scope(|scope| {
            let said = scope.spawn(|| errors.map(pass_on).unwrap_or_default());
            let read = pipe
                .map(|pipe| pipe.take(limit as u64 + 1).read_to_end(&mut stdout))
                .transpose();
            if read.is_err() || stdout.len() > limit {
                // If this fails, it has ended by itself.
                let _ = child.kill();
            }
            (read, said.join().unwrap_or_default())
        });
        let status = child.wait()?;
        read.map_err(|error| {
            usage!("cannot read kubectl's output: {error}")
                .advise("one namespace at a time, with -n")
        })?;
        let end = if stdout.len() > limit {
            End::TooLong
        } else if status.success() {
            End::Success
        } else if String::from_utf8_lossy(&said).contains("(Forbidden)") {
            End::Forbidden
        } else {
            End::Failure
        };
        Ok(Printed { stdout, end })
    }
}

/// Copies a stream to stderr, and returns its start.
fn pass_on(mut stream: impl Read) -> Vec<u8> {
    let (mut kept, mut buffer) = (Vec::new(), [0; 4096]);
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        // If stderr is closed there is nobody to tell.
        let _ = io::stderr().write_all(&buffer[..length]);
        if kept.len() < KEPT_STDERR {
            kept.extend_from_slice(&buffer[..length]);
        }
    }
    kept
}
