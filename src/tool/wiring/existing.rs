//! Wiring that is in a pod already, whether `patch` or a person wrote it.

use std::net::IpAddr;
use std::time::Duration;

use super::layout::{ENV_VERIFIER, NAME};
use crate::base::diagnostic::Result;
use crate::base::wording::{clip, listing};
use crate::node::cli::Invocation;
use crate::node::net::selector::FLAGS_ONLY;
use crate::node::render::report::{FALLBACK, Report};
use crate::node::render::{Job, RenderSpec, Template, Via};
use crate::node::run::ExecSpec;
use crate::tool::k8s::image::Image;
use crate::tool::k8s::status::ContainerStatus;
use crate::tool::k8s::{Container, EnvVar, Pod, expansion};
use crate::tool::text::basename;

/// The arguments of a container that runs podinit. Returns `None` for any other container.
pub fn podinit_args(container: Container<'_>) -> Option<Vec<&str>> {
    let mut words = container.words();
    let is_podinit = if container.command().is_empty() {
        has_own_image(container)
    } else {
        words.next().map(basename) == Some(NAME)
    };
    if !is_podinit {
        return None;
    }
    Some(words.collect())
}

/// The `podinit exec` that starts a container's program, perhaps inside the wrapper of a webhook: its path, then its arguments.
pub fn exec_words(container: Container<'_>) -> Option<Vec<&str>> {
    let mut words: Vec<_> = container.words().collect();
    let start = words
        .windows(2)
        .position(|pair| basename(pair[0]) == NAME && pair[1] == "exec")?;
    Some(words.split_off(start))
}

pub fn looks_up_itself(container: Container) -> bool {
    exec_words(container).is_some()
}

/// The image from whose volume a container runs `podinit exec`.
pub fn mounted_image<'v>(pod: Pod<'v>, container: Container<'v>) -> Option<&'v str> {
    let (mount, _) = container.mount_of(exec_words(container)?[0])?;
    pod.volume_of(mount)?.image()
}

pub fn has_own_image(container: Container) -> bool {
    container.is_init && [NAME, ENV_VERIFIER].contains(&container.name)
        || Image::parse(container.image()).name() == NAME
}

/// The init container that runs `podinit render`.
pub fn renderer(pod: Pod<'_>) -> Option<Container<'_>> {
    pod.init_containers().find(|&container| {
        podinit_args(container).is_some_and(|args| args.first() == Some(&"render"))
    })
}

/// What that init container is asked to do, if podinit accepts its arguments.
pub fn render_job(pod: Pod) -> Option<(RenderSpec, Job)> {
    Call::from_command(renderer(pod)?)?.render().ok()?
}

/// What the `podinit exec` that a container begins with is asked to do, if podinit accepts its arguments.
pub fn exec_job(container: Container) -> Option<(ExecSpec, Job)> {
    let call = Call::from_command(container)?;
    let Invocation::Exec(spec) = Invocation::parse(&call.words).ok()?? else {
        return None;
    };
    let (_, job) = spec.resolve(&call.environment()).ok()?;
    Some((spec, job))
}

/// How long the `podinit exec` that a container begins with waits for an address, if it does.
pub fn exec_wait(container: Container) -> Option<Duration> {
    let (spec, _) = exec_job(container)?;
    spec.select
        .resolve(&|_| None)
        .ok()?
        .wait
        .filter(|wait| !wait.is_zero())
}

/// The first address that a live pod's init container has reported.
pub fn reported_address(pod: Pod) -> Option<IpAddr> {
    let status = ContainerStatus::find(pod, renderer(pod)?)?;
    let (address, _) = *Report::parse(status.last_words().message)?.found.first()?;
    Some(address)
}

/// An error of podinit's, as kubelet copied it from the log. It holds no values, so it can be repeated.
pub struct LoggedError {
    pub cause: String,
    /// The error's `try:` lines.
    pub advice: Vec<String>,
}

impl LoggedError {
    /// podinit's refusal, if that is how the container last ended.
    pub fn of_last_run(container: Container, status: &ContainerStatus) -> Option<Self> {
        if status.exit_code()? == 0 {
            return None;
        }
        Self::parse(container, status.last_words().message)
    }

    /// `log` is the container's termination message.
    pub fn parse(container: Container, log: &str) -> Option<Self> {
        // Once `exec` has started the program, the log is the program's.
        if looks_up_itself(container)
            && (log.contains("\npodinit: ")
                || log.strip_prefix("podinit: ").is_none_or(is_good_news))
        {
            return None;
        }
        // The error is the last thing that podinit says. Its text may hold a path that ends in the same word.
        let start = log.rfind("\npodinit: ").map_or(0, |at| at + 1);
        let (_, error) = log[start..].split_once("podinit: ")?;
        let mut lines = error.lines().map(str::trim);
        let mut cause = vec![lines.next()?];
        cause.extend(lines.clone().filter(|line| line.starts_with("seen:")));
        let advice = lines.filter_map(|line| line.strip_prefix("try:"));
        Some(Self {
            cause: clip(&cause.join("; "), 400),
            advice: advice.map(|advice| advice.trim().to_owned()).collect(),
        })
    }
}

/// Whether `exec` says this when all is well, before it starts the program.
fn is_good_news(line: &str) -> bool {
    let first_word = line.split(' ').next().unwrap_or_default();
    first_word.parse::<IpAddr>().is_ok()
        || ["found", "warning:"].contains(&first_word)
        || line.starts_with(FALLBACK)
}

/// The arguments of a container that runs podinit, after kubelet's expansion of `$(VAR)`.
pub struct Call<'v> {
    container: Container<'v>,
    pub words: Vec<String>,
    /// False if a variable's value is known only in the cluster.
    pub is_certain: bool,
}

