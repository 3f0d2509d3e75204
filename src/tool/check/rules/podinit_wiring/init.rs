//! Whether podinit's init container will do its job: its arguments and its templates.

use std::path::PathBuf;

use super::{Fault, Subject, env_drift, env_file, handover};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::wording::clip;
use crate::node::render::{ExpectedFile, Job, PLAIN_SCRIPT, RenderSpec, Template, Via};
use crate::tool::k8s::Container;
use crate::tool::k8s::status::Stage;
use crate::tool::text::basename;
use crate::tool::wiring::existing::{Call, Handover, exec_job};
use crate::tool::wiring::layout::{NAME, PLACED, TEMPLATE_DIRECTORY};
use crate::tool::wiring::template_files::{from_data, templates_among};
use crate::tool::wiring::{NEVER_EXECS, Record};

pub fn check(
    subject: &Subject,
    init: Container,
    args: &Call,
    record: Option<&Record>,
) -> Vec<Fault> {
    let Ok(Some((spec, mut job))) = args.render() else {
        return Vec::new();
    };
    let tried = try_templates(subject, init, &spec.files.templates, &mut job);
    let mut faults: Vec<_> = will_fail(init, args, tried).into_iter().collect();
    if let Some(handover) = Handover::new(&spec, &job) {
        faults.extend(handover::check(subject, init, &handover, record));
        faults.extend(entrypoint_without_exec(
            subject, init, &spec, &job, &handover,
        ));
    }
    faults.extend(record.and_then(|record| env_drift::check(subject, init, &spec, &job, record)));
    faults.extend(env_file::check(subject, init, &job));
    faults
}

/// The templates that `podinit exec` renders in a container, if they will fail.
pub fn exec_templates(subject: &Subject, container: Container) -> Option<Fault> {
    let (spec, mut job) =
        exec_job(container).filter(|(spec, _)| !spec.files.templates.is_empty())?;
    let tried = try_templates(subject, container, &spec.files.templates, &mut job);
    will_fail(container, &Call::from_command(container)?, tried)
}

fn will_fail(container: Container, args: &Call, tried: Result<()>) -> Option<Fault> {
    if !args.is_certain {
        return None;
    }
    let error = tried.err()?;
    let message = format!("will fail: {}", summary(&error));
    let remedy = "correct it; `podinit patch` with the wiring's flags and --emit preview shows what templates give";
    Some(Fault::in_container(container, "/args", message, remedy).stopping_at(&[Stage::Exit]))
}

/// The commands, probes and hooks of a container that run podinit with arguments that it refuses.
pub fn refused_arguments(container: Container) -> Vec<Fault> {
    let field = if container.command().len() > 1 {
        "/command"
    } else {
        "/args"
    };
    let mut calls: Vec<_> = Call::from_command(container)
        .map(|call| (field, call))
        .into_iter()
        .collect();
    for (handler, command) in container.handlers() {
        if let [program, args @ ..] = command.as_slice()
            && basename(program) == NAME
        {
            calls.push((handler.pointer, Call::new(container, args)));
        }
    }
    let fault = |(field, call): (&str, Call)| {
        if !call.is_certain {
            return None;
        }
        let error = call.render().err()?;
        let message = format!("has arguments that podinit refuses: {}", summary(&error));
        let remedy = "correct them; `podinit help COMMAND` lists the flags";
        Some(Fault::in_container(container, field, message, remedy).stopping_at(&[Stage::Exit]))
    };
    calls.into_iter().filter_map(fault).collect()
}

fn entrypoint_without_exec(
    subject: &Subject,
    init: Container,
    spec: &RenderSpec,
    job: &Job,
    handover: &Handover,
) -> Option<Fault> {
    let script = Via::Script.file_name();
    let template = job
        .templates
        .iter()
        .find(|template| spec.files.output_dir.is_none() || template.output_name() == script)?;
    // A script that is sourced, or that other commands follow, is meant to return.
    let is_entrypoint = subject
        .pod
        .app_containers()
        .any(|container| container.words().take(3).any(|word| word == handover.path));
    if basename(&handover.path) != script || !is_entrypoint || !template.never_execs() {
        return None;
    }
    let message = format!("renders {script} from a template that {NEVER_EXECS}");
    Some(Fault::in_container(
        init,
        "/args",
        message,
        "end the template with exec \"$@\"",
    ))
}

fn summary(error: &Diagnostic) -> String {
    clip(error.message(), 300)
}

/// Gives `job` those of its templates that the input holds, and tries it.
fn try_templates(
    subject: &Subject,
    init: Container,
    paths: &[PathBuf],
    job: &mut Job,
) -> Result<()> {
    for path in paths {
        job.add_templates(templates_at(subject, init, &path.to_string_lossy())?);
    }
    // Where the templates are known, so are the files that there will be to mount.
    let mounts = subject
        .pod
        .containers()
        .flat_map(Container::mounts)
        .filter(|mount| mount.volume() == NAME);
    let mut placed: Vec<_> = mounts.map(|mount| mount.sub_path().to_owned()).collect();
    placed.retain(|name| {
        !["", PLACED, PLAIN_SCRIPT, NAME].contains(&name.as_str()) && !name.contains('/')
    });
    if paths == [PathBuf::from(TEMPLATE_DIRECTORY)] && !job.templates.is_empty() {
        job.expected = placed
            .iter()
            .map(|name| ExpectedFile::at(name, name))
            .collect();
        job.require_expected_files()?;
    }
    subject
        .trials
        .outcome(&subject.pod_context(), init, job)
        .map(drop)
}

/// The templates that the container sees at `path`, as far as the input holds their ConfigMap.
fn templates_at(subject: &Subject, init: Container, path: &str) -> Result<Vec<Template>> {
    if let Some(file) = subject.config_file(init, path) {
        let mut templates = templates_in(subject, file.config_map)?;
        templates.retain(|template| template.name == file.key);
        for template in &mut templates {
            template.name = basename(path).into();
        }
        return Ok(templates);
    }
    // Otherwise the path must be where a ConfigMap is mounted with all its keys.
    if let Some((mount, "")) = init.mount_of(path)
        && let Some(volume) = subject.pod.volume_of(mount)
        && let Some(config_map) = volume.whole_config_map()
    {
        return templates_in(subject, config_map);
    }
    Ok(Vec::new())
}

fn templates_in(subject: &Subject, config_map: &str) -> Result<Vec<Template>> {
    from_data(&subject.config_map(config_map).unwrap_or_default()).map(templates_among)
}
