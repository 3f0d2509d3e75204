//! What must hold of a container for a hand-over to reach it.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Result, failure};
use crate::tool::k8s::{Container, Mount, Pod, expansion};
use crate::tool::text::{below, is_same};

const ENV_FILE: &str = "--via env-file (env-file-1.34 on Kubernetes 1.34)";

/// A list of names is that of the handed-over variables, unless it says otherwise.
pub enum Requirement {
    /// Nothing is mounted at or below this directory of podinit's.
    DirectoryFree(&'static str),
    /// Nothing is mounted at the path of this `--mount`.
    InputPathFree(String),
    /// The path of this `--place` is not inside a ConfigMap, Secret or the like, where the runtime cannot mount.
    NotInsideReadOnlyVolume(String),
    /// Nothing is mounted below the path of this `--place`, for the same reason.
    NothingMountedBelow(String),
    /// The command and args do not use `$(NAME)`, which kubelet expands before a script runs.
    NoReference(Vec<String>),
    /// They do not use an env entry that kubelet builds from one of the variables.
    NoIndirectReference(Vec<String>),
    /// No env entry is built from one of the variables, but for those that `patch` has warned of.
    NoNewStaleEntry {
        variables: Vec<String>,
        known: Vec<String>,
    },
    /// The command and args do not hold `$(NAME)` as plain text, which `podinit exec` could not tell from a reference.
    NoLiteralReference(Vec<String>),
    /// It sets none of these variables, which templates read and would not see.
    SetsNone(Vec<String>),
    /// Each probe of the pod's IP is plain HTTP or TCP, at a port with a known number.
    ProbesCanFollow,
}

impl Requirement {
    pub fn check(&self, pod: Pod, container: Container) -> Result<()> {
        let Some(culprit) = self.culprit(pod, container) else {
            return Ok(());
        };
        Err(match self {
            Self::DirectoryFree(directory) => failure!("it already mounts {culprit}, and podinit needs {directory}")
                .advise("mount that volume elsewhere"),
            Self::InputPathFree(_) => failure!("it already mounts {culprit}, which its templates would read under --via exec")
                .advise("another folder for --mount"),
            Self::NotInsideReadOnlyVolume(path) => {
                failure!("{path} is inside the ConfigMap or Secret at {culprit}, where nothing can be mounted")
                    .advise(format!("--place {culprit}, which puts all rendered templates there instead"))
            }
            Self::NothingMountedBelow(path) => failure!("it mounts {culprit}, which cannot be inside the read-only {path}")
                .advise("--place NAME=PATH for each file"),
            Self::ProbesCanFollow => failure!("its {culprit}, so --probes follow cannot replace it")
                .advise("change it to a tcpSocket probe with a port number, or make the server listen on the pod's IP too"),
            Self::SetsNone(_) => failure!("it sets {culprit}, which a template reads, but there are several targets to take variables from")
                .advise("--env-from CONTAINER, or --env-from none"),
            Self::NoReference(_) => {
                failure!("its arguments use $({culprit}), which kubelet expands before podinit can set it")
                    .advise(format!("--via exec, or {ENV_FILE}"))
            }
            Self::NoIndirectReference(_) => failure!(
                "its arguments use $({culprit}), which kubelet builds from the old value of a handed-over variable"
            )
            .advise(ENV_FILE),
            Self::NoNewStaleEntry { .. } => {
                failure!("kubelet builds its variable {culprit} from the old value of a handed-over variable").advise(ENV_FILE)
            }
            Self::NoLiteralReference(_) => {
                failure!("its arguments hold $$({culprit}) as plain text, which `podinit exec` would replace")
                    .advise(format!("--via script, or {ENV_FILE}"))
            }
        })
    }

    /// The path, variable or probe with which `container` breaks this requirement.
    fn culprit(&self, pod: Pod, container: Container) -> Option<String> {
        let mut mount_paths = container.mounts().map(Mount::path);
        let mut references = container.words().flat_map(expansion::references);
        match self {
            Self::DirectoryFree(directory) => mount_paths
                .find(|path| below(path, directory).is_some())
                .map(String::from),
            Self::InputPathFree(input) => mount_paths
                .find(|path| is_same(path, input))
                .map(String::from),
            Self::NotInsideReadOnlyVolume(path) => {
                let (mount, rest) = container.mount_of(path)?;
                let is_inside = !rest.is_empty() && pod.volume_of(mount)?.is_read_only();
                is_inside.then(|| mount.path().into())
            }
            Self::NothingMountedBelow(place) => mount_paths
                .find(|path| below(path, place).is_some_and(|rest| !rest.is_empty()))
                .map(String::from),
            Self::ProbesCanFollow => super::probes::unfollowable(container),
            Self::SetsNone(names) => names
                .iter()
                .find(|name| container.variable(name).is_some())
                .cloned(),
            Self::NoReference(names) => references.find(|name| names.contains(name)),
            Self::NoIndirectReference(names) => {
                let stale = stale_entries(container, names);
                references.find(|name| stale.contains(name.as_str()))
            }
            Self::NoNewStaleEntry { variables, known } => stale_entries(container, variables)
                .into_iter()
                .map(String::from)
                .find(|name| !known.contains(name)),
            Self::NoLiteralReference(names) => names
                .iter()
                .find(|name| container.words().any(|word| holds_literally(word, name)))
                .cloned(),
        }
    }
}

/// Whether `$(name)` is left in `word` once kubelet has expanded every reference.
fn holds_literally(word: &str, name: &str) -> bool {
    expansion::expand(word, |_| Some(String::new())).contains(&format!("$({name})"))
}

/// The env entries that kubelet builds from one of `variables`, before any wrapper has set it.
pub fn stale_entries<'v>(container: Container<'v>, variables: &[String]) -> BTreeSet<&'v str> {
    let mut stale = BTreeSet::new();
    for entry in container.env() {
        if variables.iter().any(|variable| variable == entry.name()) {
            continue;
        }
        let is_old = |name: &String| variables.contains(name) || stale.contains(name.as_str());
        if entry.references().iter().any(is_old) {
            stale.insert(entry.name());
        }
    }
    stale
}
