//! What a job gives.

use std::sync::Arc;

use crate::base::input::MIB;
use crate::node::net::{LookUp, Nic};

pub const OUTPUT_LIMIT: usize = 8 * MIB;

/// The built-in script once more, for probes and hooks, which must not run a user's own `entrypoint.sh`.
/// No template is written with a name that begins with `_`.
pub const PLAIN_SCRIPT: &str = "_values.sh";

pub struct RenderedFile {
    /// The file's path below the output folder.
    pub name: String,
    pub content: Content,
}

pub enum Content {
    Text(String),
    /// A binary file from a directory of templates.
    Copy(Arc<[u8]>),
    /// A copy of the running program.
    Program,
}

pub struct Rendered {
    pub nic: Option<Nic>,
    pub variables: Vec<(String, String)>,
    pub files: Vec<RenderedFile>,
    /// What to report about the look-ups in templates.
    pub notes: Vec<String>,
    /// Every look-up of the run, the selector's first.
    pub look_ups: Vec<LookUp>,
}
