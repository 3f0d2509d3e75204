//! The record of the addresses that a container holds. Its probes, its hooks and the pod's later containers read that.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Context, Result, failure};
use crate::base::wording::listing;
use crate::node::net::Nic;
use crate::node::render::Answers;

/// A `postStart` hook starts together with `exec`, and may be first.
const HEAD_START: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct AddressRecord {
    /// The process that `exec` has become. Once that has gone, the record is of an earlier start of the container.
    holder: Option<HoldingProcess>,
    /// There are none while `exec` waits for an address.
    answers: Option<Answers>,
}

/// Process IDs are used again, so the time of its start belongs to it.
#[derive(PartialEq, Serialize, Deserialize)]
struct HoldingProcess {
    pid: String,
    started: String,
}

impl HoldingProcess {
    /// Reads `1 (a name) S 0 …`, where the start is the 20th field after the name.
    fn read(pid: &str) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        Some(Self {
            pid: stat.split(' ').next()?.into(),
            started: stat.rsplit_once(") ")?.1.split(' ').nth(19)?.into(),
        })
    }

    fn is_alive(&self) -> bool {
        Self::read(&self.pid).as_ref() == Some(self)
    }
}

/// For `exec`, whose answers last as long as its process. With none, it says that they are yet to come.
pub fn record_for_this_process(path: &Path, answers: Option<Answers>) -> Result<()> {
    let holder = HoldingProcess::read("self");
    AddressRecord { holder, answers }.write(path)
}

/// For `render`, whose answers last as long as its files.
pub fn record_for_the_pod(path: &Path, answers: Answers) -> Result<()> {
    AddressRecord {
        holder: None,
        answers: Some(answers),
    }
    .write(path)
}

/// The answers that the container's program has. It waits while `exec` does, for at most `limit`.
pub fn current_answers(path: &Path, limit: Duration) -> Result<Answers> {
    let started = Instant::now();
    loop {
        let current = AddressRecord::read(path)
            .filter(|record| record.holder.as_ref().is_none_or(HoldingProcess::is_alive));
        match current.map(|record| record.answers) {
            Some(Some(answers)) => return Ok(answers),
            Some(None) if started.elapsed() >= limit => {
                return Err(failure!("the container is still waiting for its address"));
            }
            None if started.elapsed() >= limit.min(HEAD_START) => {
                return Err(failure!("{} does not hold this container's address", path.display())
                    .advise("restart the container; if its command no longer runs podinit, run `podinit patch` again"));
            }
            _ => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// Refuses answers that differ from those with which an init container has made its files. `path` is that one's record.
pub fn require_agreement(path: &Path, own: &Answers) -> Result<()> {
    const REPLACE: &str =
        "replace the pod, with `kubectl delete pod`, so that its init containers run again";
    let maker = path.file_stem().unwrap_or_default().display();
    let Some(earlier) = AddressRecord::read(path).and_then(|record| record.answers) else {
        return Err(failure!(
            "init container {maker} has left no record of the address in its files"
        )
        .advise(REPLACE));
    };
    let describe = |nics: &[Nic]| match nics {
        [] => "no address".into(),
        _ => listing(nics.iter().map(Nic::to_string)),
    };
    match own.difference(&earlier).map(|both| both.map(describe)) {
        Some([now, then]) => Err(failure!(
            "the node now has {now}, but init container {maker} made its files with {then}"
        )
        .advise(REPLACE)),
        None => Ok(()),
    }
}

impl AddressRecord {
    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// The record is renamed into place, as a probe may read it at any time. It is not synced, as a lost one only leads to a refusal.
    fn write(&self, path: &Path) -> Result<()> {
        let write = || -> io::Result<()> {
            let folder = Path::new(".").join(path.parent().unwrap_or(path));
            let mut file = tempfile::NamedTempFile::with_prefix_in(".podinit-", folder)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.as_file()
                .set_permissions(Permissions::from_mode(0o644))?;
            file.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write the record {}", path.display()))
    }
}
