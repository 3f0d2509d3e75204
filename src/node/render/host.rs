//! Where templates get their facts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::answers::{Answers, Question};
use super::load::current_version;
use super::lock;

use crate::base::diagnostic::{Result, failure};
use crate::base::input::{self, MIB};
use crate::node::net::{Answer, Finder, Nic, Selector, Want};

/// All that a template can learn from outside. `patch` and `check` try templates against a model of a container.
pub trait Host: Send + Sync {
    fn find(&self, selector: &Selector, want: Want) -> Result<Answer>;

    fn gateway(&self, selector: &Selector, nic: &Nic) -> Result<Option<IpAddr>>;

    fn variable(&self, name: &str) -> Option<OsString>;

    fn variable_names(&self) -> Vec<String>;

    fn has_file(&self, path: &str) -> bool;

    /// Errors do not name the path, which may hold a value.
    fn file(&self, path: &str) -> Result<Vec<u8>>;

    fn hostname(&self) -> Option<String>;
}

/// This process, with its way to find addresses.
pub struct Process {
    /// With none, it gives only the answers that it has.
    finder: Option<Finder>,
    answers: Mutex<Answers>,
    /// The version at which each mounted ConfigMap or Secret was first read.
    versions: Mutex<BTreeMap<PathBuf, Option<PathBuf>>>,
}

impl Process {
    pub fn new(finder: Finder) -> Arc<Self> {
        Self::with(Some(finder), Answers::default())
    }

    /// One that repeats the answers of an earlier run, and never asks the kernel.
    pub fn repeating(answers: Answers) -> Arc<Self> {
        Self::with(None, answers)
    }

    fn with(finder: Option<Finder>, answers: Answers) -> Arc<Self> {
        Arc::new(Self {
            finder,
            answers: Mutex::new(answers),
            versions: Mutex::default(),
        })
    }

    pub fn answers(&self) -> Answers {
        lock(&self.answers).clone()
    }

    fn finder(&self) -> Result<&Finder> {
        self.finder.as_ref().ok_or_else(|| {
            failure!("the container made no such look-up when it started")
                .advise("restart the container")
        })
    }

    /// Whether kubelet has swapped a volume since a file of it was read, so that two files may not belong together.
    /// The next run starts afresh.
    pub fn has_seen_a_swap(&self) -> bool {
        std::mem::take(&mut *lock(&self.versions))
            .iter()
            .any(|(folder, first)| current_version(folder) != *first)
    }
}

impl Host for Process {
    fn find(&self, selector: &Selector, want: Want) -> Result<Answer> {
        let question = Question::addresses(selector, want);
        let known = lock(&self.answers).addresses(question).map(<[Nic]>::to_vec);
        // Where nothing fitted, only the finder can say why.
        if let Some(nics) = known
            && (!nics.is_empty() || self.finder.is_none())
        {
            return Ok(Answer {
                nothing_fits: nics.is_empty(),
                nics: if nics.is_empty() {
                    Err(failure!(
                        "nothing fitted {selector} when the container started"
                    ))
                } else {
                    Ok(nics)
                },
                explanation: Vec::new(),
            });
        }
        let answer = self.finder()?.find(selector, want)?;
        lock(&self.answers).set_addresses(question, answer.nics.clone().unwrap_or_default());
        Ok(answer)
    }

    fn gateway(&self, selector: &Selector, nic: &Nic) -> Result<Option<IpAddr>> {
        let question = Question::gateway(selector, nic);
        if let Some(gateway) = lock(&self.answers).gateway(question) {
            return Ok(gateway);
        }
        let gateway = self.finder()?.gateway(selector, nic)?;
        lock(&self.answers).set_gateway(question, gateway);
        Ok(gateway)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn variable_names(&self) -> Vec<String> {
        let names = std::env::vars_os().map(|(name, _)| name);
        names.filter_map(|name| name.into_string().ok()).collect()
    }

    /// A file that cannot be looked for counts as there, so that reading it gives the reason.
    fn has_file(&self, path: &str) -> bool {
        Path::new(".").join(path).try_exists().unwrap_or(true)
    }

    fn file(&self, path: &str) -> Result<Vec<u8>> {
        // `./` keeps a file named `-` from meaning standard input.
        let path = Path::new(".").join(path);
        for folder in path.ancestors().skip(1) {
            lock(&self.versions)
                .entry(folder.into())
                .or_insert_with(|| current_version(folder));
        }
        input::read_bytes(&path, MIB)
    }

    fn hostname(&self) -> Option<String> {
        Some(nix::unistd::gethostname().ok()?.to_string_lossy().into())
    }
}
