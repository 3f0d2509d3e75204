//! Where templates get their facts.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::Path;

use crate::base::diagnostic::Result;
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
pub struct Process(pub Finder);

impl Host for Process {
    fn find(&self, selector: &Selector, want: Want) -> Result<Answer> {
        self.0.find(selector, want)
    }

    fn gateway(&self, selector: &Selector, nic: &Nic) -> Result<Option<IpAddr>> {
        self.0.gateway(selector, nic)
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
        input::read_bytes(&Path::new(".").join(path), MIB)
    }

    fn hostname(&self) -> Option<String> {
        Some(nix::unistd::gethostname().ok()?.to_string_lossy().into())
    }
}