impl<'v> Call<'v> {
    pub fn from_command(container: Container<'v>) -> Option<Self> {
        Some(Self::new(container, &podinit_args(container)?))
    }

    /// `args` are those of the container's own command, or of one of its probes or hooks.
    pub fn new(container: Container<'v>, args: &[&str]) -> Self {
        let mut is_certain = true;
        let mut words: Vec<String> = Vec::new();
        for arg in args {
            // Of the program that `exec` starts, it matters only that there is one.
            if words.last().is_some_and(|word| word == "--") {
                words.push((*arg).into());
                break;
            }
            words.push(expansion::expand(arg, |name| {
                let Some(entry) = container.variable(name) else {
                    is_certain &= !container.has_env_from();
                    return None;
                };
                let value = entry.value().filter(|value| !value.contains("$("));
                is_certain &= value.is_some();
                value.map(String::from)
            }));
        }
        Self {
            container,
            words,
            is_certain,
        }
    }

    /// If its environment may hold a selector, any valid one stands in for it.
    pub fn environment(&self) -> impl Fn(&str) -> Option<String> {
        let mut names = self.container.env().map(EnvVar::name);
        // Another image than podinit's may bring one in its own ENV.
        let may_select = !has_own_image(self.container)
            || self.container.has_env_from()
            || names.any(|name| name.starts_with("PODINIT_"));
        let may_select = may_select && self.container.variable(FLAGS_ONLY).is_none();
        move |name: &str| match name {
            "PODINIT_NIC" if may_select => Some("eth0".into()),
            _ => None,
        }
    }

    /// What it asks `render` to do. Returns `None` for valid arguments of another command.
    pub fn render(&self) -> Result<Option<(RenderSpec, Job)>> {
        let environment = self.environment();
        match Invocation::parse(&self.words)? {
            Some(Invocation::Render(spec)) => {
                let (_, job) = spec.resolve(&environment)?;
                Ok(Some((spec, job)))
            }
            Some(other) => other.check(&environment).map(|()| None),
            None => Ok(None),
        }
    }
}

/// The file that hands the values over.
pub struct Handover {
    /// Where the init container writes it.
    pub path: String,
    /// The names of the variables, for messages.
    pub variables: String,
    /// False where the file may be a by-product of rendering templates, which nobody needs to run.
    is_wanted: bool,
}

impl Handover {
    pub fn new(spec: &RenderSpec, job: &Job) -> Option<Self> {
        let file_name = spec.via.file_name();
        let path = match &spec.files.output_dir {
            Some(directory) => directory.join(file_name),
            None => spec.output.clone()?,
        };
        let path = path.to_string_lossy().into_owned();
        let is_wanted = match job.handover {
            None if spec.via == Via::None => false,
            Some(_) => {
                spec.files.templates.is_empty()
                    || job
                        .templates
                        .iter()
                        .any(|own| own.output_name() == file_name)
            }
            None => basename(&path) == file_name,
        };
        Some(Self {
            path,
            variables: listing(job.values.names()),
            is_wanted,
        })
    }

    /// Whether `container` may take the file from `volume`.
    pub fn may_reach(&self, container: Container, volume: &str) -> bool {
        let reads_env_file = container.env().any(|entry| entry.reads_file_on(volume));
        // The file's name alone is no evidence, because many images have an /entrypoint.sh of their own.
        let runs_it = container.paths_in_command().any(|path| {
            path == self.path
                || basename(path) == basename(&self.path) && container.finds_on(path, volume)
        });
        // With no command, it is the image's own entrypoint that may read the file.
        let may_read_it =
            container.mounts_volume(volume) && (!self.is_wanted || container.command().is_empty());
        reads_env_file || runs_it || may_read_it
    }
}

/// Each container of a pod that `patch` has wired which renders or looks up, with its job. `templates` are those of the pod.
pub fn jobs<'v>(pod: Pod<'v>, templates: &[Template]) -> Vec<(Container<'v>, Job)> {
    let job = |container: Container<'v>| {
        let (paths, mut job) = match exec_job(container) {
            Some((spec, job)) => (spec.files.templates, job),
            None if container.name == NAME => {
                render_job(pod).map(|(spec, job)| (spec.files.templates, job))?
            }
            None => return None,
        };
        if !paths.is_empty() {
            job.add_templates(templates.iter().cloned());
        }
        Some((container, job))
    };
    pod.containers().filter_map(job).collect()
}
