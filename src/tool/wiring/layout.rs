//! The names and paths that podinit uses in a pod.

use crate::node::render::Via;
use crate::tool::k8s::Pod;
use crate::tool::text::is_same;

/// The name of both the init container and its emptyDir.
pub const NAME: &str = "podinit";
/// The init container that reads an env file's variables back, right after podinit's.
pub const ENV_VERIFIER: &str = "podinit-env";
/// Where that emptyDir is mounted.
pub const DIRECTORY: &str = "/podinit";
/// The directory in that emptyDir for `--place DIR`. No template is written with a name that begins with `_`.
pub const PLACED: &str = "_placed";
/// The emptyDir for the records of the containers' addresses, and where that is mounted.
pub const RUN_VOLUME: &str = "podinit-run";
pub const RUN_DIRECTORY: &str = "/podinit-run";
/// The copy of podinit there, which runs the probes of a container that does not have `exec`.
pub const PROBE_PROGRAM: &str = "/podinit-run/podinit";
/// Where the image keeps the binary.
pub const PROGRAM: &str = "/usr/local/bin/podinit";
/// The volume of `--image-volume`, where that is mounted, and the binary in it.
pub const IMAGE_VOLUME: &str = "podinit-image";
pub const IMAGE_DIRECTORY: &str = "/podinit-image";
pub const MOUNTED_PROGRAM: &str = "/podinit-image/usr/local/bin/podinit";
/// Each `--mount` has a volume whose name begins with this.
pub const INPUT_VOLUME: &str = "podinit-mount-";
pub const TEMPLATE_VOLUME: &str = "podinit-templates";
pub const TEMPLATE_DIRECTORY: &str = "/podinit-templates";

/// The annotation that lists the local volumes which do not keep the cluster autoscaler from moving a pod.
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";

/// The user that the image runs as. The init container names it in a pod that asks for root, where
/// `runAsNonRoot` would stop it. Else it names a user only to give files to a target, because OpenShift assigns one.
pub const IMAGE_USER: u64 = 65532;

/// The variables that templates can count on, and the pod's field behind each.
pub const POD_FIELDS: [(&str, &str); 4] = [
    ("NODE_NAME", "spec.nodeName"),
    ("POD_NAME", "metadata.name"),
    ("POD_NAMESPACE", "metadata.namespace"),
    ("HOST_IP", "status.hostIP"),
];

/// The volume of the `--mount` at this position.
pub fn input_volume(index: usize) -> String {
    format!("{INPUT_VOLUME}{index}")
}

pub fn handover_path(via: Via) -> String {
    format!("{DIRECTORY}/{}", via.file_name())
}

/// Where a container has the built-in script, beside templates that may bring another `entrypoint.sh`.
pub const PLAIN_SCRIPT_PATH: &str = "/podinit/_values.sh";

/// The files that can go before a container's command, or a probe's.
pub const WRAPPERS: [&str; 5] = [
    PROBE_PROGRAM,
    PLAIN_SCRIPT_PATH,
    "/podinit/entrypoint.sh",
    "/podinit/podinit",
    MOUNTED_PROGRAM,
];

pub fn is_wrapper(word: &str) -> bool {
    WRAPPERS.iter().any(|wrapper| is_same(word, wrapper))
}

/// Whether it has podinit's init container or its image volume.
pub fn holds_podinit(pod: Pod) -> bool {
    pod.init_containers().any(|init| init.name == NAME) || pod.volume(IMAGE_VOLUME).is_some()
}

impl Via {
    /// Whether it puts words before the container's command.
    pub fn wraps_command(self) -> bool {
        matches!(self, Self::Script | Self::Exec)
    }
}
