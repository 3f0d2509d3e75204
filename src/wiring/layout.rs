//! The names and paths that podinit uses in a pod.

use serde_json::Value;

use crate::paths::below;
use crate::render::Via;

/// The name of both the init container and its emptyDir.
pub const NAME: &str = "podinit";
/// Where that emptyDir is mounted.
pub const DIRECTORY: &str = "/podinit";
/// The directory in that emptyDir for `--place DIR`. No template is written with a name that begins with `_`.
pub const PLACED: &str = "_placed";
/// Where the image keeps the binary.
pub const PROGRAM: &str = "/usr/local/bin/podinit";
pub const TEMPLATE_VOLUME: &str = "podinit-templates";
pub const TEMPLATE_DIRECTORY: &str = "/podinit-templates";

/// The user that the image runs as.
pub const IMAGE_USER: u32 = 65532;

/// The volume of the `--mount` at this position.
pub fn input_volume(index: usize) -> String {
    format!("{NAME}-mount-{index}")
}

pub fn handover_path(via: Via) -> String {
    format!("{DIRECTORY}/{}", via.file_name())
}

/// Whether a word of a command is one of the hand-over files that wrap it.
pub fn is_wrapper(word: &str) -> bool {
    below(word, DIRECTORY)
        .is_some_and(|name| name == Via::Script.file_name() || name == Via::Exec.file_name())
}

/// Whether a container's probe runs the copy of podinit.
pub fn runs_podinit(probe: &Value) -> bool {
    probe["exec"]["command"][0] == handover_path(Via::Exec)
}

/// Whether an env entry takes its value from podinit's env file.
pub fn reads_env_file(entry: &Value) -> bool {
    entry["valueFrom"]["fileKeyRef"]["volumeName"] == NAME
}
