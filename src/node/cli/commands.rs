//! `podinit render`, `exec` and `probe`

use std::io::IsTerminal;
use std::path::Path;

use super::{finder, process_env};
use crate::base::diagnostic::{ExitStatus, Result, bail_usage};
use crate::base::output;
use crate::node::net::{LookUp, Query, Selector, Want};
use crate::node::render::{self, Answers, Folders, Job, Process, RenderSpec, Rendered, Via};
use crate::node::run::{ExecSpec, PROBE_HOST, Probe, ProbeSpec, Program, held};

pub fn render(spec: &RenderSpec) -> Result<ExitStatus> {
    let (query, mut job) = spec.resolve(&process_env)?;
    job.add_templates(spec.load_templates()?);
    let prints_binary =
        job.handover == Some(Via::Exec) && spec.output.is_none() && spec.files.output_dir.is_none();
    if prints_binary && std::io::stdout().is_terminal() {
        bail_usage!("--via exec writes a copy of the binary; give --output-dir DIR");
    }
    let folders = Folders::new(&spec.files, &job)?;
    job.require_expected_files()?;
    let (rendered, answers) = run(&job, &query, spec.from.as_deref())?;
    let report = render::deliver(spec, &folders, &rendered, |content| {
        output::print_with(|out| content.write_to(out))
    })?;
    if let Some(path) = &spec.record {
        held::record_for_the_pod(path, answers)?;
    }
    output::say(&report);
    Ok(ExitStatus::Success)
}

fn run(job: &Job, query: &Query, from: Option<&Path>) -> Result<(Rendered, Answers)> {
    job.envsubst_warnings().iter().for_each(output::warn);
    let host = Process::new(finder(query, from)?);
    loop {
        let rendered = job.run(host.clone());
        if !host.has_seen_a_swap() {
            return Ok((rendered?, host.answers()));
        }
    }
}

/// Returns only if the command could not be started.
pub fn exec(spec: &ExecSpec) -> Result<ExitStatus> {
    let record = |answers| match &spec.record {
        Some(path) => held::record_for_this_process(path, answers),
        None => Ok(()),
    };
    record(None)?;
    let (query, mut job) = spec.resolve(&process_env)?;
    job.add_templates(render::load::templates(&spec.files.templates)?);
    let folders = Folders::new(&spec.files, &job)?;
    job.require_expected_files()?;
    let (rendered, answers) = run(&job, &query, spec.from.as_deref())?;
    if spec.watch && rendered.look_ups.is_empty() {
        return Err(Selector::missing().context("--watch has nothing to watch"));
    }
    for earlier in &spec.agree_with {
        held::require_agreement(earlier, &answers)?;
    }
    let mut program = Program::new(&spec.command, &rendered.variables, spec.syntax())?;
    render::overwrite(&folders, &rendered, spec.files.mode)?;
    // The script may be among the files that have just been written.
    if spec.through.is_some() {
        program = Program::new(&spec.whole_command()?, &rendered.variables, spec.syntax())?;
    }
    record(Some(answers))?;
    if let Some(nic) = &rendered.nic {
        output::say(&nic.to_string());
    }
    for note in &rendered.notes {
        output::say(note);
    }
    if !spec.watch {
        return Err(program.exec());
    }
    watch(program, &rendered.look_ups)
}

#[cfg(target_os = "linux")]
fn watch(program: Program, look_ups: &[LookUp]) -> Result<ExitStatus> {
    let stop = crate::node::run::stop::Stop::new(&process_env)?;
    std::process::exit(crate::node::run::supervise(
        program,
        look_ups,
        &stop,
        output::say_unless_full,
    )?)
}

#[cfg(not(target_os = "linux"))]
fn watch(_: Program, _: &[LookUp]) -> Result<ExitStatus> {
    crate::base::diagnostic::bail!("--watch needs Linux; leave it out here")
}

pub fn probe(spec: &ProbeSpec) -> Result<ExitStatus> {
    let probe = Probe::new(spec)?;
    let pod_ip = process_env(PROBE_HOST).and_then(|text| text.parse().ok());
    match &spec.record {
        Some(path) => probe.run(pod_ip, |limit| {
            Ok(held::current_answers(path, limit)?
                .nics()
                .cloned()
                .collect())
        })?,
        None => {
            let query = spec.select.resolve(&process_env)?;
            let selector = query.required_selector()?;
            probe.run(pod_ip, |_| {
                finder(&query, None)?.find(selector, Want::InUse)?.nics
            })?;
        }
    }
    Ok(ExitStatus::Success)
}
