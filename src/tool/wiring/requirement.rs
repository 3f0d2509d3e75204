//! What must hold of a container for a hand-over to reach it.

use super::{Usage, env_copy, placeholders};
use crate::base::diagnostic::{Result, failure};
use crate::base::wording::is_shell_name;
use crate::node::render::placeholder::Syntax;
use crate::tool::k8s::{Container, Mount, Pod, expansion};
use crate::tool::text::{below, is_same};

const EXEC: &str =
    "--via exec; a container with no command also needs --inspect-image or --entrypoint";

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
    /// Nothing refers to one of these variables as `$(NAME)`, which kubelet expands before a script runs.
    NoReference(Vec<String>),
    /// No probe refers to one of these variables, as kubelet takes nothing from an env file there.
    NoReferenceInProbes(Vec<String>),
    /// No `subPathExpr` is built from one of these variables, as kubelet would make a folder of the placeholder or the old value.
    NotInSubPath(Vec<String>),
    /// This variable, which a `--set` reads, has an entry if anything refers to it. Only then does it get a placeholder.
    DefinedIfReferredTo(String),
    /// The container has no variable with a name such as `node.name`, which a shell drops.
    OnlyShellNames,
    /// The container sets none of these variables, which templates read and would not see.
    SetsNone(Vec<String>),
    /// None of these variables, which `--var` names, holds a loopback address.
    NoLoopback(Vec<String>),
    /// Each probe and hook of the pod's IP has only fields that podinit knows, and a port with a known number.
    ProbesCanFollow,
}

impl Requirement {
    pub fn check(&self, pod: Pod, usage: &Usage) -> Result<()> {
        let Some(culprit) = self.culprit(pod, usage) else {
            return Ok(());
        };
        Err(match self {
            Self::DirectoryFree(directory) => failure!("it already mounts {culprit}, and podinit needs {directory}")
                .advise("mount that volume elsewhere"),
            Self::InputPathFree(_) => failure!("it already mounts {culprit}, which its templates would read under --via exec")
                .advise("drop --mount, as templates see the container's own mounts there; or give it another folder"),
            Self::NotInsideReadOnlyVolume(path) => {
                failure!("{path} is inside the ConfigMap or Secret at {culprit}, where nothing can be mounted")
                    .advise(format!("--place {culprit}, which puts all rendered templates there instead"))
            }
            Self::NothingMountedBelow(path) => failure!("it mounts {culprit}, which cannot be inside the read-only {path}")
                .advise("--place NAME=PATH for each file"),
            Self::ProbesCanFollow => failure!("its {culprit}, so podinit cannot send that to the new address")
                .advise("--probes keep, if the server still listens on the pod's IP"),
            Self::SetsNone(_) => failure!("it sets {culprit}, which a template reads, but there are several targets to take variables from")
                .advise("--env-from CONTAINER, or --env-from none"),
            Self::NoReference(_) => failure!("it uses $({culprit}), which kubelet expands before a script can set it").advise(EXEC),
            Self::NoReferenceInProbes(_) => failure!("a probe uses $({culprit}), which kubelet does not take from an env file").advise(EXEC),
            Self::NotInSubPath(_) => failure!("the subPathExpr of its mount at {culprit} uses a handed-over variable, and is expanded before podinit can set that")
                .advise("--via env-file (env-file-1.34 on Kubernetes 1.34), or a variable of its own for that path"),
            Self::DefinedIfReferredTo(_) => failure!("it uses $({culprit}) and has no entry for that, so a --set cannot both read and replace it")
                .advise(format!("give it an env entry {culprit}, or give the --set another name")),
            Self::NoLoopback(_) => failure!("it has a loopback address in {culprit}").advise("--set in place of --var"),
            Self::OnlyShellNames => failure!("a shell may drop its variable {culprit}").advise(EXEC),
        })
    }

    /// The path, variable or probe with which a container breaks this requirement.
    fn culprit(&self, pod: Pod, usage: &Usage) -> Option<String> {
        let container = usage.container;
        let mut mount_paths = container.mounts().map(Mount::path);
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
                if !is_inside {
                    return None;
                }
                Some(mount.path().into())
            }
            Self::NothingMountedBelow(place) => mount_paths
                .find(|path| below(path, place).is_some_and(|rest| !rest.is_empty()))
                .map(String::from),
            Self::ProbesCanFollow => super::probes::unfollowable(container),
            Self::SetsNone(names) => {
                let is_same_as_podinits = |name| {
                    container
                        .variable(name)
                        .is_some_and(env_copy::is_same_as_own)
                };
                let mut defined = names.iter().filter(|name| usage.defines(name));
                defined.find(|name| !is_same_as_podinits(name)).cloned()
            }
            Self::NoLoopback(names) => names
                .iter()
                .find(|name| usage.has_loopback_in(name))
                .cloned(),
            Self::NoReference(names) => reference(container.expanded_texts(), names),
            Self::NoReferenceInProbes(names) => reference(container.probe_words(), names),
            Self::NotInSubPath(names) => mount_built_from(container, names),
            Self::DefinedIfReferredTo(name) => {
                reference(container.expanded_texts(), std::slice::from_ref(name))
                    .filter(|name| container.variable(name).is_none())
            }
            Self::OnlyShellNames => usage
                .defined_names()
                .find(|name| !is_shell_name(name))
                .map(String::from),
        }
    }
}

/// The path of the first mount whose `subPathExpr` holds one of these variables, perhaps by way of another.
fn mount_built_from(container: Container, names: &[String]) -> Option<String> {
    let variables = placeholders::spread(container, names, Syntax::Placeholder);
    let is_affected = |mount: &Mount| {
        let path = expansion::expand(mount.sub_path_expression(), |name| {
            variables.get(name).cloned()
        });
        names
            .iter()
            .any(|name| path.contains(&Syntax::Placeholder.write(name)))
    };
    container
        .mounts()
        .find(is_affected)
        .map(|mount| mount.path().into())
}

/// The first of `names` that one of the texts refers to as `$(NAME)`.
pub fn reference<'t>(texts: impl Iterator<Item = &'t str>, names: &[String]) -> Option<String> {
    texts
        .flat_map(expansion::references)
        .find(|name| names.contains(name))
}
