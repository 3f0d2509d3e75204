//! Asking a registry through crane or skopeo, so that the user's logins apply and
//! podinit needs no client of its own.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::base::diagnostic::{Context, Diagnostic, Result, bail, failure};
use crate::base::input::MIB;
use crate::base::wording::clip;
use crate::tool::k8s::image::Image;

/// How long all the questions about one image may take.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// Registries themselves accept no manifest of over 4 MiB.
const LONGEST_ANSWER: u64 = 8 * MIB as u64;
const AT_ONCE: usize = 8;
const WITHOUT_REGISTRY: &str = "--via env-file, or --entrypoint; neither needs the registry";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RegistryQuery {
    Manifest,
    Config,
}

/// The answer for each reference, in order.
pub fn ask(question: RegistryQuery, references: &[&str], deadline: Instant) -> Result<Vec<String>> {
    let mut answers = Vec::new();
    for batch in references.chunks(AT_ONCE) {
        let started = batch.iter().map(|one| Inquiry::start(question, one));
        for call in started.collect::<Result<Vec<_>>>()? {
            answers.push(call.finish(deadline)?);
        }
    }
    Ok(answers)
}

fn crane(question: RegistryQuery, reference: &str) -> Command {
    let mut command = Command::new("crane");
    let verb = match question {
        RegistryQuery::Manifest => "manifest",
        RegistryQuery::Config => "config",
    };
    command.args([verb, reference]);
    command
}

fn skopeo(question: RegistryQuery, reference: &str) -> Command {
    let mut command = Command::new("skopeo");
    command.args(["inspect", "--raw"]);
    if matches!(question, RegistryQuery::Config) {
        command.arg("--config");
    }
    // Docker and crane take plain HTTP from this machine's own registry without being told to.
    if Image::parse(reference).is_on_loopback() {
        command.arg("--tls-verify=false");
    }
    command.arg(format!("docker://{reference}"));
    command
}

/// A running tool. It writes to files, because a full pipe would stop it and an open one could outlast the deadline.
struct Inquiry {
    tool: String,
    child: Child,
    stdout: File,
    stderr: File,
}

impl Inquiry {
    fn start(question: RegistryQuery, reference: &str) -> Result<Self> {
        // Such a name would be taken for one of the tool's flags.
        if reference.starts_with('-') {
            bail!("that is not the name of an image");
        }
        let stdout = tempfile::tempfile().context("cannot make a temporary file")?;
        let stderr = tempfile::tempfile().context("cannot make a temporary file")?;
        for mut command in [crane(question, reference), skopeo(question, reference)] {
            let tool = command.get_program().display().to_string();
            command.stdin(Stdio::null()).stdout(stdout.try_clone()?);
            match command.stderr(stderr.try_clone()?).spawn() {
                Ok(child) => {
                    return Ok(Self {
                        tool,
                        child,
                        stdout,
                        stderr,
                    });
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => bail!("cannot run {tool}: {error}"),
            }
        }
        Err(
            failure!("--inspect-image needs crane or skopeo, and neither is on PATH")
                .advise("install one of them")
                .advise(WITHOUT_REGISTRY),
        )
    }

    fn finish(mut self, deadline: Instant) -> Result<String> {
        loop {
            match self.child.try_wait()? {
                Some(status) if status.success() => return Ok(read_back(&self.stdout)?),
                Some(_) => return Err(explain_failure(&self.tool, &read_back(&self.stderr)?)),
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
                None => {
                    let (tool, seconds) = (&self.tool, PATIENCE.as_secs());
                    return Err(failure!("its registry did not answer {tool} within {seconds} s")
                    .advise("check that this machine reaches the registry, and its proxy settings")
                    .advise(WITHOUT_REGISTRY));
                }
            }
        }
    }
}

impl Drop for Inquiry {
    /// Both do nothing to a tool that has ended.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read_back(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(LONGEST_ANSWER).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Both tools pass on the error codes of the OCI distribution protocol, each in its own wording.
fn explain_failure(tool: &str, said: &str) -> Diagnostic {
    const UNKNOWN: [&str; 4] = [
        "manifest unknown",
        "name unknown",
        "404 not found",
        ": not found",
    ];
    const REFUSED: [&str; 4] = [
        "unauthorized",
        "denied",
        "authentication required",
        "403 forbidden",
    ];
    let words = said.to_lowercase().replace('_', " ");
    let login = if tool == "crane" {
        "crane auth login"
    } else {
        "skopeo login"
    };
    let error = if UNKNOWN.iter().any(|sign| words.contains(sign)) {
        failure!("its registry has no such image").advise("check the name and the tag")
    } else if REFUSED.iter().any(|sign| words.contains(sign)) {
        failure!("its registry refused the login, as some also do for a name that they do not have")
            .advise(format!(
                "`{login} REGISTRY`, and check the name; the pod's imagePullSecrets are not used"
            ))
    } else {
        failure!("{tool} could not read it")
    };
    let last_line = clip(said.trim().lines().last().unwrap_or_default(), 400);
    error
        .saw(format!("{tool}: {last_line}"))
        .advise(WITHOUT_REGISTRY)
}
